//! Times FORGE's commands beside their peers. They run in turns, so that a busy spell falls on all alike.

use std::fs::{self, File};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use forge_testkit::{Scratch, Served, peer};
use serde_json::Value;
use wait4::Wait4;

use crate::table::{at_least, at_most, milliseconds, note, percentile};
use crate::transcripts::Shape;
use crate::{FORGE, beads};

struct Run {
    milliseconds: f64,
    peak_megabytes: f64,
    report: Value,
}

fn run(scratch: &Scratch, folder: &str, program: impl AsRef<Path>, arguments: &[&str]) -> Run {
    let output = scratch.path("report.json");
    let mut command = scratch.command(program);
    command.args(arguments).current_dir(scratch.path(folder)).stdout(File::create(&output).unwrap());
    let start = Instant::now();
    let ended = command.spawn().unwrap().wait4().unwrap();
    let time = start.elapsed();
    assert!(ended.status.success(), "{command:?} failed");
    let report = serde_json::from_slice(&fs::read(output).unwrap()).unwrap();
    Run { milliseconds: milliseconds(time), peak_megabytes: ended.rusage.maxrss as f64 / 1e6, report }
}

fn medians<const N: usize>(rounds: &[[Run; N]], figure: fn(&Run) -> f64) -> [f64; N] {
    std::array::from_fn(|which| percentile(50, rounds.iter().map(|round| figure(&round[which]))))
}

/// It leaves the logs imported.
pub fn costs(scratch: &Scratch, shape: Shape, rounds: usize) {
    let Some(ccusage) = peer("FORGE_BENCH_CCUSAGE") else { return };
    let round = |_| {
        let _ = fs::remove_dir_all(scratch.path("home/.forge"));
        let theirs = run(scratch, "", &ccusage, &["claude", "daily", "--json", "--offline"]);
        let [first, repeat] = [(); 2].map(|()| run(scratch, "", FORGE, &["costs", "--json"]));
        for (own, peers) in [
            ("input_tokens", "inputTokens"),
            ("output_tokens", "outputTokens"),
            ("cache_read_tokens", "cacheReadTokens"),
        ] {
            assert_eq!([&first, &repeat].map(|run| &run.report["totals"][own]), [&theirs.report["totals"][peers]; 2]);
        }
        [theirs, first, repeat]
    };
    let rounds: Vec<[Run; 3]> = (0..rounds).map(round).collect();
    let (share, gain) = match shape {
        Shape::Full | Shape::Varied => (0.4, 100.0),
        Shape::Lean => (0.8, 40.0),
    };
    let [theirs, first, repeat] = medians(&rounds, |run| run.milliseconds);
    at_most(&format!("First import, {first:.0} ms, over ccusage's {theirs:.0} ms"), first / theirs, share, "×");
    at_least(&format!("Repeat report, {repeat:.0} ms, faster by"), theirs / repeat, gain, "×");
    let [theirs, first, _] = medians(&rounds, |run| run.peak_megabytes);
    at_most(&format!("First import, {first:.0} MB, over ccusage's {theirs:.0} MB"), first / theirs, 0.5, "×");
}

pub fn ready(scratch: &Scratch, rounds: usize) {
    let Some(()) = scratch.init_bd("dolt/shop", "shop") else { return };
    scratch.run("dolt/shop", "bd", &["import", scratch.path(beads::FILE).to_str().unwrap()]);
    let round = |_| {
        let theirs = run(scratch, "dolt/shop", "bd", &["ready", "--json", "--limit=0"]);
        let _ = fs::remove_dir_all(scratch.path("home/.forge/exports"));
        let [from_the_file, changed, unchanged] = ["code/shop", "dolt/shop", "dolt/shop"]
            .map(|folder| run(scratch, folder, FORGE, &["tasks", "--state=ready", "--json"]));
        assert_eq!(
            [&changed, &unchanged].map(|run| &run.report["total"]),
            [theirs.report.as_array().unwrap().len(); 2]
        );
        [theirs, from_the_file, changed, unchanged]
    };
    let [theirs, file, changed, unchanged] =
        medians(&(0..rounds).map(round).collect::<Vec<_>>(), |run| run.milliseconds);
    note("`bd ready`", theirs, "ms");
    at_least(&format!("Ready tasks from `issues.jsonl`, {file:.0} ms, faster by"), theirs / file, 10.0, "×");
    at_least(&format!("From Dolt, {unchanged:.0} ms, faster by"), theirs / unchanged, 10.0, "×");
    note("From Dolt, first after a change", changed, "ms");
    let [claimed, closed] = change_times(scratch, rounds);
    at_most("A claim by bd, to a server's answer", claimed, theirs.round(), "ms");
    at_most("A close by bd that frees three tasks, likewise", closed, theirs.round(), "ms");
    scratch.uninstall("bd");
}

/// From the end of bd's command until a server lists the task in its new state.
fn change_times(scratch: &Scratch, rounds: usize) -> [f64; 2] {
    let served = Served::start(scratch.command(FORGE).arg("dolt"));
    let wait_for = |state: &str| {
        while !served.text(&format!("/api/v1/tasks?state={state}&priority=0")).contains(beads::MARK) {
            sleep(Duration::from_millis(10));
        }
    };
    let time = |status: &str, state: &str| {
        scratch.run("dolt/shop", "bd", &["update", "shop-first", "--status", status]);
        let start = Instant::now();
        wait_for(state);
        let time = milliseconds(start.elapsed());
        // Until the export that follows has ended.
        sleep(Duration::from_secs(30));
        time
    };
    wait_for("ready");
    let rounds: Vec<_> = (0..rounds).map(|_| [time("in_progress", "active"), time("closed", "done")]).collect();
    [0, 1].map(|which| percentile(50, rounds.iter().map(|round| round[which])))
}
