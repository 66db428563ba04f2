//! Bounds how fast one person's requests are answered, so that a script in a loop cannot take the machine.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

pub const WINDOW: Duration = Duration::from_secs(10);
/// A tab on a busy fleet makes up to 50 a second.
pub const MOST_REQUESTS: u32 = 5_000;

/// When the window began, and each person's requests in it.
#[derive(Debug)]
pub struct Pace(Mutex<(Instant, HashMap<String, u32>)>);

impl Default for Pace {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl Pace {
    pub fn admits(&self, person: String) -> bool {
        let (began, counts) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if began.elapsed() >= WINDOW {
            (*began, *counts) = (Instant::now(), HashMap::new());
        }
        let count = counts.entry(person).or_default();
        *count = count.saturating_add(1);
        *count <= MOST_REQUESTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_stops_only_its_own_person_and_only_for_the_window() {
        let pace = Pace::default();
        assert_eq!((0..6_000).filter(|_| pace.admits("script".into())).count(), 5_000);
        assert!(pace.admits("owner".into()));
        tokio::time::advance(WINDOW).await;
        assert!(pace.admits("script".into()));
    }
}
