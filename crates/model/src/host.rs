//! Other machines, as people see them, and how what is on them is named.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;
use crate::ids::{HostName, TaskKey, WorkspaceName};
use crate::task::Board;
use crate::worker::Agent;

impl HostName {
    const LOCAL: &str = "local";
    const LENGTH: usize = 40;

    /// The machine that the hub is on.
    pub fn local() -> Self {
        Self::LOCAL.into()
    }

    pub fn is_local(&self) -> bool {
        self.as_str() == Self::LOCAL
    }

    /// A name that a person may give a host. It is also the name of a file.
    pub fn checked(given: &str) -> Result<Self, BadValue> {
        let is_plain = given.len() <= Self::LENGTH
            && given.starts_with(|c: char| c.is_ascii_alphanumeric())
            && given.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !is_plain || given.eq_ignore_ascii_case(Self::LOCAL) {
            let allowed = format!("up to {} letters, digits, dots, - and _, other than local", Self::LENGTH);
            return Err(BadValue::new(given, "a host's name", allowed));
        }
        Ok(given.into())
    }

    pub fn pod(&self, pod: &str) -> Self {
        format!("{self}:{pod}").into()
    }

    /// For a pod, the name that it has in the settings with the others.
    pub fn group(&self) -> Option<Self> {
        self.as_str().split_once(':').map(|(group, _)| group.into())
    }

    /// Whether a person who typed this means it, by its own name or its group's.
    pub fn is_meant_by(&self, typed: &str) -> bool {
        let group = self.as_str().split(':').next().unwrap_or_default();
        [self.as_str(), group].iter().any(|name| name.eq_ignore_ascii_case(typed.trim()))
    }

    /// An id or a name of this host's, as it is known on others.
    pub fn qualify(&self, own: impl std::fmt::Display) -> String {
        format!("{own}@{self}")
    }

    /// Undoes [`Self::qualify`].
    pub fn unqualify<'a>(&self, qualified: &'a str) -> Option<&'a str> {
        qualified.strip_suffix(self.as_str())?.strip_suffix('@')
    }

    /// A folder or a file on this host, as `scp` writes it. It is never a path on the hub's machine.
    pub fn place(&self, path: &str) -> String {
        format!("{self}:/{}", path.trim_start_matches('/'))
    }

    /// The host of a [place](Self::place), or of a path on the hub's machine.
    pub fn of_place(place: &str) -> Self {
        match place.split_once(":/") {
            Some((host, _)) if !place.starts_with('/') => host.into(),
            _ => Self::local(),
        }
    }
}

impl Default for HostName {
    fn default() -> Self {
        Self::local()
    }
}

/// Whether what is shown of a host is current.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HostState {
    Live,
    /// It does not answer. What is shown was true at its `as_of`.
    Stale,
    /// It does not answer, and there is nothing older to show.
    Unreachable,
}

/// Another machine. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub name: HostName,
    pub state: HostState,
    /// Of its FORGE.
    pub version: Option<String>,
    /// How many it has, or last had.
    pub workers: Option<usize>,
    /// The limit in its own settings.
    pub max_workers: Option<usize>,
    /// When it last answered, unless it is live.
    #[schemars(with = "Option<crate::Time>")]
    pub as_of: Option<Timestamp>,
    /// Why it is not live.
    pub problem: Option<String>,
    /// The first try to reach it has yet to end.
    pub is_connecting: bool,
    /// It was a pod, and its cluster no longer lists it.
    pub is_gone: bool,
    /// Those that FORGE can start there.
    pub agents: Vec<Agent>,
    pub workspaces: Vec<HostWorkspace>,
    /// The tasks that are ready in their home, and that were claimed on this host since they last changed there.
    pub claimed: Vec<TaskKey>,
    /// The tasks that are open in their home, and that were closed on this host since they last changed there.
    pub closed: Vec<TaskKey>,
}

/// A project that a host has. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HostWorkspace {
    pub name: WorkspaceName,
    /// On that host.
    pub folder: String,
    /// Its tasks are read and changed there. Otherwise it is a clone.
    pub is_home: bool,
}

impl Host {
    /// One that nothing is known of.
    pub fn named(name: HostName) -> Self {
        Self {
            name,
            state: HostState::Unreachable,
            version: None,
            workers: None,
            max_workers: None,
            as_of: None,
            problem: None,
            is_connecting: false,
            is_gone: false,
            agents: Vec::new(),
            workspaces: Vec::new(),
            claimed: Vec::new(),
            closed: Vec::new(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.state == HostState::Live
    }

    /// It should answer, and does not.
    pub fn is_in_trouble(&self) -> bool {
        !self.is_live() && !self.is_connecting && !self.is_gone
    }

    pub fn folder_of(&self, workspace: &WorkspaceName) -> Option<&str> {
        let own = self.workspaces.iter().filter(|own| own.name == *workspace);
        own.min_by_key(|own| !own.is_home).map(|own| own.folder.as_str())
    }

    /// Whether the tasks of each project that it is the home of have come.
    pub fn has_all_its_tasks(&self, boards: &[Arc<Board>]) -> bool {
        let has_come = |own: &HostWorkspace| boards.iter().any(|board| board.workspace.name == own.name);
        !self.is_live() || self.workspaces.iter().all(has_come)
    }

    /// Whether its clone says that someone has this task, or has done it. A pod that has gone holds none.
    pub fn holds(&self, task: &TaskKey) -> bool {
        !self.is_gone && (self.claimed.contains(task) || self.closed.contains(task))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_or_a_place_always_ends_up_with_the_host_that_gave_it() {
        let big = HostName::from("big");
        let other = HostName::from("other");
        assert_eq!(other.unqualify(&big.qualify("a@other")), None);
        assert_eq!(big.unqualify(&big.qualify("a@other")), Some("a@other"));
        assert_eq!(HostName::of_place(&big.place("other:/code")), big);
        assert_eq!(HostName::of_place(&big.pod("a-0").place("/code")), big.pod("a-0"));
        assert!(HostName::of_place("/odd:/folder").is_local());
    }

    #[test]
    fn a_name_is_plain_and_not_the_hubs_own() {
        for name in ["", "Local", "-oProxyCommand", "../x", "a b", "a:b", "a@b", &"x".repeat(41)] {
            assert!(HostName::checked(name).is_err(), "{name}");
        }
        assert!(HostName::checked("gpu-2.lan").is_ok());
    }
}
