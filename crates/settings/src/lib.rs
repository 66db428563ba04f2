//! Where things are, and the settings in `config.yaml`. FORGE never changes that file: what is set on the page is in another.

mod accounts;
mod alerts;
mod chat;
mod config;
mod environment;
mod file;
mod first;
mod hosts;
mod keys;
mod load;
pub mod page;
mod page_file;
mod pull_requests;
mod running;
mod schedule;
mod spending;
mod values;
pub mod views;

pub use accounts::exists as account_exists;
pub use alerts::{Address, Alerts, Channel, Service};
pub use chat::ChatSettings;
pub use config::{Config, Launcher, WorkspaceSetting};
pub use environment::{Environment, EnvironmentError};
pub use first::write_first_config;
pub use hosts::{HostEntry, HostSetting, HostWay, Pods};
pub use keys::UnknownKey;
pub use load::{ConfigError, Loaded, Settings};
pub use schedule::Schedule;
pub use spending::listed_prices;
