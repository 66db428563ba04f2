//! Finds the tasks that have all of some words, literally and in any letter case.

use memchr::memmem::Finder;
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

use super::{BoardTask, Task, TaskQuery};

/// Fewer tasks than this are not worth another thread.
const SHARE: usize = 500;

pub(super) struct Search(Vec<Word>);

enum Word {
    /// In lower case. Searching lowered text is several times faster than a pattern is.
    Ascii(Box<Finder<'static>>),
    Other(Regex),
}

impl Word {
    fn new(word: &str) -> Option<Self> {
        if word.is_ascii() {
            return Some(Self::Ascii(Finder::new(&word.to_ascii_lowercase()).into_owned().into()));
        }
        RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok().map(Self::Other)
    }

    fn is_in(&self, lowered: &[u8]) -> bool {
        match self {
            Self::Ascii(finder) => finder.find(lowered).is_some(),
            Self::Other(pattern) => pattern.is_match(lowered),
        }
    }
}

impl Search {
    pub fn new(words: &str) -> Self {
        let words: String = words.chars().take(TaskQuery::SEARCH_LIMIT).collect();
        Self(words.split_whitespace().filter_map(Word::new).collect())
    }

    /// Those that match, in the same order.
    pub fn among<'a>(&self, tasks: Vec<BoardTask<'a>>) -> Vec<BoardTask<'a>> {
        if self.0.is_empty() {
            return tasks;
        }
        let matching = |share: &[BoardTask<'a>]| {
            let mut text = Vec::new();
            share.iter().copied().filter(|task| self.matches(task.record(), &mut text)).collect::<Vec<_>>()
        };
        if tasks.len() <= SHARE { matching(&tasks) } else { tasks.par_chunks(SHARE).flat_map_iter(matching).collect() }
    }

    fn matches(&self, task: &Task, text: &mut Vec<u8>) -> bool {
        text.clear();
        let names = task.assignee.iter().chain(&task.labels).map(String::as_str);
        for part in [task.id.as_str(), &task.title, &task.description].into_iter().chain(names) {
            text.extend(part.bytes().map(|byte| byte.to_ascii_lowercase()));
            // No word has one, so none matches across two parts.
            text.push(b'\n');
        }
        self.0.iter().all(|word| word.is_in(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{board, ids, tasks};
    use crate::workspace::Tracker;

    #[test]
    fn a_list_that_threads_share_keeps_its_order() {
        let specs: Vec<String> = (0..4 * SHARE).map(|number| format!("T{number}x")).collect();
        let board = board(Tracker::Br, tasks(&specs.join(",")));
        let found = Search::new("499X").among(board.tasks().collect());
        assert_eq!(ids(found.into_iter()), ["T499x", "T1499x"]);
    }
}
