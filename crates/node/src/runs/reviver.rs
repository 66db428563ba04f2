//! Starts the loop of a run that has lost its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::run::{Run, RunEvent};
use forge_runs::JOURNAL_VERSION;
use forge_settings::{Config, Environment, Settings};
use forge_store::Store;
use tokio::sync::watch;
use tokio::time::Instant;

use super::context::Runs;
use crate::snapshot::Snapshot;

const PAUSE: Duration = Duration::from_millis(300);
/// Whoever has just started or resumed a run gets this long to start its loop.
const GRACE: Duration = Duration::from_secs(2);

/// For a command that waits for one run.
pub async fn revive(environment: &Environment, config: Arc<Config>, id: &RunId) -> Result<(), Refusal> {
    let runs = Runs::new(environment, config, Store::at(environment.database_file()));
    runs.ensure_loop(&runs.journals.journal(id)).await
}

/// For a server, which looks after them all.
pub async fn revive_lost_loops(settings: Settings, store: Store, mut snapshots: watch::Receiver<Snapshot>) {
    let socket = settings.environment.tmux_socket().map(|socket| socket.display().to_string());
    // Another FORGE's runs are in another tmux server, with that one's variables.
    let wants_a_loop = |run: &Run| run.needs_a_loop() && run.spec.tmux_socket == socket;
    let mut alone_since = HashMap::<RunId, Instant>::new();
    while snapshots.wait_for(|snapshot| snapshot.runs.all.iter().any(wants_a_loop)).await.is_ok() {
        let running = snapshots.borrow().runs.clone();
        let runs = Runs::new(&settings.environment, settings.config(), store.clone());
        let is_alone =
            |run: &&Run| run.inner.loop_version < JOURNAL_VERSION || !runs.journals.journal(&run.spec.id).has_a_loop();
        let alone = running.all.iter().filter(|run| wants_a_loop(run)).filter(is_alone).map(|run| &run.spec.id);
        alone_since = alone.map(|id| (id.clone(), alone_since.get(id).copied().unwrap_or_else(Instant::now))).collect();
        for (id, _) in alone_since.extract_if(|_, since| since.elapsed() > GRACE).collect::<Vec<_>>() {
            let journal = runs.journals.journal(&id);
            if let Err(cause) = runs.ensure_loop(&journal).await {
                // If this cannot be written, it is tried again.
                let _ = journal.add(&RunEvent::trouble(cause));
            }
        }
        tokio::time::sleep(PAUSE).await;
        alone_since
            .retain(|id, _| snapshots.borrow().runs.all.iter().any(|run| run.spec.id == *id && wants_a_loop(run)));
    }
}
