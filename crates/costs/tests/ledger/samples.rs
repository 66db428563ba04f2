//! What real agents wrote, against what the API really served them.

use std::fs;

use forge_model::spend::GroupBy;
use forge_testkit::{Scratch, sample};
use serde_json::Value;

use crate::{all_time, counts, import, report, reporter, totals};

/// Copies a sample's file or folder, in order of name as the agent wrote them.
fn place(scratch: &Scratch, name: &str, target: &str) {
    let source = sample(name);
    for entry in walkdir::WalkDir::new(&source).sort_by_file_name().into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let inside = entry.path().strip_prefix(&source).unwrap();
            scratch.write(&format!("{target}/{}", inside.display()), fs::read(entry.path()).unwrap());
        }
    }
}

async fn imported(name: &str, target: &str) -> Scratch {
    let scratch = Scratch::default();
    place(&scratch, name, target);
    assert_eq!(import(&scratch).await, [""; 0], "{name}");
    scratch
}

/// The counts of what the mock API answered in these runs, or with none named in all.
fn served(folder: &str, runs: &[&str]) -> [u64; 5] {
    let mut sums = [0; 5];
    let mut run = String::new();
    for line in fs::read_to_string(sample(folder).join("served.jsonl")).unwrap().lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        run = record["run"].as_str().map_or(run, Into::into);
        if record["usage"].is_object() && (runs.is_empty() || runs.contains(&run.as_str())) {
            let names = ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
            let counts = [1].into_iter().chain(names.map(|name| record["usage"][name].as_u64().unwrap()));
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
    }
    sums
}

const CLAUDE: [u64; 5] = [20, 2_246, 1_246, 60_000, 80_000];

#[tokio::test]
async fn each_gives_its_true_token_counts() {
    for (name, target, expected) in [
        ("agent-logs/claude", "claude", CLAUDE),
        ("agent-logs/claude/no-request-id", "claude", [2, 203, 103, 6_000, 8_000]),
        ("agent-logs/codex", "codex", [6, 6_021, 321, 0, 24_000]),
        ("agent-logs/opencode", "opencode", [4, 414, 214, 12_000, 16_000]),
        ("agent-logs/gemini", "gemini", [4, 4_010, 290, 0, 16_000]),
        ("costs/partial", "claude", [1, 40, 600, 0, 0]),
        ("costs/no-request-id", "claude", [1, 1_000, 70, 0, 0]),
        ("costs/fork", "claude", [2, 530, 53, 0, 0]),
        ("costs/codex-repeat", "codex", [2, 1_600, 160, 0, 0]),
    ] {
        let scratch = imported(name, target).await;
        assert_eq!(counts(totals(&scratch).await), expected, "{name}");
    }
}

#[tokio::test]
async fn each_gives_its_true_cost() {
    for (name, target, expected) in [
        ("costs/cache-1h", "claude", 0.555),
        ("costs/long-context", "claude", 0.01475),
        ("costs/new-model", "claude", 0.60),
        ("costs/revised-input", "claude", 0.0429),
        ("costs/revised-input/projects/-home-dev-shop/s1.jsonl", "forge/logs/api.log", 0.0429),
        ("costs/result-totals/stream.jsonl", "forge/logs/api.log", 0.09),
    ] {
        let scratch = imported(name, target).await;
        assert_eq!(f64::from(totals(&scratch).await.cost_usd), expected, "{name}");
    }
}

#[tokio::test]
async fn calls_that_only_the_closing_total_has_are_shown_beside_the_totals() {
    for (name, has_gap) in [("agent-logs/claude/interactive", true), ("agent-logs/claude", false)] {
        let scratch = imported(name, "claude").await;
        let logged = totals(&scratch).await;
        let gap = reporter(&scratch).unlogged(&all_time(GroupBy::Day)).await.unwrap().unwrap();
        assert_eq!(gap.tokens() > 0, has_gap, "{name}");
        if has_gap {
            assert_eq!(counts([logged, gap].into_iter().sum())[1..], served(name, &[])[1..]);
        }
    }
}

const RUNS: [&str; 9] = ["basic", "resume", "fork", "subagent", "two-turns", "denied", "retry", "error", "own-tools"];

fn place_streams(scratch: &Scratch) {
    for run in RUNS {
        let stream = fs::read(sample(&format!("agent-logs/claude/stream/{run}.jsonl"))).unwrap();
        scratch.append("forge/logs/api.log", stream);
    }
}

#[tokio::test]
async fn a_run_counts_once_from_its_stream_its_transcript_or_both_in_either_order() {
    let streams_first = Scratch::default();
    let streams_last = Scratch::default();
    place_streams(&streams_first);
    let everything = served("agent-logs/claude", &RUNS);
    assert_eq!(counts(totals(&streams_first).await)[1..], everything[1..]);

    for scratch in [&streams_first, &streams_last] {
        place(scratch, "agent-logs/claude/projects", "claude/projects");
        import(scratch).await;
    }
    place_streams(&streams_last);
    for scratch in [&streams_first, &streams_last] {
        assert_eq!(counts(totals(scratch).await), everything);
        let workers = report(scratch, GroupBy::Worker).await.rows;
        assert_eq!(workers.iter().map(|row| row.key.as_str()).collect::<Vec<_>>(), ["api"]);
    }
}
