//! One start of a run's agent, and what came of it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Opinion, Outcome, Rejection};
use crate::ids::AccountName;
use crate::spend::{Money, Totals};

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// From 1.
    pub number: usize,
    pub model: Option<String>,
    pub account: Option<AccountName>,
    pub context_hash: String,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<crate::Time>")]
    pub checked_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    /// Why its work did not land, although it passed and was approved.
    pub rejection: Option<Rejection>,
    /// What the reviewer made of its work.
    pub opinion: Option<Opinion>,
    pub exit_status: Option<i32>,
    /// The agent's last words.
    pub report: String,
    pub totals: Totals,
    /// What its calls to models with no price count as, for caps.
    pub assumed_usd: Money,
}

impl Attempt {
    pub fn was_checked(&self) -> bool {
        self.checked_at.is_some()
    }

    /// The end of the output that shows why it failed or could not land.
    pub fn output_of_failure(&self) -> &str {
        match (&self.rejection, &self.outcome) {
            (Some(Rejection { detail, .. }), _) | (None, Some(Outcome::Failed { detail, .. })) => detail,
            _ => "",
        }
    }

    pub fn summary(&self) -> String {
        match (&self.rejection, &self.outcome) {
            (Some(rejection), _) => rejection.reason.clone(),
            (None, Some(outcome)) => outcome.summary(),
            (None, None) => "It is going on".into(),
        }
    }
}
