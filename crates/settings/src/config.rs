//! The settings, as the rest of FORGE uses them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forge_agents::screen::Sign;
use forge_model::run::{Land, PullRequestSettings};
use forge_model::task::Scoring;
use forge_model::worker::{Accounts, Agent, NamePattern};
use forge_model::workspace::Tracker;

use crate::accounts::AccountSetting;
use crate::alerts::Address;
use crate::alerts::Alerts;
use crate::chat::ChatSettings;
use crate::hosts::HostSetting;
use crate::keys::UnknownKey;
use crate::running::RunDefaults;
use crate::spending::Spending;

/// All the settings, with the defaults filled in.
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub workspaces: Vec<WorkspaceSetting>,
    /// Those that were added on the Settings page.
    pub added_workspaces: Vec<WorkspaceSetting>,
    pub account_settings: Vec<AccountSetting>,
    /// Those, with the ones that the environment gives and the ones that agents were seen to use.
    pub accounts: Arc<Accounts>,
    /// Those in `config.yaml`, then those that `forge hosts add` has added.
    pub hosts: Vec<HostSetting>,
    pub scoring: Scoring,
    /// The configured patterns, then the built-in ones.
    pub patterns: Vec<NamePattern>,
    pub screen_signs: Vec<Sign>,
    pub launching: Launching,
    pub alerts: Alerts,
    pub spending: Spending,
    pub running: RunDefaults,
    pub pull_requests: PullRequestSettings,
    pub chat: ChatSettings,
    /// Where an OpenTelemetry collector listens for OTLP over HTTP.
    pub otlp_endpoint: Option<Address>,
    /// How long the activity feed keeps an entry.
    pub feed_life: Duration,
    /// In `config.yaml` and `subscriptions.yaml`.
    pub unknown_keys: Vec<UnknownKey>,
    /// The keys in `config.yaml` whose values the Settings page has replaced.
    pub replaced_keys: Vec<String>,
}

/// For starting workers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launching {
    pub max_workers: usize,
    pub default_model: String,
    /// For a custom launcher.
    pub deadline: Duration,
    pub launchers: Vec<Launcher>,
}

/// A way to start a worker.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launcher {
    pub name: String,
    /// `None` for a custom launcher.
    pub agent: Option<Agent>,
    pub program: PathBuf,
    /// What to offer. Any other can be typed.
    pub models: Vec<String>,
}

/// A folder that is listed under `workspaces`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkspaceSetting {
    pub path: PathBuf,
    pub tracker: Option<Tracker>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub land: Option<Land>,
}

impl Config {
    pub fn has_budgets(&self) -> bool {
        let allowances = self.spending.allowances;
        allowances.daily.or(allowances.monthly).or(allowances.per_bead).is_some()
    }
}
