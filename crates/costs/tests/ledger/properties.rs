//! What holds for any logs, however they arrive.

use forge_model::spend::{CostReport, GroupBy, Totals};
use forge_testkit::{Scratch, json_lines};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::{Simple, all_time, import, report, reporter};

/// A record of one of a few calls. Records that share a number are the same call, logged again as it grew.
#[derive(Debug, Clone, Copy)]
struct Logged {
    number: usize,
    output: u64,
}

impl Logged {
    fn at(self) -> Timestamp {
        Timestamp::from_second(1_790_000_000 + self.number as i64 * 20_000).unwrap()
    }

    fn model(self) -> &'static str {
        ["claude-sonnet-5-6", "claude-haiku-5-5", "größer-1"][self.number % 3]
    }

    /// Some are past the size at which a price rises.
    fn input(self) -> u64 {
        self.number as u64 % 6 * 30_000 + 1
    }
}

/// The same calls as each kind of log has them, and so four times over.
fn logs(calls: &[Logged]) -> [(&'static str, String); 4] {
    let log = |first: Value, line: &dyn Fn(Logged) -> Value| {
        json_lines(&[first].into_iter().chain(calls.iter().copied().map(line)).collect::<Vec<_>>())
    };
    let message = |call: Logged, prefix| {
        let usage = json!({"input_tokens": call.input(), "output_tokens": call.output});
        json!({"id": format!("{prefix}{}", call.number), "model": call.model(), "usage": usage})
    };
    let claude = log(
        json!({"type": "user"}),
        &|call| json!({"type": "assistant", "sessionId": "s", "cwd": "/shop", "timestamp": call.at(), "message": message(call, "c")}),
    );
    let worker = log(json!({"type": "system", "subtype": "init", "session_id": "w", "cwd": "/api"}), &|call| {
        let bead = [Some("a.1"), Some("b"), None][call.number / 2 % 3];
        json!({"type": "assistant", "session_id": "w", "bead_id": bead, "timestamp": call.at(), "message": message(call, "w")})
    });
    let codex = log(json!({"type": "session_meta", "payload": {"id": "t", "cwd": "/web"}}), &|call| {
        let usage = &message(call, "")["usage"];
        let payload = json!({"response_id": call.number, "model": call.model(), "usage": usage});
        json!({"type": "token_usage_record", "timestamp": call.at(), "payload": payload})
    });
    let gemini = log(json!({"sessionId": "g"}), &|call| {
        let tokens = json!({"input": call.input(), "output": call.output});
        json!({"id": call.number, "timestamp": call.at(), "model": call.model(), "tokens": tokens})
    });
    [
        ("claude/projects/p/s.jsonl", claude),
        ("forge/logs/api.log", worker),
        ("codex/sessions/rollout.jsonl", codex),
        ("gemini/tmp/shop/chats/session.jsonl", gemini),
    ]
}

/// Writes every log up to each cut in turn, with a new ledger after each, and gives every report.
async fn reports(logs: &[(&str, String)], cuts: &[Index]) -> (Scratch, Vec<CostReport>) {
    let scratch = Scratch::default();
    let mut reports = Vec::new();
    for step in 0..=cuts.len() {
        for (path, text) in logs {
            let mut ends: Vec<usize> = cuts.iter().map(|cut| cut.index(text.len())).chain([0, text.len()]).collect();
            ends.sort_unstable();
            scratch.append(path, &text.as_bytes()[ends[step]..ends[step + 1]]);
        }
        assert_eq!(import(&scratch).await, [""; 0]);
        // So that the stored sums must be kept up to date too.
        report(&scratch, GroupBy::Model).await;
    }
    for &by in GroupBy::VARIANTS {
        reports.push(report(&scratch, by).await);
    }
    (scratch, reports)
}

async fn check(calls: &[Logged], cuts: &[Index]) {
    let (_, whole) = reports(&logs(calls), &[]).await;
    let (scratch, in_parts) = reports(&logs(calls), cuts).await;
    assert_eq!(in_parts, whole);

    let largest = |number| calls.iter().filter(|call| call.number == number).map(|call| call.output).max();
    assert_eq!(whole[0].totals.output_tokens, 4 * (0..6).filter_map(largest).sum::<u64>());
    for (&by, report) in GroupBy::VARIANTS.iter().zip(&whole) {
        assert_eq!(report.rows.iter().map(|row| row.totals).sum::<Totals>(), whole[0].totals, "{by}");
        if by != GroupBy::Day {
            let mut narrowed = all_time(GroupBy::Day);
            narrowed.filters.push((by, report.rows[0].key.clone()));
            assert_eq!(reporter(&scratch).report(&narrowed, &Simple).await.unwrap().totals, report.rows[0].totals);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_into_appends_gives_the_same_ledger_and_every_grouping_adds_up(
        calls in prop::collection::vec((0..6usize, 1..1000u64).prop_map(|(number, output)| Logged { number, output }), 1..12),
        cuts in prop::collection::vec(any::<Index>(), 1..5),
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(check(&calls, &cuts));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    /// These readers remember earlier lines, and must do so across a restart.
    #[test]
    fn real_logs_with_running_totals_can_be_split_anywhere(cuts in prop::collection::vec(any::<Index>(), 4..10)) {
        let samples = forge_testkit::sample("");
        let logs = [
            ("forge/logs/a.log", "agent-logs/claude/stream/two-turns.jsonl"),
            ("forge/logs/b.log", "agent-logs/claude/stream/subagent.jsonl"),
            ("forge/logs/c.log", "costs/result-totals/stream.jsonl"),
            ("codex/sessions/a.jsonl", "costs/codex-repeat/sessions/2026/10/01/rollout-a.jsonl"),
        ];
        let logs = logs.map(|(path, name)| (path, std::fs::read_to_string(samples.join(name)).unwrap()));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let [(_, whole), (_, in_parts)] = [&[][..], &cuts].map(|cuts| runtime.block_on(reports(&logs, cuts)));
        // A line with no time is dated by its file, so the days are left out.
        prop_assert_eq!(&in_parts[1..], &whole[1..]);
    }
}

#[tokio::test]
async fn sums_that_a_large_import_makes_are_those_of_its_rows() {
    // The last few are copies that have grown.
    let calls: Vec<Logged> = (0..1_600).map(|index| Logged { number: index % 1_590, output: index as u64 }).collect();
    let turn =
        json!({"type": "result", "session_id": "s", "bead_id": "a.2", "timestamp": calls[700].at(), "usage": {}});
    let mut all = Vec::new();
    for (is_prepared, is_associated_first) in [(false, false), (true, false), (true, true)] {
        let scratch = Scratch::default();
        if is_prepared {
            crate::store(&scratch).set_price_steps(&reporter(&scratch).prices.steps()).await.unwrap();
        }
        let mut steps = [logs(&calls).to_vec(), vec![("forge/logs/web.log", format!("{turn}\n"))]];
        steps.rotate_left(is_associated_first.into());
        for step in steps {
            step.into_iter().for_each(|(path, text)| scratch.append(path, text));
            import(&scratch).await;
        }
        all.push([report(&scratch, GroupBy::Day).await, report(&scratch, GroupBy::Bead).await]);
    }
    assert!(all[0][1].rows.iter().any(|row| (row.key.as_str(), row.totals.calls) == ("a.2", 701)));
    assert!(all.iter().all(|reports| *reports == all[0]));
}
