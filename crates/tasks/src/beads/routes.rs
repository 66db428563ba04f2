//! Where a tracker's settings say that other projects are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::health::{Source, Warning};
use forge_model::task::across::Routes;
use serde::Deserialize;

use super::layout::unreadable;
use crate::locate;

#[derive(Deserialize)]
struct Route {
    prefix: String,
    /// From the folder that holds `.beads`.
    path: PathBuf,
}

/// `projects` are the store's `external_projects`.
pub fn read(store: &Path, projects: &BTreeMap<String, PathBuf>, warnings: &mut Vec<Warning>) -> Routes {
    let file = store.join("routes.jsonl");
    let text = files::read_optional_text(&file, MIB).map_err(|error| warnings.push(unreadable(&file, &error)));
    let mut prefixes = BTreeMap::new();
    for (line, number) in text.ok().flatten().unwrap_or_default().lines().map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match serde_json::from_str::<Route>(line) {
            // As for bd, the first route of a prefix counts.
            Ok(Route { prefix, path }) => {
                prefixes.entry(prefix).or_insert_with(|| workspace_at(&store.with_file_name("").join(path)));
            }
            Err(_) => {
                let message = "This is not a route with a prefix and a path, so it is ignored";
                warnings.push(Warning::new(Source::Tasks, message).in_file(&file).at_line(number));
            }
        }
    }
    let projects = projects.iter().map(|(name, folder)| (name.to_lowercase(), workspace_at(folder))).collect();
    Routes { projects, prefixes }
}

/// A worktree or a redirect stands for the workspace that it shares.
fn workspace_at(folder: &Path) -> String {
    locate(folder).as_ref().map_or(folder, |location| location.root()).display().to_string()
}
