//! Notices when a person comes back. The time of their last look is this browser's, shared by its tabs.

use forge_model::Timestamp;
use jiff::SignedDuration;

use crate::prelude::*;

const KEY: &str = "forge-last-looked";
const SHORTEST: SignedDuration = SignedDuration::from_mins(5);

/// Notes that the page is showing, and gives the time of the last look if that was long ago.
pub fn look(now: Timestamp) -> Option<Timestamp> {
    let storage = window().local_storage().ok()??;
    let last = storage.get_item(KEY).ok()?;
    storage.set_item(KEY, &now.as_millisecond().to_string()).ok()?;
    Timestamp::from_millisecond(last?.parse().ok()?).ok().filter(|&last| now.duration_since(last) >= SHORTEST)
}
