//! What a conversation's log says of the beads that it worked on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{ConversationId, TaskId};

/// A prompt that pastes a board names no one task, so more than these need not be kept.
const MOST_NAMES: usize = 200;
/// Of an id's last part, before any dot. Keys and UUIDs end in a longer one, and so are never stored.
const LONGEST_HASH: usize = 10;
const LONGEST_ID: usize = 80;

/// One sign of a bead. `forge.db` keeps these as JSON.
///
/// `names` are the words that look like ids; only the tasks can tell which are. `run` is when the unbroken series of
/// tracker commands began that this one is in, as `bd ready`, `bd show` and then a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clue {
    /// It also begins a turn.
    Prompt {
        names: Vec<TaskId>,
        #[serde(default)]
        has_a_question: bool,
    },
    Claim {
        bead: TaskId,
        run: Timestamp,
    },
    RefusedClaim {
        bead: TaskId,
    },
    Close {
        bead: TaskId,
        run: Timestamp,
    },
    /// It was released, deferred or handed in.
    Release {
        bead: TaskId,
    },
    Commit {
        names: Vec<TaskId>,
    },
    Branch {
        name: String,
    },
    /// It goes on from another conversation, whose past its own log lacks.
    Fork {
        of: ConversationId,
    },
    /// A person's word on the time from this clue's on. `made_at` keeps a repeated one from being taken for a copy.
    Correction {
        until: Option<Timestamp>,
        bead: Option<TaskId>,
        workspace_folder: Option<String>,
        made_at: Timestamp,
    },
    CorrectionsDropped {
        made_at: Timestamp,
    },
}

impl Clue {
    pub fn of_a_prompt(text: &str) -> Self {
        let has_a_question = text.split_whitespace().any(|word| word.ends_with(['?', '？']));
        Self::Prompt { names: names_in(text), has_a_question }
    }

    /// The bead of a command, which is a task whether or not any workspace has it.
    pub fn bead(&self) -> Option<&TaskId> {
        match self {
            Self::Claim { bead, .. }
            | Self::RefusedClaim { bead }
            | Self::Close { bead, .. }
            | Self::Release { bead } => Some(bead),
            _ => None,
        }
    }

    /// What may be the id of a task.
    pub fn names(&self) -> Vec<TaskId> {
        match self {
            Self::Prompt { names, .. } | Self::Commit { names } => names.clone(),
            Self::Branch { name } => names_in_branch(name),
            _ => Vec::new(),
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    words.map(|word| word.trim_matches(['-', '_', '.']))
}

fn looks_like_an_id(word: &str) -> bool {
    let stem = word.split('.').next().unwrap_or(word);
    word.len() <= LONGEST_ID && stem.rsplit_once('-').is_some_and(|(_, hash)| hash.len() <= LONGEST_HASH)
}

/// The words of a prompt or a commit message that look like ids.
pub fn names_in(text: &str) -> Vec<TaskId> {
    let mut names: Vec<TaskId> = Vec::new();
    for word in words(text).filter(|word| looks_like_an_id(word)) {
        if names.len() < MOST_NAMES && names.iter().all(|known| known.as_str() != word) {
            names.push(word.into());
        }
    }
    names
}

/// A branch runs its id together with other words. Some tools write an id's dots as underscores, or change its case.
fn names_in_branch(branch: &str) -> Vec<TaskId> {
    let mut names = Vec::new();
    for spelling in [branch.to_owned(), branch.to_ascii_lowercase().replace('_', "."), branch.replace('_', "-")] {
        for word in words(&spelling).filter(|word| word.len() <= 4 * LONGEST_ID) {
            let parts: Vec<&str> = word.split('-').collect();
            for first in 0..parts.len() {
                let runs = (first + 1..parts.len()).map(|last| parts[first..=last].join("-"));
                names.extend(runs.filter(|run| looks_like_an_id(run)).map(TaskId::from));
            }
        }
    }
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_an_id_is_kept_of_a_prompt() {
        let prompt = "Do `shop-a1.2`, then (my-app-7f). Key: sk-ant-api03-Zx9Qw8Er7Ty6Ui5Op4, 6f1c2a34-1111-4111-8111-9a8b7c6d5e4f";
        assert_eq!(names_in(prompt), ["shop-a1.2", "my-app-7f"].map(TaskId::from));
    }

    #[test]
    fn a_branch_names_an_id_among_other_words() {
        for branch in ["shop-a1.2", "fix/shop-a1.2-round-totals", "wip-SHOP-A1_2"] {
            assert!(names_in_branch(branch).contains(&"shop-a1.2".into()), "{branch}");
        }
        assert!(!names_in_branch("shop-a12").contains(&"shop-a1".into()));
        assert!(!names_in_branch("shop-a1.2").contains(&"shop-a1".into()));
    }
}
