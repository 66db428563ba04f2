//! What the other files here work with.

use std::sync::Arc;
use std::time::Duration;

use forge_runs::Journals;
use forge_settings::{Config, Environment};
use forge_store::Store;

use crate::machine;

/// Between two looks at a journal that is about to change.
pub const GLANCE: Duration = Duration::from_millis(50);

/// All that starting, driving and directing runs takes.
#[derive(Debug, Clone)]
pub struct Runs {
    pub(super) environment: Environment,
    pub(super) config: Arc<Config>,
    pub(super) store: Store,
    pub(super) journals: Journals,
}

impl Runs {
    pub fn new(environment: &Environment, config: Arc<Config>, store: Store) -> Self {
        Self { journals: machine::journals(environment), environment: environment.clone(), config, store }
    }
}
