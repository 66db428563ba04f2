//! Writes a conversation as Claude Code does.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::cast::Part;
use super::scratch;

pub struct Transcript {
    pub conversation: String,
    folder: PathBuf,
    model: &'static str,
    path: PathBuf,
    is_a_subagents: bool,
    file: File,
}

impl Transcript {
    pub fn create(root: &Path, part: &Part, conversation: String) -> Result<Self> {
        let folder = part.project.folder(root);
        let project = scratch::home(root)
            .join(part.account())
            .join("projects")
            .join(folder.display().to_string().replace('/', "-"));
        let path = project.join(format!("{conversation}.jsonl"));
        Ok(Self { file: create(&path)?, conversation, folder, model: part.model, path, is_a_subagents: false })
    }

    pub fn subagent(&self) -> Result<Self> {
        let path = self.path.with_extension("").join(format!("subagents/agent-{}.jsonl", hex(17)));
        let conversation = self.conversation.clone();
        Ok(Self {
            file: create(&path)?,
            conversation,
            folder: self.folder.clone(),
            model: self.model,
            path,
            is_a_subagents: true,
        })
    }

    pub fn prompt(&mut self, text: &str, at: Timestamp) -> Result<()> {
        self.write("user", at, json!({"role": "user", "content": text}))
    }

    pub fn say(&mut self, text: &str, at: Timestamp) -> Result<()> {
        self.call(json!({"type": "text", "text": text}), at)
    }

    /// Gives the id of the tool call.
    pub fn start_tool(&mut self, name: &str, input: Value, at: Timestamp) -> Result<String> {
        let id = format!("toolu_{}", hex(20));
        self.call(json!({"type": "tool_use", "id": id, "name": name, "input": input}), at).map(|()| id)
    }

    pub fn end_tool(&mut self, id: &str, output: &str, failed: bool, at: Timestamp) -> Result<()> {
        let result = json!({"type": "tool_result", "tool_use_id": id, "is_error": failed, "content": output});
        self.write("user", at, json!({"role": "user", "content": [result]}))
    }

    fn call(&mut self, block: Value, at: Timestamp) -> Result<()> {
        let id = format!("msg_{}", hex(20));
        self.write(
            "assistant",
            at,
            json!({"id": id, "role": "assistant", "model": self.model, "usage": any_usage(), "content": [block]}),
        )
    }

    fn write(&mut self, kind: &str, at: Timestamp, message: Value) -> Result<()> {
        let line = json!({
            "type": kind, "sessionId": self.conversation, "cwd": self.folder, "timestamp": at, "isSidechain": self.is_a_subagents,
            "requestId": format!("req_{}", hex(20)), "message": message,
        });
        Ok(self.file.write_all(format!("{line}\n").as_bytes())?)
    }
}

fn create(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(File::create(path)?)
}

pub fn any_id() -> String {
    [8, 4, 4, 4, 12].map(hex).join("-")
}

pub fn any_usage() -> Value {
    json!({
        "input_tokens": fastrand::u32(4..400), "output_tokens": fastrand::u32(120..1_400),
        "cache_creation_input_tokens": fastrand::u32(300..5_000), "cache_read_input_tokens": fastrand::u32(30_000..90_000),
    })
}

fn hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}
