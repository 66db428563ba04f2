//! Makes attempts at a job in a git worktree until one passes, and merges it. It knows nothing of tasks or their stores.

mod attempt;
mod executor;
pub mod git;
mod job;
mod journal;
mod output;
mod program;

pub use executor::Executor;
pub use job::{Job, Mark, Observer, Standing};
pub use journal::{AttemptFolder, Journal, Shelf};
