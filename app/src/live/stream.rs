//! The tab's one event stream.
//!
//! A browser allows six connections to a host across all its tabs, so a hidden tab closes its stream. Beyond a few that
//! show, the server ends each stream once it has said where things stand, and the tab asks again a second later.
//! A phone wakes with a dead stream that still says it is open, so silence counts as a break.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::live::{Baseline, Change, HEARTBEAT_SECONDS, Heartbeat, NEXT_TURN, StreamEvent};
use js_sys::Date;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{EventSource, EventTarget, MessageEvent, RequestInit, Response};

use super::{Connection, Live, absence};
use crate::links;
use crate::prelude::*;

const SILENCE_MS: f64 = (HEARTBEAT_SECONDS * 2_500) as f64;
const FIRST_EVENT_MS: f64 = 5_000.0;
const LONGEST_RETRY_MS: f64 = 4_000.0;

type Listener = Closure<dyn Fn(JsValue)>;

struct Stream {
    live: Live,
    build: String,
    open: RefCell<Option<Open>>,
    /// The server's clock less the browser's, in milliseconds.
    skew: Cell<f64>,
    heard_at: Cell<Timestamp>,
    /// When, by the browser's clock, to give up on the open stream or try a new one.
    deadline: Cell<f64>,
    failures: Cell<u8>,
    is_between_turns: Cell<bool>,
}

struct Open {
    source: EventSource,
    _listeners: [Listener; 7],
}

impl Drop for Open {
    fn drop(&mut self) {
        self.source.close();
    }
}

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
        skew: Cell::new(rendered.now.as_millisecond() as f64 - Date::now()),
        heard_at: Cell::new(rendered.now),
        deadline: Cell::default(),
        failures: Cell::default(),
        is_between_turns: Cell::default(),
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
            stream.deadline.set(Date::now() + SILENCE_MS);
            stream.heard_at.set(stream.server_time());
        })
    }

    fn connect(self: &Rc<Self>) {
        if !document().hidden() && self.live.connection.get_untracked() == Connection::Live {
            self.live.connection.set(Connection::Connecting);
        }
        self.open_source();
    }

    fn open_source(self: &Rc<Self>) {
        self.open.take();
        self.is_between_turns.set(false);
        if document().hidden() {
            return;
        }
        let Ok(source) = EventSource::new(&links::events(self.live.watched.get_untracked())) else {
            return self.lose();
        };
        let listeners = [
            self.on_event(&source, Self::start_from),
            self.on_event(&source, |stream, change: Change| stream.live.revisions.update(|known| known.apply(change))),
            self.on_event(&source, |stream, beat: Heartbeat| stream.set_clock(beat.now)),
            self.on_event(&source, |stream, change| stream.live.show(change)),
            self.on_event(&source, |stream, pulse| stream.live.chat.set(pulse)),
            self.on(&source, NEXT_TURN, |stream, _| {
                stream.open.take();
                stream.is_between_turns.set(true);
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
        self.open.replace(Some(Open { source, _listeners: listeners }));
        self.deadline.set(Date::now() + FIRST_EVENT_MS);
    }

    fn start_from(&self, baseline: Baseline) {
        if baseline.build != self.build {
            return reload();
        }
        self.failures.set(0);
        self.set_clock(baseline.now);
        self.live.is_cut_down.set_value(false);
        self.live.revisions.set(baseline.revisions);
        if self.live.connection.get_untracked() != Connection::Live {
            self.live.connection.set(Connection::Live);
        }
        self.note_the_look();
    }

    fn note_the_look(&self) {
        let is_live = self.live.connection.get_untracked() == Connection::Live;
        if let Some(since) = is_live.then(|| absence::look(self.server_time())).flatten() {
            self.live.away_since.set(Some(since));
        }
    }

    fn lose(&self) {
        self.open.take();
        self.is_between_turns.set(false);
        self.live.connection.set(Connection::Lost { since: self.heard_at.get() });
        let failures = self.failures.replace(self.failures.get().saturating_add(1));
        self.deadline.set(Date::now() + (f64::from(failures) * 1_000.0).min(LONGEST_RETRY_MS));
    }

    fn tick(self: &Rc<Self>) {
        if document().hidden() {
            return;
        }
        self.live.now.set(self.server_time());
        self.note_the_look();
        if Date::now() >= self.deadline.get() {
            let is_open = self.open.borrow().is_some();
            if is_open {
                self.lose();
            } else if self.is_between_turns.get() && Date::now() < self.deadline.get() + FIRST_EVENT_MS {
                self.open_source();
            } else {
                self.connect();
            }
        }
    }

    fn set_clock(&self, server_time: Timestamp) {
        self.skew.set(server_time.as_millisecond() as f64 - Date::now());
    }

    fn server_time(&self) -> Timestamp {
        Timestamp::from_millisecond((Date::now() + self.skew.get()) as i64).unwrap_or_default()
    }
}

fn reload() {
    // There is nothing more to try if the browser refuses.
    let _ = window().location().reload();
}

/// An event source does not tell its status, so this asks.
fn ask_for_the_token_if_signed_out() {
    let request = RequestInit::new();
    request.set_method("HEAD");
    let reply = window().fetch_with_str_and_init(&links::events(None), &request);
    leptos::task::spawn_local(async move {
        if reply.await.is_ok_and(|reply| reply.unchecked_into::<Response>().status() == 401) {
            let location = window().location();
            let here = [location.pathname(), location.search()].into_iter().flatten().collect();
            let _ = location.replace(&links::url("/sign-in", [("destination", here)]));
        }
    });
}
