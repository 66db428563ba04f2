//! Keeps the list of the workers that could be restored.

use forge_model::Timestamp;
use forge_model::activity::{Entry, Level};
use forge_model::ids::WorkerId;
use forge_model::worker::{Remembered, Restorable, roster};
use forge_store::{Store, StoreError};
use forge_workers::ended;

use crate::snapshot::Snapshot;
use crate::sources::Context;

#[derive(Default)]
pub struct Roster {
    /// As `forge.db` last had them.
    known: Vec<Remembered>,
    has_looked: bool,
}

impl Roster {
    pub fn has(&self, id: &WorkerId) -> bool {
        self.known.iter().any(|one| one.pane.worker() == *id)
    }

    /// Gives those that are lost.
    pub async fn read(&mut self, store: &Store, place: &str) -> Result<Vec<Restorable>, StoreError> {
        self.known = store.roster(place).await?;
        Ok(self.known.iter().filter_map(Remembered::restorable).collect())
    }

    /// Says whether it has changed.
    pub async fn update(
        &mut self,
        context: &Context,
        place: &str,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let store = &context.store;
        let is_watched = std::mem::replace(&mut self.has_looked, true);
        if roster::updated(&self.known, snapshot, is_watched, now) == self.known {
            return Ok(false);
        }
        // An action may have taken some off.
        let before = store.roster(place).await?;
        let mut after = Vec::new();
        let mut entries = Vec::new();
        for one in roster::updated(&before, snapshot, is_watched, now) {
            let was_lost = before.iter().any(|earlier| earlier.pane == one.pane && earlier.is_lost());
            if was_lost || !one.is_lost() {
                after.push(one);
            } else if let Some(one) = as_it_ended(context, one, &before).await? {
                entries.push(entry(&one, now));
                after.push(one);
            }
        }
        for back in before.iter().filter(|one| is_back(one, &before, &after)) {
            store.settle_loss(&back.pane.worker(), now).await?;
        }
        store.change_roster(place, &before, &after).await?;
        if !entries.is_empty() {
            store.add_to_feed(&entries).await?;
        }
        self.known = after;
        Ok(true)
    }
}

/// Whether its pane has gone, and it has been started again in a new one.
fn is_back(one: &Remembered, before: &[Remembered], after: &[Remembered]) -> bool {
    let is_among = |all: &[Remembered], which: &Remembered| all.iter().any(|other| other.pane == which.pane);
    !is_among(after, one) && after.iter().any(|later| !is_among(before, later) && one.lives_on_in(later))
}

/// `None` if it cannot be started, or a person ended it while nobody was looking.
async fn as_it_ended(context: &Context, one: Remembered, all: &[Remembered]) -> Result<Option<Remembered>, StoreError> {
    let was_stopped = context.store.dismissed_at(&one.pane.worker()).await?.is_some();
    if was_stopped || forge_agents::launch::of(one.agent).is_err() {
        return Ok(None);
    }
    let homes = context.settings.environment.homes_of(&context.settings.config().accounts);
    let was_alone = all.iter().filter(|other| (other.agent, &other.folder) == (one.agent, &one.folder)).count() == 1;
    let reading = forge_host::blocking(move || {
        if ended::was_quit(&one, &homes) {
            return None;
        }
        let conversation = ended::last_conversation(&one, was_alone, &homes);
        Some(Remembered { has_spoken: conversation.is_some(), conversation, ..one })
    });
    Ok(reading.await)
}

fn entry(one: &Remembered, now: Timestamp) -> Entry {
    let id = one.pane.worker();
    let entry = Entry::of_worker(format!("worker:{id}:lost"), now, Level::Error, "Was lost when tmux ended", None);
    Entry { worker: Some(one.name.clone()), worker_id: Some(id), ..entry }
}
