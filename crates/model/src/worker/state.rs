//! Decides a worker's state from the best evidence at hand.

use jiff::{SignedDuration, Timestamp};

use super::Certainty::{Exact, Inferred};
use super::{Evidence, Job, Liveness, Occupant, Pane, Pause, Screen, SeenScreen, StatusFile, StatusWord, WorkerState};

/// Agents animate their screens while they work, so output this recent suggests work.
const RECENT_OUTPUT: SignedDuration = SignedDuration::from_secs(10);
/// The status-file protocol calls a worker stuck when it has a task and has been silent this long.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(15);
/// The same protocol asks for a heartbeat every 30 s.
const HEARTBEAT_LIFE: SignedDuration = SignedDuration::from_mins(2);
/// How long an agent may take to draw a screen that FORGE knows.
const START_UP: SignedDuration = SignedDuration::from_secs(30);

pub(super) struct Verdict {
    pub state: WorkerState,
    pub evidence: Evidence,
    pub since: Option<Timestamp>,
}

impl Verdict {
    fn new(state: WorkerState, evidence: Evidence) -> Self {
        Self { state, evidence, since: None }
    }

    fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }
}

pub(super) fn last_activity(pane: Option<&Pane>, file: Option<&StatusFile>) -> Option<Timestamp> {
    pane.and_then(|pane| pane.last_output).max(file.and_then(|file| file.last_activity.max(file.heartbeat)))
}

pub(super) fn verdict(pane: Option<&Pane>, file: Option<&StatusFile>, pause: Option<Pause>, now: Timestamp) -> Verdict {
    let verdict = ended(pane, file)
        .or_else(|| frozen(pane?, now))
        .or_else(|| from_the_agent(pane?, file))
        .or_else(|| from_the_screen(pane?, file))
        .or_else(|| from_the_status_file(pane, file?, now))
        .or_else(|| from_the_process(pane?, now))
        .unwrap_or_else(|| from_output(pane, now));
    match (verdict.state, pause) {
        (WorkerState::Idle | WorkerState::Unknown | WorkerState::Limited, Some(pause)) => {
            Verdict::new(WorkerState::Paused, Exact.because("A person paused it")).since(Some(pause.at))
        }
        _ => verdict,
    }
}

pub(super) fn of_a_job(job: &Job) -> Verdict {
    let report = job.process.report.as_ref();
    let state = report.and_then(|report| report.state).unwrap_or(WorkerState::Unknown);
    let cause = report.and_then(|report| report.waiting_for.as_ref()).filter(|_| state == WorkerState::Waiting);
    let reason = match cause {
        Some(cause) => format!("{cause} in a background job; to answer it, run: {}", job.attach_command),
        None => format!("A background job; to open it, run: {}", job.attach_command),
    };
    Verdict::new(state, Exact.because(reason)).since(report.and_then(|report| report.since))
}

fn ended(pane: Option<&Pane>, file: Option<&StatusFile>) -> Option<Verdict> {
    let reason = match (pane.map(|pane| &pane.occupant), file.map(|file| file.process)) {
        (Some(Occupant::Exited { status: Some(status), .. }), _) => format!("Exited with status {status}"),
        (Some(Occupant::Exited { status: None, .. }), _) => "Its pane has exited".into(),
        // Launchers often record a short-lived process, so a busy pane outranks the file's.
        (None | Some(Occupant::Person), Some(Liveness::Gone(pid))) => format!("Process {pid} is gone"),
        _ => return None,
    };
    Some(Verdict::new(WorkerState::Dead, Exact.because(reason)).since(pane.and_then(|pane| pane.last_output)))
}

fn from_the_agent(pane: &Pane, file: Option<&StatusFile>) -> Option<Verdict> {
    let process = pane.agent()?;
    let report = process.report.as_ref()?;
    let state = report.state?;
    let screen = pane.screen.as_ref().map(|seen| &seen.screen);
    let is_limited = screen.is_some_and(|screen| screen.limit.is_some());
    let has_failed = screen.is_some_and(|screen| screen.error.is_some());
    let asks_about_a_limit = is_limited && screen.is_some_and(|screen| screen.prompt.is_some());
    // The file has no word for these.
    if asks_about_a_limit || (state == WorkerState::Idle && (is_limited || has_failed || is_paused(file))) {
        return None;
    }
    let reason = match &report.waiting_for {
        Some(cause) if state == WorkerState::Waiting => cause.clone(),
        _ => format!("{} reports that it is {state}", process.agent.title()),
    };
    Some(Verdict::new(state, Exact.because(reason)).since(report.since))
}

/// Agents animate their screens while they work, even through a long command.
fn frozen(pane: &Pane, now: Timestamp) -> Option<Verdict> {
    // The agent's own word that it is not working outranks a guess from its screen.
    let reported = pane.agent().and_then(|process| process.report.as_ref()?.state);
    if reported.is_some_and(|state| state != WorkerState::Working) {
        return None;
    }
    let last_output = pane.last_output.filter(|&at| now.duration_since(at) > STUCK_AFTER)?;
    let reason = format!("Its screen shows work, and has not moved for over {} min", STUCK_AFTER.as_mins());
    let screen = &pane.screen.as_ref()?.screen;
    (screen.is_working && screen.limit.is_none())
        .then(|| Verdict::new(WorkerState::Stuck, Inferred.because(reason)).since(Some(last_output)))
}

fn is_paused(file: Option<&StatusFile>) -> bool {
    file.is_some_and(|file| file.status == StatusWord::Paused)
}

fn from_the_screen(pane: &Pane, file: Option<&StatusFile>) -> Option<Verdict> {
    let SeenScreen { screen, since, .. } = pane.screen.as_ref()?;
    let (state, reason) = match screen {
        Screen { limit: Some(limit), .. } => (WorkerState::Limited, limit.as_str()),
        Screen { prompt: Some(prompt), .. } => (WorkerState::Waiting, prompt.kind.name()),
        // A command that it runs can want an answer while its input box shows.
        Screen { title: Some(WorkerState::Waiting), .. } => (WorkerState::Waiting, "Its pane's title says so"),
        Screen { error: Some(_), .. } => (WorkerState::Waiting, "Its turn ended in an error"),
        Screen { is_working: true, .. } => (WorkerState::Working, "Its screen shows it at work"),
        Screen { input: Some(_), .. } if !is_paused(file) => {
            (WorkerState::Idle, "Its screen shows its input box, and no work")
        }
        Screen { title: Some(state), input: None, .. } => (*state, "Its pane's title says so"),
        _ => return None,
    };
    Some(Verdict::new(state, Inferred.because(reason)).since(*since))
}

fn from_the_status_file(pane: Option<&Pane>, file: &StatusFile, now: Timestamp) -> Option<Verdict> {
    let stated = |state| Verdict::new(state, Exact.because(format!("Its status file says {}", file.status)));
    let agent_runs = pane.is_some_and(|pane| matches!(pane.occupant, Occupant::Agent(_)));
    let last_activity = last_activity(pane, Some(file));
    Some(match file.status {
        StatusWord::Unknown => return None,
        // The file is left over from an earlier worker of the same name.
        StatusWord::Failed | StatusWord::Stopped | StatusWord::Error if agent_runs => return None,
        StatusWord::Failed | StatusWord::Stopped | StatusWord::Error => stated(WorkerState::Dead),
        StatusWord::Paused => stated(WorkerState::Paused).since(file.paused_at),
        StatusWord::Starting | StatusWord::Spawned => stated(WorkerState::Starting),
        StatusWord::Idle => stated(WorkerState::Idle),
        StatusWord::Active if !file.has_task => {
            Verdict::new(WorkerState::Idle, Inferred.because("Its status file names no task"))
        }
        StatusWord::Active if file.heartbeat.is_some_and(|at| now.duration_since(at) > HEARTBEAT_LIFE) => {
            let reason = format!("It has a task, and its heartbeat stopped over {} min ago", HEARTBEAT_LIFE.as_mins());
            Verdict::new(WorkerState::Stuck, Inferred.because(reason)).since(file.heartbeat)
        }
        StatusWord::Active if last_activity.is_some_and(|at| now.duration_since(at) > STUCK_AFTER) => {
            let reason = format!("It has a task and has been silent for over {} min", STUCK_AFTER.as_mins());
            Verdict::new(WorkerState::Stuck, Inferred.because(reason)).since(last_activity)
        }
        StatusWord::Active => stated(WorkerState::Working),
    })
}

/// For an agent with no screen that FORGE knows, as when it is headless.
fn from_the_process(pane: &Pane, now: Timestamp) -> Option<Verdict> {
    let process = pane.agent()?;
    if let Some(call) = process.conversation.as_ref().and_then(|conversation| conversation.running.last()) {
        let reason = format!("Its log shows {} running", call.name);
        return Some(Verdict::new(WorkerState::Working, Inferred.because(reason)).since(Some(call.started_at)));
    }
    let started_at = process.started_at.filter(|&at| now.duration_since(at) <= START_UP)?;
    Some(Verdict::new(WorkerState::Starting, Inferred.because("Its process has just started")).since(Some(started_at)))
}

fn from_output(pane: Option<&Pane>, now: Timestamp) -> Verdict {
    match pane.and_then(|pane| pane.last_output) {
        Some(at) if now.duration_since(at) <= RECENT_OUTPUT => {
            Verdict::new(WorkerState::Working, Inferred.because("Its window is printing"))
        }
        Some(at) => {
            let reason = "Quiet: idle, or waiting for you";
            Verdict::new(WorkerState::Unknown, Inferred.because(reason)).since(Some(at))
        }
        None => Verdict::new(WorkerState::Unknown, Inferred.because("Nothing says what it is doing")),
    }
}
