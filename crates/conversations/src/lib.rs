//! Reading agents' conversations from their own logs, and searching them. All text that leaves this crate is masked.

mod entries;
mod index;
mod messages;
mod records;
mod transcripts;

pub use index::{Hit, Index, IndexError, excerpt};
pub use transcripts::{Selection, Transcripts};
