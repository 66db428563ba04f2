//! Answers a query for all machines: from the one that has the thing, from the copies in `forge.db`, or from each.

mod asking;
mod conversations;
mod spend;

use std::sync::Arc;

use forge_model::action::Refusal;
use forge_model::activity::Entry;
use forge_model::ids::{ConversationId, HostName, TaskKey, WorkspaceName};
use forge_model::peer::{Answer, Observed, Peer, Query};
use forge_model::run::RunChoices;
use forge_model::views::SpawnChoices;

use crate::copying::accepted;
use crate::network::Network;
use crate::remote::Remote;
use asking::Asking;
use conversations::Conversations;
use spend::Spend;

#[derive(Debug)]
pub struct Questioner {
    network: Arc<Network>,
    asking: Asking,
    conversations: Conversations,
    spend: Spend,
}

impl Questioner {
    pub fn new(network: Arc<Network>) -> Self {
        let asking = Asking::new(network.clone());
        Self { conversations: Conversations::new(asking.clone()), spend: Spend::new(asking.clone()), asking, network }
    }

    /// `None` for one of this machine's.
    pub async fn host_of(&self, conversation: &ConversationId) -> Option<HostName> {
        Some(self.conversations.keeper_of(conversation).await?.name().clone())
    }

    pub async fn answer(&self, mut query: Query) -> Result<Answer, Refusal> {
        let local = &self.network.local;
        let observed = self.network.observed();
        // The ledger can have the spend of hosts that have been removed.
        if observed.hosts.is_empty() && !matches!(query, Query::Usage { .. } | Query::UsageSince { .. }) {
            return local.query(query).await;
        }
        if let Some(remote) = self.readdress(&mut query).await {
            return Ok(match remote.query(query).await? {
                Answer::CallsOf(calls) => Answer::CallsOf(
                    calls.into_iter().map(|call| accepted(remote.name(), call)).collect::<Result<_, _>>()?,
                ),
                // Its runs work where it is.
                Answer::RunChoices(choices) => Answer::RunChoices(RunChoices { sites: Vec::new(), ..choices }),
                answer => answer,
            });
        }
        Ok(match query {
            Query::Usage { slice, steps } => {
                Answer::Usage(self.spend.in_their_homes(local.usage(slice, steps).await?).await)
            }
            Query::UsageSince { start, folder: None, steps } => {
                Answer::UsageSince(self.spend.since(start, steps).await?)
            }
            Query::Stints { beads } => Answer::Stints(self.spend.stints(beads).await?),
            Query::Closures { since } => Answer::Closures(self.spend.closures(since).await?),
            Query::Conversations { query, period } => {
                Answer::Conversations(self.conversations.list(query, period).await?)
            }
            Query::Conversation { id } => Answer::Conversation(self.conversations.details(id).await?),
            Query::SpawnChoices {} => Answer::SpawnChoices(self.spawn_choices(&observed).await?),
            query => match local.query(query.clone()).await? {
                Answer::Feed(entries) => {
                    Answer::Feed(entries.into_iter().map(|entry| with_its_state(entry, &observed)).collect())
                }
                Answer::RunChoices(mut choices) if let Query::RunChoices { workspace } = &query => {
                    choices.sites = observed.sites(workspace);
                    Answer::RunChoices(choices)
                }
                answer => answer,
            },
        })
    }

    /// If a query is about one thing on one host, this puts it in that host's names, and gives the host.
    async fn readdress(&self, query: &mut Query) -> Option<Arc<Remote>> {
        let network = &self.network;
        match query {
            Query::WorkerOutline { worker } | Query::WorkerFile { worker, .. } => {
                let (remote, own) = network.owner_of(worker.as_str())?;
                *worker = own.into();
                Some(remote)
            }
            Query::RunOutline { run, .. }
            | Query::RunWork { run }
            | Query::RunFile { run, .. }
            | Query::RunReplay { run, .. } => {
                let (remote, own) = network.owner_of(run.as_str())?;
                *run = own.into();
                Some(remote)
            }
            Query::CardHistory { task: TaskKey { workspace, .. }, .. } | Query::RunChoices { workspace } => {
                self.home_of(workspace)
            }
            Query::Transcript { reading } => self.conversations.keeper_of(&reading.thread.conversation).await,
            Query::CallsOf { thread, .. } => self.conversations.keeper_of(&thread.conversation).await,
            _ => None,
        }
    }

    fn home_of(&self, workspace: &mut WorkspaceName) -> Option<Arc<Remote>> {
        let host = self.network.observed().board(workspace)?.workspace.host();
        let remote = self.network.hosts.get(&host)?;
        *workspace = self.network.layout(&host).of(workspace)?.own_name.clone();
        Some(remote)
    }

    async fn spawn_choices(&self, observed: &Observed) -> Result<SpawnChoices, Refusal> {
        let mut all = self.network.local.spawn_choices().await?;
        all.running = observed.places_taken(&HostName::local());
        for (layout, answer) in self.asking.each(|_| Some(Query::SpawnChoices {})).await.given {
            let Answer::SpawnChoices(own) = answer else { continue };
            let mut workspaces: Vec<String> = layout.places.iter().map(|place| place.name.to_string()).collect();
            workspaces.dedup();
            // With no workspace of its own, it names the folders that it has searched.
            let workspaces = if workspaces.is_empty() { own.workspaces } else { workspaces };
            all.hosts.push((layout.host, SpawnChoices { workspaces, hosts: Vec::new(), ..own }));
        }
        Ok(all)
    }
}

/// A copy of a call does not say whether that is still going on. Its worker does.
fn with_its_state(entry: Entry, observed: &Observed) -> Entry {
    if entry.host.is_local() || entry.ended_at.is_some() {
        return entry;
    }
    let worker =
        entry.worker_id.as_ref().and_then(|id| observed.worker(id)).filter(|worker| worker.stale_since.is_none());
    let conversation = worker.and_then(|worker| worker.process_in(&observed.fleet)?.conversation.as_ref());
    let mut calls = conversation.into_iter().flat_map(|own| &own.running);
    Entry { is_running: calls.any(|call| call.started_at.as_millisecond() == entry.at.as_millisecond()), ..entry }
}
