//! The search index. It is a database of its own, so that writing it never keeps the ledger waiting.

mod building;
mod database;
mod pieces;
mod searching;
mod tokens;

pub use database::{Index, IndexError};
pub use pieces::excerpt;
pub use searching::Hit;
