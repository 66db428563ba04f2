//! Settles br's `external:PROJECT:CAPABILITY` edges.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use forge_host::files;
use forge_host::process::Variables;
use forge_model::ids::TaskId;
use forge_model::task::Status;

use super::layout::{Contents, Layout};
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;

/// The issue files of the configured projects, each with its project's name.
pub fn issue_files(projects: &BTreeMap<String, PathBuf>, variables: &Variables) -> Vec<(String, PathBuf)> {
    let files_of = |root: &PathBuf| match Layout::of(&root.join(".beads"), None, variables).contents {
        Contents::Files(files) => files,
        Contents::Dolt { .. } | Contents::Unreadable(_) => Vec::new(),
    };
    projects.iter().flat_map(|(name, root)| files_of(root).into_iter().map(|file| (name.clone(), file))).collect()
}

/// The targets that are delivered: those whose project has a closed issue labelled `provides:CAPABILITY`.
/// A project that cannot be read delivers nothing, as for br.
pub fn provided(issue_files: &[(String, PathBuf)]) -> BTreeSet<TaskId> {
    let mut provided = BTreeSet::new();
    for (project, file) in issue_files {
        let mut parsed = Parsed::default();
        parsed.read(&files::read_text(file, SIZE_LIMIT).unwrap_or_default(), file, Dialect::Beads);
        let labels = parsed.tasks.iter().filter(|task| task.status == Status::Closed).flat_map(|task| &task.labels);
        let capabilities = labels.filter_map(|label| label.strip_prefix("provides:"));
        provided.extend(capabilities.map(|capability| format!("external:{project}:{capability}").into()));
    }
    provided
}
