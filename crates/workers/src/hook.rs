//! An optional hook, by which an agent says which conversation it is in. It leaves a file named after the agent's process.

use std::path::{Path, PathBuf};
use std::{fs, io};

use forge_agents::command_line::{self, Role};
use forge_host::files::{self, MIB, Stamp};
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use serde::{Deserialize, Serialize};

use crate::processes::{self, Process};

/// The part of a hook's input that Claude Code, Codex and Gemini CLI have in common.
#[derive(Serialize, Deserialize)]
struct Said {
    session_id: ConversationId,
    transcript_path: Option<PathBuf>,
}

/// Why a hook's word was not noted.
#[derive(Debug, thiserror::Error)]
pub enum HookError {
    #[error("a hook's input is a JSON object with a session_id")]
    Input,
    #[error("no agent ran this hook")]
    NoAgent,
    #[error("Codex's shared server ran this hook, so it may be any pane's; start Codex with --no-daemon")]
    SharedServer,
    #[error("the hook's file cannot be written: {}", files::describe(.0))]
    Write(#[from] io::Error),
}

/// Notes `input` for the nearest agent above this process.
pub fn record(folder: &Path, input: &[u8]) -> Result<(), HookError> {
    let said: Said = serde_json::from_slice(input).map_err(|_| HookError::Input)?;
    let is_agent = |(_, process): &(u32, Process)| matches!(process.role(), Role::Agent(_));
    let (pid, agent) = processes::ancestors().find(is_agent).ok_or(HookError::NoAgent)?;
    if matches!(agent.role(), Role::Agent(its) if command_line::is_shared_server(its, &agent.arguments)) {
        return Err(HookError::SharedServer);
    }
    files::create_private_folder(folder)?;
    for file in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        let pid = file.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        if pid.is_some_and(|pid| !forge_host::process::exists(pid)) {
            // Another hook may have been quicker.
            let _ = fs::remove_file(file);
        }
    }
    Ok(files::replace(&file_of(folder, pid), &serde_json::to_vec(&said).map_err(io::Error::from)?)?)
}

/// A file from before the process `started` is that of an earlier one with the same id.
pub(crate) fn read(folder: &Path, pid: u32, started: Timestamp) -> Option<(ConversationId, Option<PathBuf>)> {
    let file = file_of(folder, pid);
    Timestamp::try_from(Stamp::of(&file)?.modified).ok().filter(|&written| written >= started)?;
    let said: Said = serde_json::from_str(&files::read_text(&file, MIB).ok()?).ok()?;
    Some((said.session_id, said.transcript_path))
}

fn file_of(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("{pid}.json"))
}
