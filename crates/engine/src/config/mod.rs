//! The settings in `config.yaml`. FORGE never changes that file.

mod chat;
mod file;
mod keys;
mod running;
mod spending;
mod workers;

use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_agents::command_line::command;
use forge_agents::launch::LAUNCHABLE;
use forge_agents::screen::Sign;
use forge_costs::Prices;
use forge_host::files::{self, MIB};
use forge_model::health::{Source, Warning};
use forge_model::task::Scoring;
use forge_model::worker::{Agent, NamePattern};
use forge_model::workspace::Tracker;
use forge_tasks::Location;

pub use chat::ChatSettings;
pub use keys::UnknownKey;
pub use running::RunDefaults;
pub use spending::{Spending, listed_prices};

use crate::Environment;
use crate::alerts::Alerts;
use crate::launchers::Launcher;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub workspaces: Vec<WorkspaceSetting>,
    pub scoring: Scoring,
    /// The configured patterns, then the built-in ones.
    pub patterns: Vec<NamePattern>,
    pub screen_signs: Vec<Sign>,
    pub launching: Launching,
    pub alerts: Alerts,
    pub spending: Spending,
    pub running: RunDefaults,
    pub chat: ChatSettings,
    /// How long the activity feed keeps an entry.
    pub feed_life: Duration,
    /// In `config.yaml` and `subscriptions.yaml`.
    pub unknown_keys: Vec<UnknownKey>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launching {
    pub max_workers: usize,
    pub default_model: String,
    /// For a custom launcher.
    pub deadline: Duration,
    pub launchers: Vec<Launcher>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkspaceSetting {
    pub path: PathBuf,
    pub tracker: Option<Tracker>,
    pub check: Option<String>,
    pub setup: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", unknown_keys.iter().map(|key| format!(". {}", key.warning)).collect::<String>())]
pub struct ConfigError {
    pub(crate) cause: Warning,
    /// Other than the cause. One can explain it, as a misspelt key does a missing one.
    pub(crate) unknown_keys: Vec<UnknownKey>,
}

impl ConfigError {
    /// What to tell people when a running FORGE carries on without the file.
    pub(crate) fn into_warnings(self) -> Vec<Warning> {
        let message = format!("The last good settings stay in use: {}", self.cause.message);
        let others = self.unknown_keys.into_iter().map(|key| key.warning);
        [Warning { message, ..self.cause }].into_iter().chain(others).collect()
    }
}

impl Config {
    /// No file means the defaults.
    pub fn load(environment: &Environment) -> Result<Self, ConfigError> {
        let path = environment.config_file();
        let mistake = |message: String, line| Warning { line, ..Warning::new(Source::Config, message).in_file(&path) };
        let text = files::read_optional_text(&path, MIB)
            .map_err(|error| ConfigError { cause: mistake(files::describe(&error), None), unknown_keys: Vec::new() })?
            .unwrap_or_default();
        let mut unknown_keys = file::unknown_keys(&text, &path);
        unknown_keys.extend(spending::unknown_subscription_keys(environment));
        if let Some(refused) = unknown_keys.iter().position(|key| key.is_refused) {
            return Err(ConfigError { cause: unknown_keys.remove(refused).warning, unknown_keys });
        }
        let resolve = |folder: &Path| environment.resolve_from(&environment.forge_home, folder);
        let mut problems = Vec::new();
        let prices = spending::listed_prices(environment).map_err(|warning| problems.push(warning));
        let subscriptions = spending::subscriptions(environment).map_err(|warning| problems.push(warning));
        let prices = prices.unwrap_or_else(|()| Prices::built_in().clone());
        let config = match file::parse(&text, prices, resolve) {
            Ok(config) => config,
            Err(problem) => return Err(ConfigError { cause: mistake(problem.message, problem.line), unknown_keys }),
        };
        let spending = Spending { subscriptions: subscriptions.unwrap_or_default(), problems, ..config.spending };
        Ok(Self { spending, unknown_keys, ..config })
    }

    /// As with no file.
    pub(crate) fn usual() -> Result<Self, String> {
        file::parse("", Prices::built_in().clone(), Path::to_owned).map_err(|problem| problem.message)
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        self.unknown_keys.iter().map(|key| key.warning.clone()).collect()
    }

    pub(crate) fn tracker_for(&self, store: &Location) -> Option<Tracker> {
        self.setting_for(store, |setting| setting.tracker)
    }

    pub(crate) fn check_for(&self, store: &Location) -> Option<String> {
        self.setting_for(store, |setting| setting.check.clone()).or_else(|| self.running.check.clone())
    }

    pub fn has_budgets(&self) -> bool {
        let allowances = self.spending.allowances;
        allowances.daily.or(allowances.monthly).or(allowances.per_bead).is_some()
    }

    pub(crate) fn setup_for(&self, store: &Location) -> Option<String> {
        self.setting_for(store, |setting| setting.setup.clone()).or_else(|| self.running.setup.clone())
    }

    /// A setting of the listed folder that is this store's, or else of its parent.
    fn setting_for<T>(&self, store: &Location, pick: fn(&WorkspaceSetting) -> Option<T>) -> Option<T> {
        let settings = || self.workspaces.iter().filter(|setting| pick(setting).is_some());
        let own = settings().find(|setting| forge_tasks::locate(&setting.path).as_ref() == Some(store));
        pick(own.or_else(|| {
            settings().find(|setting| setting.path.canonicalize().ok().as_deref() == store.root().parent())
        })?)
    }

    /// Those that are installed, the usual one first.
    pub(crate) fn agents_for_runs(&self, environment: &Environment) -> Vec<Agent> {
        let mut agents: Vec<Agent> =
            LAUNCHABLE.into_iter().filter(|&agent| environment.variables.find(command(agent)).is_some()).collect();
        agents.sort_by_key(|&agent| Some(agent) != self.running.agent);
        agents
    }
}
