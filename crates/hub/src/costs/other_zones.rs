//! Keeps the sums for the zones of those who are looking, so that many tabs cost as little as one.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use forge_costs::Calendar;
use forge_model::live::Revision;
use forge_model::spend::Outlook;
use forge_model::spend::usage::Today;

const MOST_ZONES: usize = 8;

#[derive(Debug, Default)]
pub struct OtherZones {
    pub days: Latest<(Calendar, Revision), Arc<Today>>,
    /// Each is as fresh as the server's own, in its key.
    pub outlooks: Latest<(Calendar, Outlook), Outlook>,
}

/// The few values that were kept last.
#[derive(Debug)]
pub struct Latest<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K, V> Default for Latest<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V: Clone> Latest<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub fn keep(&self, key: K, value: V) -> V {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.push_front((key, value.clone()));
        all.truncate(MOST_ZONES);
        value
    }
}
