//! Chat Completions, as local servers, DeepSeek, Gemini and gateways serve it.

use forge_model::chat::{Block, ToolUse, tool_uses};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::blocks::{mark, opaque_parts, words_of};
use super::demands::Demands;
use super::usage::Usage;
use crate::api::reply::{Fault, Meter, Reply, as_object};
use crate::api::transport::{Complaint, Endpoint, Events};
use crate::history::Message;
use crate::provider::{AnswerContext, INSTRUCTIONS};
use crate::tools;

const API: &str = "completions";
/// What Gemini takes as the signature of a step that was not its own.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// What came with a reply beside its words and calls. The server that gave it wants it back unchanged.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Thinking {
    /// DeepSeek's, among others.
    reasoning_content: Option<String>,
    /// OpenRouter's.
    reasoning_details: Vec<Detail>,
    /// Gemini's `extra_content`, by the place of its call.
    signatures: Vec<Option<Value>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Thinking {
    /// A text comes in pieces, and its signature last.
    fn add_detail(&mut self, detail: Detail) {
        let is_text = |detail: &Detail| detail.rest.get("type").is_some_and(|kind| kind == "reasoning.text");
        let goes_on = |last: &&mut Detail| {
            is_text(last) && is_text(&detail) && last.signature.as_deref().is_none_or(str::is_empty)
        };
        match self.reasoning_details.last_mut().filter(goes_on) {
            Some(last) => {
                last.text.get_or_insert_default().extend(detail.text);
                last.signature = detail.signature;
            }
            None => self.reasoning_details.push(detail),
        }
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    #[serde(flatten)]
    limit: Limit,
    stream: bool,
    stream_options: StreamOptions,
    tools: Vec<Function<'a, Definition<'a>>>,
    messages: Vec<Turn<'a>>,
}

/// OpenAI's own newer models refuse the name that other servers know.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Limit {
    MaxTokens(u32),
    MaxCompletionTokens(u32),
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    function: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Turn<'a> {
    System {
        content: &'a str,
    },
    User {
        content: String,
    },
    Assistant {
        #[serde(skip_serializing_if = "Option::is_none")]
        content: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        reasoning_details: Vec<Detail>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Function<'a, Invocation<'a>>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

fn assistant(blocks: &[Block], thinking: Thinking, demands: Demands) -> Turn<'_> {
    let Thinking { mut reasoning_content, reasoning_details, signatures } = thinking;
    if demands.reasoning_throughout && reasoning_content.as_deref().is_none_or(str::is_empty) {
        reasoning_content = Some(" ".into());
    }
    let mut signatures = signatures.into_iter();
    let mut tool_calls = Vec::new();
    for ToolUse { id, name, input } in tool_uses(blocks) {
        // Of calls that are made together, only the first is signed.
        let needs_one = demands.signatures_throughout && tool_calls.is_empty();
        let placeholder = needs_one.then(|| json!({"google": {"thought_signature": NO_SIGNATURE}}));
        tool_calls.push(Function {
            id: Some(id),
            function: Invocation { name, arguments: as_object(input).get() },
            extra_content: signatures.next().flatten().or(placeholder),
        });
    }
    // Gemini's own such turns have no content, while some local servers need the field.
    let is_signed = tool_calls.iter().any(|call| call.extra_content.is_some());
    let content = Some(words_of(blocks)).filter(|words| !words.is_empty() || !is_signed);
    Turn::Assistant { content, reasoning_content, reasoning_details, tool_calls }
}

fn request<'a>(endpoint: &'a Endpoint, demands: Demands, history: &'a [Message<'a>]) -> Request<'a> {
    let mut messages = vec![Turn::System { content: INSTRUCTIONS }];
    for message in history {
        match (message, messages.last_mut()) {
            // Some local models' templates insist that the roles take turns.
            (Message::Person(text), Some(Turn::User { content })) => *content += &format!("\n\n{text}"),
            (Message::Person(text), _) => messages.push(Turn::User { content: text.clone() }),
            (Message::Result { id, text, .. }, _) => messages.push(Turn::Tool { tool_call_id: id, content: text }),
            (Message::Assistant { blocks, prefix }, _) => {
                let own = opaque_parts(blocks).next().filter(|_| *prefix == mark(API, endpoint));
                let thinking = own.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
                messages.push(assistant(blocks, thinking, demands));
            }
        }
    }
    let define = |spec: &'a tools::Spec| Function {
        id: None,
        function: Definition { name: spec.name, description: &spec.description, parameters: &spec.schema },
        extra_content: None,
    };
    let limit = if demands.max_completion_tokens { Limit::MaxCompletionTokens } else { Limit::MaxTokens };
    Request {
        model: &endpoint.model,
        limit: limit(endpoint.max_tokens),
        stream: true,
        stream_options: StreamOptions { include_usage: true },
        tools: tools::all().iter().map(define).collect(),
        messages,
    }
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Complaint>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    delta: Delta,
    finish_reason: Option<Finish>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Finish {
    Length,
    ContentFilter,
    /// DeepSeek's.
    InsufficientSystemResource,
    #[serde(other)]
    Whole,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Detail>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<usize>,
    id: Option<String>,
    #[serde(default)]
    function: FunctionDelta,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// A part of a JSON text, or from some servers the object itself.
    arguments: Option<Value>,
}

/// A tool call while it comes.
struct Growing {
    index: Option<usize>,
    tool: ToolUse,
    signature: Option<Value>,
}

/// Some servers give every call the index 0, or none. Then its id tells a new one, or else that the last is whole.
fn add_to(calls: &mut Vec<Growing>, CallDelta { index, id, function, extra_content }: CallDelta) {
    let id = id.filter(|id| !id.is_empty());
    let more = function.arguments.map(|more| more.as_str().map_or_else(|| more.to_string(), String::from));
    let is_a_start = function.name.is_some() && more.as_ref().is_some_and(|more| more.starts_with('{'));
    let is_it = |call: &Growing| call.index == index && id.as_ref().is_none_or(|id| *id == call.tool.id);
    let is_whole = |call: &Growing| serde_json::from_str::<Map<String, Value>>(&call.tool.input).is_ok();
    let known = calls.iter().rposition(is_it).filter(|&place| !(is_a_start && is_whole(&calls[place])));
    let place = known.unwrap_or_else(|| {
        let tool = ToolUse { id: id.unwrap_or_default(), name: String::new(), input: String::new() };
        calls.push(Growing { index, tool, signature: None });
        calls.len() - 1
    });
    let Growing { tool, signature, .. } = &mut calls[place];
    if tool.name.is_empty() {
        tool.name.extend(function.name);
    }
    tool.input.extend(more);
    *signature = extra_content.or(signature.take());
}

pub(super) async fn send(endpoint: &Endpoint, demands: Demands, history: &[Message<'_>]) -> Result<Events, Fault> {
    let request = endpoint.post("/chat/completions")?.json(&request(endpoint, demands, history));
    endpoint.stream(request).await
}

pub(super) async fn read(endpoint: &Endpoint, mut events: Events, context: &dyn AnswerContext) -> Result<Reply, Fault> {
    let mut meter = Meter::start(&endpoint.model);
    let mut thinking = Thinking::default();
    let mut words = String::new();
    let mut calls = Vec::new();
    let mut finish = None;
    while let Some(Chunk { choices, usage, error }) = events.next().await? {
        if let Some(error) = error {
            return Err(error.in_a_stream());
        }
        if let Some(usage) = usage {
            meter.report(usage.into(), context).await;
        }
        let Some(Choice { delta, finish_reason }) = choices.into_iter().flatten().next() else { continue };
        words.extend(delta.content.inspect(|text| context.show(text)));
        if let Some(more) = delta.reasoning_content {
            *thinking.reasoning_content.get_or_insert_default() += &more;
        }
        delta.reasoning_details.into_iter().flatten().for_each(|detail| thinking.add_detail(detail));
        delta.tool_calls.into_iter().flatten().for_each(|call| add_to(&mut calls, call));
        finish = finish_reason.or(finish);
    }
    match finish {
        None | Some(Finish::InsufficientSystemResource) => return Err(Fault::broken_off()),
        Some(Finish::Length) => return Err(Fault::too_long()),
        Some(Finish::ContentFilter) => return Err(Fault::declined()),
        Some(Finish::Whole) => {}
    }
    if calls.iter().any(|call| call.signature.is_some()) {
        thinking.signatures = calls.iter().map(|call| call.signature.clone()).collect();
    }
    let mut blocks = Vec::new();
    if thinking != Thinking::default() {
        blocks.push(Block::Opaque(serde_json::to_string(&thinking).map_err(Fault::passing)?));
    }
    blocks.push(Block::Text(words));
    blocks.extend(calls.into_iter().map(|call| Block::Tool(call.tool)));
    Ok(Reply { blocks, prefix: mark(API, endpoint), is_paused: false })
}
