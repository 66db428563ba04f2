//! The event stream: a snapshot of all revisions, then each change, with heartbeats between.
//! With `?screen=WORKER`, it also carries that worker's terminal, and with `?chat` the person's chat.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use forge_engine::{Engine, Snapshot, Watching};
use forge_model::Timestamp;
use forge_model::access::Who;
use forge_model::chat::{Draft, Pulse};
use forge_model::live::{Baseline, HEARTBEAT_SECONDS, Heartbeat, Revisions, StreamEvent};
use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::connections::Place;
use crate::guard::{Credential, refusal};
use crate::{Shared, State};

/// Changes that come closer together than this are sent as one.
const COALESCE: Duration = Duration::from_millis(100);

const MOST_OF_THE_OWNERS: usize = 512;
const MOST_OF_A_LINKS: usize = 32;

type Sendable = Result<Event, axum::Error>;

/// Nothing is queued for a listener. A slow one next hears of the latest revision.
struct Listener {
    shared: Arc<Shared>,
    engine: Engine,
    _place: Place<String>,
    credential: Credential,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    watching: Option<Watching>,
    chat: Option<watch::Receiver<Pulse<String>>>,
    told: Revisions,
    quiet_until: Instant,
    heartbeats: Interval,
}

pub async fn stream(
    state: State,
    Extension(credential): Extension<Credential>,
    Extension(engine): Extension<Engine>,
    RawQuery(query): RawQuery,
) -> Response {
    let (shared, query) = (state.0, query.unwrap_or_default());
    let most = if *engine.who() == Who::Owner { MOST_OF_THE_OWNERS } else { MOST_OF_A_LINKS };
    let Some(_place) = shared.streams.take(engine.who().person(), most) else {
        return refusal(StatusCode::TOO_MANY_REQUESTS, format_args!("this token has {most} streams open already"));
    };
    let screen = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "screen");
    let watching = screen.and_then(|(_, worker)| engine.watch_worker(worker.as_ref().into()));
    let mut chat =
        form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name == "chat").then(|| engine.follow_chat());
    chat.iter_mut().for_each(watch::Receiver::mark_changed);
    let mut snapshots = engine.subscribe();
    let told = snapshots.borrow_and_update().revisions;
    let baseline = event(&Baseline { build: shared.site.bundle().build, now: Timestamp::now(), revisions: told });
    let period = Duration::from_secs(HEARTBEAT_SECONDS);
    let mut heartbeats = tokio::time::interval_at(Instant::now() + period, period);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let stopping = shared.stopping.clone().cancelled_owned();
    let listener = Listener {
        shared,
        engine,
        _place,
        credential,
        snapshots,
        watching,
        chat,
        told,
        quiet_until: Instant::now(),
        heartbeats,
    };
    let later =
        stream::unfold(listener, |mut listener| async { Some((stream::iter(listener.next().await?), listener)) });
    ([("x-accel-buffering", "no")], Sse::new(stream::iter([baseline]).chain(later.flatten()).take_until(stopping)))
        .into_response()
}

impl Listener {
    /// The next events, or `None` when the stream should end.
    async fn next(&mut self) -> Option<Vec<Sendable>> {
        tokio::time::sleep_until(self.quiet_until).await;
        tokio::select! {
            changed = self.snapshots.changed() => {
                changed.ok()?;
                let snapshot = self.snapshots.borrow_and_update().clone();
                // A link that has only just been made is not among them either, so the database decides.
                if matches!(self.engine.who(), Who::Guest(share) if !snapshot.records.shares.contains(share)) {
                    self.credential.holder(&self.shared).await?;
                }
                let current = snapshot.revisions;
                if current != self.told {
                    self.quiet_until = Instant::now() + COALESCE;
                }
                Some(current.changes_since(std::mem::replace(&mut self.told, current)).map(|change| event(&change)).collect())
            }
            Some(change) = async { self.watching.as_mut()?.next().await } => Some(vec![event(&change)]),
            Some(Pulse { revision, draft }) = async {
                let chat = self.chat.as_mut()?;
                chat.changed().await.ok().map(|()| chat.borrow_and_update().clone())
            } => {
                self.quiet_until = Instant::now() + COALESCE / 2;
                let render = |Draft { chat, after, words, status }: Draft<String>| {
                    Draft { chat, after, words: self.engine.render_words(&words), status }
                };
                Some(vec![event(&Pulse { revision, draft: draft.map(render) })])
            }
            _ = self.heartbeats.tick() => {
                self.credential.holder(&self.shared).await?;
                Some(vec![event(&Heartbeat { now: Timestamp::now() })])
            }
        }
    }
}

fn event<E: StreamEvent + Serialize>(payload: &E) -> Sendable {
    Event::default().event(E::NAME).json_data(payload)
}
