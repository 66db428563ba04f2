//! What each agent program looks like from outside. Text in, values out: this crate opens no files.
//!
//! [`Program`] is all that FORGE knows of an agent, and [`programs`] has a folder that implements it for each.
//! The other modules are what those folders have in common, and the questions that are put to all of them.

pub mod command_line;
#[cfg(test)]
mod conformance;
mod database;
pub mod edit;
mod files;
pub mod headless;
mod homes;
mod invocation;
pub mod launch;
pub mod log;
mod look;
mod printed;
mod program;
pub mod programs;
pub mod restraints;
pub mod screen;
pub mod usage;
pub mod words;
pub mod worker_log;

pub use database::Database;
pub use files::Files;
pub use homes::Homes;
pub use program::{CommandLine, Home, JobHead, Program};
pub use programs::claude::status_line;
