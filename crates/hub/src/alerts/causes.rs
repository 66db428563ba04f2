//! Follows each cause over time: since when it has lasted, and whether it is over.

use std::collections::HashMap;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::attention::Item;
use forge_model::ids::CauseId;
use tokio::time::Instant;

/// A cause that is gone for less than this has only flickered.
const AFTERGLOW: Duration = Duration::from_secs(3);

struct Cause {
    first_seen: Instant,
    last_seen: Instant,
    /// When its prompt came up.
    since: Option<Timestamp>,
    is_snoozed: bool,
}

/// Why a cause's alerts are to be withdrawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Ended,
    /// It was snoozed, or its prompt was answered and has come again. It alerts anew when that is due.
    DealtWith,
}

#[derive(Default)]
pub struct Causes(HashMap<CauseId, Cause>);

impl Causes {
    /// For one that something is stored about, so that it is forgotten if it does not show.
    pub fn expect(&mut self, id: &CauseId) -> &mut Self {
        self.0.entry(id.clone()).or_insert_with(|| Cause {
            first_seen: Instant::now(),
            last_seen: Instant::now(),
            since: None,
            is_snoozed: false,
        });
        self
    }

    /// With `has_buttons`, each asking of a prompt needs an alert of its own.
    pub fn see(&mut self, item: &Item, has_buttons: bool) -> Option<Change> {
        let cause = self.expect(&item.id).0.get_mut(&item.id)?;
        let is_snoozed = item.snoozed_until.is_some();
        let was_just_snoozed = is_snoozed && !cause.is_snoozed;
        let is_asked_again = has_buttons && item.prompt.is_some() && cause.since.is_some() && cause.since != item.since;
        if is_asked_again {
            cause.first_seen = Instant::now();
        }
        *cause = Cause { last_seen: Instant::now(), since: item.since, is_snoozed, ..*cause };
        (was_just_snoozed || is_asked_again).then_some(Change::DealtWith)
    }

    pub fn has_lasted(&self, id: &CauseId, time: Duration) -> bool {
        self.0.get(id).is_some_and(|cause| cause.first_seen.elapsed() >= time)
    }

    pub fn take_ended(&mut self) -> Vec<CauseId> {
        self.0.extract_if(|_, cause| cause.last_seen.elapsed() > AFTERGLOW).map(|(id, _)| id).collect()
    }
}
