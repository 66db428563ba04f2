//! What queries and actions work with.

use std::sync::Arc;

use forge_host::watch::Watcher;
use forge_settings::Settings;
use forge_store::Store;

use crate::publisher::Publisher;
use crate::readers::Readers;
use crate::snapshot::Snapshot;
use crate::sources::{Context, Scope};

#[derive(Debug)]
pub struct Resources {
    pub settings: Settings,
    pub store: Store,
    pub publisher: Arc<Publisher>,
    pub readers: Readers,
}

impl Resources {
    /// Its sources stop when it is dropped.
    pub fn start(settings: Settings, store: Store, scope: Scope) -> Self {
        let publisher = Arc::new(Publisher::new(&settings));
        let readers = Readers::start(&Context {
            settings: settings.clone(),
            scope: Arc::new(scope),
            store: store.clone(),
            watcher: Watcher::default(),
            publisher: publisher.clone(),
        });
        Self { settings, store, publisher, readers }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.publisher.snapshot()
    }
}
