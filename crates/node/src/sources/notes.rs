//! Reads what other processes put in `forge.db`: people's notes on workers, and at the start the tasks that workers had taken.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::files::Stamp;
use forge_host::source;
use forge_model::health::{Source, Warning};
use forge_model::ids::WorkerId;
use forge_model::worker::Note;
use forge_store::StoreError;
use tokio::sync::watch;

use super::context::Context;
use crate::machine;
use crate::state::Event;

/// Another process may have made one.
const POLL: Duration = Duration::from_secs(1);

pub type Notes = Arc<HashMap<WorkerId, Note>>;

pub struct NotesSource {
    context: Context,
    /// For the fleet's source, which needs them to choose a worker's conversation.
    latest: watch::Sender<Option<Notes>>,
    last: Option<Result<Notes, Warning>>,
    has_read_holdings: bool,
    limits_sign: Option<Stamp>,
}

impl NotesSource {
    pub fn new(context: Context, latest: watch::Sender<Option<Notes>>) -> Self {
        Self { context, latest, last: None, has_read_holdings: false, limits_sign: None }
    }

    async fn notes(&mut self) -> Result<Notes, StoreError> {
        let Context { store, settings, publisher, .. } = &self.context;
        // A command that only looks creates no database.
        let is_stored = store.exists();
        let notes = if is_stored { store.notes().await? } else { HashMap::new() };
        if !self.has_read_holdings {
            let server = machine::tmux_server_name(&settings.environment);
            let holdings = if is_stored { store.holdings(&server).await? } else { Vec::new() };
            publisher.publish(Event::Holdings(holdings)).await;
            self.has_read_holdings = true;
        }
        Ok(Arc::new(notes))
    }
}

impl source::Source for NotesSource {
    async fn read(&mut self, _: bool) {
        let notes = self.notes().await.map_err(database_warning);
        self.context.publisher.publish_new(&mut self.last, notes.clone(), Event::Notes).await;
        self.latest.send_modify(|latest| *latest = notes.ok().or(latest.take()).or(Some(Notes::default())));
        let sign = Stamp::of(&machine::limits_sign(&self.context.settings.environment));
        if std::mem::replace(&mut self.limits_sign, sign) != sign {
            self.context.publisher.publish(Event::History).await;
        }
    }

    async fn changed(&mut self) {
        tokio::time::sleep(POLL).await;
    }
}

pub fn database_warning(cause: StoreError) -> Warning {
    Warning::new(Source::Workers, format!("Activity, associations and pauses are not being kept: {cause}"))
}
