use super::*;
use crate::task::testing::{NOW, board, task, tasks};
use crate::task::{Priority, Task};
use crate::worker::testing::worker;
use crate::workspace::Tracker;

fn on(bead: &str, name: &str, state: WorkerState) -> Worker {
    let since = Some(NOW - SignedDuration::from_mins(22));
    Worker { bead: Some(bead.into()), bead_workspace: Some("shop".into()), state_since: since, ..worker(name, state) }
}

fn titles(workers: &[Worker], workers_freshness: &Freshness) -> Vec<String> {
    items(workers, workers_freshness, &[], &HashMap::new()).into_iter().map(|item| item.title).collect()
}

fn items(
    workers: &[Worker],
    workers_freshness: &Freshness,
    holdings: &[Holding],
    snoozes: &HashMap<CauseId, Timestamp>,
) -> Vec<Item> {
    let urgent = Task { priority: Priority::HIGHEST, ..task("urgent in_progress") };
    let others = tasks("a in_progress, b in_progress, c in_progress, old closed, x blocks>urgent, y blocks>x, free");
    let boards = [Arc::new(board(Tracker::Br, [vec![urgent], others].concat()))];
    let warnings = [Warning::new(Source::Workers, "tmux hangs")];
    attention(Situation {
        spend_status: &Default::default(),
        least_runaway: 5.0.into(),
        runs: &[],
        proposals: &[],
        boards: &boards,
        workers,
        workers_freshness,
        warnings: &warnings,
        holdings,
        lost: &[],
        snoozes,
        now: NOW,
    })
}

#[test]
fn each_cause_gives_one_item_and_the_dearest_wait_comes_first() {
    use WorkerState::{Dead, Idle, Limited, Waiting, Working};
    let workers = [
        worker("idler", Idle),
        on("old", "late", Working),
        on("c", "one", Working),
        on("c", "two", Working),
        on("b", "gone", Dead),
        on("a", "api-1", Waiting),
        on("urgent", "api-3", Waiting),
        worker("capped-1", Limited),
        worker("capped-2", Limited),
    ];
    let expected = [
        "2 workers are at a usage limit: a test says so",
        "api-3 has waited 22 min for you; it holds a P0 and 2 tasks behind it",
        "api-1 has waited 22 min for you; it holds a P2",
        "gone is dead, and its task is still claimed; it holds a P2",
        "one and two are each on c",
        "late is working on old, which is closed",
        "idler is idle, and free is ready",
    ];
    assert_eq!(titles(&workers, &Freshness::Live), expected);
    assert_eq!(titles(&workers, &Freshness::Stale { as_of: NOW }), ["tmux hangs"]);
}

#[test]
fn a_claim_by_someone_unseen_is_not_abandoned() {
    assert_eq!(titles(&[], &Freshness::Live), [""; 0]);
}

#[test]
fn a_claim_that_was_left_behind_is_abandoned_until_someone_else_has_it() {
    let left = |bead: &str, assignee: Option<&str>| Holding {
        worker_id: "gone".into(),
        worker: "gone".into(),
        bead: bead.into(),
        source: BeadSource::Claim,
        workspace_folder: "/w/shop".into(),
        assignee: assignee.map(Into::into),
        since: None,
        has_lapsed: false,
    };
    let left = [left("a", None), left("b", None), left("c", Some("before")), left("old", None)];
    let found = items(&[on("b", "heir", WorkerState::Working)], &Freshness::Live, &left, &HashMap::new());
    assert_eq!(found.iter().map(|item| item.id.as_str()).collect::<Vec<_>>(), ["abandoned_claim:shop:a"]);
}

#[test]
fn a_snoozed_item_goes_last_until_its_time_is_up() {
    let workers = [on("urgent", "first", WorkerState::Waiting), on("a", "second", WorkerState::Waiting)];
    let top = |minutes| {
        let snoozes = [("waiting:first".into(), NOW + SignedDuration::from_mins(minutes))].into();
        items(&workers, &Freshness::Live, &[], &snoozes).remove(0).worker.unwrap()
    };
    assert_eq!([top(1), top(0)], ["second", "first"]);
}

#[test]
fn a_runaway_spends_far_more_than_a_task_costs_and_has_nothing_to_show() {
    let boards = [Arc::new(board(Tracker::Br, vec![Task { updated_at: None, ..task("a in_progress") }]))];
    let told = |dollars: f64, median: Option<f64>, last_commit_at| {
        let spend_status = SpendStatus {
            recent: [("talk".into(), dollars.into())].into(),
            medians: median.map(|median| ("shop".into(), median.into())).into_iter().collect(),
            ..SpendStatus::default()
        };
        let workers =
            [Worker { conversation: Some("talk".into()), last_commit_at, ..on("a", "api", WorkerState::Working) }];
        let (workers_freshness, snoozes, least_runaway) = (&Freshness::Live, &HashMap::new(), 5.0.into());
        let (boards, workers, spend_status, warnings, holdings, lost) =
            (&boards, &workers, &spend_status, &[], &[], &[]);
        let situation = Situation {
            boards,
            workers,
            workers_freshness,
            warnings,
            holdings,
            lost,
            snoozes,
            spend_status,
            least_runaway,
            runs: &[],
            proposals: &[],
            now: NOW,
        };
        inbox(situation).pop().map(|item| item.title)
    };
    let expected = "api has spent $18.00 in 20 min on a with no progress, 5 times this project's median task";
    assert_eq!(told(18.0, Some(3.5), None).unwrap(), expected);
    assert_eq!(told(10.0, None, None).unwrap(), "api has spent $10.00 in 20 min on a with no progress");
    let quiet = [
        told(18.0, Some(4.0), None),
        told(4.0, Some(0.1), None),
        told(9.0, None, None),
        told(18.0, Some(1.0), Some(NOW)),
    ];
    assert_eq!(quiet, [const { None }; 4]);
}

#[test]
fn an_alert_has_none_of_a_providers_words() {
    let items = items(&[worker("a: b", WorkerState::Limited)], &Freshness::Live, &[], &HashMap::new());
    assert_eq!(items[0].title, "a: b is at a usage limit: a test says so");
    assert_eq!(items[0].for_an_alert().title, "a: b is at a usage limit");
}
