//! Generates Claude Code transcripts.

use std::fs::File;

use forge_testkit::{Scratch, json_lines};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde_json::{Value, json};

const CALLS_IN_EACH: i64 = 200;
const OUTPUT: &str = "    let total = items.iter().map(\"price\").sum();\n";
const MODELS: [&str; 3] = ["claude-sonnet-4-5", "claude-opus-4-5", "claude-haiku-4-5"];

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}

fn uuid() -> String {
    [8, 4, 4, 4, 12].map(hex).join("-")
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// As Claude Code logs a call: a line of text and a line of tool use, each with the usage, and then the tool's output.
    Full,
    /// One short line for each call, and the rest is tool output. It suits a reader that stores nothing best.
    Lean,
    /// Like `Full`, with a prompt and a claim for each 20 calls, and with 50,000 words in the text.
    Varied,
}

/// The lower the number, the more often `Varied` logs have it.
pub fn word(number: usize) -> String {
    const COMMON: [&str; 8] = ["total", "items", "sum", "price", "key", "let", "token", "self"];
    let mut letters = fastrand::Rng::with_seed(number as u64);
    COMMON
        .get(number)
        .map_or_else(|| (0..letters.usize(4..10)).map(|_| letters.lowercase()).collect(), |&word| word.into())
}

/// Their frequencies fall off as those of a language do.
fn words(count: usize) -> String {
    let one = |_| {
        word(50_000_f64.powf(fastrand::f64()) as usize - 1)
            + [" ", " ", " ", ".", "(", ", ", "_", ";\n"][fastrand::usize(..8)]
    };
    (0..count).map(one).collect()
}

fn varied_call(session: &str, folder: &str, model: &str, at: Timestamp) -> Vec<Value> {
    let mut lines = full_call(session, folder, model, at);
    lines[0]["message"]["content"][0]["text"] = words(fastrand::usize(4..50)).into();
    lines[2]["message"]["content"][0]["content"] = words(fastrand::usize(6..700)).into();
    if fastrand::u8(..20) == 0 {
        lines[1]["message"]["content"][0]["input"]["command"] = format!("bd update bd-{} --claim", hex(3)).into();
        let mut prompt = lines[2].clone();
        prompt["message"]["content"] = words(30).into();
        lines.insert(0, prompt);
    }
    lines
}

fn lean_call(session: &str, folder: &str, model: &str, at: Timestamp) -> Vec<Value> {
    let usage = json!({
        "input_tokens": fastrand::u32(4..400), "output_tokens": fastrand::u32(50..1_400),
        "cache_creation_input_tokens": 3_000, "cache_read_input_tokens": fastrand::u32(30_000..150_000),
    });
    let line = |kind: &str, message: Value| {
        let at = at.strftime("%FT%T%.3fZ").to_string();
        let request = format!("req_{}", hex(24));
        json!({"type": kind, "sessionId": session, "cwd": folder, "timestamp": at, "requestId": request, "message": message})
    };
    vec![
        line("assistant", json!({"id": format!("msg_{}", hex(24)), "model": model, "usage": usage})),
        line("user", json!({"content": [{"type": "tool_result", "content": OUTPUT.repeat(fastrand::usize(1..174))}]})),
    ]
}

fn full_call(session: &str, folder: &str, model: &str, at: Timestamp) -> Vec<Value> {
    let id = hex(24);
    let request = hex(24);
    let tool = hex(24);
    let written = fastrand::u32(300..5_000);
    let usage = json!({
        "input_tokens": fastrand::u32(4..400), "cache_creation_input_tokens": written,
        "cache_read_input_tokens": fastrand::u32(30_000..150_000), "output_tokens": fastrand::u32(50..1_400),
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0}, "service_tier": "standard",
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written}, "speed": "standard",
    });
    let line = |kind: &str, message: Value| {
        json!({
            "parentUuid": uuid(), "isSidechain": false, "message": message, "type": kind, "uuid": uuid(),
            "timestamp": at.strftime("%FT%T%.3fZ").to_string(), "userType": "external", "entrypoint": "cli",
            "cwd": folder, "sessionId": session, "version": "2.1.358", "gitBranch": "main",
        })
    };
    let answer = |block: Value| {
        let message = json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [block],
            "stop_reason": "tool_use", "stop_sequence": null, "usage": usage,
        });
        let mut line = line("assistant", message);
        line["requestId"] = format!("req_{request}").into();
        line
    };
    let output = OUTPUT.repeat(fastrand::usize(1..100));
    vec![
        answer(json!({"type": "text", "text": "I will read the next file. ".repeat(fastrand::usize(1..12))})),
        answer(json!({"type": "tool_use", "id": tool, "name": "Bash", "input": {"command": "cat src/cart.rs"}})),
        line(
            "user",
            json!({"role": "user", "content": [{"tool_use_id": tool, "type": "tool_result", "content": output}]}),
        ),
    ]
}

/// A megabyte for each conversation, over the two months until now. It gives their ids, oldest first.
pub fn generate(scratch: &Scratch, shape: Shape, conversations: i64) -> Vec<String> {
    const SPAN_SECONDS: i64 = 60 * 86_400;
    let first = Timestamp::now() - SignedDuration::from_secs(SPAN_SECONDS);
    let conversation = |&number: &i64| {
        let end = first + SignedDuration::from_secs(number * SPAN_SECONDS / conversations);
        write(scratch, shape, number, end, CALLS_IN_EACH)
    };
    Vec::from_iter(0..conversations).par_iter().map(conversation).collect()
}

/// One conversation, with a call each 30 s until `end`. It gives its id.
pub fn write(scratch: &Scratch, shape: Shape, number: i64, end: Timestamp, calls: i64) -> String {
    let call = match shape {
        Shape::Full => full_call,
        Shape::Lean => lean_call,
        Shape::Varied => varied_call,
    };
    fastrand::seed(number as u64);
    let session = uuid();
    let project = number % 10;
    let model = MODELS[number as usize % MODELS.len()];
    let at = |step: i64| end - SignedDuration::from_secs((calls - step) * 30);
    let lines: Vec<Value> =
        (0..calls).flat_map(|step| call(&session, &format!("/code/{project}"), model, at(step))).collect();
    let path = scratch.write(&format!("home/.claude/projects/-code-{project}/{session}.jsonl"), json_lines(&lines));
    File::open(path).unwrap().sync_all().unwrap();
    session
}
