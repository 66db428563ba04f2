//! An optional hook, by which an agent says which conversation it is in, and as its status line how much it has used.
//!
//! The first is kept in a file named after the agent's process, and the second in one named after the conversation.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use forge_agents::command_line::{self, Role};
use forge_agents::status_line::{self, Status, Window};
use forge_host::files::{self, MIB, Stamp};
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::spend::RateLimit;
use forge_model::worker::is_a_plain_name;
use serde::{Deserialize, Serialize};

use crate::processes::{self, Process};

const STATUS_FOLDER: &str = "status";
const STATUS_LIFE: Duration = Duration::from_hours(24 * 30);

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

/// Notes what a status line was told, and gives the figures for its account's windows if those are new.
pub fn record_status(folder: &Path, input: &[u8], status: &Status) -> Result<Vec<RateLimit>, HookError> {
    let said: Said = serde_json::from_slice(input).map_err(|_| HookError::Input)?;
    let file = status_file(folder, &said.session_id).ok_or(HookError::Input)?;
    let before = self::status(folder, &said.session_id);
    if before.as_ref() == Some(status) {
        return Ok(Vec::new());
    }
    if before.is_none() {
        files::create_private_folder(&folder.join(STATUS_FOLDER))?;
        remove_old_statuses(folder);
    }
    files::replace(&file, &serde_json::to_vec(status).map_err(io::Error::from)?)?;

    // An idle agent repeats the figures of its last call, which must not pass for newer than another's.
    let transcript = said.transcript_path.as_deref();
    let last_call = transcript.and_then(Stamp::of).and_then(|stamp| Timestamp::try_from(stamp.modified).ok());
    let home = transcript.and_then(status_line::home_of).map(|home| files::real_path(home).display().to_string());
    let limit = |window: &Window| RateLimit {
        agent: status_line::AGENT,
        home: home.clone(),
        minutes: window.minutes,
        used_percent: window.used_percent,
        resets_at: window.resets_at,
        as_of: last_call.unwrap_or_else(Timestamp::now),
    };
    let is_new = |window: &&Window| before.as_ref().is_none_or(|before| !before.windows.contains(window));
    Ok(status.windows.iter().filter(is_new).map(limit).collect())
}

fn remove_old_statuses(folder: &Path) {
    let is_old = |file: &PathBuf| {
        Stamp::of(file).is_some_and(|stamp| stamp.modified.elapsed().is_ok_and(|age| age > STATUS_LIFE))
    };
    for file in files::list(&folder.join(STATUS_FOLDER)).into_iter().filter(is_old) {
        // Another hook may have been quicker.
        let _ = fs::remove_file(file);
    }
}

pub(crate) fn status(folder: &Path, conversation: &ConversationId) -> Option<Status> {
    serde_json::from_str(&files::read_text(&status_file(folder, conversation)?, MIB).ok()?).ok()
}

fn status_file(folder: &Path, conversation: &ConversationId) -> Option<PathBuf> {
    is_a_plain_name(conversation.as_str()).then(|| folder.join(STATUS_FOLDER).join(format!("{conversation}.json")))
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
