//! Tasks, and the rules that say which are ready and which matter most.

mod board;
mod holds;
mod links;
mod listing;
mod query;
mod record;
mod score;
mod state;
#[cfg(test)]
pub(crate) mod testing;

pub use board::{Board, BoardTask, TaskSet};
pub use listing::{StateCounts, TaskList, TaskRow, labels_in_use, list};
pub use query::{Sort, StateFilter, TaskQuery};
pub use record::{Comment, Edge, EdgeKind, Flags, Gate, Kind, Priority, Status, Task};
pub use score::{Score, Scoring, Weights};
pub use state::TaskState;
