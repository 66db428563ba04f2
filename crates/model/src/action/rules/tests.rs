use jiff::SignedDuration;
use proptest::prelude::*;

use super::*;
use crate::action::{Prose, Stamp, TEXT_LIMIT, apply_to_card, new_card};
use crate::task::cycles::Groups;
use crate::task::testing::{NOW, board, chain, seeded, task, tasks};
use crate::task::{Kind, TaskState};

const STAMP: Stamp<'_> = Stamp { by: "dev", at: NOW };
const STATUSES: [&str; 8] = ["draft", "ready", "assigned", "in_progress", "blocked", "review", "failed", "done"];

/// The table in `docs/cards.md`, written out apart from the code.
fn is_in_the_table(from: &str, to: &str) -> bool {
    matches!(
        (from, to),
        ("draft" | "assigned" | "in_progress" | "blocked" | "failed" | "done", "ready")
            | ("ready", "assigned")
            | ("ready" | "assigned" | "blocked" | "review", "in_progress")
            | ("in_progress", "blocked" | "review" | "failed")
            | ("review", "failed")
            | (_, "done")
    )
}

fn described(task: Task) -> Task {
    Task { description: "What to do".into(), ..task }
}

fn close(reason: &str, drop: bool) -> TaskChange {
    TaskChange::Close { reason: reason.into(), drop }
}

fn assign() -> TaskChange {
    TaskChange::Assign { worker: "alpha".into() }
}

fn go_to(word: &str) -> TaskChange {
    TaskChange::Move { to: Status::from_either_word(word) }
}

#[track_caller]
fn check(tracker: Tracker, tasks: Vec<Task>, change: TaskChange, expected: Result<Verdict, &str>) {
    let verdict = check_change(board(tracker, tasks).get("x").unwrap(), &change, NOW, &TimeZone::UTC);
    assert_eq!(verdict, expected.map_err(Refusal::new));
}

#[test]
fn a_card_makes_the_moves_in_the_table_and_no_others() {
    for (from, to) in STATUSES.into_iter().flat_map(|from| STATUSES.map(|to| (from, to))) {
        let card = described(Task { status: Status::from_either_word(from), ..task("x") });
        let change =
            if to == "assigned" { assign() } else { TaskChange::between(&card.status, Status::from_either_word(to)) };
        let verdict = check_change(board(Tracker::Cards, vec![card]).get("x").unwrap(), &change, NOW, &TimeZone::UTC);
        assert_eq!(verdict.is_ok(), is_in_the_table(from, to), "{from} to {to}: {verdict:?}");
    }
    let refusal = "x cannot go from ready to review; it can go to assigned, in_progress or done";
    check(Tracker::Cards, tasks("x"), go_to("review"), Err(refusal));
}

#[test]
fn a_held_card_can_be_assigned_or_dropped_but_not_started_or_closed() {
    let held = || tasks("a, x blocks>a");
    check(Tracker::Cards, held(), assign(), Ok(Verdict::Go));
    check(Tracker::Cards, held(), go_to("in_progress"), Err("x cannot be started, because it waits on a"));
    let refusal = "x cannot be closed, because it waits on a; it can be dropped, with a reason";
    check(Tracker::Cards, held(), close("done", false), Err(refusal));
    check(Tracker::Cards, held(), close(" ", true), Err("Give a reason for dropping x"));
    check(Tracker::Cards, held(), close("not needed", true), Ok(Verdict::Go));

    let deferred = vec![Task { defer_until: Some(NOW + SignedDuration::from_hours(1)), ..task("x") }];
    let refusal = "x cannot be started, because it is deferred until 2027-01-15 09:00 UTC";
    check(Tracker::Cards, deferred, go_to("in_progress"), Err(refusal));
}

#[test]
fn a_cards_state_shows_its_deferral_or_hold_whatever_its_status() {
    let state_after = |specs: &str, change: TaskChange| {
        let mut cards = tasks(specs);
        cards[0] = apply_to_card(&cards[0], &change, STAMP);
        board(Tracker::Cards, cards).get("x").unwrap().state()
    };
    for status in ["draft", "open", "assigned", "in_progress", "blocked", "review", "failed"] {
        for until in [None, Some(NOW + SignedDuration::from_hours(1))] {
            assert_eq!(
                state_after(&format!("x {status}"), TaskChange::Defer { until }),
                TaskState::Deferred,
                "{status}"
            );
        }
    }
    assert_eq!(state_after("x blocks>a, a", assign()), TaskState::Blocked);
}

#[test]
fn validation_names_what_is_missing() {
    let epic = Task { kind: Kind::Epic, ..task("x draft") };
    let refusal = "x stays a draft, because it has no description or acceptance criteria";
    check(Tracker::Cards, vec![epic], go_to("ready"), Err(refusal));
    let refusal = "x stays a draft, because it waits on gone, which does not exist";
    check(Tracker::Cards, vec![described(task("x draft blocks>gone"))], go_to("ready"), Err(refusal));
}

#[test]
fn a_cycle_is_refused_with_its_path() {
    let wait_on = |on: &str| TaskChange::AddDependency { on: on.into() };
    let refusal = "x cannot wait on b, because that would make a cycle: x → b → a → x";
    check(Tracker::Cards, tasks("x, a parent-child>x, b blocks>a"), wait_on("b"), Err(refusal));
    check(Tracker::Cards, tasks("x"), wait_on("x"), Err("x cannot wait for itself"));

    let mut long = [chain("blocks", 100_000), tasks("x")].concat();
    long[0] = task("t0 blocks>x");
    let refusal =
        "x cannot wait on t99999, because that would make a cycle: x → t99999 → t99998 → t99997 → … → t2 → t1 → t0 → x";
    check(Tracker::Cards, long, wait_on("t99999"), Err(refusal));
}

#[test]
fn a_tracker_is_not_asked_what_it_would_wrongly_allow() {
    check(Tracker::Br, tasks("a, x blocks>a"), assign(), Err("x cannot be started, because it waits on a"));
    check(Tracker::Br, tasks("x closed"), TaskChange::Release, Err("x is closed; reopen it first"));
    check(
        Tracker::Br,
        tasks("x, abc"),
        TaskChange::AddDependency { on: "ab".into() },
        Err("There is no task ab in shop"),
    );
    // br would remove the parent edge.
    check(
        Tracker::Br,
        tasks("e, x parent-child>e"),
        TaskChange::RemoveDependency { on: "e".into() },
        Ok(Verdict::AlreadySo),
    );
}

#[test]
fn text_past_a_limit_is_refused() {
    let long = TaskChange::Comment { text: "é".repeat(TEXT_LIMIT) };
    check(Tracker::Cards, tasks("x"), long, Err("The comment is 130,000 bytes long, and the limit is 65,000"));
    let untitled = TaskChange::set(Fields { title: Some(" ".into()), ..Fields::default() });
    check(Tracker::Cards, tasks("x"), untitled, Err("The title is empty"));
}

#[test]
fn an_edit_overwrites_only_what_the_person_saw() {
    let text = |prose, text: &str| Box::new(Fields { prose: vec![(prose, text.into())], ..Fields::default() });
    let edit = TaskChange::Edit { from: text(Prose::Notes, "old"), to: text(Prose::Notes, "mine") };
    let check = |fresh: Task| Seen::of(&task("x")).check(&fresh, &edit, Tracker::Br);
    assert_eq!(check(Task { notes: "old\r\n".into(), title: "Theirs".into(), ..task("x in_progress") }), Ok(()));
    let refusal = Refusal::conflict("Someone else has changed the notes of x since you began, so nothing was saved");
    assert_eq!(check(Task { notes: "theirs".into(), ..task("x") }), Err(refusal));
}

#[test]
fn a_new_card_takes_its_parents_priority_and_is_a_draft_until_it_is_described() {
    let board = board(Tracker::Cards, vec![Task { priority: "P0".parse().unwrap(), ..task("e") }]);
    let create = |prose| {
        let fields = Fields { title: Some("Child".into()), prose, ..Fields::default() };
        let new = NewTask { fields, parent: Some("e".into()), ..NewTask::default() };
        let card = new_card(&board, "e.1".into(), &check_new_task(&board, &new).unwrap(), STAMP);
        (card.priority.number(), card.status)
    };
    assert_eq!(create(vec![]), (0, Status::Draft));
    assert_eq!(create(vec![(Prose::Description, "Why".into())]), (0, Status::Open));
}

fn any_change() -> impl Strategy<Value = TaskChange> {
    let id = || (0..4).prop_map(|n| TaskId::from(format!("t{n}")));
    prop_oneof![
        4 => prop::sample::select(&STATUSES[..]).prop_map(go_to),
        2 => id().prop_map(|on| TaskChange::AddDependency { on }),
        1 => id().prop_map(|on| TaskChange::RemoveDependency { on }),
        1 => any::<bool>().prop_map(|drop| close("why", drop)),
        3 => prop::sample::select(vec![
            assign(),
            TaskChange::Release,
            TaskChange::Reopen { reason: String::new() },
            TaskChange::Defer { until: None },
            TaskChange::Undefer,
        ]),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_run_of_changes_breaks_the_machine(changes in prop::collection::vec((0..4_usize, any_change()), 1..60)) {
        let mut cards: Vec<Task> = tasks("t0 draft, t1, t2 parent-child>t1, t3").into_iter().map(described).collect();
        for (index, change) in changes {
            let board = board(Tracker::Cards, cards.clone());
            let before = board.get(cards[index].id.as_str()).unwrap();
            if check_change(before, &change, NOW, &TimeZone::UTC) != Ok(Verdict::Go) {
                continue;
            }
            let after = apply_to_card(before.record(), &change, STAMP);
            prop_assert!(change.shows_in(&after));
            let from = Tracker::Cards.word(&before.record().status);
            let to = Tracker::Cards.word(&after.status);
            let is_a_move = from != to || matches!(change, TaskChange::Move { .. });
            prop_assert!(!is_a_move || is_in_the_table(from, to));
            let needs_freedom = matches!((from, to), ("ready" | "assigned", "in_progress") | (_, "done")) && from != to;
            if needs_freedom && change != close("why", true) {
                prop_assert!(before.blocked_by().is_empty() && !before.record().flags.deferred);
                prop_assert_ne!(before.state(), TaskState::Deferred);
            }
            prop_assert!(to != "assigned" || after.assignee.is_some());
            prop_assert!(to != "ready" || after.assignee.is_none());
            prop_assert_eq!(after.closed_at.is_some(), to == "done");
            cards[index] = after;

            let number = |id: &TaskId| id.as_str()[1..].parse::<usize>().unwrap();
            let edges = cards.iter().flat_map(|card| card.edges.iter().map(|edge| (number(&card.id), number(&edge.target))));
            prop_assert_eq!(Groups::new(4, edges).in_order.len(), 4);
        }
    }
}
