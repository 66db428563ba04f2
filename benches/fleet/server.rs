//! Measures a running server. CPU and memory are read from `/proc`, so this needs Linux.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use forge_testkit::{Scratch, Served};

use crate::table::{milliseconds, percentile};
use crate::{FORGE, WORKERS, beads};

pub fn serve(scratch: &Scratch) -> Served {
    Served::start(scratch.command(FORGE).args(["code", "--allow-host", "forge.test"]))
}

/// Stand-ins that show Claude Code's real screens and keep its state file.
/// A line of input brings up a permission prompt, and the next ends it.
pub fn start_workers(scratch: &Scratch, conversations: &[String]) {
    let screens = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/agents/src/programs/claude/samples/screens");
    scratch.write("home/.claude/sessions/.keep", "");
    let script = format!(
        r#"conversation=$1
        show() {{
            cat "{screens}/$1.txt"
            echo "{{\"sessionId\":\"$conversation\",$2}}" > "$HOME/.claude/sessions/$$.json"
            read -r _ || exit
        }}
        while :; do
            show idle '"status":"idle"'
            show permission '"status":"waiting","waitingFor":"permission prompt"'
        done"#
    );
    scratch.stand_in("claude", &script);
    let folder = scratch.path("code/shop").display().to_string();
    for (number, conversation) in conversations.iter().rev().take(WORKERS).enumerate() {
        let name = format!("agent-{number}");
        scratch.tmux(&[
            "new-session",
            "-d",
            "-x",
            "120",
            "-y",
            "37",
            "-c",
            &folder,
            "-s",
            &name,
            "claude",
            conversation,
        ]);
    }
}

/// From starting the program to the end of a page that lists the first task.
pub fn start_time(scratch: &Scratch) -> f64 {
    let start = Instant::now();
    let mut served = serve(scratch);
    while !served.text("/tasks").contains(beads::MARK) {
        assert!(start.elapsed() < Duration::from_secs(30), "the first task is not on the first page");
    }
    let time = start.elapsed();
    served.stop();
    milliseconds(time)
}

/// The slowest kind of question's 95th percentile, over loopback.
pub fn question_time(served: &Served) -> f64 {
    let questions = [
        "state=ready",
        "state=all&sort=updated&offset=2000",
        "label=billing&priority=1",
        "search=invoice+rollback",
        "state=all&search=nowhere",
    ];
    let time = |question: &str| {
        let start = Instant::now();
        served.text(&format!("/api/v1/tasks?limit=50&{question}"));
        milliseconds(start.elapsed())
    };
    percentile(100, questions.map(|question| percentile(95, (0..100).map(|_| time(question)))))
}

/// Each worker asks once.
pub fn prompt_time(scratch: &Scratch, served: &Served) -> f64 {
    percentile(95, (0..WORKERS).map(|number| one_prompt_time(scratch, served, &format!("agent-{number}"))))
}

/// A worker on that machine asks at a random moment, while no other does.
pub fn one_prompt_time(machine: &Scratch, served: &Served, worker: &str) -> f64 {
    sleep(Duration::from_millis(fastrand::u64(..1_000)));
    let start = Instant::now();
    press_enter(machine, worker);
    wait_until_prompts_are(served, 1);
    let time = start.elapsed();
    end_the_prompt(machine, served, worker);
    milliseconds(time)
}

pub fn press_enter(machine: &Scratch, worker: &str) {
    machine.tmux(&["send-keys", "-t", &format!("={worker}:"), "Enter"]);
}

pub fn end_the_prompt(machine: &Scratch, served: &Served, worker: &str) {
    press_enter(machine, worker);
    wait_until_prompts_are(served, 0);
}

pub fn wait_until_prompts_are(served: &Served, count: usize) {
    while served.text("/api/v1/attention").matches(r#""kind":"waiting""#).count() != count {
        sleep(Duration::from_millis(10));
    }
}

/// Each process's share of a core over a minute, with the children that it has waited for.
pub fn cpu_percent<const N: usize>(pids: [u32; N]) -> [f64; N] {
    const SECONDS: u64 = 60;
    let ticks = |pid| -> u64 {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        stat.rsplit_once(')')
            .unwrap()
            .1
            .split_whitespace()
            .skip(11)
            .take(4)
            .map(|field| field.parse::<u64>().unwrap())
            .sum()
    };
    let before = pids.map(|pid| (pid, ticks(pid)));
    sleep(Duration::from_secs(SECONDS));
    // A tick in `/proc` is a hundredth of a second.
    before.map(|(pid, then)| (ticks(pid) - then) as f64 / SECONDS as f64)
}

pub fn resident_megabytes(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
    kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6
}
