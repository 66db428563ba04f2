//! Keeps an embedded Dolt store's last export, so that a command need not wait seconds for `bd` to repeat it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use forge_host::files::{self, Stamp};

use super::dolt::{EMBEDDED_REFRESH, Fingerprint};
use crate::jsonl::SIZE_LIMIT;

/// A file of one line that names the data, and then the export of that data.
#[derive(Debug, Clone)]
pub struct KeptExport {
    file: PathBuf,
    heading: String,
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl KeptExport {
    /// `fingerprint` must be from before the export.
    pub fn new(folder: &Path, store: &Path, fingerprint: &Fingerprint) -> Self {
        Self { file: folder.join(digest(store)), heading: digest(fingerprint) + "\n" }
    }

    /// The export, if it is of this very data and no older than a running server would let it get.
    pub fn read(&self) -> Option<String> {
        Stamp::of(&self.file)?.modified.elapsed().ok().filter(|&age| age < EMBEDDED_REFRESH)?;
        let mut text = files::read_text(&self.file, SIZE_LIMIT).ok().filter(|text| text.starts_with(&self.heading))?;
        text.drain(..self.heading.len());
        Some(text)
    }

    /// A failure costs only the next command's time.
    pub fn write(&self, export: &str) {
        let folder = self.file.parent().map_or(Ok(()), files::create_private_folder);
        if let Err(error) =
            folder.and_then(|()| files::replace(&self.file, [&self.heading, export].concat().as_bytes()))
        {
            tracing::debug!("{} cannot be written: {error}", self.file.display());
        }
    }
}
