//! A background job that has finished its turn. The demo's own process stands for the job's.

use std::fs;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::cast::CAST;
use super::scratch;
use super::stories::{self, Step};
use super::transcript::{Transcript, any_id};

pub fn write(root: &Path) -> Result<()> {
    let like = &CAST[0];
    let mut transcript = Transcript::create(root, like, any_id())?;
    let listed = "stripe 17.2.0 → 17.4.1\nsharp 0.33.5 → 0.34.0";
    let steps = [
        Step::Prompt("Which of our dependencies are out of date? Change nothing.".into()),
        Step::Run { command: "npm outdated".into(), output: listed.into(), failed: false },
        Step::Say("Two are: `stripe` by a minor version, and `sharp` by one that drops Node 18.".into()),
    ];
    let since = Timestamp::now() - SignedDuration::from_mins(6);
    stories::tell(&mut transcript, &steps, since - SignedDuration::from_mins(1))?;
    let pid = std::process::id();
    let state = json!({
        "pid": pid, "sessionId": transcript.conversation, "cwd": like.project.folder(root), "kind": "bg",
        "jobId": &transcript.conversation[..8], "status": "idle", "statusUpdatedAt": since.as_millisecond(),
    });
    let sessions = scratch::home(root).join(like.account()).join("sessions");
    fs::create_dir_all(&sessions)?;
    Ok(fs::write(sessions.join(format!("{pid}.json")), state.to_string())?)
}
