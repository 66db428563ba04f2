//! What queries and actions work with.

use std::sync::Arc;

use forge_settings::Settings;
use forge_store::Store;

use crate::publisher::Publisher;
use crate::readers::Readers;
use crate::snapshot::Snapshot;

#[derive(Debug)]
pub struct Resources {
    pub settings: Settings,
    pub store: Store,
    pub publisher: Arc<Publisher>,
    pub readers: Readers,
}

impl Resources {
    pub fn snapshot(&self) -> Snapshot {
        self.publisher.snapshot()
    }
}
