//! What a run does unless it is told otherwise.

use forge_model::run::{Land, Limits, Permissions, RunSettings, TierModels};
use forge_model::spend::Money;
use forge_model::worker::Agent;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::{Parsed, Within, limit, or};

/// `runs` in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunDefaults {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub stronger_model: Option<String>,
    /// For a run of the ready tasks.
    pub models: TierModels,
    /// The names of those that a run may move to at a usage limit.
    pub spare_accounts: Vec<String>,
    pub reviewer: Option<Agent>,
    pub reviewer_model: Option<String>,
    pub permissions: Permissions,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub land: Land,
    pub max_attempts: u32,
    /// For a task, or for all of an epic.
    pub budget_usd: Option<Money>,
    /// For each task, where no other budget is set. Only `budget_usd: 0` takes it away.
    pub task_budget_usd: Option<Money>,
    pub limits: Limits,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunsSection {
    pub agent: Option<Parsed<Agent>>,
    pub model: Option<String>,
    pub stronger_model: Option<String>,
    pub models: Option<TierModels>,
    pub spare_accounts: Option<Vec<String>>,
    pub reviewer: Option<Parsed<Agent>>,
    pub reviewer_model: Option<String>,
    pub permissions: Option<Parsed<Permissions>>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub land: Option<Parsed<Land>>,
    pub max_attempts: Option<Parsed<Within<1, 100>>>,
    pub budget_usd: Option<Parsed<Money>>,
    pub attempt_usd: Option<Parsed<Money>>,
    pub deadline_seconds: Option<Parsed<Within<1, 604_800>>>,
    pub silence_seconds: Option<Parsed<Within<1, 604_800>>>,
    pub backoff_seconds: Option<Parsed<Within<0, 3_600>>>,
}

impl From<RunsSection> for RunDefaults {
    fn from(section: RunsSection) -> Self {
        let usual = Limits::default();
        Self {
            agent: section.agent.map(|agent| agent.0),
            model: section.model,
            stronger_model: section.stronger_model,
            models: section.models.unwrap_or_default(),
            spare_accounts: section.spare_accounts.unwrap_or_default(),
            reviewer: section.reviewer.map(|agent| agent.0),
            reviewer_model: section.reviewer_model,
            permissions: section.permissions.map(|mode| mode.0).unwrap_or_default(),
            check: section.check,
            setup: section.setup,
            land: section.land.map(|way| way.0).unwrap_or_default(),
            max_attempts: or(section.max_attempts, RunSettings::USUAL_ATTEMPTS),
            task_budget_usd: section.budget_usd.is_none().then_some(RunSettings::USUAL_BUDGET),
            budget_usd: limit(section.budget_usd),
            limits: Limits {
                deadline_seconds: or(section.deadline_seconds, usual.deadline_seconds),
                silence_seconds: or(section.silence_seconds, usual.silence_seconds),
                attempt_usd: limit(section.attempt_usd),
                backoff_seconds: or(section.backoff_seconds, usual.backoff_seconds),
            },
        }
    }
}
