//! Finds, reads and changes task stores. Beads change only through their tracker's command line.

mod beads;
pub mod cards;
mod closer;
mod discover;
#[cfg(test)]
mod fuzz;
mod jsonl;
mod line;
mod reader;
mod record;
mod repository;
mod writer;
mod writing;

pub use closer::closer;
pub use discover::{Discovery, Location, discover, locate};
pub use reader::{Reading, StoreReader};
pub use record::join_criteria;
pub use repository::linked_worktrees;
pub use writer::StoreWriter;
pub use writing::{Changed, Created, NewChild, NewEpic, Target};
