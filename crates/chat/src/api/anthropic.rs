//! The Anthropic Messages API.

use std::collections::BTreeMap;

use async_trait::async_trait;
use forge_model::chat::{Answerer, Block, ProviderKind, ToolUse};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::answering::Api;
use super::events::{Delta, Event, Stop, Tally};
use super::reply::{Fault, Reply, as_object};
use super::transport::Endpoint;
use crate::history::Message;
use crate::provider::{AnswerContext, INSTRUCTIONS};
use crate::tools;

/// A provider that speaks the Messages API.
pub struct Anthropic(pub Endpoint);

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    system: [Content<'a>; 1],
    tools: Vec<Tool<'a>>,
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Content<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Cache>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Cache>,
    },
    #[serde(untagged)]
    Opaque(&'a RawValue),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Cache {
    Ephemeral,
}

/// It also gives the checksum of what a reply to it would follow.
fn request<'a>(endpoint: &'a Endpoint, history: &'a [Message<'a>]) -> (Request<'a>, u32) {
    fn add(sum: &mut crc32fast::Hasher, part: &impl Serialize) {
        sum.update(&serde_json::to_vec(part).unwrap_or_default());
    }
    let tool =
        |spec: &'a tools::Spec| Tool { name: spec.name, description: &spec.description, input_schema: &spec.schema };
    let tools = tools::all().iter().map(tool).collect();
    let mut sum = crc32fast::Hasher::new();
    add(&mut sum, &(INSTRUCTIONS, &tools, &endpoint.model, endpoint.host()));
    let mut messages: Vec<Turn<'a>> = Vec::new();
    for message in history {
        let (role, content) = match message {
            Message::Person(text) => ("user", vec![Content::Text { text, cache_control: None }]),
            Message::Result { id, text, is_error } => (
                "user",
                vec![Content::ToolResult { tool_use_id: id, content: text, is_error: *is_error, cache_control: None }],
            ),
            Message::Assistant { blocks, prefix } => {
                // After an upgrade or a change of model, the API would refuse the thinking.
                let still_holds = *prefix == sum.clone().finalize();
                let content = blocks.iter().filter_map(|block| match block {
                    Block::Text(text) => Some(Content::Text { text, cache_control: None }),
                    Block::Tool(ToolUse { id, name, input }) => {
                        Some(Content::ToolUse { id, name, input: as_object(input) })
                    }
                    Block::Opaque(json) => still_holds.then(|| Content::Opaque(as_object(json))),
                });
                ("assistant", content.collect())
            }
        };
        add(&mut sum, &content);
        match messages.last_mut().filter(|last| last.role == role) {
            Some(last) => last.content.extend(content),
            None if content.is_empty() => {}
            None => messages.push(Turn { role, content }),
        }
    }
    if let Some(Content::Text { cache_control, .. } | Content::ToolResult { cache_control, .. }) =
        messages.last_mut().and_then(|last| last.content.last_mut())
    {
        *cache_control = Some(Cache::Ephemeral);
    }
    let system = [Content::Text { text: INSTRUCTIONS, cache_control: Some(Cache::Ephemeral) }];
    (
        Request { model: &endpoint.model, max_tokens: endpoint.max_tokens, stream: true, system, tools, messages },
        sum.finalize(),
    )
}

/// A block while it comes.
#[derive(Default)]
struct Growing {
    fields: Map<String, Value>,
    input: String,
}

impl Growing {
    fn add(&mut self, Delta { text, thinking, signature, partial_json }: Delta) {
        self.input.extend(partial_json);
        for (name, more) in [("text", text), ("thinking", thinking), ("signature", signature)] {
            match (self.fields.get_mut(name), more) {
                (Some(Value::String(known)), Some(more)) => *known += &more,
                (_, Some(more)) => drop(self.fields.insert(name.into(), more.into())),
                (_, None) => {}
            }
        }
    }

    fn finish(self) -> Block {
        let text = |name| self.fields.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        match text("type").as_str() {
            "text" => Block::Text(text("text")),
            "tool_use" => {
                let at_once = self.fields.get("input").filter(|_| self.input.trim().is_empty());
                Block::Tool(ToolUse {
                    id: text("id"),
                    name: text("name"),
                    input: at_once.map_or(self.input.clone(), Value::to_string),
                })
            }
            _ => Block::Opaque(Value::Object(self.fields).to_string()),
        }
    }
}

#[async_trait]
impl Api for Anthropic {
    fn endpoint(&self) -> &Endpoint {
        &self.0
    }

    fn answerer(&self) -> Answerer {
        Answerer { provider: ProviderKind::Anthropic, model: Some(self.0.model.clone()), host: Some(self.0.host()) }
    }

    async fn reply(&self, history: &[Message<'_>], context: &dyn AnswerContext) -> Result<Reply, Fault> {
        let (body, prefix) = request(&self.0, history);
        let request = self.0.post("/v1/messages")?.header("anthropic-version", "2023-06-01").json(&body);
        let mut events = self.0.stream(request).await?;
        let mut tally = Tally::of(&self.0.model);
        let mut blocks = BTreeMap::<usize, Growing>::new();
        let mut stop = None;
        loop {
            let event = events.next().await?.ok_or_else(Fault::broken_off)?;
            tally.follow(&event, context).await;
            match event {
                Event::ContentBlockStart { index, content_block } => {
                    drop(blocks.insert(index, Growing { fields: content_block, input: String::new() }))
                }
                Event::ContentBlockDelta { index, delta } => {
                    blocks.get_mut(&index).ok_or_else(|| Fault::passing("The answer lacks a block's start"))?.add(delta)
                }
                Event::MessageDelta { delta, .. } => stop = delta.stop_reason.or(stop),
                Event::MessageStop => break,
                Event::Error { error } => return Err(error.in_a_stream()),
                Event::MessageStart { .. } | Event::Other => {}
            }
        }
        match stop {
            Some(Stop::MaxTokens) => Err(Fault::too_long()),
            Some(Stop::Refusal) => Err(Fault::declined()),
            Some(Stop::ModelContextWindowExceeded) => {
                Err(Fault::Final("This conversation is too long for the model; start a new one".into()))
            }
            _ => Ok(Reply {
                blocks: blocks.into_values().map(Growing::finish).collect(),
                prefix,
                is_paused: stop == Some(Stop::PauseTurn),
            }),
        }
    }
}
