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
    /// `None` until it has been seen.
    has_buttons: Option<bool>,
}

/// Why a cause's alerts are to be withdrawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Ended,
    /// It was snoozed, or its prompt has come again, or buttons were switched on or off. It alerts anew when that is due.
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
            has_buttons: None,
        });
        self
    }

    pub fn see(&mut self, item: &Item, are_buttons_on: bool) -> Option<Change> {
        let cause = self.expect(&item.id).0.get_mut(&item.id)?;
        let is_snoozed = item.snoozed_until.is_some();
        let was_just_snoozed = is_snoozed && !cause.is_snoozed;
        let has_buttons = are_buttons_on && item.prompt.is_some();
        let is_switched = cause.has_buttons == Some(!has_buttons);
        // A button is for one asking. For a viewer, who gets no words, all of a worker's prompts have one id.
        let goes_by_its_time = has_buttons || item.prompt.as_ref().is_some_and(|prompt| prompt.text.is_empty());
        let is_asked_again = goes_by_its_time && cause.since.is_some() && cause.since != item.since;
        if is_asked_again {
            cause.first_seen = Instant::now();
        }
        *cause = Cause {
            last_seen: Instant::now(),
            since: item.since,
            is_snoozed,
            has_buttons: Some(has_buttons),
            ..*cause
        };
        (was_just_snoozed || is_switched || is_asked_again).then_some(Change::DealtWith)
    }

    pub fn has_lasted(&self, id: &CauseId, time: Duration) -> bool {
        self.0.get(id).is_some_and(|cause| cause.first_seen.elapsed() >= time)
    }

    pub fn take_ended(&mut self) -> Vec<CauseId> {
        self.0.extract_if(|_, cause| cause.last_seen.elapsed() > AFTERGLOW).map(|(id, _)| id).collect()
    }
}
