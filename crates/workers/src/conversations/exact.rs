//! The signs that say for certain which conversation a process is in.

use std::fs;
use std::path::{Path, PathBuf};

use forge_agents::{Homes, codex};
use forge_host::files::Stamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, AgentProcess, Certainty, Evidence};

use super::Log;
use super::catalogue::{entries, first_line};
use crate::hook;
use crate::processes::Processes;

/// `known` is what the last search found.
pub fn find(
    process: &AgentProcess,
    processes: &Processes,
    homes: &Homes,
    hooks: &Path,
    known: Option<&Log>,
) -> Option<(Log, Evidence)> {
    let pids = processes.agent_itself(process.agent, process.pid);
    let reported = process.report.as_ref().and_then(|report| report.conversation.clone()).map(|id| {
        let file = known.filter(|log| log.id == id).and_then(|log| log.file.clone()).filter(|file| file.exists());
        (Log { file: file.or_else(|| transcript(homes, &id)), id }, "Its state file names this conversation")
    });
    let open = || {
        let rollouts = pids.iter().filter(|_| process.agent == Agent::Codex).flat_map(|&pid| open_rollouts(pid));
        let (_, log) = rollouts.max_by_key(|(stamp, _)| stamp.modified)?;
        Some((log, "It has this conversation's log open"))
    };
    let hooked = || {
        let (id, file) = pids.iter().find_map(|&pid| hook::read(hooks, pid, processes.get(pid)?.started?))?;
        let database =
            (process.agent == Agent::Opencode).then(|| homes.opencode.join(forge_agents::opencode::DATABASE));
        Some((Log { id, file: database.or(file) }, "Its hook named this conversation"))
    };
    reported.or_else(open).or_else(hooked).map(|(log, reason)| (log, Certainty::Exact.because(reason)))
}

/// By a search, since a conversation's folder is named after wherever it began.
fn transcript(homes: &Homes, id: &ConversationId) -> Option<PathBuf> {
    let name = Some(format!("{id}.jsonl")).filter(|name| !name.contains('/'))?;
    let projects = homes.claude.iter().flat_map(|home| entries(&home.transcripts()));
    projects.map(|project| project.join(&name)).find(|file| file.is_file())
}

/// Only Linux tells which files a process has open.
fn open_rollouts(pid: u32) -> impl Iterator<Item = (Stamp, Log)> {
    let files = entries(format!("/proc/{pid}/fd").as_ref()).filter_map(|link| fs::read_link(link).ok());
    files.filter(|file| codex::is_rollout(file)).filter_map(|file| {
        Some((Stamp::of(&file)?, Log { id: codex::head(&first_line(&file)?)?.id, file: Some(file) }))
    })
}
