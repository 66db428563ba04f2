//! What each agent program looks like from outside. Text in, values out: this crate opens no files.

pub mod claude;
pub mod codex;
pub mod command_line;
pub mod gemini;
pub mod headless;
pub mod launch;
pub mod log;
pub mod opencode;
pub mod screen;
pub mod usage;

use std::path::PathBuf;

/// Where each agent keeps its logs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Homes {
    pub claude: Vec<claude::ConfigFolder>,
    pub codex: PathBuf,
    pub gemini: PathBuf,
    pub opencode: PathBuf,
}
