//! What one line of a task file holds. A save changes few lines, so the rest are recognised and not parsed again.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use forge_host::files::MIB;
use forge_model::task::Task;

use crate::record::{Dialect, Record};

/// Trackers cap each text at 64 KB, so this leaves room for hundreds of comments.
const LINE_LIMIT: u64 = 16 * MIB;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Random, so that no file can be made in which two lines pass for one.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// What one line of a store's file holds.
pub enum Line {
    ConflictMarker {
        is_last: bool,
    },
    /// It holds no task if it is a record of another kind, or has no id.
    Record {
        task: Option<Arc<Task>>,
        problems: Vec<String>,
        fingerprint: Fingerprint,
    },
    Bad(BadLine),
}

/// Why a line is no record.
#[derive(Debug, thiserror::Error)]
pub enum BadLine {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("it is longer than {} MiB", LINE_LIMIT / MIB)]
    TooLong,
    #[error("its JSON stops short")]
    Unfinished,
    #[error("its JSON is broken at column {0}")]
    Syntax(usize),
    #[error("the value before column {0} has the wrong form")]
    Shape(usize),
}

/// A hash of a line, by which one that was parsed before is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

/// The tasks that faultless lines gave.
#[derive(Debug, Default)]
pub struct Known(HashMap<Fingerprint, Arc<Task>>);

impl Known {
    pub fn reserve(&mut self, lines: usize) {
        self.0.reserve(lines);
    }

    pub fn learn(&mut self, fingerprint: Fingerprint, task: Arc<Task>) {
        self.0.insert(fingerprint, task);
    }

    pub fn read(&self, line: &str, dialect: Dialect) -> Line {
        if !line.starts_with('{') {
            let is_a_marker = CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker));
            return if is_a_marker {
                Line::ConflictMarker { is_last: line.starts_with('>') }
            } else {
                Line::Bad(BadLine::NotAnObject)
            };
        }
        if line.len() as u64 > LINE_LIMIT {
            return Line::Bad(BadLine::TooLong);
        }
        let fingerprint = Fingerprint(HASHER.hash_one((line, dialect)));
        let mut problems = Vec::new();
        if let Some(task) = self.0.get(&fingerprint) {
            return Line::Record { task: Some(task.clone()), problems, fingerprint };
        }
        match serde_json::from_str::<Record<'_>>(line) {
            Ok(record) => {
                let task = record.into_task(dialect, &mut |problem| problems.push(problem)).map(Arc::new);
                Line::Record { task, problems, fingerprint }
            }
            Err(error) if error.is_eof() => Line::Bad(BadLine::Unfinished),
            Err(error) if error.is_data() => Line::Bad(BadLine::Shape(error.column())),
            Err(error) => Line::Bad(BadLine::Syntax(error.column())),
        }
    }
}
