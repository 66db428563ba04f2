//! What in a worktree can be made again: installed dependencies, caches and build output.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use forge_host::files::MIB;
use walkdir::WalkDir;

/// Folders that only package managers and tools write in.
const DEPENDENCIES: [&str; 19] = [
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".venv",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".terraform",
    ".dart_tool",
    ".zig-cache",
];
/// A folder with one of these is a cache or a virtual environment, whatever its name.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// People keep source in folders with these names too.
const BUILD_FOLDERS: [&str; 13] = [
    "target", "build", "_build", ".build", "dist", "out", "bin", "obj", "coverage", "vendor", "deps", ".cache", "Pods",
];
const COMPILED: [&str; 7] = ["o", "a", "so", "obj", "pyc", "class", "rlib"];
/// More than anyone writes by hand.
const LARGE_FOLDER: u64 = MIB;

pub(crate) struct Disposables<'a> {
    top: &'a Path,
    /// A project that commits files in such a folder means to keep it.
    tracked_folders: HashSet<&'a Path>,
    verdicts: HashMap<PathBuf, bool>,
}

impl<'a> Disposables<'a> {
    pub fn new(top: &'a Path, tracked: impl Iterator<Item = &'a PathBuf>) -> Self {
        let tracked_folders = tracked.flat_map(|file| file.ancestors()).collect();
        Self { top, tracked_folders, verdicts: HashMap::new() }
    }

    /// The outermost folder of dependencies that is or holds this path.
    pub fn dependencies_around(&mut self, path: &Path) -> Option<PathBuf> {
        let upwards: Vec<&Path> = path.ancestors().filter(|folder| folder.file_name().is_some()).collect();
        upwards.into_iter().rev().find(|folder| self.holds_dependencies(folder)).map(Into::into)
    }

    fn holds_dependencies(&mut self, folder: &Path) -> bool {
        *self.verdicts.entry(folder.into()).or_insert_with(|| {
            let is_named_so = DEPENDENCIES.iter().any(|name| folder.ends_with(name))
                || folder.extension().is_some_and(|end| end == "egg-info");
            let is_marked = || MARKERS.iter().any(|marker| self.top.join(folder).join(marker).exists());
            !self.tracked_folders.contains(folder) && (is_named_so || is_marked())
        })
    }

    /// For a path that git ignores.
    pub fn is_build_folder(&self, path: &Path) -> bool {
        BUILD_FOLDERS.iter().any(|name| path.ends_with(name)) && self.top.join(path).is_dir()
    }

    /// For a path that git ignores.
    pub fn is_compiled(&self, path: &Path) -> bool {
        path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known)) && self.top.join(path).is_file()
    }
}

pub(crate) fn is_large(folder: &Path) -> bool {
    let files = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    let sizes = files.filter_map(|entry| entry.metadata().ok().filter(|facts| facts.is_file())).map(|file| file.len());
    let mut total = 0;
    folder.is_dir()
        && sizes.into_iter().any(|size| {
            total += size;
            total > LARGE_FOLDER
        })
}
