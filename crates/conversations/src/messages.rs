//! A thread's messages as they are held: each tool's call with its result, and nothing masked until it is shown.

use std::time::Duration;

use foldhash::HashMap;
use forge_agents::edit::{Change, Edit};
use forge_model::Timestamp;
use forge_model::conversation::{Message, Role, ToolUse};
use forge_secrets::Scanner;
use similar::TextDiff;

use crate::entries::{Entry, texts_of};

/// In bytes, of the edits whose diff is given without being asked for.
const SHORT_EDIT: usize = 3_000;
/// After this long a diff is finished more coarsely.
const DIFF_TIME: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Held {
    pub role: Role,
    pub at: Timestamp,
    text: String,
    tool: Option<Box<HeldTool>>,
}

#[derive(Debug)]
struct HeldTool {
    name: String,
    edits: Vec<Edit>,
    output: Option<String>,
    failed: bool,
}

#[derive(Debug, Default)]
pub struct Messages {
    pub all: Vec<Held>,
    /// By the agent's id, the place of each message that a later record can change.
    places: HashMap<String, usize>,
}

impl Messages {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Words(role, words) => self.put(words.id, Held { role, at: words.at, text: words.text, tool: None }),
            Entry::Call { id, at, name, text, edits } => {
                let tool = Some(Box::new(HeldTool { name, edits, output: None, failed: false }));
                self.put(Some(id), Held { role: Role::Tool, at, text, tool });
            }
            Entry::Result { id, failed, output } => {
                if let Some(tool) = self.places.get(&id).and_then(|&place| self.all[place].tool.as_mut()) {
                    tool.output = Some(output);
                    tool.failed = failed;
                }
            }
        }
    }

    /// Local models give many calls one id, so only one with the same time too is the same message.
    fn put(&mut self, id: Option<String>, message: Held) {
        let known = id.as_ref().and_then(|id| self.places.get(id)).filter(|&&place| self.all[place].at == message.at);
        match known {
            Some(&place) => self.all[place] = message,
            None => {
                self.places.extend(id.map(|id| (id, self.all.len())));
                self.all.push(message);
            }
        }
    }
}

impl Held {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let of_the_tool = self.tool.iter().flat_map(|tool| texts_of(&tool.edits).chain(tool.output.as_deref()));
        [self.text.as_str()].into_iter().chain(of_the_tool)
    }

    pub fn shown(&self, number: usize, is_in_full: bool, scanner: &Scanner) -> Message {
        let tool = self.tool.as_deref().map(|tool| {
            let is_short = texts_of(&tool.edits).map(str::len).sum::<usize>() <= SHORT_EDIT;
            ToolUse {
                name: tool.name.clone(),
                has_ended: tool.output.is_some(),
                failed: tool.failed,
                output: tool.output.as_ref().filter(|_| is_in_full).map(|output| scanner.mask(output)),
                diff: (!tool.edits.is_empty() && (is_in_full || is_short)).then(|| diff(&tool.edits, scanner)),
            }
        });
        let text = scanner.mask_shortened(&self.text);
        Message { number, role: self.role, at: self.at, text, tool, totals: None, subagents: Vec::new() }
    }
}

/// An edit does not say where in its file it is, so a hunk's heading has the path and no line numbers.
/// Each side is masked whole, since a hunk can hold too little of a key to know it by.
fn diff(edits: &[Edit], scanner: &Scanner) -> String {
    let mut text = String::new();
    for Edit { path, change } in edits {
        match change {
            Change::Patch(patch) => text += &format!("@@ {path}\n{}", scanner.mask(patch.trim_start_matches("@@\n"))),
            Change::Replace { old, new } => {
                let masked = [old, new].map(|side| scanner.mask(side));
                let [shown_old, shown_new] = masked.each_ref().map(|side| side.lines().collect::<Vec<_>>());
                let [old, new] = [old, new].map(|side| side.lines().collect::<Vec<_>>());
                // The lines as they were show that a secret has changed, but a masked key of many lines is only one.
                let keeps_its_lines = (old.len(), new.len()) == (shown_old.len(), shown_new.len());
                let (old, new) = if keeps_its_lines { (&old, &new) } else { (&shown_old, &shown_new) };
                let compared = TextDiff::configure().timeout(DIFF_TIME).diff_slices(old, new);
                for hunk in compared.grouped_ops(3) {
                    text += &format!("@@ {path}\n");
                    for line in hunk.iter().flat_map(|step| compared.iter_changes(step)) {
                        let shown =
                            line.new_index().map(|at| shown_new[at]).or(line.old_index().map(|at| shown_old[at]));
                        text += &format!("{}{}\n", line.tag(), shown.unwrap_or_default());
                    }
                }
            }
        }
    }
    text
}
