//! Reads one log's lines. What it remembers of them is stored with the read position.

use std::path::Path;

use forge_agents::usage::{BadRecord, Codex, Gemini, Line, Lineage, Reader, Transcript, WorkerLog};
use forge_agents::{claude, gemini};
use forge_host::files::{self, MIB};
use forge_model::spend::Finding;
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::sources::{Kind, Log, worker_of};
use super::subagents::Subagent;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogReader {
    pub usage: Reader,
    subagent: Option<Subagent>,
}

impl LogReader {
    pub fn new(log: &Log) -> Self {
        let usage = match log.kind {
            Kind::Codex => Reader::Codex(Codex::default()),
            Kind::Gemini => Reader::Gemini(gemini_reader(&log.path)),
            Kind::WorkerLog => {
                let name = log.path.file_name().unwrap_or_default().to_string_lossy();
                Reader::WorkerLog(WorkerLog::of(worker_of(&name).unwrap_or_default().into()))
            }
            _ => Reader::Claude(Transcript::default()),
        };
        Self { usage, subagent: claude::is_a_subagents(&log.path).then(Subagent::default) }
    }

    pub fn read(&mut self, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let mut found = self.usage.read(line, lineage)?;
        let agent = match &self.usage {
            Reader::Claude(_) if self.subagent.is_some() => Agent::ClaudeCode,
            Reader::Codex(rollout) if rollout.is_a_subagents() => Agent::Codex,
            Reader::Gemini(chat) if chat.is_a_subagents() => Agent::Gemini,
            _ => return Ok(found),
        };
        self.subagent.get_or_insert_default().follow_line(agent, line.text, &mut found);
        Ok(found)
    }
}

/// A subagent's chat is in a folder that has the id of its parent's.
fn gemini_reader(path: &Path) -> Gemini {
    let chats = path.ancestors().find(|above| above.ends_with(gemini::CHATS));
    let project = chats.and_then(Path::parent);
    let root = project.and_then(|project| files::read_text(&project.join(gemini::PROJECT_ROOT), MIB).ok());
    let parent = path.parent().filter(|&folder| Some(folder) != chats).and_then(|folder| folder.file_name()?.to_str());
    Gemini::in_folder(root.map(|root| root.trim().into())).working_for(parent.map(Into::into))
}
