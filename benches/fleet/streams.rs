//! Saves the beads 20 times a second under 200 open streams.

use std::fs;
use std::io::BufRead;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use forge_testkit::{Scratch, Served};
use serde_json::Value;

use crate::beads::{FILE, MARK};
use crate::table::{milliseconds, percentile};

const STREAMS: usize = 200;
const CHANGES: u32 = 200;
const GAP: Duration = Duration::from_millis(50);

/// The revision of the tasks that each event tells of, if it does.
fn revisions(served: &Served) -> impl Iterator<Item = Option<u64>> + Send + use<> {
    served.open("/api/v1/events").lines().filter_map(|line| {
        let event: Value = serde_json::from_str(line.unwrap().strip_prefix("data: ")?).unwrap();
        Some(if event["topic"] == "tasks" { event["revision"].as_u64() } else { event["revisions"]["tasks"].as_u64() })
    })
}

/// When each change was saved.
fn save_changes(scratch: &Scratch) -> Vec<Instant> {
    let text = fs::read_to_string(scratch.path(FILE)).unwrap();
    let at = text.rfind(MARK).unwrap();
    let mut bytes = text.into_bytes();
    let start = Instant::now();
    let save = |number: u32| {
        bytes[at..at + MARK.len()].copy_from_slice(format!("change-{number:04}").as_bytes());
        let draft = scratch.write("draft", &bytes);
        sleep((start + GAP * number).saturating_duration_since(Instant::now()));
        let saved = Instant::now();
        fs::rename(draft, scratch.path(FILE)).unwrap();
        saved
    };
    (1..=CHANGES).map(save).collect()
}

/// For each change, a revision that has it. It may not be the first that does, which can only make the figure worse.
fn witness(served: &Served) -> Vec<u64> {
    let mut containing = Vec::new();
    while containing.len() < CHANGES as usize {
        let first = &served.json("tasks?state=ready&priority=0&limit=1")["tasks"][0];
        let number = first["title"].as_str().unwrap().trim_start_matches("change-").parse().unwrap();
        containing.resize(number, revisions(served).flatten().next().unwrap());
        sleep(Duration::from_millis(10));
    }
    containing
}

/// The changes a second that were reached, and the 95th percentile from a save to a stream's hearing of it.
/// It fails unless every stream reaches the last revision.
pub fn delay(scratch: &Scratch, served: &Served) -> (f64, f64) {
    let last = AtomicU64::new(u64::MAX);
    let streams: Vec<_> = (0..STREAMS).map(|_| revisions(served)).collect();
    scope(|scope| {
        let listen = |stream: Box<dyn Iterator<Item = Option<u64>> + Send>| {
            let last = &last;
            scope.spawn(move || {
                let mut heard = Vec::new();
                let deadline = Instant::now() + Duration::from_mins(1);
                for revision in stream {
                    heard.extend(revision.map(|revision| (revision, Instant::now())));
                    if heard.last().is_some_and(|&(revision, _)| revision >= last.load(Ordering::Relaxed)) {
                        break;
                    }
                    assert!(Instant::now() < deadline, "a stream has not reached the last revision");
                }
                heard
            })
        };
        let listeners: Vec<_> = streams.into_iter().map(|stream| listen(Box::new(stream))).collect();
        let saving = scope.spawn(|| save_changes(scratch));
        let containing = witness(served);
        let saved = saving.join().unwrap();
        last.store(containing[containing.len() - 1], Ordering::Relaxed);
        let mut delays = Vec::new();
        for heard in listeners.into_iter().map(|listener| listener.join().unwrap()) {
            let first_with = |wanted: u64| heard.iter().find(|&&(revision, _)| revision >= wanted).unwrap().1;
            delays
                .extend(containing.iter().zip(&saved).map(|(&revision, &at)| milliseconds(first_with(revision) - at)));
        }
        (f64::from(CHANGES - 1) / (saved[saved.len() - 1] - saved[0]).as_secs_f64(), percentile(95, delays))
    })
}
