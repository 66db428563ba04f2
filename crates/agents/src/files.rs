//! The way to an agent's files, which the caller lends.

use std::path::{Path, PathBuf};

/// Reads files for this crate, which opens none.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// A file's text, if it is there and can be read.
    pub read: &'a dyn Fn(&Path) -> Option<String>,
    /// What is in a folder.
    pub list: &'a dyn Fn(&Path) -> Vec<PathBuf>,
}
