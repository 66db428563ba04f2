//! The signs that say for certain which conversation a process is in.

use std::fs;
use std::path::{Path, PathBuf};

use forge_agents::{Homes, programs};
use forge_host::files::{self, Stamp};
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, AgentProcess, Certainty, Evidence};

use super::logs::{FILES, Log, head};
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
    let agent = process.agent;
    let program = programs::of(agent);
    let pids = processes.agent_itself(agent, process.pid);
    let reported = process.report.as_ref().and_then(|report| report.conversation.clone()).map(|id| {
        let file = known.filter(|log| log.id == id).and_then(|log| log.file.clone()).filter(|file| file.exists());
        (Log { file: file.or_else(|| log_of(agent, homes, &id)), id }, "Its state file names this conversation")
    });
    let open = || {
        let log_behind = program.open_log()?;
        let open = pids.iter().flat_map(|&pid| open_files(pid)).filter_map(|file| log_behind(&file));
        let described = |file: PathBuf| Some((Stamp::of(&file)?, Log { id: head(agent, &file)?.id, file: Some(file) }));
        let (_, log) = open.filter_map(described).max_by_key(|(stamp, _)| stamp.modified)?;
        Some((log, "It has this conversation's log open"))
    };
    let hooked = || {
        let (id, file) = pids.iter().find_map(|&pid| hook::read(hooks, pid, processes.get(pid)?.started?))?;
        let database = program.database().zip(homes.of(agent).next()).map(|(database, home)| home.join(database.file));
        Some((Log { id, file: database.or(file) }, "Its hook named this conversation"))
    };
    reported.or_else(open).or_else(hooked).map(|(log, reason)| (log, Certainty::Exact.because(reason)))
}

fn log_of(agent: Agent, homes: &Homes, id: &ConversationId) -> Option<PathBuf> {
    if id.as_str().contains('/') {
        return None;
    }
    homes.of(agent).flat_map(|home| programs::of(agent).logs_of(home, id, FILES)).find(|file| file.is_file())
}

/// Only Linux tells which files a process has open.
fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    files::list(format!("/proc/{pid}/fd").as_ref()).into_iter().filter_map(|link| fs::read_link(link).ok())
}
