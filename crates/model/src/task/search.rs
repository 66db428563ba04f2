//! Finds the tasks that have all of some words, literally and in any letter case.

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};

use super::{BoardTask, Task, TaskQuery};

/// Fewer tasks than this are not worth another thread.
const SHARE: usize = 500;

/// A pattern for each word.
pub(super) struct Search(Vec<Regex>);

impl Search {
    pub fn new(words: &str) -> Self {
        let words: String = words.chars().take(TaskQuery::SEARCH_LIMIT).collect();
        let pattern = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(words.split_whitespace().filter_map(pattern).collect())
    }

    /// Those that match, in the same order.
    pub fn among<'a>(&self, tasks: Vec<BoardTask<'a>>) -> Vec<BoardTask<'a>> {
        if self.0.is_empty() {
            return tasks;
        }
        let matching = |share: &[BoardTask<'a>]| {
            // Threads that share a pattern take a lock for each try.
            let words = self.0.clone();
            let has_all = |task: &Task| words.iter().all(|word| texts_of(task).any(|text| word.is_match(text)));
            share.iter().copied().filter(|task| has_all(task.record())).collect::<Vec<_>>()
        };
        if tasks.len() <= SHARE { matching(&tasks) } else { tasks.par_chunks(SHARE).flat_map_iter(matching).collect() }
    }
}

/// The likeliest first, since each try costs about as much as a short text does.
fn texts_of(task: &Task) -> impl Iterator<Item = &str> {
    let names = task.assignee.iter().chain(&task.labels).map(String::as_str);
    [task.description.as_str(), &task.title, task.id.as_str()].into_iter().chain(names)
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
