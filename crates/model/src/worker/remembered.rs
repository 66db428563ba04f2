//! What is kept of a worker, so that it can be restored.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AccountFolder, Agent, PaneId};
use crate::ids::{ConversationId, TaskId, WorkerId};

/// What holds an agent back besides its settings, and must do so again if it is restored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restraints {
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The variable that sent it to another host than its maker's, and that host. The key for it is never kept.
    pub gateway: Option<(String, String)>,
    /// Why FORGE cannot start it as it was, as part of a sentence.
    pub obstacle: Option<String>,
}

/// All that it takes to start a worker again. `forge.db` keeps it as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    pub pane: PaneId,
    pub name: String,
    pub agent: Agent,
    pub started_at: Option<Timestamp>,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub account: Option<AccountFolder>,
    pub conversation: Option<ConversationId>,
    /// An agent cannot resume a conversation in which nothing was said.
    pub has_spoken: bool,
    /// With its workspace's folder.
    pub task: Option<(String, TaskId)>,
    pub restraints: Restraints,
    pub fate: Fate,
}

/// What has become of a remembered worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Present,
    /// It went together with others, and its tmux server may be about to.
    Leaving(Timestamp),
    Lost(Timestamp),
}

/// What the inbox knows of a lost worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restorable {
    pub worker_id: WorkerId,
    pub name: String,
    pub folder: PathBuf,
    /// With its workspace's folder.
    pub task: Option<(String, TaskId)>,
    pub lost_at: Timestamp,
}

impl Remembered {
    pub fn is_lost(&self) -> bool {
        matches!(self.fate, Fate::Lost(_))
    }

    pub fn restorable(&self) -> Option<Restorable> {
        let Fate::Lost(lost_at) = self.fate else { return None };
        let Self { name, folder, task, .. } = self.clone();
        Some(Restorable { worker_id: self.pane.worker(), name, folder, task, lost_at })
    }

    /// Whether `later` is this worker, started again by hand or by FORGE.
    pub fn lives_on_in(&self, later: &Self) -> bool {
        let has_its_place = (self.agent, &self.folder, &self.name) == (later.agent, &later.folder, &later.name);
        if self.has_spoken { self.conversation == later.conversation } else { has_its_place }
    }
}
