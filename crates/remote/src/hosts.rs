//! Keeps a [`Remote`] for each host in the settings, and for each pod that a cluster lists.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::ids::HostName;
use forge_settings::{Environment, HostSetting, HostWay, Pods, Settings};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::remote::{FIRST_WAIT, Remote};
use crate::saved::Saved;
use crate::status::Presence;
use crate::transport::{Pod, Route, list_pods};

const LIST_PAUSE: Duration = Duration::from_secs(5);
/// So long a pod that has gone is listed, and its claims are in the inbox.
const GONE_FOR: Duration = Duration::from_hours(7 * 24);

/// One entry of the settings. Its connections end when it is dropped.
#[derive(Debug)]
pub struct Group {
    pub setting: HostSetting,
    pub members: watch::Sender<Members>,
    _listing: Option<AbortOnDropHandle<()>>,
}

#[derive(Debug, Clone, Default)]
pub struct Members {
    pub remotes: BTreeMap<HostName, Arc<Remote>>,
    /// `None` until a cluster has been asked for the first time. The error says why its pods are not known.
    pub listed: Option<Result<(), String>>,
}

/// The hosts of one process. None is connected to before [`Self::groups`] is first called.
#[derive(Debug)]
pub struct Hosts {
    settings: Settings,
    groups: std::sync::Mutex<Vec<Arc<Group>>>,
    pub(crate) changes: watch::Sender<()>,
}

impl Hosts {
    pub fn new(settings: Settings) -> Self {
        Self { settings, groups: Default::default(), changes: watch::Sender::default() }
    }

    /// As the settings now have them, in their order.
    pub(crate) fn groups(&self) -> Vec<Arc<Group>> {
        let mut groups = self.groups.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let known_or_new = |setting: &HostSetting| {
            let known = groups.iter().find(|group| group.setting == *setting).cloned();
            known.unwrap_or_else(|| Arc::new(Group::start(setting.clone(), &self.settings, self.changes.clone())))
        };
        *groups = self.settings.config().hosts.iter().map(known_or_new).collect();
        groups.clone()
    }

    pub(crate) fn remotes(&self) -> Vec<Arc<Remote>> {
        self.groups().iter().flat_map(|group| group.remotes()).collect()
    }

    pub(crate) fn get(&self, name: &HostName) -> Option<Arc<Remote>> {
        self.remotes().into_iter().find(|remote| remote.name() == name)
    }

    /// Connects to one host and to no other, for a run that works there. `None` if the settings no longer have it.
    pub fn only(settings: &Settings, name: &HostName) -> Option<Arc<Remote>> {
        let own = name.group().unwrap_or_else(|| name.clone());
        let setting = settings.config().hosts.iter().find(|setting| setting.name == own)?.clone();
        let pod = name.as_str().strip_prefix(own.pod("").as_str()).map(Into::into);
        Some(Arc::new(Remote::start(Route { setting, pod }, Presence::Present, settings, watch::Sender::default())))
    }

    /// Whether this is a pod that its cluster says it does not have.
    pub async fn has_lost(settings: &Settings, remote: &Remote) -> bool {
        let Route { setting: HostSetting { way: HostWay::Kubectl(pods), .. }, pod: Some(name) } = remote.route() else {
            return false;
        };
        list_pods(pods, &settings.environment.variables).await.is_ok_and(|all| all.iter().all(|pod| pod.name != *name))
    }

    /// Deletes what was last heard of a host that has been removed, or of each of its pods.
    pub fn forget_removed(environment: &Environment, name: &HostName) -> std::io::Result<()> {
        let pods = Saved::pods_of(environment, name).into_iter().map(|pod| name.pod(&pod));
        pods.chain([name.clone()]).try_for_each(|host| Saved::forget(environment, &host))
    }

    /// Forgets a pod that has gone.
    pub(crate) fn forget(&self, name: &HostName) -> std::io::Result<()> {
        Saved::forget(&self.settings.environment, name)?;
        for group in self.groups() {
            group.members.send_modify(|members| drop(members.remotes.remove(name)));
        }
        self.changes.send_replace(());
        Ok(())
    }
}

impl Group {
    fn start(setting: HostSetting, settings: &Settings, changes: watch::Sender<()>) -> Self {
        let members = watch::Sender::new(Members::default());
        let starter =
            Starter { setting: setting.clone(), settings: settings.clone(), members: members.clone(), changes };
        let HostWay::Kubectl(pods) = setting.way.clone() else {
            starter.add(None, Presence::Present);
            members.send_modify(|members| members.listed = Some(Ok(())));
            return Self { setting, members, _listing: None };
        };
        for pod in Saved::pods_of(&settings.environment, &setting.name) {
            let saved = Saved::read(&settings.environment, &setting.name.pod(&pod)).unwrap_or_default();
            // It is connected to once the cluster has listed it.
            let presence = if let gone @ Presence::Gone(_) = saved.presence { gone } else { Presence::Pending };
            starter.add(Some(pod), presence);
        }
        Self { setting, members, _listing: Some(AbortOnDropHandle::new(tokio::spawn(starter.follow(pods)))) }
    }

    pub fn remotes(&self) -> Vec<Arc<Remote>> {
        self.members.borrow().remotes.values().cloned().collect()
    }

    /// Waits for the first list of its pods.
    pub async fn listed(&self) {
        let mut members = self.members.subscribe();
        if tokio::time::timeout(FIRST_WAIT, members.wait_for(|members| members.listed.is_some())).await.is_err() {
            let problem = format!("kubectl has not listed its pods within {} s", FIRST_WAIT.as_secs());
            self.members.send_modify(|members| members.listed = Some(Err(problem)));
        }
    }
}

struct Starter {
    setting: HostSetting,
    settings: Settings,
    members: watch::Sender<Members>,
    changes: watch::Sender<()>,
}

impl Starter {
    fn add(&self, pod: Option<String>, presence: Presence) {
        let route = Route { setting: self.setting.clone(), pod };
        let remote = Arc::new(Remote::start(route, presence, &self.settings, self.changes.clone()));
        self.members.send_modify(|members| drop(members.remotes.insert(remote.name().clone(), remote)));
    }

    async fn follow(self, pods: Pods) {
        loop {
            let listed = match list_pods(&pods, &self.settings.environment.variables).await {
                Ok(all) => {
                    self.take_in(&all).await;
                    Ok(())
                }
                // Its pods may all be there still, so none is called gone.
                Err(failure) => Err(failure.sentence),
            };
            self.members.send_modify(|members| members.listed = Some(listed));
            self.changes.send_replace(());
            tokio::time::sleep(LIST_PAUSE).await;
        }
    }

    async fn take_in(&self, listed: &[Pod]) {
        let mut unlisted = self.members.borrow().remotes.clone();
        for pod in listed {
            let presence = if pod.is_running { Presence::Present } else { Presence::Pending };
            match unlisted.remove(&self.setting.name.pod(&pod.name)) {
                Some(remote) => remote.set_presence(presence),
                None => self.add(Some(pod.name.clone()), presence),
            }
        }
        let environment = &self.settings.environment;
        for (name, remote) in unlisted {
            let status = remote.status();
            let is_forgotten = match status.presence {
                // Another process may have dismissed it.
                Presence::Gone(since) => since + GONE_FOR < Timestamp::now() || !Saved::has(environment, &name),
                _ => status
                    .picture
                    .is_none_or(|picture| picture.workers.is_empty() && picture.outline.checkouts.is_empty()),
            };
            if is_forgotten {
                self.members.send_modify(|members| drop(members.remotes.remove(&name)));
                // If this fails, the next process finds it gone again.
                let _ = Saved::forget(environment, &name);
            } else if !remote.is_gone() {
                remote.set_presence(Presence::Gone(Timestamp::now()));
                remote.save().await;
            }
        }
    }
}
