//! The messages. A peer has no way to ask for anything.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::{PlanId, WorkerId};
use forge_model::peer::{Answer, Asker, Executed, Planned, Query};
use forge_model::worker::Closeup;
use serde::{Deserialize, Serialize};

use super::changes::Changes;

/// It rises whenever a release changes any type that travels.
pub const PROTOCOL: u32 = 1;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// It starts the greeting's line.
pub const MARKER: &str = "forge-peer ";

/// A peer's first words. Every version must be able to read these fields of every other's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
}

/// A hub's first message.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hello {
    /// The peer is to follow its sources, as a server does. Otherwise it reads them when it is asked.
    pub follows: bool,
    pub workspaces: Vec<PathBuf>,
    /// The folders of the workspaces whose tasks are wanted.
    pub boards: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToPeer {
    Hello(Hello),
    Ping,
    /// All the workers whose screens are wanted.
    Watch(BTreeSet<WorkerId>),
    Request(u64, Box<Request>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// As in [`Hello`].
    Boards(BTreeSet<String>),
    Query(Query),
    Plan {
        asker: Asker,
        via: Via,
        id: PlanId,
        action: Action,
    },
    Confirm {
        order: PlanId,
        asker: Asker,
        work: String,
    },
    /// An order that has not come by now is never carried out.
    Recall(PlanId),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromPeer {
    /// With the time by its own clock.
    Pong(Timestamp),
    Changes(Box<Changes>),
    Screen(WorkerId, Arc<Closeup>),
    Reply(u64, Box<Result<Reply, Refusal>>),
    /// Its node cannot start.
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Answer(Answer),
    Planned(Planned),
    Executed(Executed),
    /// To a recall: the order is still being carried out.
    Running,
}
