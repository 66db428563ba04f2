//! Where each of a host's workspaces belongs among all, and so how its names read on the hub.

use std::collections::BTreeSet;

use forge_model::ids::{HostName, TaskKey, WorkspaceName};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    pub host: HostName,
    pub places: Vec<Place>,
}

/// One of the host's workspaces that is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// These two are as the host has them.
    pub own_name: WorkspaceName,
    pub own_folder: String,
    /// These two are those of the project's home, as the hub has them.
    pub name: WorkspaceName,
    pub path: String,
    pub is_home: bool,
}

impl Layout {
    pub fn empty(host: HostName) -> Self {
        Self { host, places: Vec::new() }
    }

    /// The folders of the projects that it is the home of.
    pub fn home_folders(&self) -> BTreeSet<String> {
        self.places.iter().filter(|place| place.is_home).map(|place| place.own_folder.clone()).collect()
    }

    pub fn named(&self, own_name: &WorkspaceName) -> Option<&Place> {
        self.places.iter().find(|place| place.own_name == *own_name)
    }

    pub fn at(&self, own_folder: &str) -> Option<&Place> {
        self.places.iter().find(|place| place.own_folder == own_folder)
    }

    /// The host's copy of a workspace that the hub has this name for.
    pub fn of(&self, name: &WorkspaceName) -> Option<&Place> {
        self.places.iter().filter(|place| place.name == *name).min_by_key(|place| !place.is_home)
    }

    pub fn name(&self, own_name: &WorkspaceName) -> Option<WorkspaceName> {
        Some(self.named(own_name)?.name.clone())
    }

    pub fn task(&self, own: TaskKey) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.name(&own.workspace)?, id: own.id })
    }

    /// That of its project's home, or else a place on the host.
    pub fn workspace_path(&self, own_folder: &str) -> String {
        self.at(own_folder).map_or_else(|| self.host.place(own_folder), |place| place.path.clone())
    }

    pub fn id<T: From<String> + std::fmt::Display>(&self, own: &T) -> T {
        self.host.qualify(own).into()
    }
}
