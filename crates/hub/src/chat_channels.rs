//! What is going on in each person's chat. Several tabs can follow it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use forge_model::Timestamp;
use forge_model::chat::Pulse;
use tokio::sync::watch;

#[derive(Debug)]
pub struct ChatChannel {
    pub pulse: watch::Sender<Pulse<String>>,
    pub stop: watch::Sender<()>,
}

#[derive(Debug, Default)]
pub struct ChatChannels(Mutex<HashMap<String, Arc<ChatChannel>>>);

impl ChatChannels {
    pub fn of(&self, person: String) -> Arc<ChatChannel> {
        // From the clock, so that a restarted server does not repeat one.
        let first = Pulse { revision: Timestamp::now().as_millisecond().unsigned_abs(), draft: None };
        let new = || Arc::new(ChatChannel { pulse: watch::Sender::new(first), stop: watch::Sender::default() });
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(person).or_insert_with(new).clone()
    }
}
