//! What the model knows of a task at one moment, as numbers, and what each is called.

use std::collections::{BTreeMap, BTreeSet};

use forge_model::Timestamp;
use forge_model::format::counted;
use forge_model::task::BoardTask;

use crate::history::{History, blocks_at, hours_between, parent_of, ready_at};

const MOST_MARKS: usize = 80;
/// A rarer word or label would be learned by heart.
const LEAST_USES: usize = 5;
/// Short words are mostly grammar.
const SHORTEST_WORD: usize = 4;
const GRAMMAR: &str = "about after also been before both does each from have into more must only should some than that \
    their them then there these they this were what when where which while will with without would";
/// The start of a description says what a task is about.
const WORDS_OF_DESCRIPTION: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Priority,
    Age,
    TimeReady,
    Unblocks,
    UsualLength,
    /// It has the parent of the task that was taken last.
    SameEpic,
    Type(String),
    Label(String),
    Word(String),
}

const MEASURES: [Feature; 6] =
    [Feature::Priority, Feature::Age, Feature::TimeReady, Feature::Unblocks, Feature::UsualLength, Feature::SameEpic];

/// The features that a task either has or has not.
fn marks_of(task: BoardTask<'_>) -> BTreeSet<Feature> {
    let record = task.record();
    let words = |text| {
        str::split(text, |letter: char| !letter.is_alphabetic()).filter(|word: &&str| word.len() >= SHORTEST_WORD)
    };
    let words = words(&record.title).chain(words(&record.description).take(WORDS_OF_DESCRIPTION));
    let labels = record.labels.iter().map(|label| Feature::Label(label.to_lowercase()));
    words
        .map(str::to_lowercase)
        .filter(|word| GRAMMAR.split(' ').all(|common| common != word))
        .map(Feature::Word)
        .chain(labels)
        .chain([Feature::Type(record.kind.to_string())])
        .collect()
}

/// A model's features, in the order of its weights.
#[derive(Debug)]
pub struct Features(pub Vec<Feature>);

impl Features {
    /// With the marks that are commonest among these tasks.
    pub fn for_tasks<'a>(tasks: impl Iterator<Item = BoardTask<'a>>) -> Self {
        let mut uses: BTreeMap<Feature, usize> = BTreeMap::new();
        for mark in tasks.flat_map(marks_of) {
            *uses.entry(mark).or_default() += 1;
        }
        let mut marks: Vec<_> = uses.into_iter().filter(|&(_, uses)| uses >= LEAST_USES).collect();
        marks.sort_by_key(|(mark, uses)| (matches!(mark, Feature::Word(_)), std::cmp::Reverse(*uses)));
        Self(MEASURES.into_iter().chain(marks.into_iter().take(MOST_MARKS).map(|(mark, _)| mark)).collect())
    }

    pub fn of(&self, history: &History<'_>, task: BoardTask<'_>, at: Timestamp) -> Vec<f64> {
        let record = task.record();
        let marks = marks_of(task);
        let hours_since = |then: Option<Timestamp>| then.map_or(0.0, |then| hours_between(then, at).ln_1p());
        let follows_on = || parent_of(task).is_some() && parent_of(task) == history.last_before(at).and_then(parent_of);
        let value = |feature: &Feature| match feature {
            Feature::Priority => f64::from(record.priority.number()),
            Feature::Age => hours_since(record.created_at),
            Feature::TimeReady => hours_since(ready_at(task)),
            Feature::Unblocks => (blocks_at(task, at) as f64).ln_1p(),
            Feature::UsualLength => history.usual_length(&record.kind, at).unwrap_or_default(),
            Feature::SameEpic => f64::from(follows_on()),
            mark => f64::from(marks.contains(mark)),
        };
        self.0.iter().map(value).collect()
    }
}

impl Feature {
    /// Says how a task stands out, given whether it `is_above` the others in this. What it lacks is no reason.
    pub fn reason(&self, task: BoardTask<'_>, is_above: bool) -> Option<String> {
        Some(match (self, is_above) {
            (Self::Priority, _) => format!("it is {}", task.record().priority),
            (Self::Age, true) => "it is old".into(),
            (Self::Age, false) => "it is new".into(),
            (Self::TimeReady, true) => "it has long been ready".into(),
            (Self::TimeReady, false) => "it became ready lately".into(),
            (Self::Unblocks, true) => format!("it unblocks {}", counted(task.blocks(), "task")),
            (Self::UsualLength, true) => "its type takes long".into(),
            (Self::UsualLength, false) => "its type is quick".into(),
            (Self::SameEpic, true) => "its epic is the one in hand".into(),
            (Self::Type(kind), true) => format!("its type is {kind}"),
            (Self::Label(label), true) => format!("it is labelled {label}"),
            (Self::Word(word), true) => format!("it says \"{word}\""),
            (_, false) => return None,
        })
    }
}
