//! Logs that grow, break and go, and the days that their calls fall in.

use forge_costs::{CostQuery, parse_zone};
use forge_model::spend::{CostReport, GroupBy, parse_day};
use forge_store::Store;
use forge_testkit::{Scratch, json_lines, transcript_line};
use serde_json::json;

use crate::{NOON, Simple, import, ledger, report, reporter, totals};

const LOG: &str = "claude/projects/p/a.jsonl";

async fn by_day(scratch: &Scratch, days: [Option<&str>; 2], zone: &str) -> CostReport {
    let [since, until] = days.map(|day| day.map(|day| parse_day(day).unwrap()));
    let query = CostQuery::new(GroupBy::Day, since, until, parse_zone(zone).unwrap()).unwrap();
    reporter(scratch).report(&query, &Simple).await.unwrap()
}

#[tokio::test]
async fn a_later_line_can_raise_a_call_but_never_lower_it() {
    let scratch = Scratch::default();
    for (output, expected) in [(2, 2), (600, 600), (5, 600)] {
        scratch.append(LOG, transcript_line("m", NOON, output));
        let totals = totals(&scratch).await;
        assert_eq!((totals.calls, totals.output_tokens), (1, expected));
    }
}

#[tokio::test]
async fn lines_can_end_in_a_lone_carriage_return() {
    let scratch = Scratch::default();
    let lines = transcript_line("a", NOON, 10) + &transcript_line("b", NOON, 10);
    scratch.write(LOG, lines.replace('\n', "\r"));
    assert_eq!(totals(&scratch).await.calls, 2);
}

#[tokio::test]
async fn history_outlives_its_logs() {
    let scratch = Scratch::default();
    let log = scratch.write(LOG, transcript_line("first", NOON, 1));
    totals(&scratch).await;
    scratch.write(LOG, transcript_line("rewritten", NOON, 10));
    totals(&scratch).await;
    std::fs::remove_file(log).unwrap();
    assert_eq!(totals(&scratch).await.output_tokens, 11);
    assert_eq!(Store::at(scratch.path("forge.db")).logs().await.unwrap(), []);
}

#[tokio::test]
async fn a_running_ledger_reads_on_from_where_another_has_got_to() {
    let scratch = Scratch::default();
    let mut running = ledger(&scratch);
    scratch.write(LOG, transcript_line("first", NOON, 1));
    running.import_all().await.unwrap();
    scratch.append(LOG, transcript_line("by-another", NOON, 10));
    import(&scratch).await;
    scratch.append(LOG, transcript_line("last", NOON, 100));
    let before = running.findings();
    running.import_all().await.unwrap();
    // The other's reading, the last call, and its log's new position.
    assert_eq!(running.findings() - before, 3);
    assert_eq!(report(&scratch, GroupBy::Day).await.totals.output_tokens, 111);
}

#[tokio::test]
async fn what_another_ledger_has_read_first_is_news_once() {
    let scratch = Scratch::default();
    let mut running = ledger(&scratch);
    running.import_all().await.unwrap();
    let at_first = running.findings();
    scratch.write(LOG, transcript_line("by-another", NOON, 10));
    import(&scratch).await;
    running.import_all().await.unwrap();
    let after_the_other = running.findings();
    running.import_all().await.unwrap();
    assert_eq!([after_the_other - at_first, running.findings() - after_the_other], [1, 0]);
}

#[tokio::test]
async fn bad_lines_are_reported_on_every_run_and_an_unfinished_one_is_not() {
    let scratch = Scratch::default();
    scratch.write(LOG, transcript_line("a", NOON, 1) + "junk\n{\"usage\":}\n{\"type\":\"assis");
    for _ in 0..2 {
        let warnings = import(&scratch).await;
        assert_eq!(warnings, ["2: This line is not counted: it is not a JSON object (and 1 more line after it)"]);
    }
    assert_eq!(totals(&scratch).await.calls, 1);
}

#[tokio::test]
async fn a_log_of_many_batches_is_counted_whole() {
    let scratch = Scratch::default();
    scratch.write(LOG, (0..45_001).map(|n| transcript_line(&format!("m{n}"), NOON, 1)).collect::<String>());
    assert_eq!(totals(&scratch).await.calls, 45_001);
}

#[tokio::test]
async fn a_call_that_many_logs_copy_is_the_oldests_although_they_are_read_side_by_side() {
    let scratch = Scratch::default();
    for number in 10..50 {
        // The oldest takes longest to read.
        let padding = "{}\n".repeat(if number == 10 { 100_000 } else { 0 });
        let lines = padding + &transcript_line("copied", NOON, 1);
        scratch.write(&format!("claude/projects/p/{number}.jsonl"), lines.replace("s1", &format!("s{number}")));
    }
    import(&scratch).await;
    let rows = report(&scratch, GroupBy::Conversation).await.rows;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| (row.key.as_str(), row.totals.calls))), [("s10", 1)]);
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
    scratch.write(LOG, haiku("a", 100_000) + &haiku("b", 200_000) + &unknown);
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
    scratch.write(LOG, times.map(|at| transcript_line(at, at, 1)).concat());
    totals(&scratch).await;
    let calls = |report: CostReport| {
        report.rows.iter().map(|row| format!("{} {}", row.key, row.totals.calls)).collect::<Vec<_>>()
    };
    assert_eq!(
        calls(by_day(&scratch, [None; 2], "Asia/Kathmandu").await),
        ["2026-10-24 1", "2026-10-25 2", "2026-10-26 2"]
    );
    assert_eq!(
        calls(by_day(&scratch, [Some("2026-10-25"), Some("20261025")], "Europe/Berlin").await),
        ["2026-10-25 2"]
    );
}

#[tokio::test]
async fn each_day_starts_at_its_own_offset_through_clock_changes_and_half_hours() {
    // Each zone, the last second of a day there, and that day. Lord Howe's clocks move by half an hour.
    let ends = [
        ("America/New_York", "2026-03-08T04:59:59Z", "2026-03-07"),
        ("America/New_York", "2026-03-09T03:59:59Z", "2026-03-08"),
        ("America/New_York", "2026-11-01T03:59:59Z", "2026-10-31"),
        ("America/New_York", "2026-11-02T04:59:59Z", "2026-11-01"),
        ("America/Havana", "2026-03-08T04:59:59Z", "2026-03-07"),
        ("Asia/Kolkata", "2026-06-01T18:29:59Z", "2026-06-01"),
        ("Australia/Lord_Howe", "2026-10-03T13:29:59Z", "2026-10-03"),
        ("Australia/Lord_Howe", "2026-10-04T12:59:59Z", "2026-10-04"),
    ];
    for (zone, last, day) in ends {
        let scratch = Scratch::default();
        let first = (last.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_secs(1)).to_string();
        let around = [("2026-01-01T12:00:00Z", 5), (last, 1), (&first, 2), ("2026-12-01T12:00:00Z", 5)];
        scratch.write(LOG, around.map(|(at, output)| transcript_line(at, at, output)).concat());
        import(&scratch).await;
        let next = parse_day(day).unwrap().tomorrow().unwrap().to_string();
        let rows = by_day(&scratch, [None; 2], zone).await.rows;
        let rows: Vec<_> = rows.iter().map(|row| (row.key.as_str(), row.totals.output_tokens)).collect();
        assert_eq!(rows[1..3], [(day, 1), (&next, 2)], "{zone}");
        assert_eq!(by_day(&scratch, [Some(day); 2], zone).await.totals.output_tokens, 1, "{zone} {day}");
        assert_eq!(by_day(&scratch, [Some(&next); 2], zone).await.totals.output_tokens, 2, "{zone} {next}");
    }
}

#[tokio::test]
async fn a_workers_log_counts_once_through_rotation_and_truncation() {
    let scratch = Scratch::default();
    let call = |prompt: u32| {
        let usage =
            json!({"prompt_tokens": prompt, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 10}});
        json_lines(&[json!({"type": "assistant", "bead_id": "a-1", "message": {"model": "gpt-5.2", "usage": usage}})])
    };
    let log = scratch.write("forge/logs/api.log", format!("starting\n{}{}", call(100), call(100)));
    assert_eq!(totals(&scratch).await.calls, 2);
    scratch.append("forge/logs/api.log", call(200));
    std::fs::rename(&log, log.with_extension("log.1")).unwrap();
    scratch.write("forge/logs/api.log", call(300) + &call(400));
    assert_eq!(totals(&scratch).await.calls, 5);
    scratch.write("forge/logs/api.log", call(500));
    let all = totals(&scratch).await;
    assert_eq!((all.calls, all.input_tokens, all.cache_read_tokens, all.output_tokens), (6, 1_540, 60, 42));
    for (by, key) in [(GroupBy::Worker, "api"), (GroupBy::Bead, "a-1")] {
        let rows = report(&scratch, by).await.rows;
        assert_eq!((rows[0].key.as_str(), rows[0].totals), (key, all));
    }
}

#[tokio::test]
async fn a_line_past_the_limit_costs_only_itself() {
    let scratch = Scratch::default();
    let huge = format!("{{\"text\":\"{}\"}}\n", "x".repeat(65 << 20));
    scratch.write(LOG, transcript_line("a", NOON, 1) + &huge + &transcript_line("b", NOON, 1));
    assert_eq!(import(&scratch).await, ["2: This line is not counted: it is longer than 64 MiB"]);
    assert_eq!(totals(&scratch).await.calls, 2);
}

fn result(session: Option<&str>, bead: &str, own: u64, total: u64) -> serde_json::Value {
    let totals = json!({"claude-sonnet-5-6": {"outputTokens": total}});
    json!({"type": "result", "session_id": session, "bead_id": bead, "usage": {"output_tokens": own}, "modelUsage": totals})
}

async fn output_by_bead(scratch: &Scratch) -> String {
    import(scratch).await;
    let mut rows: Vec<_> = report(scratch, GroupBy::Bead)
        .await
        .rows
        .iter()
        .map(|row| format!("{}={}", row.key, row.totals.output_tokens))
        .collect();
    rows.sort();
    rows.join(" ")
}

#[tokio::test]
async fn a_running_total_goes_on_through_a_rotation_and_a_fork_but_not_without_a_session() {
    let scratch = Scratch::default();
    let log = scratch.write("forge/logs/w.log", json_lines(&[result(Some("s"), "a", 10, 10)]));
    import(&scratch).await;
    std::fs::rename(&log, log.with_extension("log.1")).unwrap();
    scratch.write("forge/logs/w.log", json_lines(&[result(Some("s"), "b", 20, 35), result(Some("fork"), "c", 7, 42)]));
    scratch.write("forge/logs/x.log", json_lines(&[result(None, "d", 5, 5), result(None, "e", 5, 5)]));
    assert_eq!(output_by_bead(&scratch).await, "a=10 b=25 c=7 d=5 e=5");
}

#[tokio::test]
async fn each_turn_of_a_stream_has_its_own_bead_and_its_transcripts_day() {
    let scratch = Scratch::default();
    let said = |id| json!({"type": "assistant", "session_id": "s1", "request_id": id, "message": {"id": id, "model": "claude-sonnet-5-6", "usage": {"output_tokens": 1}}});
    let stream = [said("m1"), result(Some("s1"), "a", 10, 13), said("m2"), result(Some("s1"), "b", 20, 33)];
    scratch.write("forge/logs/w.log", json_lines(&stream));
    import(&scratch).await;
    scratch.write(
        LOG,
        [("before", 3), ("m1", 10), ("m2", 20)].map(|(id, output)| transcript_line(id, NOON, output)).concat(),
    );
    assert_eq!(output_by_bead(&scratch).await, "a=10 b=20 unattributed=3");
    assert_eq!(report(&scratch, GroupBy::Day).await.rows.len(), 1);
}

#[tokio::test]
async fn usage_counts_in_each_form_that_a_launcher_writes() {
    let scratch = Scratch::default();
    let forms = [
        json!({"modelUsage": {"glm-4.7": {"outputTokens": 4}}}),
        json!({"type": "message", "usage": {"output_tokens": 1}}),
        json!({"type": "api_call", "usage": {"completion_tokens": 2}}),
        json!({"prompt_tokens": 0, "completion_tokens": 8, "timestamp": NOON}),
    ];
    scratch.write("forge/logs/w.log", json_lines(&forms));
    import(&scratch).await;
    scratch.write("forge/logs/w.log", json_lines(&forms[3..]));
    assert_eq!(totals(&scratch).await.output_tokens, 15);
}

#[tokio::test]
async fn a_run_printed_as_one_list_counts_like_its_lines() {
    let scratch = Scratch::default();
    let run = json!([result(Some("s"), "a", 10, 10), result(Some("s"), "b", 20, 30)]);
    scratch.write("forge/logs/w.log", json_lines(&[run]));
    assert_eq!(output_by_bead(&scratch).await, "a=10 b=20");
}

#[tokio::test]
async fn a_line_with_no_id_or_time_counts_once_wherever_it_moves() {
    let scratch = Scratch::default();
    let a = json_lines(&[json!({"usage": {"output_tokens": 1}})]);
    let b = json_lines(&[result(None, "b", 100, 100)]);
    let c = json_lines(&[json!({"usage": {"output_tokens": 1000}})]);
    for (log, expected) in [
        (format!("starting\n{b}{b}{a}{a}"), 202),
        (format!("{b}{a}{a}"), 202),
        (a.clone(), 202),
        // What is added after a trim is new, though its like has been cut off.
        (a.repeat(2), 203),
        // A rewrite can be seen half done.
        (String::new(), 203),
        (format!("rewritten\n{a}{}", a.trim()), 203),
        (format!("rewritten\n{a}{a}"), 203),
        // No trim puts a new line first, so what follows one is new too.
        (format!("{c}{a}"), 1204),
        (format!("{c}{a}{a}"), 1205),
    ] {
        scratch.write("forge/logs/w.log", &log);
        assert_eq!(totals(&scratch).await.output_tokens, expected, "{log}");
    }
}
