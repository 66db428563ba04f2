//! Keeps the page current: one event stream says what changed, and each view fetches its own data again.

mod absence;
mod codec;
mod freshness;
mod seen;
mod stream;
mod view;

use forge_model::access::{Right, Who};
use forge_model::chat::Pulse;
use forge_model::ids::WorkerId;
use forge_model::live::{Baseline, Revisions};
use forge_model::views::SafeHtml;
use forge_model::worker::{Closeup, CloseupChange};
use forge_model::{Timestamp, format};
use serde::{Deserialize, Serialize};

use self::freshness::Freshness;
use self::seen::SeenTurns;
use crate::prelude::*;
use crate::requests::browsers_zone;

pub use view::live_view;

/// How well the page is hearing from the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    /// This build has no WASM, so the page is as it was rendered.
    Static,
    Connecting,
    Live,
    /// The server may be there, but something on the page was last known to be current at `since`.
    Behind {
        since: Timestamp,
    },
    /// The server cannot be reached. The data was last known to be current at `since`.
    Lost {
        since: Timestamp,
    },
}

impl Connection {
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Behind { .. } | Self::Lost { .. })
    }
}

/// The signals that the event stream keeps up to date.
#[derive(Debug, Clone, Copy)]
pub struct Live {
    pub connection: LastingSignal<Connection>,
    /// The server's time, so that a wrong clock in the browser does not matter and hydration sees what was rendered.
    pub now: LastingSignal<Timestamp>,
    /// The viewer's time zone, once the page is live.
    pub zone: LastingSignal<Option<String>>,
    /// When the person last looked, if they have been away since.
    pub away_since: LastingSignal<Option<Timestamp>>,
    pub seen_turns: SeenTurns,
    /// Of the worker that is being watched, once the stream has brought it.
    pub closeup: LastingSignal<Option<Shown>>,
    pub chat: LastingSignal<Pulse<SafeHtml>>,
    /// How many views still show the answer to an earlier question, such as the rows from before a search.
    pub outdated_views: LastingSignal<usize>,
    watched: LastingSignal<Option<WorkerId>>,
    revisions: LastingSignal<Revisions>,
    freshness: StoredValue<Freshness>,
    /// The rendered page has less than its reader may see, and the stream has not yet started.
    is_cut_down: StoredValue<bool>,
}

/// The screen of the worker that is open.
#[derive(Debug, Clone, Default)]
pub struct Shown {
    pub closeup: Closeup,
    /// How many lines have left the top, so that the rest keep their numbers.
    pub scrolled: usize,
}

impl Live {
    /// Has the stream carry a worker's screen, until the calling component goes.
    pub fn watch(self, worker: WorkerId) {
        let own = worker.clone();
        self.closeup.set(None);
        Effect::new(move || self.watched.set(Some(worker.clone())));
        on_cleanup(move || _ = self.watched.try_update(|watched| watched.take_if(|watched| *watched == own)));
    }

    fn show(self, change: CloseupChange) {
        if self.watched.read_untracked().as_ref() == Some(&change.worker) {
            let mut shown = self.closeup.write();
            let shown = shown.get_or_insert_default();
            shown.scrolled += change.scrolled;
            change.apply(&mut shown.closeup);
        }
    }

    /// Changes what is known of the page's freshness, and with it the connection's mark.
    fn note(self, change: impl FnOnce(&mut Freshness)) {
        self.freshness.update_value(change);
        let connection = self.freshness.read_value().connection(js_sys::Date::now());
        if self.connection.get_untracked() != connection {
            self.connection.set(connection);
        }
    }

    pub fn is_live(self) -> bool {
        self.connection.get() == Connection::Live
    }
}

pub fn use_live() -> Live {
    expect_context()
}

/// It decides only what is drawn. The server decides what is given and done.
pub fn may(right: Right) -> bool {
    with_context(|who: &Who| who.may(right)).unwrap_or(false)
}

/// The home folder of the server's user.
#[derive(Clone)]
struct Home(String);

/// FORGE's own words, with `~` for the home folder. What is sent back to the server must not go through this.
pub fn from_home(text: &str) -> String {
    with_context(|Home(home)| format::from_home(text, home)).unwrap_or_else(|| text.into())
}

pub fn provide() {
    let Rendering { baseline, has_wasm, who, is_cut_down, home } = SharedValue::new(rendering).into_inner();
    provide_context(who);
    provide_context(Home(home));
    let live = Live {
        connection: LastingSignal::new(if has_wasm { Connection::Connecting } else { Connection::Static }),
        now: LastingSignal::new(baseline.now),
        zone: LastingSignal::new(None),
        away_since: LastingSignal::new(None),
        seen_turns: SeenTurns::new(),
        closeup: LastingSignal::new(None),
        chat: LastingSignal::new(Pulse { revision: 0, draft: None }),
        outdated_views: LastingSignal::new(0),
        watched: LastingSignal::new(None),
        revisions: LastingSignal::new(baseline.revisions),
        freshness: StoredValue::new(Freshness::new()),
        is_cut_down: StoredValue::new(is_cut_down),
    };
    provide_context(live);
    Effect::new(move || live.zone.set(browsers_zone()));
    Effect::new(move |stream: Option<stream::Handle>| {
        live.watched.track();
        untrack(|| stream.map_or_else(|| stream::start(live, baseline.clone()), stream::Handle::reopened))
    });
}

#[derive(Serialize, Deserialize)]
struct Rendering {
    baseline: Baseline,
    has_wasm: bool,
    who: Who,
    is_cut_down: bool,
    home: String,
}

/// Taken before any data is read, so that a change during rendering causes a fetch and is not missed.
fn rendering() -> Rendering {
    #[cfg(feature = "ssr")]
    if let Ok(visit) = crate::document::Visit::current() {
        let is_cut_down = visit.holder.may(Right::SeeScreens) && !visit.session.who().may(Right::SeeScreens);
        return Rendering {
            baseline: visit.baseline(),
            has_wasm: visit.bundle.has_wasm,
            who: visit.holder,
            is_cut_down,
            home: visit.session.snapshot().places.home.display().to_string(),
        };
    }
    Rendering {
        baseline: Baseline::default(),
        has_wasm: true,
        who: Who::Owner,
        is_cut_down: false,
        home: String::new(),
    }
}
