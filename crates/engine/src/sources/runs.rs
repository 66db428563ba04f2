//! Follows the runs' journals, and starts the loop of any run that has lost its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_model::health::{Source, Warning};
use forge_model::ids::RunId;
use forge_model::run::{Run, RunEvent};
use forge_runs::{JOURNAL_VERSION, Shelf};
use forge_store::Store;
use tokio::time::Instant;

use super::{Context, Nudge};
use crate::runs::Runs;
use crate::state::{Event, Running};

const BUSY_PAUSE: Duration = Duration::from_millis(300);
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// Whoever has just started or resumed a run gets this long to start its loop.
const GRACE: Duration = Duration::from_secs(2);

pub fn read(shelf: &mut Shelf) -> Running {
    let (all, problems) = shelf.read();
    let latest_step = |run: &Run| {
        let id = &run.charter.id;
        Some((id.clone(), shelf.journal(id).attempt(run.open_attempt()?.number).latest_step()?))
    };
    let warnings =
        problems.iter().map(|problem| Warning::new(Source::Runs, format!("A run is not shown, because {problem}")));
    Running {
        are_read: true,
        latest_steps: all.iter().filter_map(latest_step).collect(),
        warnings: warnings.collect(),
        all,
    }
}

pub(super) async fn follow(context: Context, store: Store, nudge: Nudge) {
    let (environment, mut asks) = (&context.options.environment, nudge.listen());
    let socket = environment.tmux_socket().map(|socket| socket.display().to_string());
    let (mut shelf, mut last, mut askers) = (environment.shelf(), None, Vec::new());
    let mut alone_since = HashMap::<RunId, Instant>::new();
    loop {
        let running;
        (running, shelf) = forge_host::blocking(move || (Arc::new(read(&mut shelf)), shelf)).await;
        context.send_new(&mut last, running.clone(), Event::Runs).await;
        context.answer(askers).await;

        // Another FORGE's runs are in another tmux server, with that one's variables.
        let wanting = || running.all.iter().filter(|run| run.needs_a_loop() && run.charter.tmux_socket == socket);
        let is_alone =
            |run: &&Run| run.inner.loop_version < JOURNAL_VERSION || !shelf.journal(&run.charter.id).has_a_loop();
        let alone = wanting().filter(is_alone).map(|run| &run.charter.id);
        alone_since = alone.map(|id| (id.clone(), alone_since.get(id).copied().unwrap_or_else(Instant::now))).collect();
        for (id, _) in alone_since.extract_if(|_, since| since.elapsed() > GRACE).collect::<Vec<_>>() {
            let (config, journal) = (context.snapshots.borrow().config.clone(), shelf.journal(&id));
            if let Err(cause) = Runs::new(environment, config, store.clone()).ensure_loop(&journal).await {
                // If this cannot be written, it is tried again.
                let _ = journal.add(&RunEvent::trouble(cause));
            }
        }
        askers = asks.within(if wanting().next().is_some() { BUSY_PAUSE } else { IDLE_PAUSE }).await;
    }
}
