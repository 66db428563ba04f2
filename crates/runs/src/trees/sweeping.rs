//! Removes from a reused tree what a check could pass on and a fresh clone would not have. The rest saves time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::ids::TreeId;
use walkdir::WalkDir;

use super::disposable::{Disposables, is_large};
use super::pool::CheckTree;
use super::tree::remove_all;

/// A build folder with one of these is made by a tool that never uses the output of a source that has gone.
const EXACT_BUILDERS: [&str; 2] = ["CMakeCache.txt", "build.ninja"];

impl CheckTree {
    /// Removes what earlier checks have left, but for dependencies and build output.
    pub(super) async fn sweep(&self) -> Result<(), Refusal> {
        let top = &self.tree.git.folder;
        let provisions = self.tree.provisions();
        let strays = self.tree.strays_not_provided().await?;
        let tracked = self.tree.git.paths(&["ls-files", "-z"]).await?;
        let mut disposables = Disposables::new(top, tracked.iter());
        let is_built = |path: &PathBuf| {
            disposables.is_build_folder(path) || disposables.is_compiled(path) || is_large(&top.join(path))
        };
        let ignored: Vec<PathBuf> = strays.ignored.into_iter().filter(|path| !is_built(path)).collect();
        for path in strays.untracked.iter().chain(&ignored) {
            if disposables.dependencies_around(path).is_none() && !provisions.has_any_below(path) {
                remove_all(&top.join(path))?;
            }
        }
        Ok(())
    }

    /// Most compilers leave the output of a source that has gone. A build folder with a file of such a name goes.
    pub(super) async fn remove_stale_builds(&self, files: TreeId) -> Result<(), Refusal> {
        let tree = &self.tree;
        let mut provisions = self.tree.provisions();
        let before = provisions.built_from.replace(files.clone()).unwrap_or_else(|| files.clone());
        // It fails if git has pruned the earlier files, and then any of them may have gone.
        let gone = tree.git.differing(&["--diff-filter=D", before.as_str(), files.as_str()]).await;
        let stems = gone.map(|paths| paths.iter().map(|path| stem_of(path)).collect::<HashSet<_>>());
        let is_stale = |output: &Path| {
            let Ok(stems) = &stems else { return true };
            let mut inside = WalkDir::new(output).follow_root_links(false).into_iter().flatten();
            !stems.is_empty() && inside.any(|file| stems.contains(&stem_of(file.path())))
        };
        let mut disposables = Disposables::new(&tree.git.folder, [].iter());
        for path in tree.strays_not_provided().await?.ignored {
            let output = tree.git.folder.join(&path);
            let is_spared = disposables.dependencies_around(&path).is_some()
                || provisions.has_any_below(&path)
                || EXACT_BUILDERS.iter().any(|sign| output.join(sign).exists());
            if !is_spared && is_stale(&output) {
                remove_all(&output)?;
            }
        }
        tree.save(&provisions)
    }

    /// Removes what the last set-up made, but for dependencies.
    pub(super) fn remove_generated(&self) -> Result<(), Refusal> {
        let top = &self.tree.git.folder;
        let mut provisions = self.tree.provisions();
        provisions.setup = None;
        self.tree.save(&provisions)?;
        let mut disposables = Disposables::new(top, [].iter());
        let mut generated = provisions.generated().filter(|path| disposables.dependencies_around(path).is_none());
        generated.try_for_each(|path| remove_all(&top.join(path)))
    }
}

/// `money`, for `src/money.ts` and for `dist/money.d.ts`.
fn stem_of(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into()
}
