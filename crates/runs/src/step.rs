//! How one step of a run can end.

use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::run::Rejection;

pub(crate) const GLANCE: Duration = Duration::from_millis(100);

/// Why a step did not get to its end.
#[derive(Debug)]
pub(crate) enum StepError {
    /// It may pass, so the step is tried again.
    Refused(Refusal),
    /// It is not the agent's doing, and only a person can mend it. `detail` is a program's output.
    Trouble { reason: String, detail: String },
    /// A person has given an order, or the journal now says that it must wait.
    Interrupted,
}

pub(crate) type Step<T = ()> = Result<T, StepError>;

impl From<Refusal> for StepError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(crate) fn trouble<T>(reason: impl ToString, detail: impl ToString) -> Step<T> {
    Err(StepError::Trouble { reason: reason.to_string(), detail: detail.to_string() })
}

/// The inner error is a fault of the work's, which goes back to its agent.
pub(crate) type Judged<T = ()> = Step<Result<T, Rejection>>;

pub(crate) fn fault<T>(reason: impl ToString, detail: impl ToString) -> Judged<T> {
    Ok(Err(Rejection { reason: reason.to_string(), detail: detail.to_string() }))
}

/// A set-up or a check that did not pass.
pub(crate) struct Failure {
    pub reason: String,
    pub detail: String,
    pub status: Option<i32>,
}
