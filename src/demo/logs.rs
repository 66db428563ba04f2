//! Writes what a real agent or launcher leaves on disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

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

/// Claude Code's transcript and state file, or for another agent a launcher's status file and log.
pub struct Logs {
    part: &'static Part,
    folder: PathBuf,
    conversation: String,
    state_file: PathBuf,
    log: File,
}

impl Logs {
    pub fn open(root: &Path, part: &'static Part) -> Result<Self> {
        let home = scratch::home(root);
        let folder = part.project.folder(root);
        let conversation = [8, 4, 4, 4, 12].map(hex).join("-");
        let (state_file, log) = if part.program == "claude" {
            let transcripts = home.join(".claude/projects").join(folder.display().to_string().replace('/', "-"));
            (format!(".claude/sessions/{}.json", std::process::id()), transcripts.join(format!("{conversation}.jsonl")))
        } else {
            (format!(".forge/status/{}.json", part.name), home.join(format!(".forge/logs/{}.log", part.name)))
        };
        let state_file = home.join(state_file);
        [&state_file, &log].into_iter().filter_map(|file| file.parent()).try_for_each(fs::create_dir_all)?;
        Ok(Self { part, folder, conversation, state_file, log: File::create(log)? })
    }

    pub fn announce(&self, activity: Activity<'_>, since: Timestamp) -> Result<()> {
        let (status, task) = match activity {
            Activity::Idle => ("idle", None),
            Activity::WorkingOn(bead) => ("busy", Some(bead)),
            Activity::AskingPermission => ("waiting", None),
        };
        let state = match self.part.program {
            "claude" => json!({
                "pid": std::process::id(), "sessionId": self.conversation, "cwd": self.folder, "kind": "interactive",
                "status": status, "statusUpdatedAt": since.as_millisecond(),
                "waitingFor": (activity == Activity::AskingPermission).then_some("permission prompt"),
            }),
            _ => json!({
                "worker_id": self.part.name, "pid": std::process::id(), "model": self.part.model, "workspace": self.folder,
                "status": if task.is_some() { "active" } else { "idle" }, "current_task": task, "last_activity": since,
            }),
        };
        Ok(files::replace(&self.state_file, state.to_string().as_bytes())?)
    }

    /// Logs an API call that runs a shell command, and gives the id of that tool call.
    pub fn start_call(&mut self, command: &str, at: Timestamp) -> Result<String> {
        let tool_use = format!("toolu_{}", hex(20));
        if self.part.program != "claude" {
            let line = json!({"timestamp": at, "level": "info", "worker_id": self.part.name, "message": format!("Running {command}")});
            return self.write(&line).map(|()| tool_use);
        }
        let call = json!({
            "type": "assistant", "sessionId": self.conversation, "cwd": self.folder, "timestamp": at, "isSidechain": false,
            "requestId": format!("req_{}", hex(20)),
            "message": {"id": format!("msg_{}", hex(20)), "role": "assistant", "model": self.part.model, "usage": any_usage(),
                "content": [{"type": "tool_use", "id": tool_use, "name": "Bash", "input": {"command": command}}]},
        });
        self.write(&call).map(|()| tool_use)
    }

    pub fn end_call(&mut self, tool_use: &str, failed: bool, at: Timestamp) -> Result<()> {
        let result = json!({"type": "tool_result", "tool_use_id": tool_use, "is_error": failed, "content": ""});
        let line = json!({
            "type": "user", "sessionId": self.conversation, "cwd": self.folder, "timestamp": at,
            "message": {"role": "user", "content": [result]},
        });
        if self.part.program == "claude" { self.write(&line) } else { Ok(()) }
    }

    /// A call that is over at once.
    pub fn record_call(&mut self, command: &str, at: Timestamp) -> Result<()> {
        let tool_use = self.start_call(command, at)?;
        self.end_call(&tool_use, false, at + Duration::from_millis(fastrand::u64(100..900)))
    }

    fn write(&mut self, line: &serde_json::Value) -> Result<()> {
        Ok(self.log.write_all(format!("{line}\n").as_bytes())?)
    }
}

pub fn any_usage() -> serde_json::Value {
    json!({
        "input_tokens": fastrand::u32(4..400), "output_tokens": fastrand::u32(120..1_400),
        "cache_creation_input_tokens": fastrand::u32(300..5_000), "cache_read_input_tokens": fastrand::u32(30_000..90_000),
    })
}

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}
