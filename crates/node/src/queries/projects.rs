//! Finds the projects that the agents' logs and the live panes point to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::Timestamp;
use forge_model::settings::FoundProject;
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_settings::Environment;
use forge_store::StoreError;

use super::usage::in_their_projects;
use crate::resources::Resources;

const MOST_PROJECTS: usize = 12;

/// What has been seen of one folder.
#[derive(Default)]
struct Signs {
    workers: usize,
    last_call_at: Option<Timestamp>,
}

pub async fn found(node: &Resources) -> Result<Vec<FoundProject>, StoreError> {
    let snapshot = node.snapshot();
    let mut folders: HashMap<PathBuf, Signs> = HashMap::new();
    for folder in snapshot.workers.iter().filter_map(|worker| worker.folder.as_ref()) {
        folders.entry(folder.into()).or_default().workers += 1;
    }
    if node.store.exists() {
        let slice = Slice { period: Timestamp::MIN..Timestamp::MAX, grain: Grain::Whole, detail: Detail::Owners };
        let groups = in_their_projects(node, node.store.usage(&slice, &[]).await?).await?;
        for group in groups.into_iter().filter(|group| group.host.is_local()) {
            let Some(folder) = group.owner.folder else { continue };
            let signs = folders.entry(folder.into()).or_default();
            signs.last_call_at = signs.last_call_at.max(Some(group.latest));
        }
    }
    folders.retain(|folder, _| snapshot.folders.workspace_of(folder).is_none());
    let environment = node.settings.environment.clone();
    let searched = snapshot.searched.clone().unwrap_or_default();
    Ok(forge_host::blocking(move || as_projects(folders, &searched, &environment)).await)
}

fn as_projects(folders: HashMap<PathBuf, Signs>, searched: &[PathBuf], environment: &Environment) -> Vec<FoundProject> {
    let home = files::real_path(&environment.home);
    let forge_home = environment.real_forge_home();
    let searched: Vec<PathBuf> = searched.iter().map(|folder| files::real_path(folder)).collect();
    let mut projects: BTreeMap<PathBuf, FoundProject> = BTreeMap::new();
    for (folder, signs) in folders {
        let Ok(folder) = folder.canonicalize() else { continue };
        let store = forge_tasks::locate(&folder);
        let root = store.as_ref().map_or_else(|| repository_of(&folder, &home), |store| store.root().into());
        if home.starts_with(&root) || root.starts_with(&forge_home) || searched.contains(&root) {
            continue;
        }
        let project = projects.entry(root).or_insert_with_key(|root| FoundProject {
            path: root.display().to_string(),
            has_tasks: store.is_some(),
            workers: 0,
            last_call_at: None,
        });
        project.workers += signs.workers;
        project.last_call_at = project.last_call_at.max(signs.last_call_at);
    }
    let mut projects: Vec<FoundProject> = projects.into_values().collect();
    projects.sort_by_key(|project| Reverse((project.has_tasks, project.workers > 0, project.last_call_at)));
    projects.truncate(MOST_PROJECTS);
    projects
}

/// The checkout that it is in, or else the folder itself. A repository of dotfiles is no project.
fn repository_of(folder: &Path, home: &Path) -> PathBuf {
    let mut below_home = folder.ancestors().take_while(|above| *above != home);
    below_home.find(|above| above.join(".git").exists()).unwrap_or(folder).into()
}
