//! OpenAI's Responses API. Nothing is stored there, so the model's reasoning goes back with each request, encrypted.

use forge_model::chat::{Block, ToolUse, tool_uses};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::blocks::{mark, opaque_parts, words_of};
use super::usage::Usage;
use crate::api::reply::{Fault, Meter, Reply, as_object};
use crate::api::transport::{Complaint, Endpoint};
use crate::history::Message;
use crate::provider::{AnswerContext, INSTRUCTIONS};
use crate::tools;

const API: &str = "responses";

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_output_tokens: u32,
    stream: bool,
    store: bool,
    include: [&'static str; 1],
    instructions: &'static str,
    tools: Vec<Tool<'a>>,
    input: Vec<Input<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Map<String, Value>,
    /// By default the model would have to give every optional argument.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    Message {
        role: &'static str,
        content: String,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Earlier(Item),
}

/// A part of a reply. All of its fields go back, since the API pairs reasoning with the item that followed it.
#[derive(Serialize, Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Part>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encrypted_content: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

fn request<'a>(endpoint: &'a Endpoint, history: &'a [Message<'a>]) -> Request<'a> {
    let mut input = Vec::new();
    for message in history {
        match message {
            Message::Person(text) => input.push(Input::Message { role: "user", content: text.clone() }),
            Message::Result { id, text, .. } => input.push(Input::FunctionCallOutput { call_id: id, output: text }),
            Message::Assistant { blocks, prefix } => {
                let own = (*prefix == mark(API, endpoint)).then(|| as_they_came(blocks)).flatten();
                input.extend(own.unwrap_or_else(|| without_reasoning(blocks)));
            }
        }
    }
    let tool = |spec: &'a tools::Spec| Tool {
        name: spec.name,
        description: &spec.description,
        parameters: &spec.schema,
        strict: false,
    };
    Request {
        model: &endpoint.model,
        max_output_tokens: endpoint.max_tokens,
        stream: true,
        store: false,
        include: ["reasoning.encrypted_content"],
        instructions: INSTRUCTIONS,
        tools: tools::all().iter().map(tool).collect(),
        input,
    }
}

/// `None` if some reasoning came without its content, which the API would look for in vain.
fn as_they_came(blocks: &[Block]) -> Option<Vec<Input<'_>>> {
    let mut items = Vec::new();
    let mut tools = tool_uses(blocks);
    for json in opaque_parts(blocks) {
        let mut item: Item = serde_json::from_str(json).ok()?;
        if item.kind == "reasoning" && item.encrypted_content.is_none() {
            return None;
        }
        if item.kind == "function_call" {
            // Its id may have been mended since.
            let tool = tools.next()?;
            item.call_id = Some(tool.id.clone());
            item.arguments = Some(as_object(&tool.input).get().into());
        }
        items.push(Input::Earlier(item));
    }
    Some(items)
}

fn without_reasoning(blocks: &[Block]) -> Vec<Input<'_>> {
    let words = Some(words_of(blocks)).filter(|words| !words.is_empty());
    let calls = tool_uses(blocks).map(|ToolUse { id, name, input }| Input::FunctionCall {
        call_id: id,
        name,
        arguments: as_object(input).get(),
    });
    words.map(|content| Input::Message { role: "assistant", content }).into_iter().chain(calls).collect()
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta")]
    Words { delta: String },
    #[serde(rename = "response.output_item.done")]
    Item { item: Item },
    #[serde(rename = "response.completed", alias = "response.incomplete", alias = "response.failed")]
    End { response: Ending },
    #[serde(rename = "error")]
    Error { error: Option<Complaint>, message: Option<Complaint> },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Ending {
    usage: Option<Usage>,
    error: Option<Complaint>,
    incomplete_details: Option<Incomplete>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

pub(super) async fn reply(
    endpoint: &Endpoint,
    history: &[Message<'_>],
    context: &dyn AnswerContext,
) -> Result<Reply, Fault> {
    let request = endpoint.post("/responses")?.json(&request(endpoint, history));
    let mut events = endpoint.stream(request).await?;
    let mut meter = Meter::start(&endpoint.model);
    let mut items = Vec::new();
    let ending = loop {
        match events.next().await?.ok_or_else(Fault::broken_off)? {
            Event::Words { delta } => context.show(&delta),
            Event::Item { item } => items.push(item),
            Event::End { response } => break response,
            Event::Error { error, message } => {
                return Err(error.or(message).map_or_else(Fault::broken_off, |error| error.in_a_stream()));
            }
            Event::Other => {}
        }
    };
    if let Some(usage) = ending.usage {
        meter.report(usage.into(), context).await;
    }
    if let Some(error) = ending.error {
        return Err(error.in_a_stream());
    }
    match ending.incomplete_details.and_then(|details| details.reason).as_deref() {
        None => Ok(Reply { blocks: blocks_of(items)?, prefix: mark(API, endpoint), is_paused: false }),
        Some("max_output_tokens") => Err(Fault::too_long()),
        Some("content_filter") => Err(Fault::declined()),
        Some(_) => Err(Fault::broken_off()),
    }
}

fn blocks_of(items: Vec<Item>) -> Result<Vec<Block>, Fault> {
    let mut blocks = Vec::new();
    for item in items {
        blocks.push(Block::Opaque(serde_json::to_string(&item).map_err(Fault::passing)?));
        let parts = item.content.unwrap_or_default();
        match item.kind.as_str() {
            "message" if parts.iter().any(|part| part.refusal.is_some()) => return Err(Fault::declined()),
            "message" => blocks.push(Block::Text(parts.into_iter().filter_map(|part| part.text).collect())),
            "function_call" => blocks.push(Block::Tool(ToolUse {
                id: item.call_id.unwrap_or_default(),
                name: item.name.unwrap_or_default(),
                input: item.arguments.unwrap_or_default(),
            })),
            _ => {}
        }
    }
    Ok(blocks)
}
