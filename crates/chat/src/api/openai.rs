//! OpenAI's Chat Completions, as Ollama and llama.cpp serve it.

use async_trait::async_trait;
use forge_model::chat::{Answerer, Block, ProviderKind, ToolUse, tool_uses};
use forge_model::spend::Tokens;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::transport::Complaint;
use super::{Api, Endpoint, Fault, Meter, Reply, as_object};
use crate::history::Message;
use crate::provider::{INSTRUCTIONS, Seat};
use crate::tools;

pub struct OpenAi(pub Endpoint);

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
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Function<'a, Invocation<'a>>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

fn request<'a>(endpoint: &'a Endpoint, history: &'a [Message<'a>]) -> Request<'a> {
    let mut messages = vec![Turn::System { content: INSTRUCTIONS }];
    for message in history {
        match (message, messages.last_mut()) {
            // Some local models' templates insist that the roles take turns.
            (Message::Person(text), Some(Turn::User { content })) => *content += &format!("\n\n{text}"),
            (Message::Person(text), _) => messages.push(Turn::User { content: text.clone() }),
            (Message::Result { id, text, .. }, _) => messages.push(Turn::Tool { tool_call_id: id, content: text }),
            (Message::Assistant { blocks, .. }, _) => {
                let words =
                    blocks.iter().filter_map(|block| if let Block::Text(text) = block { Some(&**text) } else { None });
                let invoke = |ToolUse { id, name, input }: &'a ToolUse| Function {
                    id: Some(id),
                    function: Invocation { name, arguments: as_object(input).get() },
                };
                messages.push(Turn::Assistant {
                    content: words.collect(),
                    tool_calls: tool_uses(blocks).map(invoke).collect(),
                });
            }
        }
    }
    let define = |spec: &'a tools::Spec| Function {
        id: None,
        function: Definition { name: spec.name, description: &spec.description, parameters: &spec.schema },
    };
    let limit = if endpoint.host() == "api.openai.com" { Limit::MaxCompletionTokens } else { Limit::MaxTokens };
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
    #[serde(other)]
    Whole,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<usize>,
    id: Option<String>,
    #[serde(default)]
    function: FunctionDelta,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// A part of a JSON text, or from some servers the object itself.
    arguments: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    prompt_tokens: u32,
    completion_tokens: u32,
    prompt_tokens_details: Option<Cached>,
}

#[derive(Deserialize)]
struct Cached {
    cached_tokens: Option<u32>,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens).unwrap_or_default();
        let input = usage.prompt_tokens.saturating_sub(cached).into();
        Self { input, output: usage.completion_tokens.into(), cache_read: cached.into(), ..Self::default() }
    }
}

/// Some servers give every call the index 0, and then only its id tells a new one.
fn add_to(calls: &mut Vec<(Option<usize>, ToolUse)>, CallDelta { index, id, function }: CallDelta) {
    let id = id.filter(|id| !id.is_empty());
    let is_it = |(own, tool): &(Option<usize>, ToolUse)| *own == index && id.as_ref().is_none_or(|id| *id == tool.id);
    let place = calls.iter().rposition(is_it).unwrap_or_else(|| {
        calls.push((index, ToolUse { id: id.unwrap_or_default(), name: String::new(), input: String::new() }));
        calls.len() - 1
    });
    let tool = &mut calls[place].1;
    tool.name.extend(function.name.filter(|_| tool.name.is_empty()));
    tool.input.extend(function.arguments.map(|more| more.as_str().map_or_else(|| more.to_string(), String::from)));
}

#[async_trait]
impl Api for OpenAi {
    fn endpoint(&self) -> &Endpoint {
        &self.0
    }

    fn answerer(&self) -> Answerer {
        Answerer { provider: ProviderKind::Openai, model: Some(self.0.model.clone()), host: Some(self.0.host()) }
    }

    async fn reply(&self, history: &[Message<'_>], seat: &dyn Seat) -> Result<Reply, Fault> {
        let request = self.0.post("/chat/completions")?.json(&request(&self.0, history));
        let (mut events, meter) = (self.0.stream(request).await?, Meter::start(&self.0.model));
        let (mut words, mut calls, mut finish) = (String::new(), Vec::new(), None);
        while let Some(Chunk { choices, usage, error }) = events.next().await? {
            if let Some(error) = error {
                return Err(error.in_a_stream());
            }
            if let Some(usage) = usage {
                meter.report(usage.into(), seat).await;
            }
            let Some(Choice { delta, finish_reason }) = choices.into_iter().flatten().next() else { continue };
            words.extend(delta.content.inspect(|text| seat.show(text)));
            delta.tool_calls.into_iter().flatten().for_each(|call| add_to(&mut calls, call));
            finish = finish_reason.or(finish);
        }
        match finish {
            None => Err(Fault::passing("The answer broke off before its end")),
            Some(Finish::Length) => Err(Fault::too_long()),
            Some(Finish::ContentFilter) => Err(Fault::Final("The model declined to answer".into())),
            Some(Finish::Whole) => {
                let tools = calls.into_iter().map(|(_, tool)| Block::Tool(tool));
                Ok(Reply { blocks: [Block::Text(words)].into_iter().chain(tools).collect(), ..Reply::default() })
            }
        }
    }
}
