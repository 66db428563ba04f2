//! Each file reads one kind of thing on this machine, and publishes what it saw.

pub mod branches;
pub mod clock;
mod context;
pub mod fleet;
pub mod history;
pub mod index;
pub mod notes;
pub mod runs;
pub mod settings;
pub mod spend;
mod tasks;
pub mod traces;
pub mod workspaces;

pub use context::{Context, Scope};
