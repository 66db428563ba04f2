//! Tells a worker that was lost from one that was stopped, across restarts of the server too.

use std::collections::{BTreeMap, HashSet};

use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind, Level};
use forge_model::ids::WorkerId;
use forge_model::peer::Observed;
use forge_model::worker::{Lost, Pane, Worker};
use forge_store::{Store, StoreError};
use jiff::SignedDuration;

/// A worker that is stopped has gone within this time. A later end under the same id is another's.
const STOPPING: SignedDuration = SignedDuration::from_mins(1);

#[derive(Default)]
pub struct Losses {
    /// `None` before the first look.
    last: Option<Look>,
}

struct Look {
    in_panes: HashSet<WorkerId>,
    /// With their names.
    in_a_turn: BTreeMap<WorkerId, String>,
}

impl Look {
    fn at(observed: &Observed) -> Self {
        let in_panes = observed.workers.iter().filter(|worker| worker.pane.is_some());
        let is_in_a_turn = |worker: &&Worker| worker.pane_among(&observed.fleet.panes).is_some_and(Pane::is_in_a_turn);
        let in_a_turn = in_panes.clone().filter(is_in_a_turn).map(|worker| (worker.id.clone(), worker.name.clone()));
        Self { in_a_turn: in_a_turn.collect(), in_panes: in_panes.map(|worker| worker.id.clone()).collect() }
    }
}

impl Losses {
    /// Says whether the lost workers may have changed.
    pub async fn note(
        &mut self,
        store: &Store,
        place: &str,
        observed: &Observed,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let look = Look::at(observed);
        let mut has_changed = false;
        let were_in_a_turn = match &self.last {
            Some(last) => {
                for back in look.in_panes.difference(&last.in_panes) {
                    store.forget_lost(Some(back)).await?;
                    has_changed = true;
                }
                last.in_a_turn.clone()
            }
            None => store.workers_in_a_turn(place).await?,
        };
        let was_unwatched = self.last.is_none();
        for (id, name) in were_in_a_turn.iter().filter(|(id, _)| observed.worker(id).is_none()) {
            let lost = Lost { worker_id: id.clone(), worker: name.clone(), at: now, was_unwatched };
            let is_news = store.add_lost(&lost).await?;
            // A server that sees a worker go makes that entry, with its last screen.
            if is_news && was_unwatched {
                store.add_to_feed(&[unwatched_end(lost)]).await?;
            }
            has_changed = true;
        }
        if look.in_a_turn != were_in_a_turn {
            store.replace_workers_in_a_turn(place, &look.in_a_turn).await?;
        }
        self.last = Some(look);
        Ok(has_changed)
    }
}

fn unwatched_end(lost: Lost) -> Entry {
    let id = format!("worker:{}:gone:{}", lost.worker_id, lost.at.as_millisecond());
    let text = "Went while FORGE was not running, and was last seen in the middle of a turn";
    let entry = Entry::of_worker(id, lost.at, Level::Error, text, None);
    Entry { worker: Some(lost.worker), worker_id: Some(lost.worker_id), ..entry }
}

/// Rewrites the entry for the end of each worker that a person stopped. Only `forge.db` knows, since a command may have done it.
pub async fn excuse_the_stopped(store: &Store, entries: &mut [Entry]) -> Result<(), StoreError> {
    for entry in entries.iter_mut().filter(|entry| entry.kind == Kind::Worker && entry.level == Level::Error) {
        let Some(worker) = &entry.worker_id else { continue };
        let stopped_at = store.dismissed_at(worker).await?;
        if stopped_at.is_some_and(|at| entry.at.duration_since(at).abs() < STOPPING) {
            entry.level = Level::Info;
            entry.text = "Was stopped".into();
            entry.headline = Some(entry.text.clone());
        }
    }
    Ok(())
}
