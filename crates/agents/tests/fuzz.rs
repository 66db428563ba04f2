//! No damage to a log or a screen may stop its reader.

use std::fs;

use forge_agents::usage::{Line, Lineage, Reader};
use forge_agents::worker_log::{self, WorkerLog};
use forge_agents::{Files, headless, programs, screen};
use forge_model::Timestamp;
use forge_model::spend::Finding;
use forge_model::worker::Agent;
use forge_testkit::{fuzz, fuzz_text, sample_lines};
use jiff::tz::TimeZone;
use strum::VariantArray;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

#[test]
fn fuzz_usage_in_logs() {
    let mut lines = sample_lines("agent-logs");
    lines.retain(|line| line.len() < 4_000 && (line.contains("token") || line.contains("session_meta")));
    let mut lineage = Lineage::default();
    let files = Files { read: &|_| None, list: &|_| Vec::new() };
    let all_logs = programs::all().flat_map(|(_, program)| program.usage_logs()).chain([&worker_log::LOGS]);
    let mut readers: Vec<_> = all_logs.map(|logs| (logs.reader)("worker.log".as_ref(), files)).collect();
    fuzz(&lines, |text| {
        let line = Line { text, offset: 0, undated: NOW };
        let found = readers.iter_mut().flat_map(|reader| reader.read(line, &mut lineage)).flatten();
        for finding in found {
            // Millions of calls must add up within SQLite's integers.
            assert!(
                !matches!(&finding, Finding::Call(call) if call.tokens.total() > 10_000_000_000_000),
                "{finding:?}"
            );
        }
    });
}

#[test]
fn a_turn_that_ends_at_the_end_of_time_is_read() {
    let text = format!(
        r#"{{"type":"result","session_id":"s","timestamp":"{}","usage":{{"input_tokens":7}}}}"#,
        Timestamp::MAX
    );
    let line = Line { text: text.as_bytes(), offset: 0, undated: NOW };
    let found = WorkerLog::of("worker".into()).read(line, &mut Lineage::default()).unwrap();
    assert!(found.iter().any(|finding| matches!(finding, Finding::Call(call) if call.tokens.total() == 7)));
}

#[test]
fn fuzz_events_in_logs() {
    let mut lines = sample_lines("agent-logs");
    lines.retain(|line| line.len() < 4_000);
    fuzz(&lines, |line| {
        for (_, program) in programs::all() {
            program.events(line, NOW);
            program.report(&String::from_utf8_lossy(line));
        }
        headless::read(line, NOW);
    });
}

#[test]
fn fuzz_screens() {
    let folders = fs::read_dir("src/programs").unwrap().map(|folder| folder.unwrap().path().join("samples/screens"));
    let files = folders.filter_map(|folder| folder.read_dir().ok()).flatten();
    let mut screens: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    screens.sort();
    let mut agents = Agent::VARIANTS.iter().cycle();
    fuzz_text(&screens, |capture| {
        if let Some(prompt) = screen::read(*agents.next().unwrap(), capture, &[]).prompt {
            assert!(prompt.options.iter().chain([&prompt.text]).all(|text| !text.contains('\x1b')), "{prompt:?}");
        }
    });
}

#[test]
fn fuzz_the_ends_of_usage_limits() {
    let notices = [
        "5-hour limit reached · resets 3:30pm (Europe/Paris)",
        "You've hit your weekly limit · resets Dec 31, 9am (UTC)",
        "You've hit your usage limit. Try again at Dec 28th, 2026 4:05 PM.",
        "You've hit your usage limit. Try again in 4 days 2 hours 10 minutes.",
        "Claude AI usage limit reached|1800000060",
        "Rate limit exceeded [retrying in 1m 12s attempt #3]",
    ];
    fuzz_text(&notices, |words| {
        screen::reset_time(words, NOW, &TimeZone::UTC);
        headless::usage_limit(words, NOW);
    });
}
