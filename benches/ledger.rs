//! Times `forge costs` beside ccusage on the same generated transcripts. `scripts/bench` runs it.

#![expect(clippy::unwrap_used, reason = "a failure here is the failure of the benchmark")]

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use forge_testkit::{Scratch, json_lines, peer};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use wait4::Wait4;

const CONVERSATIONS: i64 = 1_000;
const CALLS_IN_EACH: i64 = 200;
const ROUNDS: usize = 7;
const OUTPUT: &str = "    let total = items.iter().map(\"price\").sum();\n";
const MODELS: [&str; 3] = ["claude-sonnet-4-5", "claude-opus-4-5", "claude-haiku-4-5"];

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}

fn uuid() -> String {
    [8, 4, 4, 4, 12].map(hex).join("-")
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape {
    /// As Claude Code logs a call: a line of text and a line of tool use, each with the usage, and then the tool's output.
    Full,
    /// One short line for each call, and the rest is tool output. It suits a reader that stores nothing best.
    Lean,
}

fn lean_call(session: &str, folder: &str, model: &str, at: Timestamp) -> Vec<Value> {
    let usage = json!({
        "input_tokens": fastrand::u32(4..400), "output_tokens": fastrand::u32(50..1_400),
        "cache_creation_input_tokens": 3_000, "cache_read_input_tokens": fastrand::u32(30_000..150_000),
    });
    let line = |kind: &str, message: Value| {
        let (at, request) = (at.strftime("%FT%T%.3fZ").to_string(), format!("req_{}", hex(24)));
        json!({"type": kind, "sessionId": session, "cwd": folder, "timestamp": at, "requestId": request, "message": message})
    };
    vec![
        line("assistant", json!({"id": format!("msg_{}", hex(24)), "model": model, "usage": usage})),
        line("user", json!({"content": [{"type": "tool_result", "content": OUTPUT.repeat(fastrand::usize(1..174))}]})),
    ]
}

fn full_call(session: &str, folder: &str, model: &str, at: Timestamp) -> Vec<Value> {
    let (id, request, tool, written) = (hex(24), hex(24), hex(24), fastrand::u32(300..5_000));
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

/// Two months of conversations. It gives their size in bytes.
fn generate(scratch: &Scratch, shape: Shape) -> usize {
    let call = if shape == Shape::Full { full_call } else { lean_call };
    fastrand::seed(1);
    let first: Timestamp = "2026-09-01T00:00:00Z".parse().unwrap();
    let conversation = |number: i64| {
        let (session, project, model) = (uuid(), number % 10, MODELS[number as usize % MODELS.len()]);
        let at = |step: i64| first + SignedDuration::from_secs(number * 5_184 + step * 30);
        let lines: Vec<Value> =
            (0..CALLS_IN_EACH).flat_map(|step| call(&session, &format!("/code/{project}"), model, at(step))).collect();
        let text = json_lines(&lines);
        let path = scratch.write(&format!("home/.claude/projects/-code-{project}/{session}.jsonl"), &text);
        File::open(path).unwrap().sync_all().unwrap();
        text.len()
    };
    (0..CONVERSATIONS).map(conversation).sum()
}

struct Run {
    time: Duration,
    peak_bytes: u64,
    report: Value,
}

fn run(scratch: &Scratch, program: &Path, arguments: &[&str]) -> Run {
    let (output, start) = (scratch.path("report.json"), Instant::now());
    let child = scratch.command(program).args(arguments).stdout(File::create(&output).unwrap()).spawn().unwrap();
    let (ended, time) = (child.wait4().unwrap(), start.elapsed());
    assert!(ended.status.success(), "{} failed", program.display());
    Run { time, peak_bytes: ended.rusage.maxrss, report: serde_json::from_slice(&fs::read(output).unwrap()).unwrap() }
}

fn main() {
    let Some(ccusage) = peer("FORGE_BENCH_CCUSAGE") else { return };
    for shape in [Shape::Full, Shape::Lean] {
        compare(&ccusage, shape);
    }
}

fn compare(ccusage: &Path, shape: Shape) {
    let (scratch, forge) = (Scratch::default(), Path::new(env!("CARGO_BIN_EXE_forge")));
    let (bytes, cores) = (generate(&scratch, shape), std::thread::available_parallelism().unwrap());
    println!(
        "\n{shape:?} lines: {} calls in {:.2} GB, on {cores} cores; medians of {ROUNDS} runs",
        CONVERSATIONS * CALLS_IN_EACH,
        bytes as f64 / 1e9
    );

    // In turns, so that a busy spell of the machine falls on all alike.
    let round = |_| {
        let _ = fs::remove_dir_all(scratch.path("home/.forge"));
        let theirs = run(&scratch, ccusage, &["claude", "daily", "--json", "--offline"]);
        let [first, repeat] = [(); 2].map(|()| run(&scratch, forge, &["costs", "--json"]));
        for (own, peers) in [
            ("input_tokens", "inputTokens"),
            ("output_tokens", "outputTokens"),
            ("cache_read_tokens", "cacheReadTokens"),
        ] {
            assert_eq!([&first, &repeat].map(|run| &run.report["totals"][own]), [&theirs.report["totals"][peers]; 2]);
        }
        [theirs, first, repeat]
    };
    let rounds: Vec<[Run; 3]> = (0..ROUNDS).map(round).collect();
    let median = |which: usize, figure: fn(&Run) -> f64| {
        let mut figures: Vec<f64> = rounds.iter().map(|round| figure(&round[which])).collect();
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    };
    let seconds = |which| median(which, |run| run.time.as_secs_f64());
    let mebibytes = |which| median(which, |run| run.peak_bytes as f64 / f64::from(1 << 20));
    println!("| | Time | Of ccusage's | Peak memory | Of ccusage's |\n|---|--:|--:|--:|--:|");
    for (which, name) in ["ccusage", "FORGE, first import", "FORGE, repeat report"].into_iter().enumerate() {
        let (time, memory) = (seconds(which), mebibytes(which));
        println!(
            "| {name} | {time:.3} s | {:.3} | {memory:.0} MiB | {:.2} |",
            time / seconds(0),
            memory / mebibytes(0)
        );
    }
}
