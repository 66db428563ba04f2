//! Warns for a while after the clock has been set, since ages and "today" then jump with it.

use std::time::Duration;

use forge_host::clock::{Epoch, Jump};
use forge_model::Timestamp;
use forge_model::format::span;
use forge_model::health::{Source, Warning};
use tokio::time::Instant;

use super::Context;
use crate::state::Event;

const POLL: Duration = Duration::from_secs(2);
const WARNING_LIFE: Duration = Duration::from_mins(5);

pub(super) async fn follow(context: Context) {
    let (mut trusted, mut trusted_at, mut last) = (Epoch::now(), Instant::now(), Some(None));
    loop {
        tokio::time::sleep(POLL).await;
        let epoch = Epoch::now();
        let jump = epoch.jump_since(trusted).filter(|_| trusted_at.elapsed() < WARNING_LIFE);
        if jump.is_none() {
            (trusted, trusted_at) = (epoch, Instant::now());
        }
        context.send_new(&mut last, jump.map(warning), Event::Clock).await;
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
