//! Which account a run's next attempt is on.

use jiff::Timestamp;

use super::{Attempt, Outcome, Run};
use crate::worker::Account;

impl Run {
    /// With none, its agent has the one that FORGE's own environment gives it.
    pub fn account(&self) -> Option<&Account> {
        self.inner.spare_account.as_ref().or(self.spec.settings.account.as_ref())
    }

    /// Another account that it may use, if any run has found its present one at a usage limit.
    pub fn account_to_move_to(&self, all: &[Self], now: Timestamp) -> Option<&Account> {
        let is_limited = |account: &Account| {
            let has_met_its_limit = |attempt: &Attempt| {
                matches!(attempt.outcome, Some(Outcome::Limited { until }) if until > now)
                    && attempt.account.as_ref() == Some(&account.name)
            };
            let runs = || all.iter().chain([self]);
            let mut of_reviewers = runs().flat_map(|run| &run.inner.reviewers_limits);
            runs().flat_map(|run| &run.attempts).any(has_met_its_limit)
                || of_reviewers.any(|(name, until)| *name == account.name && *until > now)
        };
        if !is_limited(self.account()?) {
            return None;
        }
        let settings = &self.spec.settings;
        settings.account.iter().chain(&settings.spare_accounts).find(|account| !is_limited(account))
    }
}
