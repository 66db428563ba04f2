//! Runs the rules again as time passes. It also warns for a while after the clock has been set, since ages then jump with it.

use std::time::Duration;

use forge_host::clock::{Epoch, Jump};
use forge_host::source;
use forge_model::Timestamp;
use forge_model::format::span;
use forge_model::health::{Source, Warning};
use tokio::time::Instant;

use super::context::Context;
use crate::state::Event;

const TICK: Duration = Duration::from_secs(1);
const WARNING_LIFE: Duration = Duration::from_mins(5);

pub struct ClockSource {
    context: Context,
    /// The clock before any jump, and when it was last so.
    trusted: Epoch,
    trusted_at: Instant,
}

impl ClockSource {
    pub fn new(context: Context) -> Self {
        Self { context, trusted: Epoch::now(), trusted_at: Instant::now() }
    }
}

impl source::Source for ClockSource {
    async fn read(&mut self, _: bool) {
        let epoch = Epoch::now();
        let jump = epoch.jump_since(self.trusted).filter(|_| self.trusted_at.elapsed() < WARNING_LIFE);
        if jump.is_none() {
            self.trusted = epoch;
            self.trusted_at = Instant::now();
        }
        self.context.publisher.publish(Event::Clock(jump.map(warning))).await;
    }

    async fn changed(&mut self) {
        tokio::time::sleep(TICK).await;
    }
}

fn warning(jump: Jump) -> Warning {
    let (way, length) = match jump {
        Jump::Ahead(length) => ("ahead", length),
        Jump::Back(length) => ("back", length),
    };
    // Rounded, or a jump of an hour would flicker between 59 and 60 minutes.
    let length = span(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH + length + Duration::from_secs(30));
    Warning::new(
        Source::Config,
        format!("The clock jumped {way} by {length}, so ages and today's spend may look wrong"),
    )
}
