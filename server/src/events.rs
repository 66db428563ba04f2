//! The event stream: a snapshot of all revisions, then each change, with heartbeats between.
//! With `?screen=WORKER`, it also carries that worker's terminal, and with `?chat` the person's chat.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use forge_hub::Changes;
use forge_hub::{ScreenChanges, Session};
use forge_model::Timestamp;
use forge_model::access::Who;
use forge_model::chat::{Draft, Pulse};
use forge_model::live::{Baseline, Heartbeat, NEXT_TURN, Pace, Revisions, StreamEvent};
use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::connections::Place;
use crate::guard::Credential;
use crate::refusal::refusal;
use crate::{Shared, State};

/// Changes that come closer together than this are sent as one.
const COALESCE: Duration = Duration::from_millis(100);

const MOST_OF_THE_OWNERS: usize = 512;
const MOST_OF_A_LINKS: usize = 32;
/// A browser has six connections to a server, for all its tabs. Its other streams take turns, and leave room for requests.
const MOST_OF_A_BROWSERS: usize = 3;
/// How long a turn waits for a worker's screen to be captured.
const LONGEST_TURN: Duration = Duration::from_millis(500);

type Sendable = Result<Event, axum::Error>;

/// Nothing is queued for a listener. A slow one next hears of the latest revision.
struct Listener {
    shared: Arc<Shared>,
    session: Session,
    _places: Vec<Place<String>>,
    credential: Credential,
    changes: Changes,
    watching: Option<ScreenChanges>,
    chat: Option<watch::Receiver<Pulse<String>>>,
    told: Revisions,
    quiet_until: Instant,
    heartbeats: Interval,
}

pub async fn stream(
    state: State,
    Extension(credential): Extension<Credential>,
    Extension(session): Extension<Session>,
    RawQuery(query): RawQuery,
) -> Response {
    let shared = state.0;
    let query = query.unwrap_or_default();
    let most = if *session.who() == Who::Owner { MOST_OF_THE_OWNERS } else { MOST_OF_A_LINKS };
    let Some(place) = shared.streams.take(session.who().person(), most) else {
        return refusal(StatusCode::TOO_MANY_REQUESTS, format_args!("this token has {most} streams open already"));
    };
    let parameter = |wanted: &str| {
        form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
    };
    let Ok(pace) = parameter("pace").map_or(Ok(Pace::Usual), |pace| pace.parse()) else {
        return refusal(StatusCode::BAD_REQUEST, "pace is usual, brisk or turn");
    };
    let watching = parameter("screen").and_then(|worker| ScreenChanges::of(&session, worker.as_str().into()));
    let mut chat = parameter("chat").map(|_| forge_hub::chat::follow_chat(&session));
    chat.iter_mut().for_each(watch::Receiver::mark_changed);
    let mut changes = Changes::of(&session);
    let told = changes.latest().revisions;
    let baseline = event(&Baseline { build: shared.site.bundle().build, now: Timestamp::now(), revisions: told });
    if pace == Pace::Turn {
        return one_turn(baseline, watching, chat, &session).await;
    }
    let mut places = vec![place];
    if let Credential::SignIn { id, page_key: Some(_) } = &credential {
        match shared.streams.take(format!("browser:{}", id.reveal()), MOST_OF_A_BROWSERS) {
            Some(place) => places.push(place),
            None => return one_turn(baseline, watching, chat, &session).await,
        }
    }
    let period = Duration::from_secs(pace.heartbeat_seconds());
    let mut heartbeats = tokio::time::interval_at(Instant::now() + period, period);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let stopping = shared.stopping.clone().cancelled_owned();
    let listener = Listener {
        shared,
        session,
        _places: places,
        credential,
        changes,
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

/// Where everything stands, and then the end.
async fn one_turn(
    baseline: Sendable,
    watching: Option<ScreenChanges>,
    chat: Option<watch::Receiver<Pulse<String>>>,
    session: &Session,
) -> Response {
    let mut events = vec![baseline];
    if let Some(mut watching) = watching
        && let Ok(Some(screen)) = tokio::time::timeout(LONGEST_TURN, watching.next()).await
    {
        events.push(event(&screen));
    }
    events.extend(chat.map(|chat| chat_event(chat.borrow().clone(), session)));
    events.push(Ok(Event::default().event(NEXT_TURN).data("{}")));
    Sse::new(stream::iter(events)).into_response()
}

fn chat_event(Pulse { revision, draft }: Pulse<String>, session: &Session) -> Sendable {
    let render = |Draft { chat, after, words, status }: Draft<String>| Draft {
        chat,
        after,
        words: forge_hub::chat::render_words(session, &words),
        status,
    };
    event(&Pulse { revision, draft: draft.map(render) })
}

impl Listener {
    /// The next events, or `None` when the stream should end.
    async fn next(&mut self) -> Option<Vec<Sendable>> {
        tokio::time::sleep_until(self.quiet_until).await;
        tokio::select! {
            status = self.changes.next() => {
                let status = status?;
                // The database decides.
                if status.may_be_revoked {
                    self.credential.admit(&self.shared).await?;
                }
                let current = status.revisions;
                if current != self.told {
                    self.quiet_until = Instant::now() + COALESCE;
                }
                Some(current.changes_since(std::mem::replace(&mut self.told, current)).map(|change| event(&change)).collect())
            }
            Some(change) = async { self.watching.as_mut()?.next().await } => Some(vec![event(&change)]),
            Some(pulse) = async {
                let chat = self.chat.as_mut()?;
                chat.changed().await.ok().map(|()| chat.borrow_and_update().clone())
            } => {
                self.quiet_until = Instant::now() + COALESCE / 2;
                Some(vec![chat_event(pulse, &self.session)])
            }
            _ = self.heartbeats.tick() => {
                self.credential.admit(&self.shared).await?;
                Some(vec![event(&Heartbeat { now: Timestamp::now() })])
            }
        }
    }
}

fn event<E: StreamEvent + Serialize>(payload: &E) -> Sendable {
    Event::default().event(E::NAME).json_data(payload)
}
