//! Which of the settings' workspaces a store is, and so what is set for it.

use forge_model::run::Land;
use forge_model::workspace::Tracker;
use forge_settings::{Config, WorkspaceSetting};
use forge_tasks::Location;

pub fn tracker_for(config: &Config, store: &Location) -> Option<Tracker> {
    setting_for(config, store, |setting| setting.tracker)
}

pub fn check_for(config: &Config, store: Option<&Location>) -> Option<String> {
    store
        .and_then(|store| setting_for(config, store, |setting| setting.check.clone()))
        .or_else(|| config.running.check.clone())
}

pub fn setup_for(config: &Config, store: Option<&Location>) -> Option<String> {
    store
        .and_then(|store| setting_for(config, store, |setting| setting.setup.clone()))
        .or_else(|| config.running.setup.clone())
}

pub fn land_for(config: &Config, store: Option<&Location>) -> Land {
    store.and_then(|store| setting_for(config, store, |setting| setting.land)).unwrap_or(config.running.land)
}

/// A setting of the listed folder that is this store's, or else of its parent.
fn setting_for<T>(config: &Config, store: &Location, pick: fn(&WorkspaceSetting) -> Option<T>) -> Option<T> {
    let settings =
        || config.workspaces.iter().chain(&config.added_workspaces).filter(|setting| pick(setting).is_some());
    let own = settings().find(|setting| forge_tasks::locate(&setting.path).as_ref() == Some(store));
    pick(
        own.or_else(|| {
            settings().find(|setting| setting.path.canonicalize().ok().as_deref() == store.root().parent())
        })?,
    )
}
