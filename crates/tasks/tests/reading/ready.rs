//! Seeded boards with every kind of bead, edge and gate, in the real bd.

use std::collections::BTreeSet;

use fastrand::Rng;
use forge_testkit::{bead, json_lines};
use serde_json::{Value, json};

use super::*;

/// `FORGE_TEST_BOARDS` asks for more.
const BOARDS: u64 = 20;
/// bd takes seconds to start a store, and imports ever more slowly as one grows.
const BOARDS_IN_A_STORE: u64 = 10;
const BEADS_ON_A_BOARD: usize = 6;
const STATUSES: [&str; 12] = [
    "open",
    "open",
    "open",
    "open",
    "open",
    "closed",
    "closed",
    "in_progress",
    "blocked",
    "deferred",
    "pinned",
    "hooked",
];
const KINDS: [&str; 12] = [
    "bug",
    "feature",
    "epic",
    "chore",
    "decision",
    "gate",
    "molecule",
    "message",
    "agent",
    "role",
    "rig",
    "merge-request",
];
const EDGES: [&str; 9] = [
    "blocks",
    "blocks",
    "parent-child",
    "parent-child",
    "parent-child",
    "waits-for",
    "waits-for",
    "conditional-blocks",
    "related",
];
const GATES: [&str; 5] = [
    "{}",
    r#"{"gate":"all-children"}"#,
    r#"{"gate":"any-children"}"#,
    r#"{"gate":"all-children","also_blocks":true}"#,
    r#"{"gate":"any-children","also_blocks":true}"#,
];

fn pick(random: &mut Rng, words: &[&'static str]) -> &'static str {
    random.choice(words).unwrap()
}

/// Edges lead only to earlier beads, since bd refuses a cycle.
fn board(seed: u64) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    let id = |number| format!("ex-b{seed}n{number}");
    let one = |number: usize| {
        let mut issue = bead(&id(number), pick(&mut random, &STATUSES), &[]);
        if random.u8(..4) == 0 {
            issue["issue_type"] = pick(&mut random, &KINDS).into();
        }
        if random.u8(..5) == 0 {
            issue[pick(&mut random, &["pinned", "ephemeral", "is_template", "no_history"])] = true.into();
        }
        if random.u8(..if issue["status"] == "deferred" { 2 } else { 8 }) == 0 {
            issue["defer_until"] = pick(&mut random, &["2001-01-01T00:00:00Z", "2099-01-01T00:00:00Z"]).into();
        }
        issue["created_by"] = pick(&mut random, &["team", "private"]).into();
        let targets: BTreeSet<usize> = (0..number.min(2)).map(|_| random.usize(..number)).collect();
        let edge = |target| {
            let kind = pick(&mut random, &EDGES);
            let metadata = if kind == "waits-for" { pick(&mut random, &GATES) } else { "{}" };
            json!({"issue_id": id(number), "depends_on_id": id(target), "type": kind, "metadata": metadata})
        };
        issue["dependencies"] = targets.into_iter().map(edge).collect();
        issue
    };
    (0..BEADS_ON_A_BOARD).map(one).collect()
}

#[tokio::test]
async fn real_bd_agrees_on_what_is_ready() {
    let scratch = Scratch::default();
    let Some(()) = scratch.init_bd("empty", "ex") else { return };
    scratch.run("empty", "bd", &["config", "set", "types.custom", "agent,role,rig,merge-request"]);
    scratch.append("empty/.beads/config.yaml", "\nexport.exclude_owners: private\n");
    scratch.install_from_path("cp");
    let boards = std::env::var("FORGE_TEST_BOARDS").map_or(BOARDS, |count| count.parse().unwrap());
    for first in (0..boards).step_by(BOARDS_IN_A_STORE as usize) {
        let project = format!("from-{first}");
        scratch.run("", "cp", &["-R", "empty", &project]);
        let beads: Vec<Value> = (first..first + BOARDS_IN_A_STORE).flat_map(board).collect();
        let file = scratch.write("boards.jsonl", json_lines(&beads));
        scratch.run(&project, "bd", &["import", file.to_str().unwrap()]);

        // FORGE first, because `bd ready` wakes expired deferrals.
        let reading = reader(&scratch, &project, None).read().await;
        let listed = scratch.run(&project, "bd", &["ready", "--json", "--limit=0"]);
        let listed: Vec<Value> = serde_json::from_str(&listed).unwrap();
        let mut ready: Vec<&str> = listed.iter().map(|issue| issue["id"].as_str().unwrap()).collect();
        ready.sort_unstable();
        assert_eq!(in_state(&reading, TaskState::Ready), ready);
        assert!(!ready.is_empty() && !in_state(&reading, TaskState::Blocked).is_empty());
    }
}
