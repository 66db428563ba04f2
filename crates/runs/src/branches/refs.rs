//! A glance at a repository's files, which says whether its branches are worth asking git about.

use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB, Stamp};
use walkdir::WalkDir;

/// It differs once a branch has moved, here or on a remote.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Refs {
    stamps: Vec<Stamp>,
    /// Work can be on a branch that the checkout is not on.
    pub has_other_branches: bool,
}

impl Refs {
    pub fn of(folder: &Path) -> Self {
        let Some(common) = common_folder(folder) else { return Self::default() };
        let files_in = |name| {
            let entries = WalkDir::new(common.join(name)).sort_by_file_name().into_iter().flatten();
            entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect::<Vec<_>>()
        };
        let heads = files_in("refs/heads");
        let has_other_branches = heads.len() > 1 || !files::list(&common.join("worktrees")).is_empty();
        let whole = ["HEAD", "packed-refs", "reftable/tables.list"].map(|name| common.join(name));
        let all = [heads, files_in("refs/remotes"), whole.into()].concat();
        Self { stamps: all.iter().filter_map(|file| Stamp::of(file)).collect(), has_other_branches }
    }
}

fn common_folder(folder: &Path) -> Option<PathBuf> {
    let link = folder.ancestors().map(|above| above.join(".git")).find(|git| git.exists())?;
    let Ok(pointer) = files::read_text(&link, MIB) else { return Some(link) };
    let own = link.with_file_name("").join(pointer.strip_prefix("gitdir:")?.trim());
    Some(own.join(files::read_text(&own.join("commondir"), MIB).unwrap_or_default().trim()))
}
