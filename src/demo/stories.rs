//! The conversations of the demo's closed tasks. A few are written out in `stories.json`, and the rest are brief.

use std::collections::HashMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::backlog::Bead;
use super::transcript::Transcript;

const STEP_TIME: SignedDuration = SignedDuration::from_secs(20);
const TOOL_TIME: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Prompt(String),
    Say(String),
    Run {
        command: String,
        output: String,
        #[serde(default)]
        failed: bool,
    },
    Edit {
        file: String,
        old: String,
        new: String,
    },
    Subagent(Vec<Step>),
}

/// By the id of the task.
pub fn written() -> Result<HashMap<String, Vec<Step>>> {
    Ok(serde_json::from_str(include_str!("stories.json"))?)
}

pub fn brief(bead: &Bead) -> Vec<Step> {
    let run = |command: &str, output: &str| Step::Run { command: command.into(), output: output.into(), failed: false };
    vec![
        Step::Prompt(format!("Work on {}: {}", bead.id, bead.title)),
        run("git diff --stat", " 3 files changed, 41 insertions(+), 12 deletions(-)"),
        run("sh check.sh", "48 tests passed"),
        Step::Say(format!("{} is done, and the tests pass.", bead.id)),
    ]
}

/// Writes the steps from `at` on, and gives the time after the last.
pub fn tell(transcript: &mut Transcript, steps: &[Step], mut at: Timestamp) -> Result<Timestamp> {
    for step in steps {
        match step {
            Step::Prompt(text) => transcript.prompt(text, at)?,
            Step::Say(text) => transcript.say(text, at)?,
            Step::Run { command, output, failed } => {
                let id = transcript.start_tool("Bash", json!({"command": command}), at)?;
                transcript.end_tool(&id, output, *failed, at + TOOL_TIME)?;
            }
            Step::Edit { file, old, new } => {
                let id = transcript.start_tool(
                    "Edit",
                    json!({"file_path": file, "old_string": old, "new_string": new}),
                    at,
                )?;
                transcript.end_tool(&id, "The file has been updated.", false, at + TOOL_TIME)?;
            }
            Step::Subagent(own) => {
                let id = transcript.start_tool("Agent", json!({"description": "Look for the same mistake"}), at)?;
                at = tell(&mut transcript.subagent()?, own, at + TOOL_TIME)?;
                let answer = if let Some(Step::Say(answer)) = own.last() { answer } else { "" };
                transcript.end_tool(&id, answer, false, at)?;
            }
        }
        at += STEP_TIME;
    }
    Ok(at)
}
