//! Imports real files into a real database.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

use std::path::{Path, PathBuf};

use forge_costs::{Attribution, CostQuery, Ledger, Reporter, parse_day, parse_zone};
use forge_model::ids::TaskId;
use forge_model::spend::{CostReport, GroupBy, Totals};
use forge_store::Store;
use forge_testkit::{Scratch, sample, transcript_line};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NOON: &str = "2026-10-01T12:00:00Z";

struct Nobody;

impl Attribution for Nobody {
    fn epic(&self, _: &str, _: &TaskId) -> Option<String> {
        None
    }

    fn workspace(&self, _: &Path) -> Option<String> {
        None
    }
}

/// Imports as a newly started FORGE would, and gives the ledger's warnings.
async fn import(scratch: &Scratch, root: PathBuf) -> Vec<String> {
    let mut ledger = Ledger::new(Store::at(scratch.path("forge.db")), vec![root]);
    ledger.import_all().await.unwrap();
    ledger.warnings().iter().map(|warning| format!("{}: {}", warning.line.unwrap(), warning.message)).collect()
}

async fn report(scratch: &Scratch, days: [Option<&str>; 2], zone: &str) -> CostReport {
    let [since, until] = days.map(|day| day.map(|day| parse_day(day).unwrap()));
    let query = CostQuery::new(GroupBy::Day, since, until, parse_zone(zone).unwrap()).unwrap();
    Reporter::new(Store::at(scratch.path("forge.db"))).report(&query, &Nobody).await.unwrap()
}

async fn totals(scratch: &Scratch) -> Totals {
    import(scratch, scratch.path("logs")).await;
    report(scratch, [None; 2], "UTC").await.totals
}

async fn sample_totals(name: &str) -> Option<Totals> {
    let scratch = Scratch::default();
    assert_eq!(import(&scratch, sample(name)?.join("projects")).await, [""; 0], "{name}");
    Some(report(&scratch, [None; 2], "UTC").await.totals)
}

#[tokio::test]
async fn the_samples_give_their_true_token_counts() {
    for (name, expected) in [
        ("agent-logs/claude", [20, 2_246, 1_246, 60_000, 80_000]),
        ("agent-logs/claude/no-request-id", [2, 203, 103, 6_000, 8_000]),
        ("costs/partial", [1, 40, 600, 0, 0]),
        ("costs/no-request-id", [1, 1_000, 70, 0, 0]),
        ("costs/fork", [2, 530, 53, 0, 0]),
    ] {
        let Some(found) = sample_totals(name).await else { return };
        let counts =
            [found.calls, found.input_tokens, found.output_tokens, found.cache_write_tokens, found.cache_read_tokens];
        assert_eq!(counts, expected, "{name}");
    }
}

#[tokio::test]
async fn the_samples_give_their_true_cost() {
    for (name, expected) in [("costs/cache-1h", 0.555), ("costs/long-context", 0.01475), ("costs/new-model", 0.60)] {
        let Some(found) = sample_totals(name).await else { return };
        assert_eq!(f64::from(found.cost_usd), expected, "{name}");
    }
}

#[tokio::test]
async fn a_later_line_can_raise_a_call_but_never_lower_it() {
    let scratch = Scratch::default();
    for (output, expected) in [(2, 2), (600, 600), (5, 600)] {
        scratch.append("logs/p/a.jsonl", transcript_line("m", NOON, output));
        let totals = totals(&scratch).await;
        assert_eq!((totals.calls, totals.output_tokens), (1, expected));
    }
}

#[tokio::test]
async fn lines_can_end_in_a_lone_carriage_return() {
    let scratch = Scratch::default();
    let lines = transcript_line("a", NOON, 10) + &transcript_line("b", NOON, 10);
    scratch.write("logs/s.jsonl", lines.replace('\n', "\r"));
    assert_eq!(totals(&scratch).await.calls, 2);
}

#[tokio::test]
async fn history_outlives_its_logs() {
    let scratch = Scratch::default();
    let log = scratch.write("logs/p/a.jsonl", transcript_line("first", NOON, 1));
    totals(&scratch).await;
    scratch.write("logs/p/a.jsonl", transcript_line("rewritten", NOON, 10));
    totals(&scratch).await;
    std::fs::remove_file(log).unwrap();
    assert_eq!(totals(&scratch).await.output_tokens, 11);
    assert_eq!(Store::at(scratch.path("forge.db")).logs().await.unwrap(), []);
}

#[tokio::test]
async fn bad_lines_are_reported_on_every_run_and_an_unfinished_one_is_not() {
    let scratch = Scratch::default();
    scratch.write("logs/p/a.jsonl", transcript_line("a", NOON, 1) + "junk\n{\"usage\":}\n{\"type\":\"assis");
    for _ in 0..2 {
        let warnings = import(&scratch, scratch.path("logs")).await;
        assert_eq!(warnings, ["2: This line is not counted: it is not a JSON object (and 1 more line after it)"]);
    }
    assert_eq!(totals(&scratch).await.calls, 1);
}

#[tokio::test]
async fn a_log_of_many_batches_is_counted_whole() {
    let scratch = Scratch::default();
    scratch.write("logs/p/a.jsonl", (0..9_001).map(|n| transcript_line(&format!("m{n}"), NOON, 1)).collect::<String>());
    assert_eq!(totals(&scratch).await.calls, 9_001);
}

#[tokio::test]
async fn long_and_short_prompts_in_one_quarter_hour_are_priced_apart() {
    let scratch = Scratch::default();
    let haiku = |id, input: u32| {
        transcript_line(id, NOON, 0)
            .replace("sonnet-5-6", "haiku-5-5")
            .replace("\"input_tokens\":0", &format!("\"input_tokens\":{input}"))
    };
    let unknown = transcript_line("c", NOON, 7).replace("sonnet-5-6", "sonnet-9");
    scratch.write("logs/p/a.jsonl", haiku("a", 100_000) + &haiku("b", 200_000) + &unknown);
    let totals = totals(&scratch).await;
    assert_eq!((f64::from(totals.cost_usd), totals.unpriced_calls), (0.11, 1));
}

#[tokio::test]
async fn days_are_the_zones_own_and_inclusive() {
    let scratch = Scratch::default();
    // Kathmandu's midnight is 18:15 UTC, and Berlin's 25 October 2026 has 25 hours.
    let times = [
        "2026-10-24T18:14:59Z",
        "2026-10-24T18:15:00Z",
        "2026-10-24T22:00:00Z",
        "2026-10-25T22:59:59Z",
        "2026-10-25T23:00:00Z",
    ];
    scratch.write("logs/p/a.jsonl", times.map(|at| transcript_line(at, at, 1)).concat());
    totals(&scratch).await;
    let calls = |report: CostReport| {
        report.rows.iter().map(|row| format!("{} {}", row.key, row.totals.calls)).collect::<Vec<_>>()
    };
    assert_eq!(
        calls(report(&scratch, [None; 2], "Asia/Kathmandu").await),
        ["2026-10-24 1", "2026-10-25 2", "2026-10-26 2"]
    );
    assert_eq!(
        calls(report(&scratch, [Some("2026-10-25"), Some("20261025")], "Europe/Berlin").await),
        ["2026-10-25 2"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_into_appends_with_restarts_gives_the_same_ledger(
        calls in prop::collection::vec((0..6u8, 1..1000u64), 1..12),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..5),
    ) {
        let log: String = calls.iter().map(|(id, output)| transcript_line(&format!("m{id}"), NOON, *output)).collect();
        let mut ends: Vec<usize> = cuts.iter().map(|cut| cut.index(log.len())).chain([log.len()]).collect();
        ends.sort_unstable();
        let (scratch, runtime) = (Scratch::default(), tokio::runtime::Runtime::new().unwrap());
        let mut written = 0;
        for end in ends {
            scratch.append("logs/p/a.jsonl", &log[written..end]);
            written = end;
            prop_assert_eq!(runtime.block_on(import(&scratch, scratch.path("logs"))), [""; 0]);
        }
        let largest = |id| calls.iter().filter(|call| call.0 == id).map(|call| call.1).max();
        prop_assert_eq!(runtime.block_on(totals(&scratch)).output_tokens, (0..6).filter_map(largest).sum::<u64>());
    }
}
