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
use super::stories::{self, Step};
use super::transcript::{Transcript, any_id};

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
    state_file: PathBuf,
    log: Log,
}

enum Log {
    Claude(Transcript),
    Launcher(File),
}

impl Logs {
    pub fn open(root: &Path, part: &'static Part) -> Result<Self> {
        let home = scratch::home(root);
        let (state_file, log) = if part.program == "claude" {
            (
                format!("{}/sessions/{}.json", part.account(), std::process::id()),
                Log::Claude(Transcript::create(root, part, any_id())?),
            )
        } else {
            let logs = home.join(".forge/logs");
            fs::create_dir_all(&logs)?;
            (
                format!(".forge/status/{}.json", part.name),
                Log::Launcher(File::create(logs.join(format!("{}.log", part.name)))?),
            )
        };
        let state_file = home.join(state_file);
        state_file.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(Self { part, folder: part.project.folder(root), state_file, log })
    }

    pub fn announce(&self, activity: Activity<'_>, since: Timestamp) -> Result<()> {
        let (status, task) = match activity {
            Activity::Idle => ("idle", None),
            Activity::WorkingOn(bead) => ("busy", Some(bead)),
            Activity::AskingPermission => ("waiting", None),
        };
        let state = match &self.log {
            Log::Claude(transcript) => json!({
                "pid": std::process::id(), "sessionId": transcript.conversation, "cwd": self.folder, "kind": "interactive",
                "status": status, "statusUpdatedAt": since.as_millisecond(),
                "waitingFor": (activity == Activity::AskingPermission).then_some("permission prompt"),
            }),
            Log::Launcher(_) => json!({
                "worker_id": self.part.name, "pid": std::process::id(), "model": self.part.model, "workspace": self.folder,
                "status": if task.is_some() { "active" } else { "idle" }, "current_task": task, "last_activity": since,
            }),
        };
        Ok(files::replace(&self.state_file, state.to_string().as_bytes())?)
    }

    /// As Claude Code tells its status line.
    pub async fn show_status(&self, root: &Path) -> Result<()> {
        let Log::Claude(transcript) = &self.log else { return Ok(()) };
        let input =
            json!({"session_id": transcript.conversation, "context_window": {"used_percentage": fastrand::u8(12..85)}});
        let environment = scratch::environment(root, self.part.name)?;
        Ok(forge_node::machine::record_hook(&environment, input.to_string().as_bytes()).await?)
    }

    /// Logs an API call that runs a shell command, and gives the id of that tool call.
    pub fn start_call(&mut self, command: &str, at: Timestamp) -> Result<String> {
        match &mut self.log {
            Log::Claude(transcript) => transcript.start_tool("Bash", json!({"command": command}), at),
            Log::Launcher(file) => {
                let line = json!({"timestamp": at, "level": "info", "worker_id": self.part.name, "message": format!("Running {command}")});
                file.write_all(format!("{line}\n").as_bytes())?;
                Ok(String::new())
            }
        }
    }

    pub fn end_call(&mut self, tool_use: &str, output: &str, failed: bool, at: Timestamp) -> Result<()> {
        let Log::Claude(transcript) = &mut self.log else { return Ok(()) };
        transcript.end_tool(tool_use, output, failed, at)
    }

    /// A call that is over at once.
    pub fn record_call(&mut self, command: &str, output: &str, at: Timestamp) -> Result<()> {
        let tool_use = self.start_call(command, at)?;
        self.end_call(&tool_use, output, false, at + Duration::from_millis(fastrand::u64(100..900)))
    }

    /// A launcher's log has no words.
    pub fn tell(&mut self, step: Step, at: Timestamp) -> Result<()> {
        let Log::Claude(transcript) = &mut self.log else { return Ok(()) };
        stories::tell(transcript, &[step], at).map(drop)
    }
}
