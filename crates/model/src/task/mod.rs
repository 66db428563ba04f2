//! Tasks, and the rules that say which are ready and which matter most.

pub mod across;
mod ask;
mod board;
mod causes;
mod critical;
pub mod cycles;
mod detail;
mod downstream;
mod edge_index;
mod family;
mod holds;
mod learned;
pub(crate) mod listing;
pub mod marks;
mod precedence;
#[cfg(test)]
mod properties;
mod query;
mod record;
mod remaining;
mod score;
mod search;
mod state;
#[cfg(test)]
pub(crate) mod testing;
mod tree;

pub use ask::{Ask, AskKind, DROP, FORGE_ITSELF, NewAsk, Urgency, picks};
pub use board::{Board, BoardTask, TaskSet};
pub use causes::{Cause, Hold, Root, causes};
pub use critical::critical_path;
pub use detail::{Found, Related, RelatedTask, TaskRecord, history};
pub use downstream::Downstream;
pub use family::Progress;
pub use learned::LearnedOrder;
pub use listing::{Ending, StateCounts, TaskList, TaskRow, columns, compare, labels_in_use, list, list_work};
pub use precedence::sort_for_finishing;
pub use query::{Sort, StateFilter, TaskQuery};
pub use record::{
    BdSeries, Comment, DROPPED_AFTER, DROPPED_LABEL, Edge, EdgeKind, Flags, Gate, Happening, Kind, Priority, Status,
    Task,
};
pub use remaining::{Milestone, Remaining};
pub use score::{Score, Scoring, Weights};
pub use state::TaskState;
pub use tree::{Branch, Tree, tree};
