//! What travels on the event stream: which topic changed, the one screen that a tab is showing, and chat.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::chat::Pulse;
use crate::views::SafeHtml;
use crate::worker::CloseupChange;

/// How a client wants its stream.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Pace {
    #[default]
    Usual,
    /// With heartbeats so close together that a page soon notices when they are late.
    Brisk,
    /// Only where everything stands, and then the end.
    Turn,
}

impl Pace {
    pub fn heartbeat_seconds(self) -> u64 {
        if self == Self::Brisk { 2 } else { 10 }
    }
}

/// A part of the state that changes, and is fetched, by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Tasks,
    Workers,
    Costs,
    Health,
    Activity,
    /// Also what people have chosen for their alerts.
    Settings,
    /// Their files, and what their commands have printed.
    Views,
}

impl Topic {
    pub const ALL: [Self; 7] =
        [Self::Tasks, Self::Workers, Self::Costs, Self::Health, Self::Activity, Self::Settings, Self::Views];
}

/// Rises with each change. It starts from the clock, so a restarted server does not repeat one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Revision(u64);

/// The revision of each topic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revisions {
    tasks: Revision,
    workers: Revision,
    costs: Revision,
    health: Revision,
    activity: Revision,
    settings: Revision,
    views: Revision,
}

impl Revisions {
    pub fn starting_at(now: Timestamp) -> Self {
        let first = Revision(now.as_millisecond().unsigned_abs());
        Self {
            tasks: first,
            workers: first,
            costs: first,
            health: first,
            activity: first,
            settings: first,
            views: first,
        }
    }

    pub fn get(mut self, topic: Topic) -> Revision {
        *self.slot(topic)
    }

    pub fn apply(&mut self, change: Change) {
        *self.slot(change.topic) = change.revision;
    }

    pub fn bump(&mut self, topic: Topic) {
        self.slot(topic).0 += 1;
    }

    pub fn changes_since(self, earlier: Self) -> impl Iterator<Item = Change> {
        let changed = Topic::ALL.into_iter().filter(move |&topic| self.get(topic) != earlier.get(topic));
        changed.map(move |topic| Change { topic, revision: self.get(topic) })
    }

    fn slot(&mut self, topic: Topic) -> &mut Revision {
        match topic {
            Topic::Tasks => &mut self.tasks,
            Topic::Workers => &mut self.workers,
            Topic::Costs => &mut self.costs,
            Topic::Health => &mut self.health,
            Topic::Activity => &mut self.activity,
            Topic::Settings => &mut self.settings,
            Topic::Views => &mut self.views,
        }
    }
}

/// Where everything stands: the first event of each stream, and part of each rendered page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// Names the page's code, so that a tab from before an upgrade reloads.
    pub build: String,
    pub now: Timestamp,
    pub revisions: Revisions,
}

/// The event that a topic has a new revision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub topic: Topic,
    pub revision: Revision,
}

/// The event that shows a quiet stream to be alive, and gives the server's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub now: Timestamp,
}

/// The last event of a browser's stream that has to take turns with its other tabs. All is well, and it should ask again.
pub const NEXT_TURN: &str = "next-turn";

/// The payload of a server-sent event, and the name it is sent under.
pub trait StreamEvent {
    const NAME: &'static str;
}

impl StreamEvent for Baseline {
    const NAME: &'static str = "snapshot";
}

impl StreamEvent for Change {
    const NAME: &'static str = "change";
}

impl StreamEvent for Heartbeat {
    const NAME: &'static str = "heartbeat";
}

impl StreamEvent for CloseupChange {
    const NAME: &'static str = "screen";
}

impl StreamEvent for Pulse<SafeHtml> {
    const NAME: &'static str = "chat";
}
