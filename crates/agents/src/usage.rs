//! What the readers of API calls in all agents' logs have in common.

use std::any::Any;
use std::path::Path;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::Finding;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::database::Database;
use crate::files::Files;

/// Why a record's usage is not counted.
#[derive(Debug, thiserror::Error)]
pub enum BadRecord {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("its JSON cannot be read at column {}", .0.column())]
    Json(#[from] serde_json::Error),
    #[error("its {0} is not a token count")]
    Count(&'static str),
    #[error(transparent)]
    Time(#[from] forge_model::BadValue),
    #[error("it has usage but no message id")]
    NoId,
}

/// One place where API calls are logged.
#[derive(Debug, Clone, Copy)]
pub struct UsageLogs {
    /// From the agent's home.
    pub folder: &'static str,
    pub layout: Layout,
    /// Whether a file there is one of them. One that ends in `.json` is a single record, and any other has one a line.
    pub is_a_log: fn(&Path) -> bool,
    /// A reader for the start of one.
    pub reader: fn(&Path, Files<'_>) -> Box<dyn Reader>,
    /// Whether a conversation can go on from one to another, so that their readers need a whole [`Lineage`].
    pub has_lineage: bool,
}

/// How logs lie in their folder.
#[derive(Debug, Clone, Copy)]
pub enum Layout {
    /// At any depth.
    Tree,
    /// As its own entries.
    Flat,
    /// As its own entries, each of which is a database.
    Databases(&'static Database),
}

/// Finds the API calls in one log. What it remembers of earlier lines is stored with the read position.
pub trait Reader: Storable + Send {
    /// The name that its memory is stored under.
    fn name(&self) -> &'static str;

    /// What the next line records.
    fn read(&mut self, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord>;

    /// Whether the lines of its log, from here on, are a subagent's.
    fn is_a_subagents(&self, _log: &Path) -> bool {
        false
    }

    /// The conversation that this one goes on from, if its log does not repeat that one's past.
    fn forked_from(&self) -> Option<&ConversationId> {
        None
    }

    /// Adds what the readers of other logs need to know of this one.
    fn share(&self, _lineage: &mut Lineage) {}

    /// Before a log that was rewritten is read from its start: it may begin with lines that the reader with the `earlier` memory counted.
    fn replace(&mut self, _earlier: &RawValue) {}

    /// The log has been read to the end of its last line, so what is added from now on is new.
    fn reach_the_end(&mut self) {}
}

/// What `Clone`, `Serialize` and `Deserialize` give, in a form that a `dyn` [`Reader`] can have.
pub trait Storable {
    fn copy(&self) -> Box<dyn Reader>;
    fn memory(&self) -> serde_json::Result<Box<RawValue>>;
    fn recall(&mut self, memory: &RawValue) -> serde_json::Result<()>;
}

impl<T: Reader + Clone + Serialize + DeserializeOwned + 'static> Storable for T {
    fn copy(&self) -> Box<dyn Reader> {
        Box::new(self.clone())
    }

    fn memory(&self) -> serde_json::Result<Box<RawValue>> {
        serde_json::value::to_raw_value(self)
    }

    fn recall(&mut self, memory: &RawValue) -> serde_json::Result<()> {
        *self = serde_json::from_str(memory.get())?;
        Ok(())
    }
}

/// What one log's reader needs to know of the others, since a conversation can go on in a new file.
#[derive(Debug, Default)]
pub struct Lineage(Vec<Box<dyn Any + Send>>);

impl Lineage {
    /// The one value of this type, which each kind of reader defines for itself.
    pub(crate) fn shared<T: Any + Send + Default>(&mut self) -> &mut T {
        if !self.0.iter().any(|value| value.is::<T>()) {
            self.0.push(Box::new(T::default()));
        }
        self.0.iter_mut().find_map(|value| value.downcast_mut()).expect("it was there, or has just been added")
    }
}

/// One line of a log.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// Where it starts, which tells apart records that have no id or running count.
    pub offset: u64,
    /// The time of a record that has none.
    pub undated: Timestamp,
}

impl<'a> Line<'a> {
    /// Its text, in a log that should hold only JSON objects.
    pub(crate) fn object(self) -> Result<&'a [u8], BadRecord> {
        if matches!(self.text, [] | [b'{', .., b'}']) { Ok(self.text) } else { Err(BadRecord::NotAnObject) }
    }
}

pub(crate) fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|own| own == extension)
}

pub(crate) fn count(value: &Scalar, name: &'static str) -> Result<u64, BadRecord> {
    match value {
        Scalar::Absent => Ok(0),
        _ => value.large_whole().ok_or(BadRecord::Count(name)),
    }
}

/// Most of a log is tool output, which is not worth parsing.
pub(crate) fn parse_if_it_mentions<T: DeserializeOwned>(line: &[u8], words: &[&str]) -> Result<Option<T>, BadRecord> {
    Ok(crate::log::mentions(line, words).then(|| serde_json::from_slice(line)).transpose()?)
}
