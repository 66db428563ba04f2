//! Reads the settings, and keeps the last good ones while a file has a mistake.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use forge_costs::Prices;
use forge_host::files::{self, MIB};
use forge_host::source::Mode;
use forge_model::health::{Source, Warning};
use tokio::sync::watch;

use crate::config::Config;
use crate::environment::Environment;
use crate::file;
use crate::hosts::HostSetting;
use crate::keys::UnknownKey;
use crate::page_file::written::Written;
use crate::page_file::{Applied, PageSettings};
use crate::spending::{self, Spending};
use crate::views::{self, View};

/// A mistake that keeps the settings from being used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", unknown_keys.iter().map(|key| format!(". {}", key.warning)).collect::<String>())]
pub struct ConfigError {
    pub cause: Warning,
    /// Other than the cause. One can explain it, as a misspelt key does a missing one.
    pub unknown_keys: Vec<UnknownKey>,
}

impl ConfigError {
    /// What to tell people when a running FORGE carries on without the file.
    fn into_warnings(self) -> Vec<Warning> {
        let message = format!("The last good settings stay in use: {}", self.cause.message);
        let others = self.unknown_keys.into_iter().map(|key| key.warning);
        [Warning { message, ..self.cause }].into_iter().chain(others).collect()
    }
}

impl Config {
    /// No file means the defaults.
    pub fn load(environment: &Environment) -> Result<Self, ConfigError> {
        let page = PageSettings::read(environment).map_err(|cause| ConfigError { cause, unknown_keys: Vec::new() })?;
        let config = Self::load_with(environment, &page)?;
        if !page.values.is_empty() && page.clone().drop_overruled(&Written::read(environment)) {
            PageSettings::forget_overruled(environment);
        }
        Ok(config)
    }

    pub(crate) fn load_with(environment: &Environment, page: &PageSettings) -> Result<Self, ConfigError> {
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
        let mut file = match file::parse(&text) {
            Ok(file) => file,
            Err(problem) => return Err(ConfigError { cause: mistake(problem.message, problem.line), unknown_keys }),
        };
        let Applied { replaced_keys, subscriptions: added_subscriptions } = match page.apply(&mut file, environment) {
            Ok(applied) => applied,
            Err(cause) => return Err(ConfigError { cause, unknown_keys }),
        };
        let mut config = match file::complete(file, prices, resolve) {
            Ok(config) => config,
            Err(problem) => return Err(ConfigError { cause: mistake(problem.message, problem.line), unknown_keys }),
        };
        match environment.added_hosts::<HostSetting>() {
            Ok(mut added) => {
                added.retain(|host| config.hosts.iter().all(|own| !own.name.is_meant_by(host.name.as_str())));
                config.hosts.extend(added);
            }
            Err(error) => {
                let cause = Warning::new(Source::Config, error.to_string()).in_file(&environment.hosts_file());
                return Err(ConfigError { cause, unknown_keys });
            }
        }
        let accounts = Arc::new(environment.accounts(&config.account_settings));
        let subscriptions = [subscriptions.unwrap_or_default(), added_subscriptions].concat();
        problems.extend(spending::unknown_accounts(environment, &subscriptions, &accounts));
        problems.extend(environment.problem_with_remembered_accounts());
        let spending = Spending { subscriptions, problems, ..config.spending };
        Ok(Self { accounts, spending, unknown_keys, replaced_keys, ..config })
    }

    /// As with no file.
    pub fn usual(environment: &Environment) -> Result<Self, String> {
        let config = file::complete(Default::default(), Prices::built_in().clone(), Path::to_owned)
            .map_err(|problem| problem.message)?;
        Ok(Self { accounts: Arc::new(environment.accounts(&[])), ..config })
    }

    fn warnings(&self) -> Vec<Warning> {
        self.unknown_keys.iter().map(|key| key.warning.clone()).collect()
    }
}

/// The settings in use, and what is wrong with the files as they were last saved.
#[derive(Debug, Clone, PartialEq)]
pub struct Loaded {
    pub config: Arc<Config>,
    pub problems: Vec<Warning>,
    pub views: Arc<[View]>,
}

/// One process's settings, which its node and its hub share.
#[derive(Debug, Clone)]
pub struct Settings {
    pub environment: Arc<Environment>,
    pub mode: Mode,
    loaded: watch::Sender<Loaded>,
    reloading: Arc<Mutex<()>>,
}

impl Settings {
    pub fn load(environment: Environment, mode: Mode) -> Result<Self, ConfigError> {
        let config = Config::load(&environment)?;
        let loaded =
            Loaded { problems: config.warnings(), config: Arc::new(config), views: views::read_all(&environment) };
        Ok(Self {
            environment: Arc::new(environment),
            mode,
            loaded: watch::Sender::new(loaded),
            reloading: Arc::default(),
        })
    }

    pub fn config(&self) -> Arc<Config> {
        self.loaded.borrow().config.clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Loaded> {
        self.loaded.subscribe()
    }

    pub fn reload(&self) {
        // Or an earlier read could be published after a later one.
        let _turn = self.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let current = self.config();
        let (problems, config) = match Config::load(&self.environment) {
            Ok(config) if config == *current => (config.warnings(), current),
            Ok(config) => (config.warnings(), Arc::new(config)),
            Err(error) => {
                // A mistake in the file does not keep a new account from being read.
                let accounts = Arc::new(self.environment.accounts(&current.account_settings));
                let config = if accounts == current.accounts {
                    current
                } else {
                    Arc::new(Config { accounts, ..(*current).clone() })
                };
                (error.into_warnings(), config)
            }
        };
        let fresh = Loaded { config, problems, views: views::read_all(&self.environment) };
        self.loaded.send_if_modified(|loaded| std::mem::replace(loaded, fresh) != *loaded);
    }
}
