//! A channel that has failed, and when to try it again.

use std::time::Duration;

use tokio::time::Instant;

use super::sending::Undelivered;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_mins(5);
/// A service that asks for a longer wait is not believed.
const LONGEST_WAIT: Duration = Duration::from_hours(1);

pub struct Failure {
    pub cause: String,
    retry_at: Instant,
    wait: Duration,
}

impl Failure {
    /// Each in a row waits twice as long as the `last`, or as long as the service has asked.
    pub fn after(last: Option<&Self>, cause: &Undelivered) -> Self {
        let wait = last.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(last.wait * 2));
        let asked = if let Undelivered::Busy(asked) = cause { LONGEST_WAIT.min(*asked) } else { Duration::ZERO };
        Self { cause: cause.to_string(), retry_at: Instant::now() + wait.max(asked), wait }
    }

    pub fn is_waiting(&self) -> bool {
        Instant::now() < self.retry_at
    }
}
