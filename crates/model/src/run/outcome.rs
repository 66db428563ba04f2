//! How an attempt ended, from facts alone. No word of the agent's output counts but the completion signal.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::format::duration;
use crate::spend::Money;

pub const COMPLETION_SIGNAL: &str = "<promise>COMPLETE</promise>";

/// It must end a line, so that an agent which quotes its instructions has not given it.
pub fn has_signal(said: &str) -> bool {
    said.lines().any(|line| line.trim_end().ends_with(COMPLETION_SIGNAL))
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    /// `detail` is the end of the output that shows why. Only this costs an attempt.
    Failed {
        reason: String,
        detail: String,
    },
    Asked,
    Limited {
        #[schemars(with = "crate::Time")]
        until: Timestamp,
    },
    /// By a pause, a stop or a restart of the machine.
    Interrupted,
}

impl Outcome {
    pub fn failed(reason: impl ToString, detail: impl ToString) -> Self {
        Self::Failed { reason: reason.to_string(), detail: detail.to_string() }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Succeeded => "It succeeded",
            Self::Failed { reason, .. } => reason,
            Self::Asked => "It raised a decision",
            Self::Limited { .. } => "It met a usage limit",
            Self::Interrupted => "It was interrupted",
        }
        .into()
    }
}

/// Why a program was stopped before its own end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cut {
    Deadline(u32),
    Silence(u32),
    Spend(Money),
    Flood,
    Interruption,
}

impl Cut {
    /// `who` starts the sentence.
    pub fn outcome(self, who: &str, detail: &str) -> Outcome {
        let what = match self {
            Self::Deadline(seconds) => format!("ran past its deadline of {}", duration(seconds.into())),
            Self::Silence(seconds) => format!("was silent for {}", duration(seconds.into())),
            Self::Spend(cap) => format!("reached its spend cap of {cap}"),
            Self::Flood => "printed too much".into(),
            Self::Interruption => return Outcome::Interrupted,
        };
        Outcome::failed(format_args!("{who} {what}, and was stopped"), detail)
    }
}

/// What is known once the agent has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Facts {
    pub exit: Result<i32, Cut>,
    /// The error that its own last record reports.
    pub error: Option<String>,
    pub limit_ends_at: Option<Timestamp>,
    pub has_signalled: bool,
    /// The task was closed or submitted.
    pub is_handed_in: bool,
    pub has_open_decision: bool,
    /// It raised a decision, which may have been answered since.
    pub has_asked: bool,
    /// The end of its output.
    pub tail: String,
}

impl Facts {
    /// `None` if the agent has finished, and so it is for the check to say.
    pub fn outcome(&self) -> Option<Outcome> {
        let status = match self.exit {
            Ok(status) => status,
            Err(cut) => return Some(cut.outcome("The agent", &self.tail)),
        };
        let has_failed = status != 0 || self.error.is_some();
        let has_finished = !has_failed && (self.has_signalled || self.is_handed_in);
        match (self.limit_ends_at, &self.error) {
            _ if self.has_open_decision || (self.has_asked && !has_finished) => Some(Outcome::Asked),
            _ if has_finished => None,
            (Some(until), _) if has_failed => Some(Outcome::Limited { until }),
            (_, Some(error)) => Some(Outcome::failed("The agent reported an error", error)),
            _ if has_failed => Some(Outcome::failed(format_args!("The agent ended with status {status}"), &self.tail)),
            _ => Some(Outcome::failed("The agent ended without saying that the task is complete", &self.tail)),
        }
    }
}
