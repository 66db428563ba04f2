//! What to look for on each agent's screen. It is data, in the agent's `screen.json`, and the settings can add to it.

use std::str::FromStr;

use forge_model::BadValue;
use forge_model::action::Key;
use forge_model::worker::{Agent, PromptKind, WorkerState};
use regex::Regex;
use serde::Deserialize;

/// A regular expression that one line is matched against.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct LinePattern(pub(crate) Regex);

impl LinePattern {
    pub(crate) fn matches(&self, line: &str) -> bool {
        self.0.is_match(line)
    }
}

/// For a pattern that only some agents have.
pub(crate) fn matches(pattern: Option<&LinePattern>, line: &str) -> bool {
    pattern.is_some_and(|pattern| pattern.matches(line))
}

impl PartialEq for LinePattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl FromStr for LinePattern {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let regex = Regex::new(text).ok().filter(|_| !text.is_empty());
        regex.map(Self).ok_or_else(|| BadValue::new(text, "a pattern", "a regular expression"))
    }
}

impl TryFrom<String> for LinePattern {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, BadValue> {
        text.parse()
    }
}

/// What a line on a screen says of its agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Meaning {
    Working,
    Limited,
    /// An error has ended its turn. One that speaks of quota or credit is a limit.
    Failed,
    Permission,
    Trust,
    Question,
}

impl Meaning {
    pub(crate) fn prompt_kind(self) -> Option<PromptKind> {
        match self {
            Self::Permission => Some(PromptKind::Permission),
            Self::Trust => Some(PromptKind::Trust),
            Self::Question => Some(PromptKind::Question),
            Self::Limited => Some(PromptKind::Limit),
            Self::Working | Self::Failed => None,
        }
    }
}

impl FromStr for Meaning {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        forge_model::parse_word(text, "a meaning")
    }
}

/// A pattern from the settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Sign {
    pub agent: Agent,
    pub meaning: Meaning,
    pub pattern: LinePattern,
}

/// The patterns of one agent's screen.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Look {
    /// A line of the input box. The group that matches is what has been typed.
    pub input: LinePattern,
    /// The line above the box, where earlier messages look just like it.
    pub input_follows: Option<LinePattern>,
    /// The box's first line, with its colours, where the agent knows the terminal's own and shades the box instead.
    pub shaded_input: Option<LinePattern>,
    /// The left side of a box that has one on each of its lines.
    pub input_side: Option<LinePattern>,
    /// The line below a box whose every line matches `input`, and whose last is a status line.
    pub input_ends: Option<LinePattern>,
    /// That status line, while what is typed would be run as a command.
    pub other_mode: Option<LinePattern>,
    /// What an empty input box shows.
    pub placeholder: LinePattern,
    /// The box's line with its colours, while it shows words that the agent suggests.
    pub suggestion: Option<LinePattern>,
    /// A line that no prompt can contain, so that a prompt is whole if one is above it.
    pub prompt_starts: LinePattern,
    /// History can come between that line and the prompt.
    #[serde(default)]
    pub text_starts_at_sign: bool,
    /// The line that asks whether to go ahead with a plan. A rule right above it is not the prompt's start.
    pub plan_question: Option<LinePattern>,
    /// A line of a prompt that stands for others, for which it has no room.
    pub hides_lines: Option<LinePattern>,
    /// The most rows of a prompt, for an agent that drops what does not fit and leaves no sign of that.
    pub tallest_prompt: Option<usize>,
    /// The lines above and below the command, file or plan that a prompt is about.
    pub subject_fence: Option<LinePattern>,
    /// The first line of a prompt's command, for an agent that has no such fences.
    pub command_starts: Option<LinePattern>,
    /// Lines of a prompt, each with the part of it that changes while the prompt stays the same.
    #[serde(default)]
    pub fleeting: Vec<(LinePattern, LinePattern)>,
    /// Lines at the foot of a prompt, each with a key that it offers and a name for that.
    #[serde(default)]
    pub key_answers: Vec<(LinePattern, Key, String)>,
    /// Words below an option that are no part of it.
    pub option_hint: Option<LinePattern>,
    /// The line above the part of a list that is showing.
    pub list_scrolls: Option<LinePattern>,
    /// The selected option of a menu, inside any box. With none, only its background shows it.
    pub cursor: Option<LinePattern>,
    /// The keys of a menu whose options are side by side: in its first group, or else on a line above.
    pub row_menu: Option<LinePattern>,
    /// The line that names a dialog's keys.
    pub dialog_keys: LinePattern,
    /// The title of a floating dialog, in its first group. It is matched with its colours, since only the
    /// background that starts before the title and ends after its key tells it from a row of keys in an answer.
    pub overlay: Option<LinePattern>,
    /// The last line of a sidebar, from the sidebar's left edge.
    pub sidebar: Option<LinePattern>,
    /// A person's message or an answer, after which an error is history.
    pub moves_on: LinePattern,
    /// It can look like an error.
    pub interrupted: LinePattern,
    /// The last line of a turn that did not finish, for an agent whose errors have no mark of their own.
    pub unfinished_turn: Option<LinePattern>,
    /// The line below a turn that finished. A status line above it is history.
    pub finished_turn: Option<LinePattern>,
    /// The first line of an answer, with its colours, where a status line can have the same mark.
    pub coloured_answer: Option<LinePattern>,
    /// A status line with no mark. It counts only with a rule right below it, which an answer never has.
    pub work_on_a_rule: Option<LinePattern>,
    pub results: Option<Results>,
    pub unmarked: Option<Unmarked>,
    /// Of Escape, if one is not enough.
    pub interrupt_presses: Option<usize>,
    /// The first to match gives a prompt its kind.
    pub prompts: Vec<(PromptKind, LinePattern)>,
    /// Those that count around the input box. Each is tied to the left edge, where an answer cannot put a quote.
    #[serde(default)]
    pub signs: Vec<(Meaning, LinePattern)>,
    /// Those that count only below the input box.
    #[serde(default)]
    pub footer_signs: Vec<(Meaning, LinePattern)>,
    /// Those of its pane's title.
    #[serde(default)]
    pub titles: Vec<(WorkerState, LinePattern)>,
}

/// For an agent that sets its own errors as it does a tool's result.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Results {
    pub mark: String,
    pub answer_mark: String,
    /// The first line of a call, or of a shell command that a person ran.
    pub tool_call: LinePattern,
}

/// For an agent that puts no mark before its input box, a message or an answer.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unmarked {
    /// The lines above and below its input box, or a dialog that takes the box's place.
    pub rule: LinePattern,
    /// The first line of an error, with its colours.
    pub error: LinePattern,
    /// What it may say below an error.
    pub advice: LinePattern,
}

impl Look {
    /// From a `screen.json` that is compiled in.
    pub(crate) fn parse(json: &'static str) -> Self {
        serde_json::from_str(json).expect("the conformance tests read each agent's")
    }
}
