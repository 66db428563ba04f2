//! Changes real files under a running node and hub, and waits for its snapshots to follow.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod serialising;

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use forge_costs::CostQuery;
use forge_host::source::Mode;
use forge_hub::{Changes, Session, Snapshot, actions, listings};
use forge_model::action::{Action, TaskChange};
use forge_model::activity::FeedQuery;
use forge_model::attention::Need;
use forge_model::health::Freshness;
use forge_model::live::Topic;
use forge_model::spend::GroupBy;
use forge_model::task::{BoardTask, TaskState};
use forge_model::worker::{BeadSource, Holding};
use forge_model::{TimeZone, Timestamp};
use forge_node::{Node, Scope};
use forge_settings::{Environment, Settings};
use forge_store::Store;
use forge_testkit::{Scratch, bead, transcript_line};

use serialising::Serialising;

const CONFIG: &str = "home/.forge/config.yaml";

fn start(scratch: &Scratch) -> Session {
    start_in(scratch, Mode::Server)
}

fn start_in(scratch: &Scratch, mode: Mode) -> Session {
    fs::create_dir_all(scratch.path("code")).unwrap();
    let environment = Environment::new(scratch.variables().into_iter().collect(), scratch.path("code")).unwrap();
    let store = Store::at(environment.database_file());
    let settings = Settings::load(environment, mode).unwrap();
    let node = Node::start(settings.clone(), store.clone(), Scope::default()).unwrap();
    forge_hub::start(settings, store, Arc::new(Serialising::new(node)), false)
}

async fn until(session: &Session, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
    let mut changes = Changes::of(session);
    loop {
        let snapshot = session.snapshot();
        if holds(&snapshot) {
            return snapshot;
        }
        let waited = tokio::time::timeout(Duration::from_secs(60), changes.next()).await;
        assert!(waited.is_ok(), "gave up at {snapshot:#?}");
    }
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
    let session = start(&scratch);
    let is_settled = |snapshot: &Snapshot| snapshot.spend_status.is_some() && snapshot.has_read(Topic::Workers);
    let before = until(&session, is_settled).await;
    assert!(is(&before, "b", TaskState::Blocked));

    scratch.write_beads("code/shop", &[bead("a", "closed", &[]), bead("b", "open", &["a"])]);
    let after = until(&session, |snapshot| is(snapshot, "b", TaskState::Ready)).await;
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
    let session = start(&scratch);
    assert!(until(&session, |snapshot| snapshot.has_read(Topic::Tasks)).await.boards.is_empty());
    scratch.write_beads("code/shop", &[bead("a", "open", &[])]);
    until(&session, |snapshot| is(snapshot, "a", TaskState::Ready)).await;

    fs::remove_dir_all(scratch.path("code/shop")).unwrap();
    scratch.write_beads("code/z", &[bead("z", "open", &[])]);
    let is_stale = |snapshot: &Snapshot| matches!(snapshot.boards[0].workspace.freshness, Freshness::Stale { .. });
    let gone = until(&session, |snapshot| is(snapshot, "z", TaskState::Ready) && is_stale(snapshot)).await;
    assert!(is(&gone, "a", TaskState::Ready));

    scratch.write_beads("code/shop", &[bead("a", "closed", &[])]);
    until(&session, |snapshot| is(snapshot, "a", TaskState::Done) && snapshot.warnings.is_empty()).await;
}

#[tokio::test]
async fn settings_reload_and_a_broken_file_keeps_the_last_good_ones() {
    let scratch = Scratch::default();
    scratch.write_beads("elsewhere", &[bead("a", "open", &["missing"])]);
    let session = start(&scratch);
    let good = "workspaces:\n  - {path: ../../elsewhere, tracker: bd}\ntask_value_scoring:\n  weights: {priority: 0, age: 7}\n";
    scratch.write(CONFIG, good);
    let as_configured =
        |snapshot: &Snapshot| is(snapshot, "a", TaskState::Ready) && task(snapshot, "a").unwrap().score().total() == 7;
    until(&session, as_configured).await;

    scratch.write(CONFIG, "workspaces: [\n");
    let broken = until(&session, |snapshot| !snapshot.warnings.is_empty()).await;
    assert!(as_configured(&broken));
    assert!(broken.warnings[0].message.starts_with("The last good settings stay in use"));

    scratch.write(CONFIG, good);
    until(&session, |snapshot| snapshot.warnings.is_empty()).await;
}

#[tokio::test]
async fn only_todays_calls_raise_todays_spend() {
    let scratch = Scratch::default();
    let session = start(&scratch);
    until(&session, |snapshot| snapshot.has_read(Topic::Costs)).await;
    let now = Timestamp::now().to_string();
    scratch.append("home/.claude/projects/shop/s1.jsonl", transcript_line("old", "2020-01-01T00:00:00Z", 900_000));
    for (log, id, dollars) in
        [("shop/s1", "first", 1.0), ("shop/s1", "second", 2.0), ("new/s2/subagents/agent", "third", 3.0)]
    {
        scratch.append(&format!("home/.claude/projects/{log}.jsonl"), transcript_line(id, &now, 100_000));
        until(&session, |snapshot| snapshot.today.by_model.totals.cost_usd == dollars.into()).await;
    }
}

#[tokio::test]
async fn a_configured_name_pattern_makes_a_worker() {
    let scratch = Scratch::default();
    scratch.write(CONFIG, "workers:\n  patterns:\n    - {pattern: bot-*, model: qwen, tier: free}\n");
    let session = start(&scratch);
    for session in ["database", "bot-1"] {
        scratch.tmux(&["new-session", "-d", "-s", session, "sleep 600"]);
    }
    let workers = until(&session, |snapshot| !snapshot.workers.is_empty()).await.workers.clone();
    assert_eq!(
        workers.iter().map(|worker| (&*worker.name, worker.model.as_deref())).collect::<Vec<_>>(),
        [("bot-1", Some("qwen"))]
    );
    scratch.tmux(&["kill-server"]);
    until(&session, |snapshot| snapshot.workers.is_empty() && snapshot.warnings.is_empty()).await;
}

#[tokio::test]
async fn an_action_and_the_reports_cross_to_the_node_and_back() {
    let scratch = Scratch::default();
    scratch
        .write("code/shop/.ringmaster/tasks.jsonl", r#"{"id":"a","title":"A","description":"Do it","status":"ready"}"#);
    scratch.write("home/.claude/projects/shop/s1.jsonl", transcript_line("m", "2026-10-01T12:00:00Z", 100_000));
    let session = start(&scratch);
    let key =
        until(&session, |snapshot| is(snapshot, "a", TaskState::Ready)).await.choose_task("a", None).unwrap().key();

    let close = TaskChange::Close { reason: "Done".into(), drop: false };
    assert_eq!(actions::act(&session, Action::change(key, close)).await.done, ["Closed a: Done"]);
    until(&session, |snapshot| is(snapshot, "a", TaskState::Done)).await;
    let feed = listings::feed_listing(&session, &FeedQuery::default(), 10).await.unwrap();
    assert!(feed.entries.iter().any(|entry| entry.text.ends_with(": Closed a: Done")), "{feed:?}");
    assert_eq!(listings::one_task(&session, "a", None).await.unwrap().task.history.len(), 1);
    let by_day = CostQuery::new(GroupBy::Day, None, None, TimeZone::UTC).unwrap();
    assert_eq!(listings::cost_listing(&session, &by_day).await.unwrap().report.totals.cost_usd, 1.0.into());
}

#[tokio::test]
async fn a_command_that_looks_again_does_not_judge_a_new_claim_by_the_old_tasks() {
    let scratch = Scratch::default();
    scratch.write_beads("code", &[bead("a", "open", &[])]);
    scratch.tmux(&["new-session", "-d", "sleep 600"]);
    let session = start_in(&scratch, Mode::Command);
    session.refresh(&Topic::ALL).await.unwrap();

    scratch.write_beads("code", &[bead("a", "in_progress", &[])]);
    let taken = Holding {
        worker_id: "gone".into(),
        worker: "gone".into(),
        bead: "a".into(),
        workspace_folder: session.snapshot().boards[0].workspace.path.clone(),
        source: BeadSource::Claim,
        since: None,
        assignee: None,
        has_lapsed: false,
    };
    let elsewhere = Holding { workspace_folder: "/elsewhere".into(), ..taken.clone() };
    let server = session.snapshot().places.tmux_socket.as_ref().unwrap().display().to_string();
    let store = Store::at(scratch.path("home/.forge/forge.db"));
    let holdings = [elsewhere, taken];
    store.replace_holdings(&server, &holdings).await.unwrap();
    session.make_current(&Topic::ALL).await.unwrap();
    assert_eq!(store.holdings(&server).await.unwrap(), holdings);
    let items = listings::attention_listing(&session, None).await.items;
    assert_eq!(items.iter().map(|item| item.kind).collect::<Vec<_>>(), [Need::AbandonedClaim]);
}
