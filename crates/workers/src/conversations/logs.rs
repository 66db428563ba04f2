//! A conversation's log, and what its start tells.

use std::path::{Path, PathBuf};

use forge_agents::log::{Head, LogStart};
use forge_agents::{Files, programs};
use forge_host::files::{self, MIB};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, AgentProcess, Candidate, Pane, pairing};

use crate::processes::Processes;

pub const FILES: Files<'_> = Files { read: &|file| files::read_text(file, MIB).ok(), list: &files::list };

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Log {
    pub id: ConversationId,
    /// `None` until the agent has written it.
    pub file: Option<PathBuf>,
}

/// A conversation that an agent could be in.
#[derive(Debug, Clone)]
pub struct Listed {
    pub agent: Agent,
    pub candidate: Candidate,
    pub folder: PathBuf,
    pub file: PathBuf,
    pub written_at: Timestamp,
}

impl Listed {
    pub fn log(&self) -> Log {
        Log { id: self.candidate.id.clone(), file: Some(self.file.clone()) }
    }

    pub fn could_be_of(&self, pane: &Pane, process: &AgentProcess, processes: &Processes) -> bool {
        let started_at = process.started_at.unwrap_or_default();
        // As it starts, Gemini CLI writes a summary into the conversation before its own.
        let is_in_its_time =
            self.candidate.started_at >= started_at || self.written_at > started_at + pairing::START_UP;
        let is_named = pairing::names(processes.arguments(process.pid), process.resumed.as_ref(), &self.candidate);
        (self.agent, Some(&self.folder)) == (process.agent, pane.folder.as_ref()) && (is_in_its_time || is_named)
    }
}

pub fn head(agent: Agent, file: &Path) -> Option<Head> {
    let metadata = file.metadata().ok()?;
    let created_at = metadata.created().or(metadata.modified()).ok().and_then(|at| at.try_into().ok());
    programs::of(agent).head(LogStart { file, created_at, first_line: &first_line(file).unwrap_or_default() })
}

fn first_line(file: &Path) -> Option<Vec<u8>> {
    let mut follower = Follower::open(file, Position::default()).ok()?;
    loop {
        match follower.next_line().ok()??.1 {
            Line::Whole([]) => {}
            Line::Whole(text) | Line::Unfinished(text) => return Some(text.into()),
            Line::TooLong => return None,
        }
    }
}
