//! What goes into the join, and what it adds up.

use std::sync::Arc;

use forge_model::peer::{Recorded, Running};
use forge_model::task::Board;
use forge_model::worker::{Fleet, Holding, Worker};

use crate::layout::Layout;
use crate::status::{Presence, Status};

/// One host, with where its workspaces belong.
pub struct Part {
    pub status: Status,
    pub layout: Layout,
}

impl Part {
    pub fn is_gone(&self) -> bool {
        matches!(self.status.presence, Presence::Gone(_))
    }
}

/// The parts of an update that hosts add to.
pub struct Sum {
    pub boards: Vec<Arc<Board>>,
    pub workers: Vec<Worker>,
    pub fleet: Fleet,
    pub runs: Running,
    pub recorded: Recorded,
    pub holdings: Vec<Holding>,
}
