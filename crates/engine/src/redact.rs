//! What is left out for someone whose link does not show screens: all that an agent printed, ran or was told.

use std::sync::Arc;

use forge_model::access::Right;
use forge_model::activity::{Entry, Kind};
use forge_model::run::{AttemptStep, Driver, Outcome, Run};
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
        records: Arc::new(Records { proposals: Vec::new(), ..(*whole.records).clone() }),
        runs: Arc::new(runs),
        ..whole.clone()
    }
}

fn worker(mut worker: Worker) -> Worker {
    if worker.state == WorkerState::Limited {
        worker.state_evidence.reason = "Its provider refuses it for now".into();
    } else if worker.run.is_some() {
        worker.state_evidence.reason = "It is a run".into();
    }
    let prompt = worker.prompt.map(|prompt| Prompt {
        text: String::new(),
        is_cut: false,
        options: Vec::new(),
        selected: None,
        ..prompt
    });
    Worker { prompt, tool: worker.tool.map(|call| ToolCall { argument: String::new(), ..call }), ..worker }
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
    // It can quote git and its hooks.
    run.reason = run.reason.take().map(|_| "Your link does not show why".into());
    run.notes.clear();
    for attempt in &mut run.attempts {
        attempt.report.clear();
        if let Some(Outcome::Failed { detail, .. }) = &mut attempt.outcome {
            detail.clear();
        }
    }
    run
}

/// Only a task's entry stays whole. The feed's search goes by the same rule.
pub fn entry(entry: Entry) -> Entry {
    let text = match entry.kind {
        Kind::Task => &entry.text,
        Kind::Worker => entry.text.split(':').next().unwrap_or_default(),
        Kind::Tool | Kind::Log | Kind::Action | Kind::Run => "",
    };
    Entry { text: text.into(), detail: None, ..entry }
}

impl Engine {
    /// A failed run puts its output in its decision's context.
    pub(crate) fn redact_asks<'a>(&self, asks: impl IntoIterator<Item = &'a mut Ask>) {
        if !self.who.may(Right::SeeScreens) {
            asks.into_iter().for_each(|ask| ask.asked.context.clear());
        }
    }
}
