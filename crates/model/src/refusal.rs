//! Why something was not done.

use serde::{Deserialize, Serialize};

/// Why something was not done, as a sentence for the person who asked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}{}", consequence.iter().map(|what| format!(", so {what}")).collect::<String>())]
pub struct Refusal {
    reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    consequence: Option<Box<str>>,
    /// Someone else got there first. A person who has been told so may ask again.
    pub is_conflict: bool,
    /// The field of a form that has the mistake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<Box<str>>,
}

impl Refusal {
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), consequence: None, is_conflict: false, field: None }
    }

    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Adds what follows from it.
    pub fn so(self, consequence: &str) -> Self {
        Self { consequence: Some(consequence.into()), ..self }
    }

    /// Says which machine it is from.
    pub fn on(self, host: &crate::ids::HostName) -> Self {
        Self { reason: format!("On {host}: {}", self.reason), ..self }
    }

    /// Without what follows from it.
    pub fn cause(&self) -> &str {
        &self.reason
    }

    pub fn conflict(reason: impl ToString) -> Self {
        Self { is_conflict: true, ..Self::new(reason) }
    }
}

/// Returns a [`Refusal`] with a formatted reason.
#[macro_export]
macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err($crate::action::Refusal::new(format_args!($($reason)*)))
    };
}
