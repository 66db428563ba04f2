//! A channel that has failed, and when to try it again.

use std::collections::HashMap;
use std::time::Duration;

use forge_model::health::{Source, Warning};
use forge_settings::{Channel, Service};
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

/// The channels that one kind of report is not reaching, each with its name.
#[derive(Default)]
pub struct FailedChannels(HashMap<Service, (String, Failure)>);

impl FailedChannels {
    pub fn add(&mut self, channel: &Channel, cause: &Undelivered) {
        let failure = Failure::after(self.0.get(&channel.service).map(|(_, last)| last), cause);
        self.0.insert(channel.service, (channel.to_string(), failure));
    }

    pub fn remove(&mut self, service: Service) {
        self.0.remove(&service);
    }

    pub fn keep_only(&mut self, channels: &[Channel]) {
        self.0.retain(|service, _| channels.iter().any(|channel| channel.service == *service));
    }

    pub fn is_waiting(&self, service: Service) -> bool {
        self.0.get(&service).is_some_and(|(_, failure)| failure.is_waiting())
    }

    pub fn warnings(&self, report: &'static str) -> impl Iterator<Item = Warning> {
        self.0.values().map(move |(channel, failure)| {
            Warning::new(Source::Workers, format!("{report} is not reaching {channel}: {}", failure.cause))
        })
    }
}
