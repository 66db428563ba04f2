use jiff::SignedDuration;

use super::*;
use crate::ids::TaskKey;
use crate::task::Task;
use crate::task::testing::{NOW, board_at, task};
use crate::worker::Agent;
use crate::worker::Certainty::{Exact, Inferred};
use crate::worker::testing::{file, pane};
use crate::worker::{
    BeadSource, Claim, Conversation, Correction, Input, LastWords, Pause, Prompt, PromptKind, Screen, SeenScreen,
    SelfReport, StatusWord, TurnOutcome, WorkerState,
};
use crate::workspace::Tracker;

fn claude(report: Option<SelfReport>) -> Occupant {
    let id = report.as_ref().and_then(|report| report.conversation.clone());
    let conversation = id.map(|id| Conversation::new(id, Exact.because("a test says so")));
    Occupant::Agent(AgentProcess { report, conversation, ..AgentProcess::new(Agent::ClaudeCode, 1) }.into())
}

fn workers(panes: Vec<Pane>, status_files: Vec<StatusFile>) -> Vec<Worker> {
    noted(panes, status_files, Note::default())
}

/// The note is on pane 0.
fn noted(panes: Vec<Pane>, status_files: Vec<StatusFile>, note: Note) -> Vec<Worker> {
    let board = |name: &str| {
        let claimed = Task { assignee: Some(format!("{name}-agent")), ..task("t-2 in_progress") };
        let tasks = vec![Task { title: format!("First in {name}"), ..task("t-1") }, claimed];
        let tasks =
            [tasks, vec![task("t-3 in_progress"), Task { closed_at: Some(NOW), ..task("t-4 closed") }]].concat();
        Arc::new(board_at(name, Tracker::Br, tasks, NOW))
    };
    let spend = [("talk".into(), ConversationSpend { model: Some("claude-opus-5-6".into()), ..Default::default() })];
    let around = Surroundings {
        runs: &[],
        patterns: &NamePattern::built_in().collect::<Vec<_>>(),
        boards: &[board("api"), board("shop")],
        folders: &[("/w/shop".into(), "shop".into())].into_iter().collect(),
        spend: Some(&spend.into()),
        notes: &[("tmux-7-1-0".into(), note)].into(),
        holdings: &[],
        now: NOW,
    };
    join(&Fleet { panes, status_files, ..Fleet::default() }, around)
}

#[track_caller]
fn only(panes: Vec<Pane>, status_files: Vec<StatusFile>) -> Worker {
    let [worker] = workers(panes, status_files).try_into().unwrap();
    worker
}

#[test]
fn shells_editors_and_strangers_are_not_workers() {
    let panes = vec![
        pane(0, "main", Occupant::Person),
        pane(1, "forge-dev", Occupant::Person),
        pane(2, "db", Occupant::Program),
    ];
    assert_eq!(workers(panes, vec![]), []);
}

#[test]
fn a_name_gives_agent_model_and_tier() {
    let described = |session| {
        let worker = only(vec![pane(0, session, Occupant::Program)], vec![]);
        (worker.agent, worker.model, worker.tier)
    };
    assert_eq!(described("claude-code-opus-a"), (Some(Agent::ClaudeCode), Some("opus".into()), Some(Tier::Premium)));
    assert_eq!(described("opencode-glm-47-b"), (Some(Agent::Opencode), Some("glm-4.7".into()), Some(Tier::Budget)));
    assert_eq!(described("forge-bd-7-sonnet"), (None, Some("sonnet".into()), Some(Tier::Standard)));
    assert_eq!(described("forge-7"), (None, None, None));
}

#[test]
fn helper_panes_of_a_named_session_are_not_workers() {
    let session =
        |occupants: [Occupant; 3]| (0..).zip(occupants).map(|(n, occupant)| pane(n, "forge-a", occupant)).collect();
    assert_eq!(only(session([Occupant::Program, Occupant::Person, claude(None)]), vec![]).pane.unwrap(), "%2");
    assert_eq!(only(session([Occupant::Person, Occupant::Program, Occupant::Program]), vec![]).pane.unwrap(), "%1");
}

#[test]
fn two_agents_in_one_session_stay_two_and_share_a_claim_doubtfully() {
    let both = workers(vec![pane(0, "api-agent", claude(None)), pane(1, "api-agent", claude(None))], vec![]);
    assert_ne!(both[0].id, both[1].id);
    assert!(both.iter().all(|worker| worker.bead_evidence.as_ref().unwrap().certainty == Ambiguous));
}

#[test]
fn a_status_file_merges_by_name_or_by_process() {
    let by_name = only(vec![pane(0, "alpha", claude(None))], vec![file("alpha", StatusWord::Active)]);
    assert_eq!((by_name.state, by_name.model.unwrap()), (WorkerState::Working, "haiku".into()));
    assert_eq!(by_name.bead_title.unwrap(), "First in shop");

    let elsewhere = StatusFile { process: Liveness::Alive(100), ..file("other", StatusWord::Paused) };
    let by_process = only(vec![pane(0, "alpha", claude(None))], vec![elsewhere]);
    assert_eq!((by_process.name.as_str(), by_process.state), ("alpha", WorkerState::Paused));
}

#[test]
fn a_bead_id_in_two_workspaces_is_not_guessed() {
    let worker = only(vec![], vec![file("alpha", StatusWord::Active)]);
    assert_eq!((worker.bead, worker.bead_workspace), (Some("t-1".into()), None));
}

#[test]
fn an_assignee_is_an_inferred_association() {
    let worker = only(vec![pane(0, "api-agent", claude(None))], vec![]);
    assert_eq!((worker.bead.unwrap(), worker.bead_workspace.unwrap()), ("t-2".into(), "api".into()));
    assert_eq!(worker.bead_evidence.unwrap().certainty, Inferred);
}

#[test]
fn the_agents_own_report_outranks_the_status_file() {
    let report = SelfReport {
        conversation: Some("talk".into()),
        state: Some(WorkerState::Waiting),
        waiting_for: Some("permission prompt".into()),
        is_in_a_turn: true,
        has_a_background_job: false,
        since: Some(NOW),
    };
    let panes = vec![pane(0, "a", claude(None)), pane(1, "z", claude(Some(report)))];
    let first = workers(panes, vec![file("z", StatusWord::Active)]).remove(0);
    assert_eq!((first.name.as_str(), first.state), ("z", WorkerState::Waiting));
    assert_eq!(first.model.unwrap(), "claude-opus-5-6");
}

#[test]
fn states_without_a_report() {
    let long_ago = Some(NOW - SignedDuration::from_mins(16));
    let quiet = || Pane { last_output: long_ago, ..pane(0, "a", claude(None)) };
    let silent = || StatusFile { last_activity: long_ago, ..file("a", StatusWord::Active) };
    let gone = || StatusFile { process: Liveness::Gone(9), ..file("a", StatusWord::Active) };
    let busy =
        Some(SeenScreen { screen: Screen { is_working: true, ..Screen::default() }, since: None, limit_ends_at: None });
    let cases = [
        (vec![Pane { screen: busy, ..quiet() }], vec![], WorkerState::Stuck),
        (vec![pane(0, "a", claude(None))], vec![], WorkerState::Working),
        (vec![quiet()], vec![], WorkerState::Unknown),
        (vec![quiet()], vec![silent()], WorkerState::Stuck),
        (vec![pane(0, "a", claude(None))], vec![silent()], WorkerState::Working),
        (vec![], vec![StatusFile { heartbeat: Some(NOW), ..silent() }], WorkerState::Working),
        (vec![], vec![StatusFile { heartbeat: long_ago, ..file("a", StatusWord::Active) }], WorkerState::Stuck),
        (vec![], vec![gone()], WorkerState::Dead),
        (vec![pane(0, "a", Occupant::Person)], vec![gone()], WorkerState::Dead),
        (vec![pane(0, "a", Occupant::Program)], vec![gone()], WorkerState::Working),
        (vec![pane(0, "forge-a", Occupant::Exited { status: Some(1), agent: None })], vec![], WorkerState::Dead),
        (vec![], vec![file("a", StatusWord::Stopped)], WorkerState::Dead),
        (vec![], vec![StatusFile { has_task: false, ..file("a", StatusWord::Active) }], WorkerState::Idle),
    ];
    for (case, (panes, files, expected)) in cases.into_iter().enumerate() {
        assert_eq!(only(panes, files).state, expected, "case {case}");
    }
}

fn reporting(state: WorkerState) -> SelfReport {
    let conversation = Some("talk".into());
    SelfReport {
        conversation,
        state: Some(state),
        waiting_for: None,
        is_in_a_turn: state.is_busy(),
        has_a_background_job: false,
        since: None,
    }
}

fn showing(screen: Screen, report: Option<SelfReport>) -> Pane {
    Pane { screen: Some(SeenScreen { screen, since: None, limit_ends_at: None }), ..pane(0, "a", claude(report)) }
}

fn asking(kind: PromptKind) -> Screen {
    Screen { prompt: Some(Prompt::without_options(kind, "What now?".into())), ..Screen::default() }
}

#[test]
fn a_limit_or_an_error_outranks_what_the_agents_own_report_has_no_word_for() {
    use WorkerState::{Idle, Limited, Waiting, Working};
    let menu = Screen { limit: Some("You're out of usage credits".into()), ..asking(PromptKind::Limit) };
    assert_eq!(only(vec![showing(menu, Some(reporting(Waiting)))], vec![]).state, Limited);

    let failed = Screen { error: Some("API Error: 529".into()), input: Some(Input::Empty), ..Screen::default() };
    let worker = only(vec![showing(failed.clone(), Some(reporting(Idle)))], vec![]);
    assert_eq!((worker.state, worker.state_evidence.reason.as_str()), (Waiting, "Its turn ended in an error"));
    assert_eq!(worker.prompt, Some(Prompt::without_options(PromptKind::Error, "API Error: 529".into())));
    assert_eq!(only(vec![showing(failed, Some(reporting(Working)))], vec![]).state, Working);
}

#[test]
fn a_still_screen_is_not_stuck_if_the_agent_reports_that_it_is_not_working() {
    use WorkerState::{Idle, Stuck, Waiting, Working};
    for (reported, expected) in [(Idle, Idle), (Waiting, Waiting), (Working, Stuck)] {
        let busy = showing(Screen { is_working: true, ..Screen::default() }, Some(reporting(reported)));
        let still = Pane { last_output: Some(NOW - SignedDuration::from_mins(16)), ..busy };
        assert_eq!(only(vec![still], vec![]).state, expected);
    }
}

#[test]
fn a_title_that_asks_for_a_person_outranks_the_input_box() {
    let screen = Screen { title: Some(WorkerState::Waiting), input: Some(Input::Empty), ..Screen::default() };
    assert_eq!(only(vec![showing(screen, None)], vec![]).state, WorkerState::Waiting);
}

#[test]
fn a_turn_goes_on_at_its_own_prompts_but_not_at_a_persons_menu() {
    let busy = || Some(reporting(WorkerState::Working));
    let typed = || Screen { input: Some(Input::HasText), ..Screen::default() };
    let cases = [
        (asking(PromptKind::Permission), None, true),
        (asking(PromptKind::Question), Some(reporting(WorkerState::Waiting)), true),
        (Screen { title: Some(WorkerState::Waiting), ..asking(PromptKind::Question) }, None, true),
        (typed(), busy(), true),
        (typed(), None, false),
        (asking(PromptKind::Question), None, false),
        (asking(PromptKind::Trust), None, false),
        (Screen::default(), busy(), false),
    ];
    for (case, (screen, report, expected)) in cases.into_iter().enumerate() {
        assert_eq!(showing(screen, report).is_in_a_turn(), expected, "case {case}");
    }
}

/// An agent in this state since a minute ago, which claimed `bead` an hour ago.
fn claiming(bead: &str, state: WorkerState) -> Pane {
    let since = Some(NOW - SignedDuration::from_mins(1));
    let report = SelfReport { since, ..reporting(state) };
    let Occupant::Agent(mut process) = claude(Some(report)) else { panic!() };
    let claim = Claim { bead: bead.into(), at: NOW - SignedDuration::from_hours(1), until: None, was_given_up: false };
    process.conversation.as_mut().unwrap().claims.push(claim);
    pane(0, "a", Occupant::Agent(process))
}

/// How the turn has ended of an idle agent that claimed `t-3`, which is in progress, and then said something.
fn turn_after(change: impl FnOnce(&mut Conversation, &mut SelfReport, &mut Screen)) -> Option<TurnOutcome> {
    let mut pane = claiming("t-3", WorkerState::Idle);
    let Occupant::Agent(process) = &mut pane.occupant else { panic!() };
    let conversation = process.conversation.as_mut().unwrap();
    let text = Some("Half of it is done.".into());
    conversation.last_words = Some(LastWords {
        at: NOW,
        text,
        asks_something: false,
        are_to_a_person: true,
        began_a_job: false,
        restarts_at: None,
    });
    let mut screen = Screen { input: Some(Input::Empty), ..Screen::default() };
    change(conversation, process.report.as_mut().unwrap(), &mut screen);
    pane.screen = Some(SeenScreen { screen, since: None, limit_ends_at: None });
    only(vec![pane], vec![]).ended_turn.map(|turn| turn.outcome)
}

#[test]
fn a_turn_needs_a_reply_unless_its_task_is_over_or_nobody_can_give_one() {
    assert_eq!(turn_after(|_, _, _| ()), Some(TurnOutcome::Unfinished));
    assert_eq!(turn_after(|talk, _, _| talk.claims[0].bead = "t-4".into()), Some(TurnOutcome::Finished));
    assert_eq!(turn_after(|talk, _, _| talk.claims[0].was_given_up = true), Some(TurnOutcome::Finished));
    assert_eq!(turn_after(|_, report, _| report.state = Some(WorkerState::Working)), None);
    assert_eq!(turn_after(|_, _, headless| headless.input = None), None);
}

#[test]
fn a_turn_goes_on_until_its_timer_is_overdue_and_while_its_own_job_runs() {
    let due = |minutes| {
        let at = NOW + SignedDuration::from_mins(minutes);
        turn_after(|talk, _, _| talk.last_words.as_mut().unwrap().restarts_at = Some(at)).unwrap()
    };
    assert_eq!([5, -1, -3].map(due), [TurnOutcome::GoesOn, TurnOutcome::GoesOn, TurnOutcome::Unfinished]);
    let with_a_job = |began_it, still_runs, asks| {
        turn_after(|talk, report, _| {
            let last = talk.last_words.as_mut().unwrap();
            last.began_a_job = began_it;
            last.asks_something = asks;
            report.has_a_background_job = still_runs;
        })
    };
    assert_eq!(with_a_job(true, true, false), Some(TurnOutcome::GoesOn));
    assert_eq!(with_a_job(true, true, true), Some(TurnOutcome::Asked));
    assert_eq!(with_a_job(false, true, false), Some(TurnOutcome::Unfinished));
    assert_eq!(with_a_job(true, false, false), Some(TurnOutcome::Unfinished));
}

#[test]
fn a_loop_hides_no_question_to_a_person() {
    let asked = |are_to_a_person| {
        turn_after(|talk, _, _| {
            let last = talk.last_words.take().unwrap();
            talk.last_words = Some(LastWords { asks_something: true, are_to_a_person, restarts_at: Some(NOW), ..last });
        })
    };
    assert_eq!([true, false].map(asked), [Some(TurnOutcome::Asked), Some(TurnOutcome::GoesOn)]);
}

#[test]
fn an_interrupted_turn_counts_after_a_moment_and_only_on_an_unfinished_task() {
    let interrupted = |seconds_ago, bead: &str| {
        turn_after(|talk, _, _| {
            let last = talk.last_words.take().unwrap();
            talk.last_words = Some(LastWords { at: NOW - SignedDuration::from_secs(seconds_ago), text: None, ..last });
            talk.claims[0].bead = bead.into();
        })
    };
    assert_eq!(interrupted(30, "t-3"), Some(TurnOutcome::Unfinished));
    assert_eq!([interrupted(1, "t-3"), interrupted(30, "t-4")], [None; 2]);
}

#[track_caller]
fn check_bead(pane: Pane, correction: Option<Correction>, expected: Option<(&str, BeadSource)>) {
    let worker = noted(vec![pane], vec![], Note { correction, ..Note::default() }).remove(0);
    assert_eq!(worker.bead.as_ref().map(|bead| bead.as_str()).zip(worker.bead_source), expected);
}

#[test]
fn the_weightiest_association_to_unfinished_work_wins() {
    use WorkerState::{Idle, Working};
    let tagged = |bead: &str, pane| Pane { bead_tag: Some(bead.into()), ..pane };
    let on_a_branch = |pane| Pane { branch: Some("fix/t-2".into()), ..pane };
    check_bead(claiming("3", Idle), None, Some(("t-3", BeadSource::Claim)));
    check_bead(tagged("t-1", claiming("t-3", Idle)), None, Some(("t-1", BeadSource::Tag)));
    check_bead(tagged("t-4", claiming("t-3", Idle)), None, Some(("t-3", BeadSource::Claim)));
    check_bead(on_a_branch(claiming("t-4", Working)), None, Some(("t-2", BeadSource::Branch)));
    check_bead(claiming("t-4", Working), None, Some(("t-4", BeadSource::Claim)));
    check_bead(claiming("t-4", Idle), None, None);
}

#[test]
fn a_correction_stands_until_the_worker_takes_another_bead() {
    let made = |minutes_ago, to: Option<&str>| {
        let made_at = NOW - SignedDuration::from_mins(minutes_ago);
        let task = to.map(|id| TaskKey { workspace: "shop".into(), id: id.into() });
        Some(Correction { task, instead_of: None, made_at, since: made_at })
    };
    let worker = || claiming("t-3", WorkerState::Idle);
    check_bead(worker(), made(5, Some("t-1")), Some(("t-1", BeadSource::Correction)));
    check_bead(worker(), made(5, None), None);
    check_bead(worker(), made(5, Some("t-4")), None);
    check_bead(worker(), made(90, Some("t-1")), Some(("t-3", BeadSource::Claim)));
    check_bead(Pane { bead_tag: Some("t-2".into()), ..worker() }, made(5, None), Some(("t-2", BeadSource::Tag)));
}

#[test]
fn a_pause_shows_only_while_the_worker_rests() {
    let paused = Note { pause: Some(Pause { at: NOW, interrupted_it: false }), ..Note::default() };
    let state = |state| noted(vec![claiming("t-3", state)], vec![], paused.clone())[0].state;
    assert_eq!([WorkerState::Idle, WorkerState::Waiting].map(state), [WorkerState::Paused, WorkerState::Waiting]);
}
