//! Changes real files under a running engine, and waits for its snapshots to follow.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use forge_engine::{Engine, Environment, Options, Snapshot};
use forge_model::Timestamp;
use forge_model::health::Freshness;
use forge_model::live::Topic;
use forge_model::task::{BoardTask, TaskState};
use forge_testkit::{Scratch, bead, transcript_line};

const CONFIG: &str = "home/.forge/config.yaml";

fn start(scratch: &Scratch) -> Engine {
    fs::create_dir_all(scratch.path("code")).unwrap();
    let environment = Environment::new(scratch.variables().into_iter().collect(), scratch.path("code")).unwrap();
    Engine::start(Options { environment, folders: Vec::new(), is_demo: false }).unwrap()
}

async fn until(engine: &Engine, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
    let mut snapshots = engine.subscribe();
    let waited = tokio::time::timeout(Duration::from_secs(60), snapshots.wait_for(|snapshot| holds(snapshot))).await;
    waited.unwrap_or_else(|_| panic!("gave up at {:#?}", engine.snapshot())).unwrap().clone()
}

fn task<'a>(snapshot: &'a Snapshot, id: &str) -> Option<BoardTask<'a>> {
    snapshot.boards.iter().find_map(|board| board.get(id))
}

fn is(snapshot: &Snapshot, id: &str, state: TaskState) -> bool {
    task(snapshot, id).is_some_and(|task| task.state() == state)
}

#[tokio::test]
async fn a_saved_file_changes_only_its_own_topic() {
    let scratch = Scratch::default();
    scratch.write_beads("code/shop", &[bead("a", "open", &[]), bead("b", "open", &["a"])]);
    let engine = start(&scratch);
    let is_settled = |snapshot: &Snapshot| snapshot.standing.is_some() && snapshot.has_read(Topic::Workers);
    let before = until(&engine, is_settled).await;
    assert!(is(&before, "b", TaskState::Blocked));

    scratch.write_beads("code/shop", &[bead("a", "closed", &[]), bead("b", "open", &["a"])]);
    let after = until(&engine, |snapshot| is(snapshot, "b", TaskState::Ready)).await;
    assert_eq!(
        after.revisions.changes_since(before.revisions).map(|change| change.topic).collect::<Vec<_>>(),
        [Topic::Tasks]
    );
}

#[tokio::test]
async fn a_deferral_ends_with_no_file_change() {
    let scratch = Scratch::default();
    let until_then = Timestamp::now() + Duration::from_secs(3);
    let mut deferred = bead("a", "open", &[]);
    deferred["defer_until"] = until_then.to_string().into();
    scratch.write_beads("code/shop", &[deferred]);
    until(&start(&scratch), |snapshot| is(snapshot, "a", TaskState::Ready)).await;
    assert!(Timestamp::now() >= until_then);
}

#[tokio::test]
async fn a_workspace_can_appear_vanish_and_return() {
    let scratch = Scratch::default();
    let engine = start(&scratch);
    assert!(until(&engine, |snapshot| snapshot.has_read(Topic::Tasks)).await.boards.is_empty());
    scratch.write_beads("code/shop", &[bead("a", "open", &[])]);
    until(&engine, |snapshot| is(snapshot, "a", TaskState::Ready)).await;

    fs::remove_dir_all(scratch.path("code/shop")).unwrap();
    scratch.write_beads("code/z", &[bead("z", "open", &[])]);
    let is_stale = |snapshot: &Snapshot| matches!(snapshot.boards[0].workspace.freshness, Freshness::Stale { .. });
    let gone = until(&engine, |snapshot| is(snapshot, "z", TaskState::Ready) && is_stale(snapshot)).await;
    assert!(is(&gone, "a", TaskState::Ready));

    scratch.write_beads("code/shop", &[bead("a", "closed", &[])]);
    until(&engine, |snapshot| is(snapshot, "a", TaskState::Done) && snapshot.warnings.is_empty()).await;
}

#[tokio::test]
async fn settings_reload_and_a_broken_file_keeps_the_last_good_ones() {
    let scratch = Scratch::default();
    scratch.write_beads("elsewhere", &[bead("a", "open", &["missing"])]);
    let engine = start(&scratch);
    let good = "workspaces:\n  - {path: ../../elsewhere, tracker: bd}\ntask_value_scoring:\n  weights: {priority: 0, age: 7}\n";
    scratch.write(CONFIG, good);
    let as_configured =
        |snapshot: &Snapshot| is(snapshot, "a", TaskState::Ready) && task(snapshot, "a").unwrap().score().total() == 7;
    until(&engine, as_configured).await;

    scratch.write(CONFIG, "workspaces: [\n");
    let broken = until(&engine, |snapshot| !snapshot.warnings.is_empty()).await;
    assert!(as_configured(&broken));
    assert!(broken.warnings[0].message.starts_with("The last good settings stay in use"));

    scratch.write(CONFIG, good);
    until(&engine, |snapshot| snapshot.warnings.is_empty()).await;
}

#[tokio::test]
async fn only_todays_calls_raise_todays_spend() {
    let scratch = Scratch::default();
    let engine = start(&scratch);
    until(&engine, |snapshot| snapshot.has_read(Topic::Costs)).await;
    let now = Timestamp::now().to_string();
    scratch.append("home/.claude/projects/shop/s1.jsonl", transcript_line("old", "2020-01-01T00:00:00Z", 900_000));
    for (log, id, dollars) in
        [("shop/s1", "first", 1.0), ("shop/s1", "second", 2.0), ("new/s2/subagents/agent", "third", 3.0)]
    {
        scratch.append(&format!("home/.claude/projects/{log}.jsonl"), transcript_line(id, &now, 100_000));
        until(&engine, |snapshot| snapshot.today.by_model.totals.cost_usd == dollars.into()).await;
    }
}

#[tokio::test]
async fn a_configured_name_pattern_makes_a_worker() {
    let scratch = Scratch::default();
    scratch.write(CONFIG, "workers:\n  patterns:\n    - {pattern: bot-*, model: qwen, tier: free}\n");
    let engine = start(&scratch);
    for session in ["database", "bot-1"] {
        scratch.tmux(&["new-session", "-d", "-s", session, "sleep 600"]);
    }
    let workers = until(&engine, |snapshot| !snapshot.workers.is_empty()).await.workers.clone();
    assert_eq!(
        workers.iter().map(|worker| (&*worker.name, worker.model.as_deref())).collect::<Vec<_>>(),
        [("bot-1", Some("qwen"))]
    );
    scratch.tmux(&["kill-server"]);
    until(&engine, |snapshot| snapshot.workers.is_empty() && snapshot.warnings.is_empty()).await;
}
