//! This machine and its hosts, as the one node that a hub sees. With no hosts it adds nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use forge_host::source::Mode;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::{PlanId, WorkerId};
use forge_model::live::Topic;
use forge_model::peer::{Affected, Answer, Asker, Client, Executed, Peer, Planned, Query, ScreenUpdates, Update};
use forge_model::run::RUN_VARIABLE;
use forge_settings::Settings;
use forge_store::Store;
use futures::future::join_all;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::hosts::Group;
use crate::network::{Network, Showing};
use crate::queries::Questioner;
use crate::remote::Remote;
use crate::{acting, following};

/// A host that answers pings and never finishes its look does not keep a command for longer than this.
const LOOK_TIMEOUT: Duration = Duration::from_secs(60);

/// Its connections end when it is dropped.
#[derive(Debug)]
pub struct AllHosts {
    network: Arc<Network>,
    questioner: Questioner,
    /// A command connects to the hosts only once it wants something of them.
    has_hosts: Arc<AtomicBool>,
    _following: AbortOnDropHandle<()>,
}

impl AllHosts {
    pub fn start(settings: Settings, store: Store, local: Client, showing: Showing) -> Self {
        let is_a_server = settings.mode == Mode::Server;
        let network = Arc::new(Network::new(settings, store, local, showing));
        let has_hosts = Arc::new(AtomicBool::new(is_a_server));
        let following = match is_a_server {
            true => tokio::spawn(following::follow(network.clone())),
            false => tokio::spawn(pass_on_own_updates(network.clone(), has_hosts.clone())),
        };
        Self {
            questioner: Questioner::new(network.clone()),
            network,
            has_hosts,
            _following: AbortOnDropHandle::new(following),
        }
    }

    async fn rejoin(&self) {
        self.network.rejoin(self.has_hosts.load(Ordering::Relaxed)).await;
    }

    /// Reads the sources of these topics on all machines at once.
    async fn refresh(&self, mut topics: Vec<Topic>) -> Result<(), Refusal> {
        let network = &self.network;
        let is_about_hosts = match network.showing {
            Showing::AllProjects => !topics.is_empty(),
            Showing::OwnProjects => topics.contains(&Topic::Workers),
        };
        // A run's agent has no business with other machines.
        let is_a_runs_agent = network.settings.environment.variables.get(RUN_VARIABLE).is_some();
        if !is_about_hosts || is_a_runs_agent || network.settings.config().hosts.is_empty() {
            return network.local.refresh(topics).await;
        }
        // The projects are told apart by their tasks.
        topics.push(Topic::Tasks);
        let groups = network.hosts.groups();
        let of_a_group = async |group: &Arc<Group>| {
            group.listed().await;
            join_all(group.remotes().iter().map(|remote| self.look_at(remote, &topics)).collect::<Vec<_>>())
                .await
                .contains(&true)
        };
        let (own, copied) = tokio::join!(
            network.local.refresh(topics.clone()),
            join_all(groups.iter().map(of_a_group).collect::<Vec<_>>())
        );
        own?;
        if copied.contains(&true) && topics.contains(&Topic::Workers) {
            network.local.catch_up(Affected { ledger: true, ..Affected::default() }).await?;
        }
        self.has_hosts.store(true, Ordering::Relaxed);
        self.rejoin().await;
        network.ask_for_boards().await;
        let finish = async |remote: &Arc<Remote>| {
            if topics.contains(&Topic::Activity)
                && remote.status().is_live()
                && remote.status().copying_problem.is_none()
            {
                remote.note_copying(remote.copy_feed(&network.store, &network.layout(remote.name())).await);
            }
            remote.save().await;
        };
        join_all(network.hosts.remotes().iter().map(finish).collect::<Vec<_>>()).await;
        Ok(())
    }

    /// Says whether it has copied any calls.
    async fn look_at(&self, remote: &Remote, topics: &[Topic]) -> bool {
        // A picture is always whole.
        let all = [topics, &[Topic::Workers]].concat();
        let looking = async {
            (remote as &dyn Peer).refresh(all).await?;
            if topics.contains(&Topic::Costs) { remote.copy_ledger(&self.network.store).await } else { Ok(false) }
        };
        if !remote.reach().await {
            return false;
        }
        let too_slow =
            || Refusal::new(format_args!("It has not finished its look within {} s", LOOK_TIMEOUT.as_secs()));
        let outcome = tokio::time::timeout(LOOK_TIMEOUT, looking).await.unwrap_or_else(|_| Err(too_slow()));
        remote.note_copying(outcome.clone().map(drop));
        outcome == Ok(true)
    }
}

/// So that a command sees how far a long import has got.
async fn pass_on_own_updates(network: Arc<Network>, has_hosts: Arc<AtomicBool>) {
    let mut updates = network.local.subscribe();
    while updates.changed().await.is_ok() {
        network.rejoin(has_hosts.load(Ordering::Relaxed)).await;
    }
}

#[async_trait]
impl Peer for AllHosts {
    fn subscribe(&self) -> watch::Receiver<Update> {
        self.network.updates.subscribe()
    }

    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates {
        match self.network.owner_of(worker.as_str()) {
            Some((remote, own)) => remote.subscribe_to_screen(own.into()),
            None => self.network.local.subscribe_to_screen(worker),
        }
    }

    async fn query(&self, query: Query) -> Result<Answer, Refusal> {
        let answer = match query {
            Query::Refresh { topics } => self.refresh(topics).await.map(Answer::Refresh),
            Query::CatchUp { .. } | Query::SettleHistory {} => self.network.local.query(query).await,
            Query::Recall { order } => return Ok(Answer::Recall(acting::recall(&self.network, &order).await)),
            query => return self.questioner.answer(query).await,
        };
        self.rejoin().await;
        answer
    }

    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal> {
        let conversation = match &action {
            Action::CorrectStretch { conversation, .. } => self.questioner.host_of(conversation).await,
            _ => None,
        };
        acting::plan(&self.network, asker, via, id, action, conversation).await
    }

    async fn confirm(&self, asker: Asker, work: String) -> Executed {
        let executed = acting::confirm(&self.network, asker, &work).await;
        if self.network.settings.mode == Mode::Command {
            // So that the next command has the change, even if the host is silent by then.
            join_all(self.network.joined_remotes().iter().map(|remote| remote.save()).collect::<Vec<_>>()).await;
        }
        executed
    }
}
