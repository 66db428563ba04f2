//! How a run is to work.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::placement::{Placement, Site};
use super::{Land, Remote, Reviewer, TierModels};
use crate::BadValue;
use crate::ids::HostName;
use crate::specialties::{Advantage, better_model};
use crate::spend::Money;
use crate::task::Task;
use crate::worker::{Account, Agent};

/// What makes each attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    Agent(Agent),
    /// For a shell. It gets the prompt on its input.
    Command(String),
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => f.write_str(agent.title()),
            Self::Command(command) => f.write_str(command),
        }
    }
}

/// Nobody can answer a headless agent's prompts, so what is not allowed is refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Permissions {
    #[default]
    Edits,
    All,
}

impl FromStr for Permissions {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a permission mode")
    }
}

/// On each attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub deadline_seconds: u32,
    pub silence_seconds: u32,
    pub attempt_usd: Option<Money>,
    pub backoff_seconds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { deadline_seconds: 3_600, silence_seconds: 900, attempt_usd: None, backoff_seconds: 5 }
    }
}

impl Limits {
    /// It doubles with each failure, up to 64 times the first.
    pub fn back_off(self, failures: u32) -> Duration {
        Duration::from_secs(u64::from(self.backoff_seconds) << failures.saturating_sub(1).min(6))
    }
}

/// Whether a second agent is to review the work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewerChoice {
    #[default]
    AsInTheSettings,
    Nobody,
    Given(Driver),
}

/// What a person asks for. The rest comes from the settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRequest {
    pub driver: Option<Driver>,
    /// By its name or its folder.
    pub account: Option<String>,
    /// Those that it may move to at a usage limit.
    pub spare_accounts: Vec<String>,
    pub reviewer: ReviewerChoice,
    pub model: Option<String>,
    pub permissions: Option<Permissions>,
    /// An empty one asks for no check.
    pub check: Option<String>,
    /// An empty one asks for none.
    pub setup: Option<String>,
    pub approves: bool,
    pub land: Option<Land>,
    pub max_attempts: Option<u32>,
    pub workers: Option<u32>,
    pub budget_usd: Option<Money>,
    /// With none, a task runs in its home, and an epic or the ready tasks wherever there is a free place.
    pub hosts: Vec<HostName>,
    /// The hub sets it if there are hosts: those that have a clone of the project.
    pub sites: Option<Vec<Site>>,
    /// The hub fills these in, from the workspace's history.
    #[serde(default)]
    pub advantages: Vec<Advantage>,
}

/// What a run goes by, once its request and the defaults are joined.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Settings")]
pub struct RunSettings {
    pub driver: Driver,
    /// With none, the agent has the one that FORGE's own environment gives it.
    pub account: Option<Account>,
    /// Those that it may move to at a usage limit.
    #[serde(default)]
    pub spare_accounts: Vec<Account>,
    /// For a run of the ready tasks, unless it was given one model for all.
    pub tier_models: Option<TierModels>,
    /// The models' records, unless a person has chosen the model. They choose it for each task that they cover.
    #[serde(default)]
    pub advantages: Vec<Advantage>,
    /// After each failure it moves to the next of these.
    #[serde(default)]
    pub stronger_models: Vec<String>,
    pub reviewer: Option<Reviewer>,
    pub model: Option<String>,
    pub stronger_model: String,
    pub permissions: Permissions,
    pub check: Option<String>,
    /// It installs the dependencies in a fresh tree.
    pub setup: Option<String>,
    /// Work that passes is merged with no review.
    pub approves: bool,
    #[serde(default)]
    pub land: Land,
    /// Where it pushes, if it lands by pull request.
    pub remote: Option<Remote>,
    pub max_attempts: u32,
    /// Where the runs that it starts may work.
    #[serde(default)]
    pub hosts: Placement,
    /// For an epic.
    pub workers: u32,
    pub budget_usd: Option<Money>,
    /// For an epic that has no budget of its own, that of each of its tasks.
    pub task_budget_usd: Option<Money>,
    pub limits: Limits,
}

impl RunSettings {
    pub const USUAL_ATTEMPTS: u32 = 5;
    pub const USUAL_WORKERS: u32 = 2;
    pub const USUAL_BUDGET: Money = Money::from_picodollars(20_000_000_000_000);

    /// Begins this task with a model that is clearly better at its like, if there is one. The other takes over after a failure.
    pub fn choose_by_record(&mut self, task: &Task) {
        let chosen = better_model(&self.advantages, task, self.model.as_deref()).cloned();
        if let Some(advantage) = &chosen {
            self.stronger_models.insert(0, self.model.take().unwrap_or_else(|| advantage.over.clone()));
            self.model = Some(advantage.name.clone());
        }
        self.advantages = chosen.into_iter().collect();
    }
}
