//! What is left of each type for someone who may not see screens.

use super::Redact;
use crate::activity::{Entry, Kind};
use crate::health::{Source, Warning};
use crate::host::Host;
use crate::run::{
    Attempt, AttemptStep, Commit, Driver, LeftOut, Opinion, Outcome, PullRequest, Rejection, Reviewer, Run,
    RunSettings, RunSpec, Submission, TaskBranch, Wait,
};
use crate::showing;
use crate::task::{Ask, NewAsk};
use crate::worker::{EndedTurn, Evidence, Fleet, Occupant, Pane, Prompt, ToolCall, Worker, WorkerState};

fn hidden(command: &Option<String>) -> Option<String> {
    command.as_ref().map(|_| "hidden".into())
}

impl Redact for Warning {
    fn redacted(&self) -> Self {
        // A mistake in the settings is quoted, and they hold secrets.
        let quotes_the_settings = self.source == Source::Config && self.file.is_some();
        let message = if quotes_the_settings { "The settings have a mistake" } else { &self.message };
        showing!(self => Self { source, file, line; message: message.into() })
    }
}

impl Redact for Host {
    /// A problem quotes whatever the host printed.
    fn redacted(&self) -> Self {
        showing!(self => Self {
            name, state, version, workers, max_workers, as_of, is_connecting, is_gone, agents, workspaces, claimed,
            closed;
            problem: self.problem.as_ref().map(|_| "Your link does not show why".into()),
        })
    }
}

impl Redact for Prompt {
    fn redacted(&self) -> Self {
        Self::without_options(self.kind, String::new())
    }
}

impl Redact for EndedTurn {
    fn redacted(&self) -> Self {
        showing!(self => Self { at, outcome; last_words: String::new() })
    }
}

impl Redact for ToolCall {
    fn redacted(&self) -> Self {
        showing!(self => Self { id, name, started_at, ended_at, failed; argument: String::new() })
    }
}

impl Redact for Worker {
    fn redacted(&self) -> Self {
        let reason = if self.state == WorkerState::Limited {
            "Its provider refuses it for now"
        } else if self.run.is_some() {
            "It is a run"
        } else {
            &self.state_evidence.reason
        };
        showing!(self => Self {
            id, name, host, stale_since, agent, account, model, tier, state, state_since, limit_ends_at, paused_at, bead, bead_title,
            bead_workspace, bead_evidence, bead_source, bead_since, workspace, folder, pane, conversation,
            conversation_evidence, today, last_activity, last_commit_at, record, run, is_a_job, session, next_up, branch,
            context_percent;
            state_evidence: Evidence { certainty: self.state_evidence.certainty, reason: reason.into() },
            prompt: self.prompt.redacted(),
            tool: self.tool.redacted(),
            ended_turn: self.ended_turn.redacted(),
            input_text: None,
            last_prompt: None,
        })
    }
}

impl Redact for Pane {
    fn redacted(&self) -> Self {
        showing!(self => Self {
            id, host, session, window, folder, checkout, branch, last_commit_at, pids, last_output, bead_tag;
            title: String::new(), occupant: Occupant::Program, screen: None, text: None,
        })
    }
}

impl Redact for Fleet {
    fn redacted(&self) -> Self {
        showing!(self => Self { freshness, status_files, warnings, server_end; panes: self.panes.redacted(), jobs: Vec::new() })
    }
}

impl Redact for Ask {
    /// A failed run's output is shown in its decision's context.
    fn redacted(&self) -> Self {
        let asked = showing!(self.asked => NewAsk {
            kind, question, options, recommendation, urgency, default;
            context: String::new(),
        });
        showing!(self => Self { id, task, asked_by, asked_at, answer, answered_by, answered_at; asked })
    }
}

impl Redact for Entry {
    /// Only a task's entry stays whole. The feed's search goes by the same rule.
    fn redacted(&self) -> Self {
        let text = match self.kind {
            Kind::Task => &self.text,
            Kind::Worker => self.headline.as_deref().unwrap_or_default(),
            Kind::Tool => "",
            Kind::Log | Kind::Action | Kind::Run => "Your link does not show this",
        };
        showing!(self => Self {
            id, at, kind, level, host, worker, worker_id, bead, workspace, tool, headline, ended_at, is_running;
            text: text.into(), detail: None,
        })
    }
}

impl Kind {
    /// Whether a redacted entry of this kind only says that it is not shown.
    pub fn is_all_private(self) -> bool {
        matches!(self, Self::Log | Self::Action | Self::Run)
    }
}

impl Redact for Run {
    fn redacted(&self) -> Self {
        // It can quote git and its hooks.
        let has_a_reason = self.reason.is_some() && !self.has_ended();
        showing!(self => Self {
            state, started_at, since, failures, model, budget_usd, decision, is_in_trouble, has_conflict,
            merge_commit, pid, stage, inner;
            spec: self.spec.redacted(),
            attempts: self.attempts.redacted(),
            submission: self.submission.redacted(),
            pull_request: self.pull_request.redacted(),
            reason: has_a_reason.then(|| "The reason is not shown here".into()),
            setup: hidden(&self.setup),
            check: hidden(&self.check),
            detail: String::new(), notes: Vec::new(), kept: None,
        })
    }
}

impl Redact for RunSpec {
    fn redacted(&self) -> Self {
        let settings = showing!(self.settings => RunSettings {
            account, model, stronger_model, permissions, approves, max_attempts, workers, budget_usd, task_budget_usd,
            limits, land, remote, spare_accounts, tier_models, advantages, stronger_models, hosts;
            reviewer: self.settings.reviewer.redacted(),
            driver: self.settings.driver.redacted(), check: hidden(&self.settings.check), setup: hidden(&self.settings.setup),
        });
        showing!(self => Self {
            id, task, title, kind, subtasks, workspace_folder, checkout, writer, worker, tmux_socket, parent, by,
            base, workplace, source, ready, host, clone;
            settings,
        })
    }
}

impl Redact for Driver {
    fn redacted(&self) -> Self {
        match self {
            Self::Agent(agent) => Self::Agent(*agent),
            Self::Command(_) => Self::Command("A command".into()),
        }
    }
}

impl Redact for Reviewer {
    fn redacted(&self) -> Self {
        showing!(self => Self { model; driver: self.driver.redacted() })
    }
}

impl Redact for Opinion {
    fn redacted(&self) -> Self {
        showing!(self => Self { tree, verdict; findings: String::new() })
    }
}

impl Redact for Attempt {
    /// A reason can name the work's files.
    fn redacted(&self) -> Self {
        let outcome = self.outcome.as_ref().map(|outcome| match outcome {
            Outcome::Failed { .. } => Outcome::failed("It failed", ""),
            Outcome::Succeeded | Outcome::Asked | Outcome::Limited { .. } | Outcome::Interrupted => outcome.clone(),
        });
        let rejection = Rejection { reason: "It could not land".into(), detail: String::new() };
        showing!(self => Self {
            number, model, account, context_hash, started_at, checked_at, ended_at, exit_status, totals, assumed_usd;
            opinion: self.opinion.redacted(),
            outcome, rejection: self.rejection.is_some().then_some(rejection), report: String::new(),
        })
    }
}

impl Redact for PullRequest {
    /// A server's refusal can quote its hooks.
    fn redacted(&self) -> Self {
        let waits_for = self.waits_for.clone().map(|wait| match wait {
            Wait::Refused { .. } => Wait::Refused { reason: "the reason is not shown here".into() },
            other => other,
        });
        showing!(self => Self { number, url, state, untrusted; waits_for })
    }
}

impl Redact for Submission {
    fn redacted(&self) -> Self {
        let nameless = |file: &LeftOut| showing!(file => LeftOut { size, why, version; path: String::new() });
        showing!(self => Self { commit, tree, start; left_out: self.left_out.iter().map(nameless).collect() })
    }
}

impl Redact for AttemptStep {
    fn redacted(&self) -> Self {
        showing!(self => Self { id, at, tool, ended_at, failed; text: String::new(), output: String::new() })
    }
}

impl Redact for TaskBranch {
    fn redacted(&self) -> Self {
        let nameless = |commit: &Commit| showing!(commit => Commit { id, at; subject: String::new() });
        showing!(self => Self {
            workspace_folder, task, branch, base, since, state, uncommitted_files, is_dismissed;
            commits: self.commits.iter().map(nameless).collect(),
        })
    }
}
