//! A channel that has failed, and when to try it again.

use std::time::Duration;

use forge_model::health::{Source, Warning};
use tokio::time::Instant;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_mins(5);

pub struct Failure {
    pub warning: Warning,
    retry_at: Instant,
    wait: Duration,
}

impl Failure {
    /// Each in a row waits twice as long as the `last`.
    pub fn after(last: Option<&Self>, message: String) -> Self {
        let wait = last.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(last.wait * 2));
        Self { warning: Warning::new(Source::Workers, message), retry_at: Instant::now() + wait, wait }
    }

    pub fn is_waiting(&self) -> bool {
        Instant::now() < self.retry_at
    }
}
