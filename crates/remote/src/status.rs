//! What is known of one host at one moment.

use std::sync::Arc;

use forge_model::Timestamp;
use serde::{Deserialize, Serialize};

use crate::wire::picture::{Counters, Picture};

#[derive(Debug, Clone, Default)]
pub struct Status {
    pub presence: Presence,
    /// The latest, which may be from an earlier connection or an earlier process.
    pub picture: Option<Arc<Picture>>,
    /// The picture has come over the present connection.
    pub is_current: bool,
    pub is_answering: bool,
    /// How often it has greeted.
    pub connections: u32,
    /// When it was last heard with a current picture, unless it is live.
    pub as_of: Option<Timestamp>,
    /// `None` until a try to reach it has failed.
    pub problem: Option<String>,
    pub version: Option<String>,
    /// In seconds, if that is more than a network's delay explains.
    pub clock_lead: Option<i64>,
    /// Why its calls or its feed are not being copied.
    pub copying_problem: Option<String>,
}

/// Whether there is anything to connect to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    #[default]
    Present,
    /// A pod that is listed, and has yet to run.
    Pending,
    /// A pod that has not been listed since then.
    Gone(Timestamp),
}

impl Status {
    pub fn is_live(&self) -> bool {
        self.is_answering && self.is_current
    }

    /// `None` unless it is live.
    pub fn counters(&self) -> Option<(u32, Counters)> {
        Some((self.connections, self.picture.as_ref().filter(|_| self.is_live())?.counters))
    }

    /// It has neither told of itself nor failed.
    pub fn is_connecting(&self) -> bool {
        !self.is_live()
            && self.problem.is_none()
            && self.copying_problem.is_none()
            && self.presence == Presence::Present
    }
}
