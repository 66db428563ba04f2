//! The node, as a limited link's session has it. It narrows each query, and refuses one that it does not know.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use forge_model::action::{Action, Refusal, Via};
use forge_model::activity::{FeedQuery, FeedScope, Kind, Level};
use forge_model::ids::{PlanId, WorkerId, WorkspaceName};
use forge_model::metrics::{Share, Stint};
use forge_model::peer::{Answer, Asker, Client, Executed, Peer, Planned, Query, ScreenUpdates, Update};
use forge_model::spend::usage::{Detail, Slice};
use forge_model::{Timestamp, refuse};
use tokio::sync::watch;

use super::sight::{Narrowing, Sight};
use crate::snapshot::Snapshot;

#[derive(Debug)]
pub struct NarrowedPeer {
    node: Client,
    narrowing: Narrowing,
    snapshots: watch::Receiver<Arc<Snapshot>>,
}

impl NarrowedPeer {
    pub fn new(node: Client, narrowing: Narrowing, snapshots: watch::Receiver<Arc<Snapshot>>) -> Self {
        Self { node, narrowing, snapshots }
    }

    fn whole(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }
}

#[async_trait]
impl Peer for NarrowedPeer {
    /// It gives nothing. What a session knows of the node's state is in its snapshot.
    fn subscribe(&self) -> watch::Receiver<Update> {
        watch::channel(Update::default()).1
    }

    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates {
        match self.narrowing.sight(&self.whole()).check_worker(&worker) {
            Ok(()) => self.node.subscribe_to_screen(worker),
            Err(_) => watch::channel(None).1,
        }
    }

    async fn query(&self, query: Query) -> Result<Answer, Refusal> {
        let whole = self.whole();
        let sight = self.narrowing.sight(&whole);
        match &query {
            // These say nothing of any workspace.
            Query::Refresh { .. } | Query::CatchUp { .. } | Query::SettleHistory {} => {}
            Query::FeedLength {} | Query::UsageSpan {} => {}
            // These are about one thing.
            Query::CardHistory { task, .. } => sight.check_workspace(&task.workspace)?,
            Query::RunChoices { workspace } => sight.check_workspace(workspace)?,
            Query::WorkerOutline { worker } | Query::WorkerFile { worker, .. } => sight.check_worker(worker)?,
            Query::RunOutline { run, .. } | Query::RunWork { run } => sight.check_run(run)?,
            Query::RunFile { run, .. } | Query::RunReplay { run, .. } => sight.check_run(run)?,
            Query::Transcript { reading } => sight.check_conversation(&self.node, &reading.thread.conversation).await?,
            Query::CallsOf { thread, .. } => sight.check_conversation(&self.node, &thread.conversation).await?,
            _ => return narrowed(sight, &self.node, query).await,
        }
        self.node.query(query).await
    }

    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal> {
        let action = self.narrowing.sight(&self.whole()).admit(action)?;
        self.node.plan(asker, via, id, action).await
    }

    /// A limited link gets the work of no plan but its own.
    async fn confirm(&self, asker: Asker, work: String) -> Executed {
        self.node.confirm(asker, work).await
    }
}

/// Answers a query that is about all workspaces.
async fn narrowed(sight: Sight<'_>, node: &Client, query: Query) -> Result<Answer, Refusal> {
    Ok(match query {
        Query::Feed { query, limit, searches_all } => {
            node.query(Query::Feed { query: within(sight, query), limit, searches_all }).await?
        }
        Query::LastName { .. } => Answer::LastName(None),
        Query::WorkersLost { since } => Answer::WorkersLost(workers_lost(sight, node, since).await?),
        Query::SpawnChoices {} => {
            let mut choices = node.spawn_choices().await?;
            choices.workspaces = sight.names().map(ToString::to_string).collect();
            choices.running = sight.workers().filter(|worker| worker.takes_a_place(&sight.whole.runs.all)).count();
            for (_, own) in &mut choices.hosts {
                own.workspaces.retain(|name| sight.has_workspace(&name.as_str().into()));
            }
            choices.hosts.retain(|(_, own)| !own.workspaces.is_empty());
            for (host, own) in &mut choices.hosts {
                own.running = sight.workers().filter(|worker| worker.host == *host).count();
            }
            Answer::SpawnChoices(choices)
        }

        Query::Usage { slice, steps } => {
            let detail = if slice.detail == Detail::None { Detail::Owners } else { slice.detail };
            Answer::Usage(sight.calls(node.usage(Slice { detail, ..slice }, steps).await?))
        }
        Query::UsageSince { start, folder, steps } => {
            Answer::UsageSince(sight.calls(node.usage_since(start, folder, steps).await?))
        }
        Query::Closings { .. } => Answer::Closings(Vec::new()),
        Query::RateLimits {} => Answer::RateLimits(Vec::new()),
        Query::Stints { beads } => {
            let is_its_own = |stint: &Stint| {
                let task = sight.whole.task_in_folder(stint.workspace_folder.as_deref(), stint.bead.as_str());
                task.is_some_and(|task| sight.has_workspace(&task.board().workspace.name))
            };
            Answer::Stints(node.stints(beads).await?.into_iter().filter(is_its_own).collect())
        }
        Query::Closures { since } => {
            let mut closures = node.closures(since).await?;
            closures.retain(|(folder, ..)| sight.has_the_workspace_at(folder));
            Answer::Closures(closures)
        }
        Query::ToolFailures { since, workspace } => {
            Answer::ToolFailures(tool_failures(sight, node, since, workspace).await?)
        }

        Query::Conversations { query, period } => {
            Answer::Conversations(sight.conversations(node, query, period).await?)
        }
        Query::Conversation { id } => Answer::Conversation(sight.conversation(node, id).await?),
        Query::RunsWithNoLoop {} => {
            let mut runs = node.runs_with_no_loop().await?;
            runs.retain(|run| sight.check_run(run).is_ok());
            Answer::RunsWithNoLoop(runs)
        }
        _ => refuse!("That cannot be shown for only some workspaces"),
    })
}

fn within(sight: Sight<'_>, query: FeedQuery) -> FeedQuery {
    let workspaces = sight.names().cloned().collect();
    let other_workers = sight.other_workers().map(|worker| worker.id.clone()).collect();
    FeedQuery { within: Some(FeedScope { workspaces, other_workers }), ..query }
}

async fn workers_lost(sight: Sight<'_>, node: &Client, since: Timestamp) -> Result<usize, Refusal> {
    let losses =
        FeedQuery { kind: Some(Kind::Worker), level: Level::Error, since: Some(since), ..FeedQuery::default() };
    let query = Query::Feed { query: within(sight, losses), limit: usize::MAX, searches_all: false };
    let Answer::Feed(entries) = node.query(query).await? else { refuse!("The feed cannot be read") };
    Ok(entries.into_iter().filter_map(|entry| entry.worker_id).collect::<HashSet<_>>().len())
}

/// The most used tool first.
async fn tool_failures(
    sight: Sight<'_>,
    node: &Client,
    since: Timestamp,
    only: Option<WorkspaceName>,
) -> Result<Vec<(String, Share)>, Refusal> {
    let mut tools = BTreeMap::<String, Share>::new();
    for name in sight.names().filter(|&name| only.as_ref().is_none_or(|wanted| wanted == name)) {
        for (tool, part) in node.tool_failures(since, Some(name.clone())).await? {
            let sum = tools.entry(tool).or_default();
            sum.count += part.count;
            sum.of += part.of;
        }
    }
    let mut tools = Vec::from_iter(tools);
    tools.sort_by_key(|(_, share)| Reverse(share.of));
    Ok(tools)
}
