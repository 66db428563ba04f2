//! Writes what a real agent or launcher leaves on disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use forge_host::files;
use jiff::Timestamp;
use serde_json::json;

use super::cast::Part;
use super::scratch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity<'a> {
    Idle,
    WorkingOn(&'a str),
    AskingPermission,
}

/// Claude Code's transcript and state file, or for another agent a launcher's status file.
pub struct Logs {
    part: &'static Part,
    folder: PathBuf,
    conversation: String,
    state_file: PathBuf,
    transcript: Option<File>,
}

impl Logs {
    pub fn open(root: &Path, part: &'static Part) -> Result<Self> {
        let (home, folder) = (scratch::home(root), part.project.folder(root));
        let conversation = [8, 4, 4, 4, 12].map(hex).join("-");
        let (state_file, transcript) = if part.program == "claude" {
            let transcripts = home.join(".claude/projects").join(folder.display().to_string().replace('/', "-"));
            fs::create_dir_all(&transcripts)?;
            let transcript = File::create(transcripts.join(format!("{conversation}.jsonl")))?;
            (home.join(format!(".claude/sessions/{}.json", std::process::id())), Some(transcript))
        } else {
            (home.join(format!(".forge/status/{}.json", part.name)), None)
        };
        fs::create_dir_all(state_file.parent().unwrap_or(&home))?;
        Ok(Self { part, folder, conversation, state_file, transcript })
    }

    pub fn announce(&self, activity: Activity<'_>, since: Timestamp) -> Result<()> {
        let (status, task) = match activity {
            Activity::Idle => ("idle", None),
            Activity::WorkingOn(bead) => ("busy", Some(bead)),
            Activity::AskingPermission => ("waiting", None),
        };
        let state = match self.transcript {
            Some(_) => json!({
                "pid": std::process::id(), "sessionId": self.conversation, "cwd": self.folder, "kind": "interactive",
                "status": status, "statusUpdatedAt": since.as_millisecond(),
                "waitingFor": (activity == Activity::AskingPermission).then_some("permission prompt"),
            }),
            None => json!({
                "worker_id": self.part.name, "pid": std::process::id(), "model": self.part.model, "workspace": self.folder,
                "status": if task.is_some() { "active" } else { "idle" }, "current_task": task, "last_activity": since,
            }),
        };
        Ok(files::replace(&self.state_file, state.to_string().as_bytes())?)
    }

    /// Logs an API call that ran a shell command, and the command's result.
    pub fn record_call(&mut self, command: &str, at: Timestamp) -> Result<()> {
        let Some(transcript) = &mut self.transcript else { return Ok(()) };
        let tool_use = format!("toolu_{}", hex(20));
        let usage = json!({
            "input_tokens": fastrand::u32(4..400), "output_tokens": fastrand::u32(120..1_400),
            "cache_creation_input_tokens": fastrand::u32(300..5_000), "cache_read_input_tokens": fastrand::u32(30_000..90_000),
        });
        let call = json!({
            "type": "assistant", "sessionId": self.conversation, "cwd": self.folder, "timestamp": at, "isSidechain": false,
            "requestId": format!("req_{}", hex(20)),
            "message": {"id": format!("msg_{}", hex(20)), "role": "assistant", "model": self.part.model, "usage": usage,
                "content": [{"type": "tool_use", "id": tool_use, "name": "Bash", "input": {"command": command}}]},
        });
        let result = json!({
            "type": "user", "sessionId": self.conversation, "cwd": self.folder, "timestamp": at,
            "message": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": tool_use, "content": "ok"}]},
        });
        Ok(transcript.write_all(format!("{call}\n{result}\n").as_bytes())?)
    }
}

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}
