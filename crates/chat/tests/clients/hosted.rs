//! Hosted servers, each of which wants its model's reasoning back in its own way.

use forge_model::chat::ProviderKind::Openai;
use forge_model::spend::Tokens;
use serde_json::{Value, json};

use crate::rules::{REASONING, SIGNATURE};
use crate::server::Answer::{self, Error, Stream};
use crate::{StandIn, provider, reply, server, sse};

const GPT: &str = "gpt-6.2-sol";
const DEEPSEEK: &str = "deepseek-v4-pro";
const GEMINI: &str = "gemini-3.8-flash";
const EACH: Tokens = Tokens { input: 10, output: 7, cache_write_5m: 0, cache_write_1h: 0, cache_read: 4 };

/// It calls these tools together, or with none says "Two."
fn answer(model: &str, tools: &[&str]) -> Answer {
    Stream(match model {
        GPT => sse(items(tools).into_iter().chain([ending("completed", json!({}))])),
        DEEPSEEK => {
            let mut deltas: Vec<Value> = REASONING
                .split_inclusive(' ')
                .map(|part| json!({"content": null, "reasoning_content": part}))
                .collect();
            let call =
                |(index, name)| json!({"tool_calls": [{"index": index, "id": name, "function": function(name)}]});
            deltas.extend(tools.iter().copied().enumerate().map(call));
            chunks(deltas, tools, json!({"prompt_tokens": 14, "completion_tokens": 7, "prompt_cache_hit_tokens": 4}))
        }
        _ => {
            // Its calls have no index and can have no id, and its thinking is counted only in the total.
            let mut calls: Vec<Value> =
                tools.iter().map(|name| json!({"id": "", "function": function(name)})).collect();
            if let Some(first) = calls.first_mut() {
                first["extra_content"] = json!({"google": {"thought_signature": SIGNATURE}});
            }
            let usage = json!({"prompt_tokens": 14, "completion_tokens": 2, "total_tokens": 21, "prompt_tokens_details": {"cached_tokens": 4}});
            chunks(vec![json!({"tool_calls": calls})], tools, usage)
        }
    })
}

fn function(name: &str) -> Value {
    json!({"name": name, "arguments": "{}"})
}

fn chunks(mut deltas: Vec<Value>, tools: &[&str], usage: Value) -> String {
    deltas.extend(tools.is_empty().then(|| json!({"content": "Two."})));
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage});
    sse(deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([end])) + "data: [DONE]\n\n"
}

fn items(tools: &[&str]) -> Vec<Value> {
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": GPT});
    let mut events = vec![json!({"type": "response.created", "response": {}}), done(reasoning)];
    let call =
        |name| json!({"type": "function_call", "id": "fc_1", "call_id": "call_0", "name": name, "arguments": "{}"});
    events.extend(tools.iter().map(call).map(done));
    if tools.is_empty() {
        let content = json!([{"type": "output_text", "text": "Two.", "annotations": []}]);
        events.push(json!({"type": "response.output_text.delta", "delta": "Two."}));
        events.push(done(
            json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "content": content}),
        ));
    }
    events
}

fn ending(kind: &str, mut response: Value) -> Value {
    response["usage"] = json!({"input_tokens": 14, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 7, "total_tokens": 21});
    json!({"type": format!("response.{kind}"), "response": response})
}

#[tokio::test]
async fn each_gets_its_reasoning_back_through_tools_and_later_messages() {
    for (model, reasoning, times) in
        [(GPT, "encrypted_content\":", 3), (DEEPSEEK, REASONING, 3), (GEMINI, SIGNATURE, 2)]
    {
        let steps: [&[&str]; 4] = [&["worker_status", "attention"], &["task_queue"], &[], &[]];
        let (address, requests) = server::start(steps.map(|tools| answer(model, tools)).into(), 1).await;
        let context = StandIn::default();
        for _ in 0..2 {
            assert_eq!(context.ask(&*provider(Openai, &address, model)).await, Ok(()), "{model}");
        }
        assert_eq!(context.parts(), ["worker_status: true", "attention: true", "task_queue: true", "Two.", "Two."]);
        assert_eq!(*context.shown.lock().unwrap(), "Two.Two.");
        assert_eq!(context.spent.lock().unwrap().values().copied().collect::<Vec<_>>(), [EACH; 4], "{model}");
        assert_eq!(requests.lock().unwrap()[3].to_string().matches(reasoning).count(), times, "{model}");
    }
}

#[tokio::test]
async fn any_model_can_go_on_from_a_step_that_another_took() {
    for (first, second) in [(GPT, DEEPSEEK), (DEEPSEEK, GEMINI), (GEMINI, GPT), (DEEPSEEK, "local"), (GEMINI, "local")]
    {
        let context = StandIn::default();
        let (address, _) = server::start(vec![answer(first, &["attention"]), Error(401, "", json!("No"))], 2).await;
        context.ask(&*provider(Openai, &address, first)).await.unwrap_err();

        let last = if second == "local" { Stream(reply(Openai, "Two.", &[], false)) } else { answer(second, &[]) };
        let (address, requests) = server::start(vec![last], 3).await;
        let outcome = provider(Openai, &address, second).answer(&context).await.map_err(|cause| cause.to_string());
        assert_eq!((outcome, context.parts()), (Ok(()), vec!["attention: true".into(), "Two.".into()]), "{second}");
        let sent = requests.lock().unwrap()[0].to_string();
        assert!([REASONING, SIGNATURE, "rs_1"].iter().all(|reasoning| !sent.contains(reasoning)), "{sent}");
    }
}

#[tokio::test]
async fn nothing_of_a_response_that_is_broken_or_cut_off_is_run() {
    let after_a_call = |end: Option<Value>| Stream(sse(items(&["attention"]).into_iter().chain(end)));
    let failed = ending("failed", json!({"error": {"code": "server_error", "message": "Try again"}}));
    let error = json!({"type": "error", "code": "server_error", "message": "Try again"});
    let script = vec![after_a_call(None), after_a_call(Some(failed)), after_a_call(Some(error)), answer(GPT, &[])];
    let (address, _) = server::start(script, 4).await;
    let context = StandIn::default();
    context.ask(&*provider(Openai, &address, GPT)).await.unwrap();
    assert_eq!((context.parts(), context.statuses.lock().unwrap().len()), (vec!["Two.".into()], 3));

    let cut = ending("incomplete", json!({"incomplete_details": {"reason": "max_output_tokens"}}));
    let (address, _) = server::start(vec![after_a_call(Some(cut))], 5).await;
    let context = StandIn::default();
    let cause = context.ask(&*provider(Openai, &address, GPT)).await.unwrap_err();
    assert!(cause.starts_with("The answer reached its limit of tokens") && context.parts().is_empty(), "{cause}");
}

#[tokio::test]
async fn openrouters_pieces_of_reasoning_go_back_whole() {
    let pieces = [json!({"text": "Let me "}), json!({"text": "look."}), json!({"signature": SIGNATURE})];
    let mut deltas = Vec::new();
    for mut piece in pieces {
        piece["type"] = "reasoning.text".into();
        deltas.push(json!({"reasoning_details": [piece]}));
    }
    deltas.push(json!({"tool_calls": [{"index": 0, "id": "a", "function": function("attention")}]}));
    let script = vec![Stream(chunks(deltas, &["attention"], Value::Null)), Stream(reply(Openai, "Two.", &[], false))];
    let (address, requests) = server::start(script, 6).await;
    StandIn::default().ask(&*provider(Openai, &address, "anthropic/claude-sonnet-5.6")).await.unwrap();
    let whole = json!([{"type": "reasoning.text", "text": REASONING, "signature": SIGNATURE}]);
    assert_eq!(requests.lock().unwrap()[1]["messages"][2]["reasoning_details"], whole);
}
