//! Keeps the page current: one event stream says what changed, and each view fetches its own data again.

mod stream;
mod view;

use forge_model::Timestamp;
use forge_model::live::{Baseline, Revisions};
use leptos::prelude::*;

pub use view::live_view;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    /// This build has no WASM, so the page is as it was rendered.
    Static,
    Connecting,
    Live,
    /// The data was last known to be current at `since`.
    Lost {
        since: Timestamp,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Live {
    pub connection: RwSignal<Connection>,
    /// The server's time, so that a wrong clock in the browser does not matter and hydration sees what was rendered.
    pub now: RwSignal<Timestamp>,
    revisions: RwSignal<Revisions>,
}

impl Live {
    pub fn is_live(self) -> bool {
        self.connection.get() == Connection::Live
    }
}

pub fn use_live() -> Live {
    expect_context()
}

pub fn provide() {
    let (baseline, has_wasm) = SharedValue::new(rendered_at).into_inner();
    let live = Live {
        connection: RwSignal::new(if has_wasm { Connection::Connecting } else { Connection::Static }),
        now: RwSignal::new(baseline.now),
        revisions: RwSignal::new(baseline.revisions),
    };
    provide_context(live);
    Effect::new(move || untrack(|| stream::start(live, baseline.clone())));
}

/// Taken before any data is read, so that a change during rendering causes a fetch and is not missed.
fn rendered_at() -> (Baseline, bool) {
    #[cfg(feature = "ssr")]
    if let Ok(visit) = crate::document::Visit::current() {
        return (visit.baseline(), visit.bundle.has_wasm);
    }
    (Baseline::default(), true)
}
