//! Gateways that estimate an input before they know it, relays that have one id for all, and Bedrock.

use forge_model::spend::GroupBy;
use forge_testkit::{Scratch, json_lines};
use serde_json::{Value, json};

use crate::{NOON, counts, import, recorded, rows, totals};

const LOG: &str = "claude/projects/p/s.jsonl";
/// What Claude Code itself gave as the cost of the recorded run.
const TRUE_COST: f64 = 0.283_527;

fn said(input: u64, cached: u64, output: u64) -> Value {
    let usage = json!({"input_tokens": input, "cache_read_input_tokens": cached, "output_tokens": output});
    let message = json!({"id": "m", "model": "claude-sonnet-4-6", "usage": usage});
    json!({"type": "assistant", "sessionId": "s", "timestamp": NOON, "message": message})
}

fn with(mut line: Value, field: &str, value: impl Into<Value>) -> Value {
    line[field] = value.into();
    line
}

#[tokio::test]
async fn a_calls_last_counts_hold_and_a_relays_calls_stay_apart() {
    let estimate = said(100_000, 0, 1);
    let truth = said(2_000, 90_000, 500);
    let user = json!({"type": "user"});
    let requested = |line: &Value| with(line.clone(), "requestId", "r");
    let block = |line: &Value, index: u32| with(line.clone(), "apiBlockIndex", index);
    let once = [1, 2_000, 500, 0, 90_000];
    let twice = [2, 5_000, 1_100, 0, 182_000];
    let next = said(3_000, 92_000, 600);
    let cases = [
        (vec![estimate.clone(), truth.clone()], once),
        (vec![requested(&estimate), user.clone(), requested(&truth)], once),
        (vec![said(100_000, 0, 500), said(80_000, 0, 500)], [1, 80_000, 500, 0, 0]),
        (vec![said(2_000, 90_000, 1), said(0, 0, 500)], once),
        (vec![block(&estimate, 0), user.clone(), block(&truth, 1)], once),
        (vec![estimate.clone(), truth.clone(), user, estimate.clone(), next.clone()], twice),
        (vec![block(&truth, 0), block(&next, 0)], twice),
    ];
    for (lines, expected) in cases {
        let whole = Scratch::default();
        let one_by_one = Scratch::default();
        whole.write(LOG, json_lines(&lines));
        for line in lines.chunks(1) {
            one_by_one.append(LOG, json_lines(line));
            totals(&one_by_one).await;
        }
        for scratch in [whole, one_by_one] {
            assert_eq!(counts(totals(&scratch).await), expected, "{lines:?}");
            // A fork that has copied only the estimate does not bring it back.
            scratch.write("claude/projects/p/fork.jsonl", json_lines(&[with(lines[0].clone(), "sessionId", "fork")]));
            assert_eq!(counts(totals(&scratch).await), expected, "{lines:?}");
        }
    }
}

#[tokio::test]
async fn a_run_costs_the_same_from_its_transcript_its_stream_or_both_in_either_order() {
    for runs in [["gateway", "gateway-stream"], ["gateway-stream", "gateway"]] {
        let scratch = Scratch::default();
        for run in runs {
            recorded::place(&scratch, run);
            assert_eq!(f64::from(totals(&scratch).await.cost_usd), TRUE_COST, "{runs:?} {run}");
        }
        assert_eq!(rows(&scratch, GroupBy::Worker).await, ["api 7 0.283527"]);
        assert_eq!(rows(&scratch, GroupBy::Bead).await, ["shop-a1 3 0.121509", "shop-b2 4 0.162018"]);
    }
}

#[tokio::test]
async fn a_streams_estimate_does_not_count_beside_a_transcript_that_never_had_it() {
    let scratch = Scratch::default();
    scratch.write("forge/logs/api.log", json_lines(&[with(said(100_000, 0, 1), "session_id", "s")]));
    scratch.write(LOG, json_lines(&[said(2_000, 90_000, 500)]));
    assert_eq!(counts(totals(&scratch).await), [1, 2_000, 500, 0, 90_000]);
}

#[tokio::test]
async fn a_turns_output_has_the_surcharge_of_its_long_prompts() {
    let scratch = Scratch::default();
    let message =
        json!({"id": "m", "model": "claude-haiku-5-5", "usage": {"input_tokens": 200_000, "output_tokens": 1}});
    let total = json!({"claude-haiku-5-5": {"inputTokens": 200_000, "outputTokens": 100_000}});
    let stream = [
        json!({"type": "assistant", "session_id": "s", "request_id": "r", "message": message}),
        json!({"type": "result", "session_id": "s", "modelUsage": total}),
    ];
    scratch.write("forge/logs/api.log", json_lines(&stream));
    assert_eq!(rows(&scratch, GroupBy::Model).await, ["claude-haiku-5-5 1 0.35"]);
}

#[tokio::test]
async fn bedrocks_region_is_taken_from_the_id_that_was_asked_for() {
    let scratch = Scratch::default();
    recorded::place(&scratch, "bedrock");
    assert_eq!(import(&scratch).await, [""; 0]);
    assert_eq!(rows(&scratch, GroupBy::Model).await, ["us.anthropic.claude-sonnet-4-6 1 3.3000165"]);
}
