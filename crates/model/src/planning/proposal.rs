//! What a planner proposes, and the rules that its answer and a person's edits must both keep.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::action::{TEXT_LIMIT, TITLE_LIMIT, check_line, check_text};
use crate::format::shorten;
use crate::refusal::Refusal;
use crate::refuse;

/// More is no plan that a person can check.
pub const MOST_TASKS: usize = 100;
const MOST_ITEMS: usize = 100;
const ITEM_LIMIT: usize = 2_000;
const KEY_LIMIT: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proposal {
    Breakdown(Breakdown),
    Enrichment(Enrichment),
}

/// These fields are the JSON that a planner answers in. An unknown one is refused, since it may be `depends_on` misspelt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Breakdown {
    pub epic: ProposedEpic,
    pub tasks: Vec<ProposedTask>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProposedEpic {
    pub title: String,
    pub description: String,
    pub acceptance_criteria: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProposedTask {
    pub key: TaskLabel,
    pub title: String,
    pub description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acceptance_criteria: Vec<String>,
    #[serde(default)]
    pub depends_on: Vec<TaskLabel>,
}

/// The key that names a task within one proposal. It is not stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskLabel(pub String);

/// These fields are the JSON that a planner fills a task in with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enrichment {
    pub description: String,
    pub acceptance_criteria: Vec<String>,
    #[serde(default)]
    pub files: Vec<String>,
}

/// One change by a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    Epic(ProposedEpic),
    /// Replaces the task that has its key, or else adds it.
    Task(ProposedTask),
    /// What waited for it then waits for what it waited for.
    Remove(TaskLabel),
    Whole(Proposal),
}

impl Proposal {
    pub fn check(&self) -> Result<(), Refusal> {
        match self {
            Self::Breakdown(breakdown) => breakdown.check(),
            Self::Enrichment(enrichment) => enrichment.check(),
        }
    }

    /// Refuses an edit that would break a rule.
    pub fn edited(&self, edit: Edit) -> Result<Self, Refusal> {
        let mut edited = self.clone();
        match (&mut edited, edit) {
            (Self::Breakdown(breakdown), Edit::Epic(epic)) => breakdown.epic = epic,
            (Self::Breakdown(breakdown), Edit::Task(task)) => breakdown.put(task),
            (Self::Breakdown(breakdown), Edit::Remove(key)) => breakdown.remove(&key)?,
            (Self::Breakdown(old), Edit::Whole(Self::Breakdown(new))) => *old = new,
            (Self::Enrichment(old), Edit::Whole(Self::Enrichment(new))) => *old = new,
            _ => refuse!("That edit is for another kind of proposal"),
        }
        edited.check()?;
        Ok(edited)
    }

    /// All that would be written into tasks.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = Vec::new();
        match self {
            Self::Breakdown(Breakdown { epic, tasks }) => {
                texts.extend([&mut epic.title, &mut epic.description].into_iter().chain(&mut epic.acceptance_criteria));
                for ProposedTask { title, description, acceptance_criteria, .. } in tasks {
                    texts.extend([title, description].into_iter().chain(acceptance_criteria));
                }
            }
            Self::Enrichment(Enrichment { description, acceptance_criteria, files }) => {
                texts.extend([description].into_iter().chain(acceptance_criteria).chain(files));
            }
        }
        texts
    }
}

impl Breakdown {
    pub fn position(&self, key: &TaskLabel) -> Option<usize> {
        self.tasks.iter().position(|task| task.key == *key)
    }

    /// The positions of the tasks that the one at `place` waits for, each once.
    pub fn blockers_of(&self, place: usize) -> BTreeSet<usize> {
        self.tasks[place].depends_on.iter().filter_map(|key| self.position(key)).collect()
    }

    /// Each task comes after those that it waits for, and otherwise as listed. Those that a cycle holds are left out.
    pub fn in_working_order(&self) -> Vec<usize> {
        let blockers: Vec<_> = (0..self.tasks.len()).map(|place| self.blockers_of(place)).collect();
        let mut order = Vec::new();
        let mut is_placed = vec![false; blockers.len()];
        while let Some(next) =
            (0..blockers.len()).find(|&place| !is_placed[place] && blockers[place].iter().all(|&on| is_placed[on]))
        {
            is_placed[next] = true;
            order.push(next);
        }
        order
    }

    /// For a task that a person adds.
    pub fn unused_key(&self) -> TaskLabel {
        let mut number = 1;
        loop {
            let key = TaskLabel(format!("new-{number}"));
            if self.position(&key).is_none() {
                return key;
            }
            number += 1;
        }
    }

    fn put(&mut self, task: ProposedTask) {
        match self.position(&task.key) {
            Some(place) => self.tasks[place] = task,
            None => self.tasks.push(task),
        }
    }

    fn remove(&mut self, key: &TaskLabel) -> Result<(), Refusal> {
        let Some(place) = self.position(key) else { refuse!("The proposal has no task {:?}", key.0) };
        let removed = self.tasks.remove(place);
        for task in self.tasks.iter_mut().filter(|task| task.depends_on.contains(key)) {
            task.depends_on.retain(|on| on != key && !removed.depends_on.contains(on));
            task.depends_on.extend(removed.depends_on.iter().cloned());
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Refusal> {
        check_line("epic's title", &self.epic.title, TITLE_LIMIT)?;
        check_description("epic's description", &self.epic.description)?;
        if self.epic.acceptance_criteria.is_empty() {
            refuse!("The epic has no acceptance criteria");
        }
        check_criteria("of the epic", &self.epic.acceptance_criteria)?;
        if !(1..=MOST_TASKS).contains(&self.tasks.len()) {
            refuse!("A plan has from 1 to {MOST_TASKS} tasks, and this would have {}", self.tasks.len());
        }
        for (place, task) in self.tasks.iter().enumerate() {
            self.check_task(place, task)?;
        }
        match self.cycle() {
            Some(keys) => refuse!("The dependencies make a cycle: {}", keys.join(" → ")),
            None => Ok(()),
        }
    }

    fn check_task(&self, place: usize, task: &ProposedTask) -> Result<(), Refusal> {
        let key = &task.key.0;
        check_line(&format!("key of task {}", place + 1), key, KEY_LIMIT)?;
        if self.position(&task.key) != Some(place) {
            refuse!("Two tasks have the key {key:?}");
        }
        check_line(&format!("title of the task {key:?}"), &task.title, TITLE_LIMIT)?;
        check_description(&format!("description of the task {key:?}"), &task.description)?;
        check_criteria(&format!("of the task {key:?}"), &task.acceptance_criteria)?;
        if task.depends_on.len() > MOST_TASKS {
            refuse!("The task {key:?} has more than {MOST_TASKS} dependencies");
        }
        match task.depends_on.iter().find(|on| self.position(on).is_none()) {
            Some(on) => refuse!("The task {key:?} depends on {:?}, an unknown key", shorten(&on.0, KEY_LIMIT)),
            None => Ok(()),
        }
    }

    /// The keys along one, with the first again at the end.
    fn cycle(&self) -> Option<Vec<&str>> {
        let free = self.in_working_order();
        let is_held = |place: &usize| !free.contains(place);
        let mut way = Vec::new();
        // Each task that is held waits for another that is, so this comes round.
        let mut place = (0..self.tasks.len()).find(is_held)?;
        while !way.contains(&place) {
            way.push(place);
            place = self.blockers_of(place).into_iter().find(is_held)?;
        }
        let round = way.into_iter().skip_while(|&earlier| earlier != place).chain([place]);
        Some(round.map(|place| self.tasks[place].key.0.as_str()).collect())
    }
}

impl Enrichment {
    /// No tracker has a field for the files, so they end the description.
    pub fn whole_description(&self) -> String {
        let mut text = self.description.trim().to_owned();
        if !self.files.is_empty() {
            text += "\n\nFiles that matter:\n";
        }
        for file in &self.files {
            text += &format!("\n- `{}`", file.trim().replace('`', ""));
        }
        text
    }

    fn check(&self) -> Result<(), Refusal> {
        check_description("description", &self.description)?;
        if self.acceptance_criteria.is_empty() {
            refuse!("There are no acceptance criteria");
        }
        check_criteria("of the task", &self.acceptance_criteria)?;
        if self.files.len() > MOST_ITEMS {
            refuse!("There are more than {MOST_ITEMS} files");
        }
        self.files.iter().try_for_each(|file| check_line("name of a file", file, ITEM_LIMIT))?;
        check_text("description with its files", &self.whole_description(), TEXT_LIMIT)
    }
}

/// Without one a card would be a draft, which no run starts. To bd, a lone dash means its input.
fn check_description(what: &str, text: &str) -> Result<(), Refusal> {
    if matches!(text.trim(), "" | "-") {
        refuse!("The {what} is empty");
    }
    check_text(what, text, TEXT_LIMIT)
}

fn check_criteria(whose: &str, criteria: &[String]) -> Result<(), Refusal> {
    if criteria.len() > MOST_ITEMS {
        refuse!("There are more than {MOST_ITEMS} acceptance criteria {whose}");
    }
    let what = format!("text of an acceptance criterion {whose}");
    criteria.iter().try_for_each(|criterion| check_line(&what, criterion, ITEM_LIMIT))?;
    check_text(&format!("list of acceptance criteria {whose}"), &criteria.join("\n- "), TEXT_LIMIT / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(key: char) -> TaskLabel {
        TaskLabel(key.into())
    }

    /// `ba` is the task `b`, which waits for `a`.
    fn task(word: &str) -> ProposedTask {
        let mut keys = word.chars().map(label);
        ProposedTask {
            key: keys.next().unwrap(),
            title: "Title".into(),
            description: "Text".into(),
            acceptance_criteria: Vec::new(),
            depends_on: keys.collect(),
        }
    }

    fn breakdown(words: &str) -> Breakdown {
        let epic = ProposedEpic { title: "E".into(), description: "D".into(), acceptance_criteria: vec!["C".into()] };
        Breakdown { epic, tasks: words.split_whitespace().map(task).collect() }
    }

    #[test]
    fn each_broken_rule_is_named() {
        let cases = [
            ("xb bc cd db", "The dependencies make a cycle: b → c → d → b"),
            ("aa", "The dependencies make a cycle: a → a"),
            ("a bz", r#"The task "b" depends on "z", an unknown key"#),
            ("a a", r#"Two tasks have the key "a""#),
            ("", "A plan has from 1 to 100 tasks, and this would have 0"),
        ];
        for (words, expected) in cases {
            assert_eq!(breakdown(words).check().unwrap_err().to_string(), expected);
        }
    }

    #[test]
    fn blockers_come_first_and_the_rest_stay_as_listed() {
        assert_eq!(breakdown("cb a baa d").in_working_order(), [1, 2, 0, 3]);
    }

    #[test]
    fn removing_a_task_keeps_the_order_of_those_around_it() {
        let edited = Proposal::Breakdown(breakdown("a ba cb dab")).edited(Edit::Remove(label('b')));
        assert_eq!(edited, Ok(Proposal::Breakdown(breakdown("a ca da"))));
    }

    #[test]
    fn an_edit_is_held_to_the_same_rules() {
        let proposal = Proposal::Breakdown(breakdown("a ba"));
        assert!(proposal.edited(Edit::Task(task("ab"))).unwrap_err().to_string().contains("a → b → a"));
        assert!(proposal.edited(Edit::Task(ProposedTask { description: " ".into(), ..task("c") })).is_err());
        assert_eq!(proposal.edited(Edit::Task(task("cb"))), Ok(Proposal::Breakdown(breakdown("a ba cb"))));
    }
}
