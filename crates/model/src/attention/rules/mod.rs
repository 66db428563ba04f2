//! The list of rules. To add one, write its file and give it a line here.

use std::fmt::Display;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rule::{Rank, Rule, Tone};
use super::{Item, Remedy, Situation};
use crate::BadValue;
use crate::ids::CauseId;

/// Declares each rule's module, and its variant of [`Need`]. `cargo fmt` does not see modules that a macro declares, so
/// `scripts/test` gives these files to rustfmt by name.
macro_rules! rules {
    ($($module:ident::$name:ident,)*) => {
        $(mod $module;)*

        /// In order of urgency, where two hold up as much.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Need {
            $($name,)*
        }

        impl Need {
            pub(super) fn rule(self) -> &'static dyn Rule {
                match self {
                    $(Self::$name => &$module::$name,)*
                }
            }
        }
    };
}

// Of two items with the same rank and cost, the one whose rule is higher here comes first.
rules! {
    source_unhealthy::SourceUnhealthy,
    host::Host,
    runaway::Runaway,
    lost::Lost,
    waiting::Waiting,
    turn::Turn,
    decision::Decision,
    limited::Limited,
    stuck::Stuck,
    run_paused::RunPaused,
    review::Review,
    pull_request::PullRequest,
    unmerged::Unmerged,
    proposal::Proposal,
    plan::Plan,
    abandoned_claim::AbandonedClaim,
    dead::Dead,
    question::Question,
    budget::Budget,
    quota::Quota,
    closed_elsewhere::ClosedElsewhere,
    duplicate_claim::DuplicateClaim,
    same_file::SameFile,
    working_on_closed::WorkingOnClosed,
    idle_with_ready_work::IdleWithReadyWork,
}

impl Need {
    pub fn label(self) -> &'static str {
        self.rule().label()
    }

    /// The page has places of its own for the other kinds.
    pub fn is_in_the_inbox(self) -> bool {
        self.rule().is_in_the_inbox()
    }

    pub(super) fn cause(self, subject: impl Display) -> CauseId {
        format!("{self}:{subject}").into()
    }
}

impl FromStr for Need {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a kind of need")
    }
}
