//! Times the search index beside agentsview's, a search, and the opening of a long conversation.

use std::fs;
use std::time::Instant;

use forge_testkit::{Scratch, peer};

use crate::browser::Browser;
use crate::table::{at_most, milliseconds, note, percentile};
use crate::transcripts::{self, Shape};
use crate::{FORGE, server};

/// Each has an answer and a tool's call.
const CALLS_IN_THE_LONG_ONE: i64 = 5_000;

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    milliseconds(start.elapsed())
}

pub fn measure(scratch: &Scratch) {
    transcripts::generate(scratch, Shape::Varied, 1_000);
    let costs = timed(|| drop(scratch.run("code", FORGE, &["costs", "--by=bead", "--json"])));
    note("First costs by bead", costs, "ms");
    let index = timed(|| drop(scratch.run("code", FORGE, &["conversations", "--search=total", "--limit=1"])));
    let size =
        fs::read_dir(scratch.path("home/.forge/search")).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    note("The index's size", size.sum::<u64>() as f64 / 1e6, "MB");
    if let Some(agentsview) = peer("FORGE_BENCH_AGENTSVIEW") {
        scratch.install_from_path("unshare");
        let mut sync = scratch.command("unshare");
        // With no network, since it would report its use.
        sync.arg("-rn").arg(agentsview).arg("sync").env("AGENTSVIEW_NO_DAEMON", "1").env("DO_NOT_TRACK", "1");
        let theirs = timed(|| assert!(sync.output().unwrap().status.success()));
        let what =
            format!("That and the index, {:.1} s, over agentsview's {:.1} s", (costs + index) / 1e3, theirs / 1e3);
        at_most(&what, (costs + index) / theirs, 0.33, "×");
    }

    let long = transcripts::write(scratch, Shape::Varied, 1_000, jiff::Timestamp::now(), CALLS_IN_THE_LONG_ONE);
    scratch.run("code", FORGE, &["conversations", "--search=total", "--limit=1"]);
    let served = server::serve(scratch);
    let search = |words: &str| timed(|| drop(served.text(&format!("/api/v1/conversations?limit=30&search={words}"))));
    let searches = ["total", "src/cart.rs", "items+sum+price", "nowhere", &transcripts::word(4_000)];
    let slowest = searches.map(|words| percentile(95, (0..100).map(|_| search(words))));
    at_most("A search, p95", percentile(100, slowest), 50.0, "ms");
    let opened: f64 = Browser::start(&served, &["read", &long]).answer();
    at_most("A conversation of 10,000 messages, from the press to its end on screen", opened, 300.0, "ms");
}
