//! `forge.db`: the pool, the migrations and every query.
//!
//! The format's version is the number of its last migration. A released migration is never edited.

pub mod actions;
pub mod alerts;
mod associations;
mod branches;
pub mod chats;
mod columns;
pub mod conversations;
mod database;
mod devices;
mod feed;
pub mod history;
mod holdings;
mod hosts;
pub mod ledger;
mod migrations;
mod notes;
mod planning;
mod reports;
mod roster;
pub mod shares;
pub mod sign_ins;
pub mod stretches;
mod sums;
pub mod usage;
mod worktrees;

pub use database::{Generation, Result, Store, StoreError};
