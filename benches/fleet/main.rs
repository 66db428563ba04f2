//! Generates fleets and measures FORGE on them. `scripts/bench` runs it, and `docs/performance.md` gives the method.

#![expect(clippy::unwrap_used, reason = "a failure here is the failure of the benchmark")]

mod beads;
mod browser;
mod commands;
mod conversations;
mod forecast;
mod hosts;
mod learned;
mod server;
mod streams;
mod table;
mod transcripts;

use std::process::Command;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use forge_testkit::{Scratch, Served};

use browser::Browser;
use table::{at_most, note, percentile};
use transcripts::Shape;

/// The variable names another build to measure, such as a download or an earlier release.
const FORGE: &str = match option_env!("FORGE_BENCH_BINARY") {
    Some(other) => other,
    None => env!("CARGO_BIN_EXE_forge"),
};
const WORKERS: usize = 40;

#[derive(Parser)]
struct Arguments {
    #[arg(default_values = ["usual", "large", "quiet", "conversations", "peers", "hosts", "forecast"])]
    parts: Vec<Part>,
    /// cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// 10,000 beads, 40 workers and 1 GB of logs
    Usual,
    /// Ten times the beads and logs
    Large,
    /// 50 and 500 workspaces in which nothing happens
    Quiet,
    /// The search index beside agentsview's, a search, and a long conversation
    Conversations,
    /// Ready tasks beside bd, and logs of the shape that suits ccusage best
    Peers,
    /// A hub with 5 and with 50 other machines, each with 20 workers
    Hosts,
    /// Forecasts beside what then happened, and how long one takes
    Forecast,
    /// 20 minutes of the demo, with a tab that goes from page to page
    Soak,
}

fn main() {
    match &Arguments::parse().parts[..] {
        [Part::Usual] => fleet(false),
        [Part::Large] => fleet(true),
        [Part::Quiet] => quiet(),
        [Part::Conversations] => {
            table::start("1 GB of varied logs");
            conversations::measure(&Scratch::default());
        }
        [Part::Peers] => peers(),
        [Part::Hosts] => [5, 50].into_iter().for_each(hosts::measure),
        [Part::Forecast] => {
            table::start("Forecasts");
            forecast::measure();
            learned::measure();
        }
        [Part::Soak] => soak(),
        // A child's peak memory is never given as less than its parent's, so each part has a process of its own.
        parts => {
            for name in parts.iter().filter_map(Part::to_possible_value) {
                let status = Command::new(std::env::current_exe().unwrap()).arg(name.get_name()).status().unwrap();
                assert!(status.success(), "the part {} failed", name.get_name());
            }
        }
    }
}

fn fleet(is_large: bool) {
    let scratch = Scratch::default();
    let scale = if is_large { 10 } else { 1 };
    let target = |usual, large| if is_large { large } else { usual };
    table::start(&format!("{}0,000 beads, {WORKERS} workers and {scale} GB of logs", scale));
    let conversations = transcripts::generate(&scratch, Shape::Full, 1_000 * scale as i64);
    commands::costs(&scratch, Shape::Full, if is_large { 1 } else { 7 });
    // So that the server is measured at rest, as with the logs imported.
    scratch.run("", FORGE, &["conversations", "--search=total", "--limit=1"]);
    beads::generate(&scratch, 10_000 * scale);
    server::start_workers(&scratch, &conversations);
    let start = percentile(50, (0..7).map(|_| server::start_time(&scratch)));
    at_most("Start to first page with tasks", start, target(200.0, 1_000.0), "ms");

    let served = server::serve(&scratch);
    forge_testkit::eventually("all workers are idle", || {
        (served.text("/api/v1/workers").matches(r#""state":"idle""#).count() == WORKERS).then_some(())
    });
    at_most("Filter, search or page, p95", server::question_time(&served), target(5.0, 50.0), "ms");
    at_most("Permission prompt to inbox, p95", server::prompt_time(&scratch, &served), 250.0, "ms");
    let file = scratch.path(beads::FILE).display().to_string();
    for page in ["/tasks", "/"] {
        let [times, bytes]: [Vec<f64>; 2] = Browser::start(&served, &["changes", page, &file]).answer();
        at_most(
            &format!("Bead file saved to change on `{page}`, p95"),
            percentile(95, times),
            target(100.0, 600.0),
            "ms",
        );
        at_most(&format!("Bytes sent to `{page}` for it, p95"), percentile(95, bytes) / 1e3, 15.0, "KB");
    }
    let [shown, live, brotli, gzip]: [f64; 4] = Browser::start(&served, &["phone"]).answer();
    at_most("First load on a throttled phone, content shown", shown, 1_000.0, "ms");
    at_most("The same, until it is live", live, 4_000.0, "ms");
    at_most("WASM that the overview needs, with brotli", brotli / 1e3, 500.0, "KB");
    note("The same with gzip", gzip / 1e3, "KB");

    let mut tab = Browser::start(&served, &["stay"]);
    tab.answer::<()>();
    std::thread::sleep(Duration::from_secs(5));
    let [own, tmux] =
        server::cpu_percent([served.pid(), scratch.tmux(&["display", "-p", "#{pid}"]).trim().parse().unwrap()]);
    at_most("Idle CPU with a tab open, children included", own, target(0.5, 2.0), "%");
    note("The tmux server meanwhile", tmux, "%");
    at_most("Server memory, after all the above", server::resident_megabytes(served.pid()), target(80.0, 400.0), "MB");
    drop(tab);
    if !is_large {
        let (rate, delay) = streams::delay(&scratch, &served);
        at_most(&format!("200 streams during {rate:.0} changes a second, p95"), delay, 250.0, "ms");
    }
}

fn quiet() {
    table::start("Quiet workspaces of 20 beads each");
    for count in [50, 500] {
        let scratch = Scratch::default();
        let beads: Vec<_> = (0..20).map(|number| forge_testkit::bead(&format!("bd-{number}"), "open", &[])).collect();
        (0..count).for_each(|number| scratch.write_beads(&format!("code/project-{number}"), &beads));
        let served = server::serve(&scratch);
        std::thread::sleep(Duration::from_secs(10));
        at_most(&format!("Idle CPU with {count}"), server::cpu_percent([served.pid()])[0], 1.0, "%");
    }
}

fn peers() {
    let scratch = Scratch::default();
    table::start("10,000 beads beside bd, and 1 GB of lean logs");
    transcripts::generate(&scratch, Shape::Lean, 1_000);
    commands::costs(&scratch, Shape::Lean, 7);
    beads::generate(&scratch, 10_000);
    commands::ready(&scratch, 5);
}

fn soak() {
    let scratch = Scratch::default();
    let mut served = Served::start(scratch.command(FORGE).arg("demo"));
    println!("\n| Minute | Server, MB | Tab's script heap, MB | Its WASM memory, MB | Its nodes | Its listeners |");
    println!("|--:|--:|--:|--:|--:|--:|");
    let mut tab = Browser::start(&served, &["tour"]);
    for (minute, [heap, wasm, nodes, listeners]) in (1..=20).zip(tab.answers::<[f64; 4]>()) {
        let server = server::resident_megabytes(served.pid());
        println!("| {minute} | {server:.1} | {:.1} | {:.1} | {nodes} | {listeners} |", heap / 1e6, wasm / 1e6);
    }
    drop(tab);
    served.stop();
}
