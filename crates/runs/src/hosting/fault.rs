//! Why a server did not do what was asked.

use std::time::Duration;

use forge_model::action::Refusal;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It is down or busy. `wait` is how long it has asked to be left alone.
    Passing { cause: String, wait: Option<Duration> },
    /// Only a person can mend it.
    Final(String),
}

impl Fault {
    pub fn passing(cause: impl ToString) -> Self {
        Self::Passing { cause: cause.to_string(), wait: None }
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Final(refusal.to_string())
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let (Fault::Passing { cause, .. } | Fault::Final(cause)) = fault;
        Self::new(cause)
    }
}
