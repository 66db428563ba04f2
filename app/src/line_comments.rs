//! The comments that a person has written on the lines of a run's diff, and has yet to send. They outlast a reload.

use forge_model::ids::RunId;
use forge_model::run::line_comments::{CommentedLine, LineComment};
use serde::{Deserialize, Serialize};

use crate::drafts::Draft;
use crate::prelude::*;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Unsent {
    comments: Vec<LineComment>,
    /// How many notes the run had when these were last looked for among them.
    notes: usize,
}

fn draft_for(run: &RunId) -> Draft {
    Draft::of(format_args!("line comments for {run}"))
}

fn load(run: &RunId) -> Unsent {
    serde_json::from_slice(draft_for(run).text().unwrap_or_default().as_bytes()).unwrap_or_default()
}

/// Those that have any words.
pub fn unsent(run: &RunId) -> Vec<LineComment> {
    load(run).comments.into_iter().filter(|comment| !comment.is_blank()).collect()
}

/// Those of the run whose panel is open.
#[derive(Debug, Clone, Copy)]
pub struct LineComments {
    run: StoredValue<RunId>,
    unsent: RwSignal<Unsent>,
}

impl LineComments {
    /// A comment goes once it is in one of the run's `notes`, and so never before it has arrived.
    pub fn new(run: RunId, notes: Memo<Vec<String>>) -> Self {
        let comments = Self { run: StoredValue::new(run), unsent: RwSignal::default() };
        Effect::new(move || {
            let notes = notes.get();
            let Unsent { comments: mut kept, notes: seen } = load(&comments.run.read_value());
            kept.retain(|comment| notes.iter().skip(seen).all(|note| !note.contains(&comment.paragraph())));
            kept.retain(|comment| !comment.is_blank());
            comments.change(|unsent| *unsent = Unsent { comments: kept, notes: notes.len() });
        });
        comments
    }

    fn change(self, change: impl FnOnce(&mut Unsent)) {
        self.unsent.update(change);
        let text = serde_json::to_string(&*self.unsent.read_untracked()).unwrap_or_default();
        draft_for(&self.run.read_value()).keep(&text);
    }

    /// Those that have any words.
    pub fn all(self) -> Vec<LineComment> {
        self.unsent.read().comments.iter().filter(|comment| !comment.is_blank()).cloned().collect()
    }

    pub fn words_on(self, line: &CommentedLine) -> Option<String> {
        self.unsent.read().comments.iter().find(|comment| comment.line == *line).map(|comment| comment.words.clone())
    }

    pub fn write(self, line: CommentedLine, words: String) {
        self.change(|unsent| match unsent.comments.iter_mut().find(|comment| comment.line == line) {
            Some(comment) => comment.words = words,
            None => unsent.comments.push(LineComment { line, words }),
        });
    }

    /// Opens a comment on this line, and closes those that were opened by a slip of the thumb.
    pub fn open(self, line: CommentedLine) {
        self.change(|unsent| {
            let was_open = unsent.comments.iter().any(|comment| comment.line == line);
            unsent.comments.retain(|comment| comment.line == line || !comment.is_blank());
            if !was_open {
                unsent.comments.push(LineComment { line, words: String::new() });
            }
        });
    }

    pub fn remove(self, line: &CommentedLine) {
        self.change(|unsent| unsent.comments.retain(|comment| comment.line != *line));
    }
}
