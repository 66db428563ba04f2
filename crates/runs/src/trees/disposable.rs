//! What in a worktree can be made again: installed dependencies, caches and build output.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files::MIB;
use walkdir::WalkDir;

/// Folders that package managers fill.
const INSTALLED: [&str; 3] = ["node_modules", "bower_components", ".venv"];
/// Folders that only tools write in. So is any that has a `CACHEDIR.TAG`.
const CACHES: [&str; 16] = [
    ".pnpm-store",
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
const VIRTUAL_ENVIRONMENT: &str = "pyvenv.cfg";
/// What Python puts in a virtual environment. Some people put their own source beside these.
const ENVIRONMENT_PARTS: [&str; 11] = [
    VIRTUAL_ENVIRONMENT,
    "bin",
    "include",
    "lib",
    "lib64",
    "share",
    "etc",
    "man",
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
];
/// The files that say how the project in their folder is installed or built.
pub(super) const MANIFESTS: [&str; 24] = [
    "package.json",
    "pnpm-workspace.yaml",
    ".npmrc",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "CMakeLists.txt",
    "Package.swift",
    "Podfile",
    "Makefile",
    "justfile",
    ".gitmodules",
];
/// People keep source in folders with these names too, so they count only at the top or beside a manifest.
const BUILD_FOLDERS: [&str; 13] = [
    "target", "build", "_build", ".build", "dist", "out", "bin", "obj", "coverage", "vendor", "deps", ".cache", "Pods",
];
const COMPILED: [&str; 6] = ["o", "a", "so", "pyc", "class", "rlib"];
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
        if let Some(&verdict) = self.verdicts.get(folder) {
            return verdict;
        }
        let is_installed = INSTALLED.iter().any(|name| folder.ends_with(name)) || self.is_of_an_environment(folder);
        let verdict = !self.tracked_folders.contains(folder) && (is_installed || self.is_a_cache(folder));
        self.verdicts.insert(folder.into(), verdict);
        verdict
    }

    pub fn is_a_cache(&self, folder: &Path) -> bool {
        let has = |name| self.top.join(folder).join(name).exists();
        CACHES.iter().any(|name| folder.ends_with(name))
            || folder.extension().is_some_and(|end| end == "egg-info")
            || (has("CACHEDIR.TAG") && !has(VIRTUAL_ENVIRONMENT))
    }

    /// It is a virtual environment with nothing else in it, or is a part of one.
    fn is_of_an_environment(&self, path: &Path) -> bool {
        let is_a_part = |path: &Path| ENVIRONMENT_PARTS.iter().any(|name| path.ends_with(name));
        let path = self.top.join(path);
        if path.join(VIRTUAL_ENVIRONMENT).exists() {
            return fs::read_dir(path).into_iter().flatten().flatten().all(|entry| is_a_part(&entry.path()));
        }
        is_a_part(&path) && path.with_file_name(VIRTUAL_ENVIRONMENT).exists()
    }

    /// For a path that git ignores.
    pub fn is_build_folder(&self, path: &Path) -> bool {
        let folder = self.top.join(path);
        let is_in_a_project =
            || folder.parent() == Some(self.top) || MANIFESTS.iter().any(|name| folder.with_file_name(name).exists());
        BUILD_FOLDERS.iter().any(|name| path.ends_with(name)) && folder.is_dir() && is_in_a_project()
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
