//! When this browser last showed the report, before the present visit.

use forge_model::Timestamp;
use jiff::SignedDuration;

use crate::live::use_live;
use crate::prelude::*;

/// The end of the visit before this one, and the latest moment of this one.
const KEYS: [&str; 2] = ["forge-report-looked-before", "forge-report-looked"];
/// After a shorter break, as for a reload or a look at one task, it is the same visit.
const SHORTEST_BREAK: SignedDuration = SignedDuration::from_mins(5);

/// On a first visit it is when the person last looked at any page, if they have been away.
pub fn use_last_look() -> Memo<Option<Timestamp>> {
    let live = use_live();
    let before = RwSignal::new(None);
    Effect::new(move || {
        let now = live.now.get();
        if !document().hidden() {
            before.set(look(now));
        }
    });
    Memo::new(move |_| before.get().or(live.away_since.get()))
}

fn look(now: Timestamp) -> Option<Timestamp> {
    let storage = window().local_storage().ok()??;
    let read = |key| Timestamp::from_second(storage.get_item(key).ok()??.parse().ok()?).ok();
    let [before, latest] = KEYS.map(read);
    let before = latest.filter(|&latest| now.duration_since(latest) >= SHORTEST_BREAK).or(before);
    for (key, at) in KEYS.into_iter().zip([before, Some(now)]) {
        if let Some(at) = at {
            storage.set_item(key, &at.as_second().to_string()).ok()?;
        }
    }
    before
}
