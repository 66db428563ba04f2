//! The secrets that a run's work and words must not give away.

use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::run::RunSpec;
use forge_secrets::Scanner;
use walkdir::{DirEntry, WalkDir};

/// Enough for `apps/web/config/.env`.
const ENV_FILE_DEPTH: usize = 4;

/// It knows the secrets that a run's programs are given: those in their variables, and in the project's `.env` files.
pub fn scanner_for(variables: &Variables, spec: &RunSpec) -> Scanner {
    scanner_in(variables, spec.checkout.iter().chain([&spec.workspace_folder]).map(Path::new))
}

pub(crate) fn scanner_in<'a>(variables: &Variables, projects: impl IntoIterator<Item = &'a Path>) -> Scanner {
    let mut scanner = Scanner::knowing(variables.iter());
    for file in projects.into_iter().flat_map(env_files) {
        scanner.learn_from_file(&files::read_text(&file, MIB).unwrap_or_default());
    }
    scanner
}

/// Those of a project, and of the packages in it.
fn env_files(project: &Path) -> Vec<PathBuf> {
    let name_of = |entry: &DirEntry| entry.file_name().to_string_lossy().to_lowercase();
    let is_worth_a_look = |entry: &DirEntry| {
        let name = name_of(entry);
        !entry.file_type().is_dir()
            || !(name.starts_with('.') || ["node_modules", "target", "vendor"].contains(&&*name))
    };
    let is_an_env_file = |entry: &DirEntry| {
        let name = name_of(entry);
        let is_an_example = ["example", "sample", "template"].iter().any(|word| name.contains(word));
        (name.starts_with(".env") || name.ends_with(".env")) && !is_an_example
    };
    let entries = WalkDir::new(project).min_depth(1).max_depth(ENV_FILE_DEPTH).into_iter();
    entries.filter_entry(is_worth_a_look).flatten().filter(is_an_env_file).map(DirEntry::into_path).collect()
}
