//! What is left out for someone whose link does not show screens: all that an agent printed, ran or was told.

use std::collections::HashMap;
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::access::{Right, Who};
use forge_model::activity::{Entry, Kind};
use forge_model::attention::{Item, inbox};
use forge_model::health::{Source, Warning};
use forge_model::ids::CauseId;
use forge_model::run::{AttemptStep, Driver, Outcome, Rejection, Run};
use forge_model::task::Ask;
use forge_model::worker::{AgentProcess, Fleet, Occupant, Pane, Prompt, ToolCall, Worker, WorkerState};

use crate::state::{Records, Running};
use crate::{Engine, Snapshot};

/// Every view and listing is made from this, so a new one cannot show more.
pub fn snapshot(whole: &Snapshot) -> Snapshot {
    let step = |step: &AttemptStep| AttemptStep { text: String::new(), output: String::new(), ..step.clone() };
    let runs = Running {
        are_read: whole.runs.are_read,
        all: whole.runs.all.iter().cloned().map(run).collect(),
        latest_steps: whole.runs.latest_steps.iter().map(|(id, latest)| (id.clone(), step(latest))).collect(),
        warnings: whole.runs.warnings.clone(),
    };
    Snapshot {
        workers: whole.workers.iter().cloned().map(worker).collect(),
        fleet: Arc::new(Fleet {
            panes: whole.fleet.panes.iter().cloned().map(pane).collect(),
            ..(*whole.fleet).clone()
        }),
        records: Arc::new(Records { proposals: Vec::new(), snoozes: snoozes(whole), ..(*whole.records).clone() }),
        runs: Arc::new(runs),
        warnings: whole.warnings.iter().cloned().map(warning).collect(),
        ..whole.clone()
    }
}

/// An item's id is made from its prompt, so it has another once that is blank.
fn snoozes(whole: &Snapshot) -> HashMap<CauseId, Timestamp> {
    let mut snoozes = whole.records.snoozes.clone();
    let blanked = |item: Item| {
        let until = item.snoozed_until?;
        Some((Item { prompt: item.prompt.map(prompt), ..item }.identified().id, until))
    };
    if !snoozes.is_empty() {
        snoozes.extend(inbox(whole.situation(Timestamp::now())).into_iter().filter_map(blanked));
    }
    snoozes
}

/// A mistake in the settings is quoted, and they hold secrets.
fn warning(warning: Warning) -> Warning {
    let quotes_the_settings = warning.source == Source::Config && warning.file.is_some();
    if quotes_the_settings { Warning { message: "The settings have a mistake".into(), ..warning } } else { warning }
}

fn prompt(prompt: Prompt) -> Prompt {
    Prompt::without_options(prompt.kind, String::new())
}

fn worker(mut worker: Worker) -> Worker {
    if worker.state == WorkerState::Limited {
        worker.state_evidence.reason = "Its provider refuses it for now".into();
    } else if worker.run.is_some() {
        worker.state_evidence.reason = "It is a run".into();
    }
    let prompt = worker.prompt.map(prompt);
    Worker {
        prompt,
        input_text: None,
        tool: worker.tool.map(|call| ToolCall { argument: String::new(), ..call }),
        ..worker
    }
}

fn pane(pane: Pane) -> Pane {
    let occupant = match pane.occupant {
        // A conversation's title is made from its first prompt.
        Occupant::Agent(process) => Occupant::Agent(Box::new(AgentProcess { candidates: Vec::new(), ..*process })),
        other => other,
    };
    Pane { occupant, text: None, screen: None, ..pane }
}

fn run(mut run: Run) -> Run {
    let settings = &mut run.charter.settings;
    if let Driver::Command(line) = &mut settings.driver {
        *line = "A command".into();
    }
    settings.check = settings.check.take().map(|_| "hidden".into());
    settings.setup = settings.setup.take().map(|_| "hidden".into());
    run.setup = run.setup.take().map(|_| "hidden".into());
    run.detail.clear();
    run.kept = None;
    run.submission.iter_mut().flat_map(|work| &mut work.left_out).for_each(|item| item.path.clear());
    // It can quote git and its hooks.
    run.reason = run.reason.take().filter(|_| !run.has_ended()).map(|_| "The reason is not shown here".into());
    run.notes.clear();
    for attempt in &mut run.attempts {
        attempt.report.clear();
        // A reason can name the work's files.
        if let Some(outcome @ Outcome::Failed { .. }) = &mut attempt.outcome {
            *outcome = Outcome::failed("It failed", "");
        }
        if let Some(rejection) = &mut attempt.rejection {
            *rejection = Rejection { reason: "It could not land".into(), detail: String::new() };
        }
    }
    run
}

/// Only a task's entry stays whole. The feed's search goes by the same rule.
pub fn entry(entry: Entry, who: &Who) -> Entry {
    let text = match entry.kind {
        Kind::Task => &entry.text,
        Kind::Worker => entry.text.split(':').next().unwrap_or_default(),
        Kind::Tool => "",
        // The page fetches it once its scripts run.
        _ if *who == Who::Onlooker => "…",
        Kind::Log | Kind::Action | Kind::Run => "Your link does not show this",
    };
    Entry { text: text.into(), detail: None, ..entry }
}

impl Engine {
    /// A failed run's output is shown in its decision's context.
    pub(crate) fn redact_asks<'a>(&self, asks: impl IntoIterator<Item = &'a mut Ask>) {
        if !self.who.may(Right::SeeScreens) {
            asks.into_iter().for_each(|ask| ask.asked.context.clear());
        }
    }
}
