//! Both API clients against a strict server, with a stand-in for FORGE's side of the conversation.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod hosted;
mod rules;
mod server;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use forge_chat::api::{Anthropic, Endpoint, Key, OpenAi};
use forge_chat::{AnswerContext, Provider, tools};
use forge_model::action::Refusal;
use forge_model::chat::{Findings, Part, ProviderKind, Record, ToolResult, ToolUse, transcript};
use forge_model::spend::{Call, Tokens};
use forge_model::worker::Worker;
use serde_json::{Value, json};
use server::Answer::{self, Broken, Error, Stream};

const BOTH: [ProviderKind; 2] = [ProviderKind::Anthropic, ProviderKind::Openai];

#[derive(Default)]
struct StandIn {
    records: Mutex<Vec<Record>>,
    shown: Mutex<String>,
    statuses: Mutex<Vec<String>>,
    spent: Mutex<BTreeMap<String, Tokens>>,
}

#[async_trait]
impl AnswerContext for StandIn {
    fn history(&self) -> Vec<Record> {
        self.records.lock().unwrap().clone()
    }

    fn show(&self, more: &str) {
        *self.shown.lock().unwrap() += more;
    }

    fn show_status(&self, status: String) {
        self.shown.lock().unwrap().clear();
        self.statuses.lock().unwrap().push(status);
    }

    async fn keep(&self, record: Record) -> Result<(), Refusal> {
        self.records.lock().unwrap().push(record);
        Ok(())
    }

    async fn use_tool(&self, tool: &ToolUse) -> Result<ToolResult, Refusal> {
        let result = match tools::parse(&tool.name, &tool.input) {
            Ok(_) => ToolResult::Found(Findings::new("Ran")),
            Err(cause) => ToolResult::Refused(cause.to_string()),
        };
        self.keep(Record::Used { id: tool.id.clone(), result: result.clone() }).await.map(|()| result)
    }

    async fn spend(&self, call: Call) {
        self.spent.lock().unwrap().insert(call.key, call.tokens);
    }

    async fn workers(&self) -> Vec<Worker> {
        Vec::new()
    }
}

impl StandIn {
    async fn ask(&self, provider: &dyn Provider) -> Result<(), String> {
        self.keep(Record::Said("Who is idle?".into())).await.unwrap();
        provider.answer(self).await.map_err(|cause| cause.to_string())
    }

    /// The answers' words, and each tool with whether it ran.
    fn parts(&self) -> Vec<String> {
        let lines = transcript(&(1..).zip(self.history()).collect::<Vec<_>>(), str::to_owned).into_iter();
        let describe = |part| match part {
            Part::Words(words) => Some(words),
            Part::Tool { name, result, .. } => Some(format!("{name}: {}", result?.is_ok())),
            _ => None,
        };
        lines.filter_map(|line| describe(line.part)).collect()
    }
}

fn provider(kind: ProviderKind, address: &str, model: &str) -> Box<dyn Provider> {
    let endpoint = Endpoint {
        client: reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap(),
        base: address.parse().unwrap(),
        key: Some(Key { text: server::KEY.into(), is_bearer: kind == ProviderKind::Openai }),
        model: model.into(),
        max_tokens: 100,
        back_off: Duration::from_millis(1),
    };
    if kind == ProviderKind::Openai { Box::new(OpenAi::new(endpoint)) } else { Box::new(Anthropic(endpoint)) }
}

fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!(": note\r\nevent: {}\r\ndata: {event}\r\n\r\n", event["type"])).collect()
}

/// Each uses 10 tokens of input, 4 from the cache and 7 of output. Every call has the same id, as some servers give.
fn reply(kind: ProviderKind, words: &str, calls: &[(&str, &str)], is_cut: bool) -> String {
    let halves =
        |text: &str| <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))).map(String::from);
    let mut events = Vec::new();
    if kind == ProviderKind::Openai {
        let delta = |delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}], "usage": null});
        events.extend(halves(words).map(|part| delta(json!({"content": part}))));
        for (index, (name, input)) in calls.iter().enumerate() {
            events.push(delta(json!({"tool_calls": [{"index": index, "id": "call_0", "function": {"name": name}}]})));
            events.extend(
                halves(input)
                    .map(|part| delta(json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]}))),
            );
        }
        events.push(json!({"choices": [{"delta": {}, "finish_reason": if is_cut { "length" } else { "stop" }}]}));
        events.push(json!({"choices": [], "usage": {"prompt_tokens": 14, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 4}}}));
        return sse(events) + "data: [DONE]\n\n";
    }
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 4, "output_tokens": 1});
    events.extend([
        json!({"type": "message_start", "message": {"id": "m", "usage": usage}}),
        json!({"type": "something_new"}),
    ]);
    let thinking = (json!({"type": "thinking", "thinking": ""}), "signature", "signed");
    let tools = calls.iter().map(|(name, input)| {
        (json!({"type": "tool_use", "id": "toolu_0", "name": name, "input": {}}), "partial_json", *input)
    });
    for (index, (block, field, text)) in
        [thinking, (json!({"type": "text", "text": ""}), "text", words)].into_iter().chain(tools).enumerate()
    {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            halves(text).map(|part| json!({"type": "content_block_delta", "index": index, "delta": {field: part}})),
        );
        events.extend([json!({"type": "ping"}), json!({"type": "content_block_stop", "index": index})]);
    }
    let stop = if is_cut {
        "max_tokens"
    } else if calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ]);
    sse(events)
}

async fn converse(kind: ProviderKind, script: Vec<Answer>, seed: u64) -> (StandIn, Result<(), String>, Vec<Value>) {
    let (address, requests) = server::start(script, seed).await;
    let context = StandIn::default();
    let outcome =
        context.ask(&*provider(kind, &address, "model")).await.map_err(|cause| cause.replace(&address[7..], "HOST"));
    let requests = requests.lock().unwrap().clone();
    (context, outcome, requests)
}

#[tokio::test]
async fn an_answer_with_tools_is_the_same_wherever_its_chunks_are_split() {
    for (kind, seed) in BOTH.into_iter().flat_map(|kind| (0..12).map(move |seed| (kind, seed))) {
        let first = reply(kind, "", &[("worker_status", r#"{"state":"idle"}"#), ("attention", "")], false);
        let script = [first, reply(kind, "Größe 👩‍💻", &[("task_queue", "{}")], false), reply(kind, "Two.", &[], false)];
        let (context, outcome, _) = converse(kind, script.map(Stream).into(), seed).await;
        assert_eq!(outcome, Ok(()), "{kind} {seed}");
        assert_eq!(context.parts(), ["worker_status: true", "attention: true", "Größe 👩‍💻", "task_queue: true", "Two."]);
        assert_eq!(*context.shown.lock().unwrap(), "Größe 👩‍💻Two.");
        let each = Tokens { input: 10, output: 7, cache_read: 4, ..Tokens::default() };
        assert_eq!(context.spent.lock().unwrap().values().copied().collect::<Vec<_>>(), [each; 3]);
    }
}

#[tokio::test]
async fn passing_faults_are_tried_again_and_nothing_of_a_broken_answer_is_run() {
    for kind in BOTH {
        let whole = reply(kind, "Lost", &[("attention", "{}")], false);
        let part = &whole[..whole.rfind("data: {\"choices\":[{\"delta\":{}").or(whole.rfind("data:")).unwrap()];
        let overloaded = json!({"type": "overloaded_error", "message": "Overloaded"});
        let faults = [
            (
                Error(429, "retry-after: 1\r\n", json!({"message": "Slow down"})),
                "answered 429: Slow down. Trying again in 1 s",
            ),
            (Error(529, "", overloaded.clone()), "answered 529: Overloaded"),
            (Broken(part.into()), "The answer broke off"),
            (Stream(part.into()), "The answer broke off before its end"),
            (
                Stream(format!("{part}\n\n{}", sse([json!({"type": "error", "error": overloaded})]))),
                "The answer broke off: Overloaded",
            ),
            (Stream(format!("{part}data: {{\"type\n\n")), "A part of the answer cannot be read"),
        ];
        for (fault, status) in faults {
            let (context, outcome, requests) =
                converse(kind, vec![fault, Stream(reply(kind, "Two.", &[], false))], 1).await;
            assert_eq!((outcome, context.parts(), &requests[0]), (Ok(()), vec!["Two.".into()], &requests[1]), "{kind}");
            assert!(context.statuses.lock().unwrap()[0].contains(status), "{kind} {:?}", context.statuses);
            assert_eq!(*context.shown.lock().unwrap(), "Two.");
        }
    }
}

#[tokio::test]
async fn a_lasting_fault_is_named_without_the_key() {
    for kind in BOTH {
        let spent = json!({"message": "No more", "details": {"error_code": "enforced_spend_limit_reached"}});
        let cases = [
            (Error(401, "", json!(format!("Bad key {}", server::KEY))), 1, "HOST answered 401: Bad key [the key]"),
            (Error(429, "", spent), 1, "HOST answered 429: No more"),
            (
                Error(429, "retry-after: 3600\r\n", json!("Later")),
                1,
                "HOST answered 429: Later. It asks for a wait of 1 h",
            ),
            (Error(529, "", json!("Overloaded")), 4, "HOST answered 529: Overloaded. FORGE tried 4 times"),
            (
                Stream(reply(kind, "", &[("kill_worker", r#"{"worker":"a"}"#)], true)),
                1,
                "The answer reached its limit of tokens",
            ),
            (Stream(reply(kind, " ", &[], false)), 1, "The model gave an empty answer"),
        ];
        for (fault, tries, cause) in cases {
            let (context, outcome, requests) = converse(kind, vec![fault; 5], 2).await;
            assert!(outcome.as_ref().unwrap_err().starts_with(cause), "{kind} {outcome:?}");
            assert_eq!((requests.len(), context.history().len()), (tries, 1));
        }
    }
}

#[tokio::test]
async fn malformed_tool_input_goes_back_as_an_error_and_a_model_in_a_loop_is_stopped() {
    for kind in BOTH {
        let wrong = [
            ("kill_worker", r#"{"worker": "a"#),
            ("kill_worker", "[1]"),
            ("rm", "{}"),
            ("task_queue", r#"{"limit":"x"}"#),
        ];
        let (context, outcome, requests) = converse(kind, vec![Stream(reply(kind, "", &wrong, false)); 20], 3).await;
        assert_eq!(outcome.unwrap_err(), "The model took 12 steps with no answer, and was stopped");
        assert!(context.parts().iter().all(|part| part.ends_with(": false")) && context.parts().len() == 48);
        assert!(requests[1].to_string().contains("The arguments of kill_worker are wrong: EOF"));
    }
}

#[tokio::test]
async fn thinking_goes_back_only_after_what_it_followed() {
    let kind = ProviderKind::Anthropic;
    let script = [
        reply(kind, "", &[("attention", "{}")], false),
        reply(kind, "One.", &[], false),
        reply(kind, "Two.", &[], false),
    ];
    let (address, requests) = server::start(script.map(Stream).into(), 4).await;
    let context = StandIn::default();
    context.ask(&*provider(kind, &address, "model")).await.unwrap();
    // A card is answered in the middle of the first answer, and a stop leaves a tool with no result.
    context.records.lock().unwrap().insert(2, Record::Settled { plan: "p".into(), report: None });
    context.ask(&*provider(kind, &address, "model")).await.unwrap();
    let sent = requests.lock().unwrap()[2].to_string();
    assert!(sent.matches("signed").count() == 2 && sent.contains("[FORGE] Plan p was cancelled."), "{sent}");

    context.records.lock().unwrap().retain(|record| !matches!(record, Record::Used { .. }));
    let (address, requests) = server::start(vec![Stream(reply(kind, "Three.", &[], false))], 5).await;
    context.ask(&*provider(kind, &address, "another")).await.unwrap();
    assert!(!requests.lock().unwrap()[0].to_string().contains("signed"));
}
