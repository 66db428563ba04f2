//! The tab's one event stream.
//!
//! A browser allows six connections to a host across all its tabs, so a hidden tab closes its stream. Beyond a few that
//! show, the server ends each stream once it has said where things stand, and the tab asks again a second later.
//!
//! A phone wakes with a dead stream that still says it is open, and a proxy can hold events back. So each heartbeat has the
//! server's time, and a stream whose news is late is given up for such turns, which get through because they end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::live::{Baseline, Change, Heartbeat, NEXT_TURN, Pace, StreamEvent};
use js_sys::Date;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{EventSource, EventTarget, MessageEvent};

use super::freshness::{Moment, StreamState};
use super::{Connection, Live, absence};
use crate::dom::page_age;
use crate::prelude::*;
use crate::urls;

/// Of a stream's latest news. It leaves time for a turn before the page is no longer live.
const OLDEST_NEWS_MS: f64 = 5_000.0;
const LONGEST_TURN_MS: f64 = 8_000.0;
/// After this long of turns, a stream is tried again.
const TURNS_MS: f64 = 30_000.0;
const LONGEST_RETRY_MS: f64 = 4_000.0;

type Listener = Closure<dyn Fn(JsValue)>;

struct Stream {
    live: Live,
    build: String,
    open: RefCell<Option<Open>>,
    /// The server's clock less the browser's, if the stream's first event had taken no time to reach the server.
    /// By this an event never seems younger than it is.
    cautious_skew: Cell<f64>,
    opened_at: Cell<Moment>,
    /// When to give up on the open stream or try a new one.
    deadline: Cell<Moment>,
    turns_until: Cell<Moment>,
    failures: Cell<u8>,
}

struct Open {
    source: EventSource,
    pace: Pace,
    _listeners: [Listener; 7],
}

impl Drop for Open {
    fn drop(&mut self) {
        self.source.close();
    }
}

/// Controls the page's event stream.
pub struct Handle(Rc<Stream>);

impl Handle {
    /// For another worker's screen. The page stays live meanwhile.
    pub fn reopened(self) -> Self {
        self.0.open_source();
        self
    }
}

pub fn start(live: Live, rendered: Baseline) -> Handle {
    let stream = Rc::new(Stream {
        live,
        build: rendered.build,
        open: RefCell::default(),
        cautious_skew: Cell::default(),
        opened_at: Cell::default(),
        deadline: Cell::default(),
        turns_until: Cell::default(),
        failures: Cell::default(),
    });
    let rendered_at = Date::now() - page_age();
    live.freshness.update_value(|freshness| {
        freshness.skew = rendered.now.as_millisecond() as f64 - rendered_at;
        freshness.vouch(rendered.revisions, rendered_at);
    });
    // These last as long as the tab.
    stream.on(&document(), "visibilitychange", |stream, _| stream.connect()).forget();
    stream.on(&window(), "online", |stream, _| stream.connect()).forget();
    stream.on(&window(), "offline", |stream, _| stream.lose()).forget();
    stream.on(&window(), "pagehide", |stream, _| drop(stream.open.take())).forget();
    stream.on(&window(), "pageshow", |stream, _| stream.tick()).forget();
    stream.connect();
    let ticking = stream.clone();
    set_interval(move || ticking.tick(), Duration::from_secs(1));
    Handle(stream)
}

impl Stream {
    fn on(
        self: &Rc<Self>,
        target: &EventTarget,
        name: &str,
        handle: impl Fn(&Rc<Self>, JsValue) + 'static,
    ) -> Listener {
        let stream = self.clone();
        let listener = Listener::new(move |event| handle(&stream, event));
        // It fails only for a listener that is not a function.
        let _ = target.add_event_listener_with_callback(name, listener.as_ref().unchecked_ref());
        listener
    }

    fn on_event<E>(self: &Rc<Self>, source: &EventSource, handle: fn(&Self, E)) -> Listener
    where
        E: StreamEvent + DeserializeOwned + 'static,
    {
        self.on(source, E::NAME, move |stream, event| {
            let text = event.unchecked_into::<MessageEvent>().data().as_string().unwrap_or_default();
            match serde_json::from_slice(text.as_bytes()) {
                Ok(event) => handle(stream, event),
                // Only a server of another build says things that this page cannot read.
                Err(_) => reload(),
            }
        })
    }

    fn connect(self: &Rc<Self>) {
        if !document().hidden() {
            self.live.note(|freshness| {
                if freshness.stream == StreamState::Open {
                    freshness.stream = StreamState::Opening;
                }
            });
        }
        self.open_source();
    }

    fn open_source(self: &Rc<Self>) {
        self.open.take();
        if document().hidden() {
            return;
        }
        let now = Date::now();
        let pace = if now < self.turns_until.get() { Pace::Turn } else { Pace::Brisk };
        let Ok(source) = EventSource::new(&urls::events(self.live.watched.get_untracked(), pace)) else {
            return self.lose();
        };
        let listeners = [
            self.on_event(&source, Self::start_from),
            self.on_event(&source, |stream, change: Change| stream.live.revisions.update(|known| known.apply(change))),
            self.on_event(&source, |stream, beat: Heartbeat| stream.vouch(beat.now)),
            self.on_event(&source, |stream, change| stream.live.show(change)),
            self.on_event(&source, |stream, pulse| stream.live.chat.set(pulse)),
            self.on(&source, NEXT_TURN, |stream, _| {
                stream.open.take();
                stream.deadline.set(Date::now());
            }),
            self.on(&source, "error", |stream, _| {
                // An open stream that breaks is the network's doing. One that is refused may be a lost sign-in.
                if stream.open.borrow().as_ref().is_some_and(|open| open.source.ready_state() == EventSource::CLOSED) {
                    ask_for_the_token_if_signed_out();
                }
                stream.lose();
            }),
        ];
        self.open.replace(Some(Open { source, pace, _listeners: listeners }));
        self.opened_at.set(now);
        self.deadline.set(now + if pace == Pace::Turn { LONGEST_TURN_MS } else { OLDEST_NEWS_MS });
    }

    fn start_from(&self, baseline: Baseline) {
        if baseline.build != self.build {
            return reload();
        }
        self.failures.set(0);
        self.live.is_cut_down.set_value(false);
        self.live.revisions.set(baseline.revisions);
        let said_at = baseline.now.as_millisecond() as f64;
        self.cautious_skew.set(said_at - self.opened_at.get());
        self.live.freshness.update_value(|freshness| {
            freshness.skew = said_at - Date::now();
            freshness.stream = StreamState::Open;
        });
        self.vouch(baseline.now);
        self.note_the_look();
    }

    /// The server has told of every change up to this time of its own.
    fn vouch(&self, server_time: Timestamp) {
        let said_at = server_time.as_millisecond() as f64;
        let lead = said_at - self.cautious_skew.get() - Date::now();
        if lead > 0.0 {
            // The server's clock runs fast, or was set ahead.
            self.cautious_skew.set(self.cautious_skew.get() + lead);
            self.live.freshness.write_value().skew += lead;
        }
        let at = said_at - self.cautious_skew.get();
        self.live.note(|freshness| freshness.vouch(self.live.revisions.get_untracked(), at));
        self.deadline.set(at + OLDEST_NEWS_MS);
    }

    fn note_the_look(&self) {
        let is_live = self.live.connection.get_untracked() == Connection::Live;
        if let Some(since) = is_live.then(|| absence::look(self.server_time())).flatten() {
            self.live.away_since.set(Some(since));
        }
    }

    fn lose(&self) {
        self.open.take();
        self.live.note(|freshness| freshness.stream = StreamState::Broken);
        let failures = self.failures.replace(self.failures.get().saturating_add(1));
        self.deadline.set(Date::now() + (f64::from(failures) * 1_000.0).min(LONGEST_RETRY_MS));
    }

    fn tick(self: &Rc<Self>) {
        if document().hidden() {
            return;
        }
        self.live.now.set(self.server_time());
        self.live.note(|_| ());
        self.note_the_look();
        let now = Date::now();
        // Else a clock that was set back would put every deadline off.
        let is_set_back = now < self.opened_at.get();
        if now < self.deadline.get() && !is_set_back {
            return;
        }
        let pace = self.open.borrow().as_ref().map(|open| open.pace);
        match pace {
            Some(Pace::Turn) => self.lose(),
            Some(Pace::Brisk | Pace::Usual) => {
                self.turns_until.set(now + TURNS_MS);
                self.open_source();
            }
            None => self.open_source(),
        }
    }

    fn server_time(&self) -> Timestamp {
        self.live.freshness.read_value().server_time(Date::now())
    }
}

fn reload() {
    // There is nothing more to try if the browser refuses.
    let _ = window().location().reload();
}

/// An event source does not tell its status, so this asks.
fn ask_for_the_token_if_signed_out() {
    leptos::task::spawn_local(async {
        if crate::status::status_of(&urls::events(None, Pace::Turn)).await == Some(401) {
            let location = window().location();
            let here = [location.pathname(), location.search()].into_iter().flatten().collect();
            let _ = location.replace(&urls::url("/sign-in", [("destination", here)]));
        }
    });
}
