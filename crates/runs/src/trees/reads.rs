//! Finds out which of a tree's files a program reads, by their access times. With `noatime` it finds none.

use std::collections::BTreeSet;
use std::fs::{self, File, FileTimes};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The files of one folder that have one extension, as `prisma/*.prisma`. A program that reads one may read a new one too.
pub(super) fn family_of(path: &Path) -> String {
    path.with_file_name("*").with_extension(path.extension().unwrap_or_default()).display().to_string()
}

pub(super) struct ReadWatch<'a> {
    top: &'a Path,
    /// Each with its access time at the start.
    files: Vec<(PathBuf, SystemTime)>,
}

impl<'a> ReadWatch<'a> {
    pub fn start(top: &'a Path, files: Vec<PathBuf>) -> Self {
        let arm = |path: PathBuf| {
            let file = top.join(&path);
            fs::symlink_metadata(&file).ok().filter(|facts| facts.is_file())?;
            // Most systems record a read only while the last one is older than the last write.
            File::open(&file).ok()?.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)).ok()?;
            Some((path, accessed(&file)?))
        };
        Self { top, files: files.into_iter().filter_map(arm).collect() }
    }

    pub fn families_read(self) -> BTreeSet<String> {
        let read = self.files.iter().filter(|(path, before)| accessed(&self.top.join(path)) != Some(*before));
        read.map(|(path, _)| family_of(path)).collect()
    }
}

fn accessed(file: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(file).ok()?.accessed().ok()
}
