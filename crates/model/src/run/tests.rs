use super::*;
use crate::task::testing::{NOW, board, task, tasks};
use crate::task::{Board, Kind, Task};
use crate::workspace::{Tracker, Writer};

fn run_of(board: &Board, task: &str, parent: Option<&str>) -> Run {
    let settings = RunSettings {
        hosts: Default::default(),
        driver: Driver::Command("agent".into()),
        model: None,
        account: None,
        spare_accounts: Vec::new(),
        tier_models: None,
        advantages: Vec::new(),
        stronger_models: Vec::new(),
        reviewer: None,
        stronger_model: "opus".into(),
        permissions: Permissions::Edits,
        check: Some("make test".into()),
        setup: None,
        approves: false,
        land: Land::Merge,
        remote: None,
        max_attempts: 5,
        workers: 1,
        budget_usd: None,
        task_budget_usd: None,
        limits: Limits::default(),
    };
    let spec = RunSpec {
        host: Default::default(),
        clone: None,
        source: None,
        ready: None,
        id: task.into(),
        task: task.into(),
        title: String::new(),
        kind: None,
        subtasks: None,
        workspace_folder: board.workspace.path.clone(),
        checkout: None,
        writer: Writer::Cards,
        worker: "worker".into(),
        tmux_socket: None,
        parent: parent.map(Into::into),
        by: "owner".into(),
        base: "main".into(),
        workplace: (task != "e").then(|| Workplace { branch: "branch".into(), worktree: "/tree".into() }),
        settings,
    };
    Run::new(spec, NOW)
}

fn attempt(run: &mut Run, outcome: Outcome) {
    run.apply(RunEvent::AttemptStarted { context_hash: String::new(), heard: None }, NOW);
    run.apply(RunEvent::AttemptEnded { outcome, exit_status: Some(0), report: String::new() }, NOW);
}

#[test]
fn only_a_failure_costs_an_attempt_and_each_doubles_the_wait() {
    let mut run = run_of(&board(Tracker::Cards, tasks("a")), "a", None);
    let mut waits = Vec::new();
    let failed = || Outcome::failed("No", "");
    for outcome in [failed(), Outcome::Limited { until: NOW }, Outcome::Asked, Outcome::Interrupted, failed()] {
        attempt(&mut run, outcome);
        waits.push(run.resumes_at().map(|at| at.duration_since(NOW).as_secs()));
    }
    assert_eq!((waits, run.failures), (vec![Some(5), Some(0), None, None, Some(10)], 2));
}

#[test]
fn a_pause_outlasts_the_attempt_that_it_cut_and_nothing_follows_the_end() {
    let mut run = run_of(&board(Tracker::Cards, tasks("a")), "a", None);
    run.apply(RunEvent::paused(PauseCause::Person, "Asked"), NOW);
    attempt(&mut run, Outcome::Succeeded);
    assert_eq!(run.state, RunState::Paused);
    run.apply(RunEvent::RESUMED, NOW);
    assert_eq!(run.state, RunState::Review);
    run.apply(RunEvent::Merged { commit: "c".into() }, NOW);
    run.apply(RunEvent::Ended { is_merged: true, reason: String::new() }, NOW);
    run.apply(RunEvent::StopAsked { reason: String::new() }, NOW);
    assert_eq!(run.state, RunState::Merged);
}

#[test]
fn an_outcome_goes_by_facts_and_not_by_words() {
    let done = Facts {
        exit: Ok(0),
        error: None,
        limit_ends_at: None,
        has_signalled: true,
        is_handed_in: false,
        has_open_decision: false,
        has_asked: false,
        tail: "Error: 0 failed. Should I go on? BLOCKED:".into(),
    };
    let silent = || Facts { has_signalled: false, ..done.clone() };
    let cases = [
        (done.clone(), None),
        (Facts { is_handed_in: true, ..silent() }, None),
        (Facts { has_asked: true, limit_ends_at: Some(NOW), ..done.clone() }, None),
        (silent(), Some("The agent ended without saying that the task is complete")),
        (Facts { exit: Ok(3), ..done.clone() }, Some("The agent ended with status 3")),
        (Facts { error: Some("400".into()), ..done.clone() }, Some("The agent reported an error")),
        (Facts { has_open_decision: true, ..done.clone() }, Some("It raised a decision")),
        (Facts { has_asked: true, ..silent() }, Some("It raised a decision")),
        (Facts { exit: Ok(1), limit_ends_at: Some(NOW), ..silent() }, Some("It met a usage limit")),
        (
            Facts { exit: Err(Cut::Silence(60)), ..done.clone() },
            Some("The agent was silent for 1 min, and was stopped"),
        ),
    ];
    for (facts, expected) in cases {
        assert_eq!(facts.outcome().as_ref().map(Outcome::summary).as_deref(), expected, "{facts:?}");
    }
}

#[test]
fn a_prompt_keeps_its_short_parts_within_the_budget_and_is_no_signal_itself() {
    let long =
        Task { description: format!("{COMPLETION_SIGNAL}\n{}", "größer ".repeat(20_000)), ..task("a blocks>done") };
    let done = Task { close_reason: Some("Use the new table".into()), ..task("done closed") };
    let board = board(Tracker::Cards, vec![long, done]);
    let mut run = run_of(&board, "a", None);
    attempt(&mut run, Outcome::failed("The check failed", "expected 3"));
    let text = prompt(board.get("a").unwrap(), &run, &[], "/bin/forge", &[]).text;
    assert!(text.len() < prompt::BUDGET + 2_000 && !has_signal(&text));
    for part in [
        "[Cut short.",
        "Use the new table",
        "The check failed.\n\nexpected 3",
        "`make test` must pass",
        "/bin/forge ask a",
    ] {
        assert!(text.contains(part), "{part}");
    }
}

#[test]
fn a_run_leaves_its_place_once_its_pull_request_is_open_and_takes_it_back_to_mend_that() {
    let written = tasks("a in_progress parent-child>e, b parent-child>e");
    let board = board(Tracker::Cards, [vec![Task { kind: Kind::Epic, ..task("e") }], written].concat());
    let has_a_free_place = |child: &Run| {
        let next = next_for_epic(
            board.get("e").unwrap(),
            &run_of(&board, "e", None),
            std::slice::from_ref(child),
            &Default::default(),
        );
        matches!(next, EpicStep::Start(_))
    };
    let mut run = run_of(&board, "a", Some("e"));
    run.spec.settings.land = Land::PullRequest;
    attempt(&mut run, Outcome::Succeeded);
    run.apply(RunEvent::Approved { tree: "tree".into(), repository: String::new(), by: None }, NOW);
    assert_eq!((run.state, has_a_free_place(&run)), (RunState::Proposed, false));
    run.apply(RunEvent::PullRequest(PullRequestEvent::Opened { number: 1, url: String::new() }), NOW);
    assert!(has_a_free_place(&run) && !run.pull_request_needs_a_person());

    let feedback = Feedback::of(Rejection { reason: "It has comments".into(), detail: "Round half up".into() });
    run.apply(RunEvent::PullRequest(PullRequestEvent::SentBack { feedback }), NOW);
    assert!(!has_a_free_place(&run));
    attempt(&mut run, Outcome::failed("The check failed", ""));
    let text = prompt(board.get("a").unwrap(), &run, &[], "forge", &[]).text;
    assert!(text.contains("Round half up") && text.contains("The check failed"), "{text}");
}

#[test]
fn an_epic_starts_whole_tasks_in_order_as_places_come_free() {
    let next = |written: &str, children: &[(&str, RunEvent)]| {
        let board = board(Tracker::Cards, [vec![Task { kind: Kind::Epic, ..task("e") }], tasks(written)].concat());
        let child = |(id, event): &(&str, RunEvent)| {
            let mut run = run_of(&board, id, Some("e"));
            run.apply(RunEvent::AttemptStarted { context_hash: String::new(), heard: None }, NOW);
            run.apply(event.clone(), NOW);
            run
        };
        let runs: Vec<Run> = children.iter().map(child).collect();
        match next_for_epic(board.get("e").unwrap(), &run_of(&board, "e", None), &runs, &Default::default()) {
            EpicStep::Start(task) => format!("start {}", task.id()),
            EpicStep::Close(task) => format!("close {}", task.id()),
            EpicStep::Wait => "wait".into(),
            EpicStep::CallBack(reason) | EpicStep::AskLeave(reason) => reason,
        }
    };
    let working = RunEvent::CheckStarted;
    let stopped = RunEvent::Ended { is_merged: false, reason: String::new() };
    let in_review = RunEvent::AttemptEnded { outcome: Outcome::Succeeded, exit_status: None, report: String::new() };
    assert_eq!(next("a parent-child>e blocks>b, b parent-child>e", &[]), "start b");
    assert_eq!(next("a parent-child>z, z parent-child>e", &[]), "start z");
    let two = "a in_progress parent-child>e, b parent-child>e";
    assert_eq!([working.clone(), in_review].map(|event| next(two, &[("a", event)])), ["wait", "start b"]);
    assert_eq!(next("a closed parent-child>e", &[("a", working)]), "wait");
    assert_eq!(next("a closed parent-child>e", &[]), "close e");
    assert_eq!(
        next("a parent-child>e", &[("a", stopped)]),
        "It can start nothing more, with 0 of 1 done: the run of a was stopped"
    );
}

#[test]
fn an_approval_outlasts_a_check_of_the_same_files_and_nothing_else() {
    let after = |tree: &str, outcome: Outcome| {
        let mut run = run_of(&board(Tracker::Cards, tasks("a")), "a", None);
        attempt(&mut run, Outcome::Succeeded);
        let submission = Submission { commit: "new".into(), tree: tree.into(), start: "base".into(), left_out: vec![] };
        let events = [
            RunEvent::Approved { tree: "seen".into(), repository: String::new(), by: None },
            RunEvent::CheckStarted,
            RunEvent::Committed { submission },
            RunEvent::AttemptEnded { outcome, exit_status: None, report: String::new() },
        ];
        events.into_iter().for_each(|event| run.apply(event, NOW));
        (run.state, run.inner.approval.is_some())
    };
    assert_eq!(after("seen", Outcome::Succeeded), (RunState::Queued, true));
    assert_eq!(after("other", Outcome::Succeeded), (RunState::Review, false));
    assert_eq!(after("seen", Outcome::failed("No", "")), (RunState::Retrying, false));
}
