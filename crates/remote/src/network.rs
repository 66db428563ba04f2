//! This machine and its hosts, joined: what the queries and the actions work with.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use forge_host::source::Mode;
use forge_model::Timestamp;
use forge_model::ids::HostName;
use forge_model::live::Topic;
use forge_model::peer::{Client, Observed, Update};
use forge_settings::Settings;
use forge_store::Store;
use futures::future::join_all;
use tokio::sync::{Mutex, watch};
use tokio::time::Instant;

use crate::homes::{self, Arrangement, Machine};
use crate::hosts::{Group, Hosts};
use crate::joining::{self, Boards, Inputs, Part};
use crate::layout::Layout;
use crate::project::Projects;
use crate::remote::Remote;
use crate::status::{Presence, Status};

/// At a start, a project that is new waits this long for a host that comes earlier in the settings to be its home.
const PRECEDENCE: Duration = Duration::from_secs(2);

/// Which of the hosts' projects are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    AllProjects,
    /// Only their clones of this machine's, for a command that is about the current folder.
    OwnProjects,
}

#[derive(Debug)]
pub struct Network {
    pub settings: Settings,
    pub store: Store,
    pub local: Client,
    pub hosts: Hosts,
    pub showing: Showing,
    pub updates: watch::Sender<Update>,
    layouts: RwLock<HashMap<HostName, Layout>>,
    joiner: Mutex<Joiner>,
    started_at: Instant,
}

#[derive(Debug, Default)]
struct Joiner {
    projects: Projects,
    boards: Boards,
    arrangement: Arrangement,
    /// What that was made from.
    machines: Vec<Machine>,
}

impl Network {
    pub fn new(settings: Settings, store: Store, local: Client, showing: Showing) -> Self {
        Self {
            hosts: Hosts::new(settings.clone()),
            updates: watch::Sender::new(local.subscribe().borrow().clone()),
            settings,
            store,
            local,
            showing,
            layouts: RwLock::default(),
            joiner: Mutex::default(),
            started_at: Instant::now(),
        }
    }

    pub fn observed(&self) -> Arc<Observed> {
        self.updates.borrow().observed.clone()
    }

    /// `None` until this machine's own projects are known.
    pub fn known_layout(&self, host: &HostName) -> Option<Layout> {
        self.layouts.read().unwrap_or_else(PoisonError::into_inner).get(host).cloned()
    }

    pub fn layout(&self, host: &HostName) -> Layout {
        self.known_layout(host).unwrap_or_else(|| Layout::empty(host.clone()))
    }

    /// The hosts that the latest update has. A command that has not asked for any connects to none.
    pub fn joined_remotes(&self) -> Vec<Arc<Remote>> {
        if self.observed().hosts.is_empty() { Vec::new() } else { self.hosts.remotes() }
    }

    /// The host that an id is qualified with, and the id as that host has it.
    pub fn owner_of(&self, id: &str) -> Option<(Arc<Remote>, String)> {
        let mut remotes = self.joined_remotes().into_iter();
        remotes
            .find_map(|remote| Some((remote.name().unqualify(id)?.to_owned(), remote)))
            .map(|(own, remote)| (remote, own))
    }

    /// Once it returns, the update has all that this machine and, `with_hosts`, its hosts had told when it was called.
    pub async fn rejoin(&self, with_hosts: bool) {
        let mut joiner = self.joiner.lock().await;
        let local = self.local.subscribe().borrow().clone();
        let groups = if with_hosts { self.hosts.groups() } else { Vec::new() };
        if groups.is_empty() {
            joiner.boards.of(&[], &self.settings.config().scoring, Timestamp::now());
            // The count must never come back to one that a page has seen.
            let observed = match joiner.boards.changes {
                0 => local.observed,
                changes => Arc::new(Observed {
                    task_changes: local.observed.task_changes + changes,
                    ..Observed::clone(&local.observed)
                }),
            };
            self.updates.send_replace(Update { observed, ..local });
            return;
        }
        let remotes: Vec<Arc<Remote>> = groups.iter().flat_map(|group| group.remotes()).collect();
        let statuses: Vec<(HostName, Status)> = remotes.iter().map(|one| (one.name().clone(), one.status())).collect();
        if local.observed.has_read(Topic::Tasks) {
            self.arrange(&mut joiner, &local.observed, &groups, &statuses).await;
        }
        let part = |(host, status): (HostName, Status)| Part { layout: self.layout(&host), status };
        let row = |group: &Arc<Group>| {
            let members = group.members.borrow();
            joining::of_a_group(
                &group.setting.name,
                members.listed.as_ref(),
                members.remotes.values().any(|one| !one.is_gone()),
            )
        };
        let Joiner { boards, arrangement, .. } = &mut *joiner;
        let inputs = Inputs {
            local: &local,
            parts: &statuses.into_iter().map(part).collect::<Vec<_>>(),
            groups: groups.iter().filter_map(row).collect(),
            warnings: &arrangement.warnings,
            scoring: &self.settings.config().scoring,
            now: Timestamp::now(),
        };
        self.updates.send_replace(joining::join(inputs, boards));
    }

    async fn arrange(
        &self,
        joiner: &mut Joiner,
        own: &Observed,
        groups: &[Arc<Group>],
        statuses: &[(HostName, Status)],
    ) {
        let is_early = self.settings.mode == Mode::Server && self.started_at.elapsed() < PRECEDENCE;
        if is_early && statuses.iter().any(|(_, status)| status.is_connecting() && status.picture.is_none()) {
            return;
        }
        let mut workspaces = Vec::new();
        for board in &own.boards {
            workspaces
                .push((board.workspace.clone(), joiner.projects.of(board, &self.settings.environment.variables).await));
        }
        let mut machines = vec![Machine { host: HostName::local(), workspaces: Some(workspaces), is_gone: false }];
        for (host, status) in statuses {
            let checkouts = status.picture.as_ref().map(|picture| picture.outline.checkouts.iter());
            machines.push(Machine {
                host: host.clone(),
                workspaces: checkouts.map(|all| all.map(|one| (one.workspace.clone(), one.project.clone())).collect()),
                is_gone: matches!(status.presence, Presence::Gone(_)),
            });
        }
        let unlisted = groups.iter().filter(|group| group.members.borrow().listed != Some(Ok(())));
        machines.extend(unlisted.map(|group| Machine {
            host: group.setting.name.clone(),
            workspaces: None,
            is_gone: false,
        }));
        if machines == joiner.machines {
            return;
        }
        joiner.machines.clone_from(&machines);
        let environment = self.settings.environment.clone();
        let shows_their_own = self.showing == Showing::AllProjects;
        joiner.arrangement =
            forge_host::blocking(move || homes::arrange(&environment, &machines, shows_their_own)).await;
        self.layouts.write().unwrap_or_else(PoisonError::into_inner).clone_from(&joiner.arrangement.layouts);
    }

    /// Asks each host for the tasks of the projects that it is now the home of. The future waits for them.
    pub fn ask_for_boards(&self) -> impl Future<Output = ()> + use<> {
        let mut asking = Vec::new();
        // Another process needs the boards that this one would take out of the saved pictures.
        let remotes = if self.showing == Showing::AllProjects { self.joined_remotes() } else { Vec::new() };
        for remote in remotes {
            let wanted = self.known_layout(remote.name()).map(|layout| layout.home_folders());
            if let Some(wanted) = wanted.filter(|wanted| *wanted != remote.wanted_boards()) {
                asking.push(tokio::spawn(async move { remote.want_boards(wanted).await }));
            }
        }
        async move { drop(join_all(asking).await) }
    }
}
