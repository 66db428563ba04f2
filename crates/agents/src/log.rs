//! What all agents' logs have in common. Nothing here knows of beads or workers.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use jiff::SignedDuration;
use regex::bytes::{Captures, Regex};
use serde::Deserialize;

/// How many characters are kept of arguments that have no main one.
const ARGUMENTS_LENGTH: usize = 1_000;

/// Something that an agent did, as its log tells it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LogEvent {
    /// Some agents log this again each time that the call changes.
    ToolStarted {
        id: String,
        at: Timestamp,
        name: String,
        input: ToolInput,
        /// All of them, as they were logged.
        arguments: String,
        /// It is logged only once it has been allowed or refused.
        was_answered: bool,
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
        Self::ToolStarted {
            id,
            at,
            name,
            input: ToolInput::of(arguments),
            arguments: arguments.into(),
            was_answered: false,
        }
    }

    /// For a call that is logged only once it has been answered.
    pub(crate) fn answered(id: String, at: Timestamp, name: String, input: ToolInput, arguments: &str) -> Self {
        Self::ToolStarted { id, at, name, input, arguments: arguments.into(), was_answered: true }
    }

    pub(crate) fn ended(id: String, at: Timestamp, failed: bool, output: String) -> Self {
        Self::ToolEnded { id, at, failed, output }
    }
}

/// How an agent has arranged to begin a later turn by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waking {
    /// When a command that it has put in the background ends.
    AfterAJob,
    After(SignedDuration),
    /// It has cancelled such a timer.
    NotAfterAll,
    /// Or more often.
    EachHour,
    OneRepeatFewer,
}

/// JavaScript writes the half of an emoji that a cut has left as an escape, which no string can hold. That becomes �, as a stray byte does.
pub fn readable(record: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("it is a literal"));
    if !mentions(record, &[r"\ud"]) && str::from_utf8(record).is_ok() {
        return record.into();
    }
    let text = String::from_utf8_lossy(record);
    let whole = |found: &Captures<'_>| if found.get(1).is_some() { "�".into() } else { found[0].to_vec() };
    ESCAPES.replace_all(text.as_bytes(), whole).into_owned().into()
}

/// Whether a record may hold a command that uses a tracker, commits or changes the branch. It is far quicker than parsing it.
pub fn may_use_a_tracker_or_git(record: &[u8]) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r#"bd |br |bd"|br"|bead |beads |task update|task close|issue_id|commit|checkout|switch"#;
        Regex::new(signs).expect("it is a literal")
    });
    SIGNS.is_match(record)
}

/// A tool's shell command. For one of the tracker's MCP tools, it is the command that does the same.
pub fn command_of(name: &str, input: &ToolInput, arguments: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Arguments {
        issue_id: String,
        status: Option<String>,
    }
    if let ToolInput::Command(command) = input {
        return Some(command.clone());
    }
    // Each agent has its own way to put the server's name before the tool's.
    let words: Vec<&str> = name.split(['_', '.', '-']).filter(|word| *word != "issue").collect();
    if words.len() > 1 && !words.iter().any(|word| ["beads", "bd", "br"].contains(word)) {
        return None;
    }
    let Arguments { issue_id, status } = serde_json::from_str(arguments).ok()?;
    let words = match (*words.last()?, &status) {
        ("claim", _) => vec!["bd", "update", &issue_id, "--claim"],
        ("update", Some(status)) => vec!["bd", "update", &issue_id, "--status", status],
        ("close", _) => vec!["bd", "close", &issue_id],
        _ => vec!["bd", "show", &issue_id],
    };
    shlex::try_join(words).ok()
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
    pub fn into_parts(self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text],
            Self::Blocks(blocks) => blocks.into_iter().map(|block| block.text.into_prose()).collect(),
            Self::Other(value) => vec![value.into_prose()],
        }
    }

    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            other => other.into_parts().join("\n"),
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
                Self::Other(main.unwrap_or_else(|| shorten(arguments.trim_start_matches("{}"), ARGUMENTS_LENGTH)))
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
    fn the_trackers_mcp_tools_stand_for_its_commands() {
        let command = |name, arguments| command_of(name, &ToolInput::of(arguments), arguments);
        let one = r#"{"issue_id": "a-1"}"#;
        assert_eq!(command("mcp__plugin_beads_beads__claim", one).unwrap(), "bd update a-1 --claim");
        assert_eq!(command("beads_close_issue", one).unwrap(), "bd close a-1");
        let started = r#"{"issue_id": "a-1", "status": "in_progress"}"#;
        assert_eq!(command("update", started).unwrap(), "bd update a-1 --status in_progress");
        assert_eq!(command("mcp__jira__update", started), None);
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
