//! Finds the tasks that have all of some words, literally and in any letter case.

use regex::{Regex, RegexBuilder};

use super::{BoardTask, Task, TaskQuery};

/// A pattern for each word.
pub(super) struct Search(Vec<Regex>);

impl Search {
    pub fn new(words: &str) -> Self {
        let words: String = words.chars().take(TaskQuery::SEARCH_LIMIT).collect();
        let pattern = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(words.split_whitespace().filter_map(pattern).collect())
    }

    /// Those that match, in the same order.
    pub fn among<'a>(&self, mut tasks: Vec<BoardTask<'a>>) -> Vec<BoardTask<'a>> {
        tasks.retain(|task| self.0.iter().all(|word| texts_of(task.record()).any(|text| word.is_match(text))));
        tasks
    }
}

/// The likeliest first, since each try costs about as much as a short text does.
fn texts_of(task: &Task) -> impl Iterator<Item = &str> {
    let names = task.assignee.iter().chain(&task.labels).map(String::as_str);
    [task.description.as_str(), &task.title, task.id.as_str()].into_iter().chain(names)
}
