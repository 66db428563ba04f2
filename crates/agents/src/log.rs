//! What all agents' logs have in common. Nothing here knows of beads or workers.

use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use serde::Deserialize;

/// How many characters are kept of a tool's output.
const OUTPUT_LENGTH: usize = 1_000;

/// Something that an agent did, as its log tells it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LogEvent {
    /// Some agents log this again each time that the call changes.
    ToolStarted {
        id: String,
        at: Timestamp,
        name: String,
        input: ToolInput,
        /// All of them, as they were logged. Empty for a call that is logged only once it has been answered.
        arguments: String,
    },
    ToolEnded {
        id: String,
        at: Timestamp,
        failed: bool,
        output: String,
    },
    Model(String),
}

impl LogEvent {
    pub(crate) fn started(id: String, at: Timestamp, name: String, arguments: &str) -> Self {
        Self::ToolStarted { id, at, name, input: ToolInput::of(arguments), arguments: arguments.into() }
    }

    /// For a call that is logged only once it has been answered.
    pub(crate) fn answered(id: String, at: Timestamp, name: String, input: ToolInput) -> Self {
        Self::ToolStarted { id, at, name, input, arguments: String::new() }
    }

    pub(crate) fn ended(id: String, at: Timestamp, failed: bool, output: &str) -> Self {
        Self::ToolEnded { id, at, failed, output: shorten(output, OUTPUT_LENGTH) }
    }
}

/// The one of a tool's arguments that says most about the call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolInput {
    Command(String),
    Other(String),
}

/// The start of a conversation's log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    pub id: ConversationId,
    /// Where the agent ran, if the log says.
    pub folder: Option<String>,
    pub started_at: Timestamp,
}

/// What can be known of a log without reading on in it.
#[derive(Debug, Clone, Copy)]
pub struct LogStart<'a> {
    pub file: &'a Path,
    pub created_at: Option<Timestamp>,
    /// Empty if it has none yet.
    pub first_line: &'a [u8],
}

/// A folder of conversations' logs, which are `.jsonl` files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LogFolder {
    /// Its own entries are those of one project.
    OfProject { folder: PathBuf, project: PathBuf },
    /// They are at any depth, and each one's head names its project.
    Tree(PathBuf),
}

/// A file with a conversation's title on each line. A later line replaces an earlier one.
#[derive(Debug, Clone, Copy)]
pub struct Titles {
    /// In the agent's home.
    pub file: &'static str,
    /// Reads one line.
    pub read: fn(&[u8]) -> Option<(ConversationId, String)>,
}

pub(crate) fn time(value: Scalar, undated: Timestamp) -> Timestamp {
    value.into_instant().ok().flatten().unwrap_or(undated)
}

/// Whether any of the words is in the line. It is far quicker than parsing it.
pub fn mentions(line: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memchr::memmem::find(line, word.as_bytes()).is_some())
}

/// Whether a line of a command's output starts with `label` and goes on with a status other than 0.
pub(crate) fn reports_failure<'a>(mut lines: impl Iterator<Item = &'a str>, labels: &[&str]) -> bool {
    let status = lines.find_map(|line| labels.iter().find_map(|label| line.strip_prefix(label)?.trim().parse().ok()));
    status.is_some_and(|status: i64| status != 0)
}

/// Text, or a list of blocks that hold some.
#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Content {
    /// First, because serde copies a whole string into the error of each variant that refuses it.
    Text(String),
    Blocks(Vec<TextBlock>),
    Other(Scalar),
}

#[derive(Deserialize)]
pub(crate) struct TextBlock {
    #[serde(default)]
    text: Scalar,
}

impl Default for Content {
    fn default() -> Self {
        Self::Other(Scalar::Absent)
    }
}

impl Content {
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Blocks(blocks) => {
                blocks.into_iter().map(|block| block.text.into_prose()).collect::<Vec<_>>().join("\n")
            }
            Self::Other(value) => value.into_prose(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(alias = "cmd")]
    command: Option<Command>,
    #[serde(alias = "filePath", alias = "absolute_path", alias = "notebook_path")]
    file_path: Scalar,
    pattern: Scalar,
    url: Scalar,
    query: Scalar,
    #[serde(alias = "dir_path")]
    path: Scalar,
    description: Scalar,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Line(String),
    Words(Vec<String>),
}

impl ToolInput {
    /// `arguments` is a JSON object, or else text such as a patch.
    pub(crate) fn of(arguments: &str) -> Self {
        let Arguments { command, file_path, pattern, url, query, path, description } =
            serde_json::from_str(arguments).unwrap_or_default();
        match command {
            Some(Command::Line(line)) => Self::Command(line),
            Some(Command::Words(words)) => Self::of_words(words),
            None => {
                let main = [file_path, pattern, url, query, path, description].into_iter().find_map(Scalar::into_text);
                Self::Other(main.unwrap_or_else(|| shorten(arguments.trim_start_matches("{}"), OUTPUT_LENGTH)))
            }
        }
    }

    pub(crate) fn of_words(words: Vec<String>) -> Self {
        Self::Command(match &words[..] {
            [_shell, flag, line] if flag.starts_with('-') && flag.ends_with('c') => line.clone(),
            _ => words.join(" "),
        })
    }

    pub fn text(&self) -> &str {
        let (Self::Command(text) | Self::Other(text)) = self;
        text
    }
}

#[cfg(test)]
mod tests {
    use forge_model::worker::Agent;

    use super::*;

    #[test]
    fn a_call_is_described_by_its_main_argument() {
        for (arguments, expected) in [
            (r#"{"cmd": "ls", "description": "Look"}"#, ToolInput::Command("ls".into())),
            (r#"{"command": ["bash", "-lc", "a; b"]}"#, ToolInput::Command("a; b".into())),
            (r#"{"content": "long", "filePath": "a.rs"}"#, ToolInput::Other("a.rs".into())),
            (r#"{"todos": []}"#, ToolInput::Other(r#"{"todos": []}"#.into())),
            ("*** Begin Patch", ToolInput::Other("*** Begin Patch".into())),
        ] {
            assert_eq!(ToolInput::of(arguments), expected);
        }
    }

    #[test]
    fn each_agents_failure_is_seen() {
        let lines = [
            (
                Agent::ClaudeCode,
                r#"{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"text":"No"}]}]}}"#,
            ),
            (
                Agent::Codex,
                r#"{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"Wall time: 0\nProcess exited with code 1\nOutput:\n"}}"#,
            ),
            (
                Agent::Codex,
                r#"{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"Wall time: 3.1 seconds\naborted by user"}}"#,
            ),
            (
                Agent::Gemini,
                r#"{"toolCalls":[{"id":"a","args":{"command":"false"},"status":"success","result":[{"functionResponse":{"response":{"output":"Output: (empty)\nExit Code: 1"}}}]}]}"#,
            ),
            (Agent::Gemini, r#"{"toolCalls":[{"id":"a","status":"cancelled"}]}"#),
        ];
        for (agent, line) in lines {
            let found = crate::programs::of(agent).events(line.as_bytes(), Timestamp::UNIX_EPOCH).unwrap();
            assert!(matches!(found.last(), Some(LogEvent::ToolEnded { failed: true, .. })), "{line}: {found:?}");
        }
    }
}
