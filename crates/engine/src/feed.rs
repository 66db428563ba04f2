//! Answers the pages' questions about what has happened, and about one worker.

use std::collections::HashSet;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::access::Right;
use forge_model::activity::{Digest, Entry, FeedQuery, tool_key};
use forge_model::health::Freshness;
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::views::{FeedView, SpawnChoices, WorkerDetail};
use forge_model::worker::{Occupant, WorkerState};
use forge_secrets::Scanner;
use forge_store::{Store, StoreError};

use crate::launchers::launchers;
use crate::views::PATIENCE;
use crate::{Engine, Snapshot};

const TIMELINE_ENTRIES: usize = 30;
const RECENT_ENTRIES: usize = 8;

/// A shorter text that ends in an ellipsis was written so.
const SHORTEST_CUT: usize = 500;

pub(crate) fn mask(text: &str) -> String {
    // A key that a cut has halved no longer looks like one, so the word that was cut goes.
    let is_part_of_a_key = |c: char| c.is_ascii_alphanumeric() || "-_+/".contains(c);
    match text.strip_suffix('…') {
        Some(cut) if text.len() > SHORTEST_CUT => Scanner::default().mask(cut.trim_end_matches(is_part_of_a_key)) + "…",
        _ => Scanner::default().mask(text),
    }
}

/// The one way into the feed, which keeps no secrets.
pub(crate) async fn keep(store: &Store, entries: &[Entry]) -> Result<(), StoreError> {
    let masked =
        |entry: &Entry| Entry { text: mask(&entry.text), detail: entry.detail.as_deref().map(mask), ..entry.clone() };
    store.add_to_feed(&entries.iter().map(masked).collect::<Vec<_>>()).await
}

impl Engine {
    pub async fn feed_view(&self, query: FeedQuery) -> FeedView {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let chosen_worker = match query.worker.as_deref().map(WorkerId::from) {
            Some(id) => self.name_of(&snapshot, &id).await.map(|name| (id, name)),
            None => None,
        };
        // The length first, so that pausing at it hides nothing that is shown.
        let read = async {
            let length = self.store.feed_length().await?;
            let query = FeedQuery { upto: query.upto.or(Some(length)), ..query };
            Ok::<_, StoreError>((length, self.entries(&snapshot, &query, FeedView::PAGE + 1).await?))
        };
        let (length, mut entries) = match read.await {
            Ok((length, entries)) => (Some(length), entries),
            Err(_) => (None, Vec::new()),
        };
        let has_more = entries.len() > FeedView::PAGE;
        entries.truncate(FeedView::PAGE);
        let mut workers: Vec<String> = snapshot.workers.iter().map(|worker| worker.name.clone()).collect();
        workers.sort();
        workers.dedup();
        FeedView { entries, has_more, length, workers, chosen_worker }
    }

    async fn name_of(&self, snapshot: &Snapshot, id: &WorkerId) -> Option<String> {
        match snapshot.worker(id) {
            Some(worker) => Some(worker.name.clone()),
            None => self.store.last_name_of(id).await.ok()?,
        }
    }

    pub(crate) async fn entries(
        &self,
        snapshot: &Snapshot,
        query: &FeedQuery,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let busy = snapshot.workers.iter().filter(|worker| worker.state.is_busy());
        let conversations = busy.filter_map(|worker| {
            Some((worker, worker.pane_among(&snapshot.fleet.panes)?.agent()?.conversation.as_ref()?))
        });
        let running: HashSet<String> = conversations
            .flat_map(|(worker, own)| own.running.iter().map(|call| tool_key(&worker.name, call)))
            .collect();
        let in_attempts = snapshot
            .runs
            .all
            .iter()
            .filter_map(|run| Some(format!("run:{}:{}:", run.charter.id, run.open_attempt()?.number)));
        let (in_attempts, sees_all) = (in_attempts.collect::<Vec<String>>(), self.who.may(Right::SeeScreens));
        // Older entries go only once that is safe. Those of a clock that was ahead would stay on top until it caught up.
        let now = Timestamp::now();
        let during =
            now.saturating_sub(snapshot.config.feed_life).unwrap_or(Timestamp::MIN)..now + Duration::from_hours(24);
        let mut entries = self.store.feed(query, during, limit, sees_all).await?;
        for entry in &mut entries {
            entry.is_running = entry.ended_at.is_none()
                && (running.contains(&entry.id) || in_attempts.iter().any(|start| entry.id.starts_with(start)));
        }
        Ok(if sees_all {
            entries
        } else {
            entries.into_iter().map(|entry| crate::redact::entry(entry, &self.who)).collect()
        })
    }

    /// For the overview.
    pub async fn recent(&self) -> Vec<Entry> {
        self.entries(&self.snapshot(), &FeedQuery::default(), RECENT_ENTRIES).await.unwrap_or_default()
    }

    pub async fn worker_detail(&self, id: WorkerId) -> WorkerDetail {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let worker = snapshot.worker(&id);
        // A run writes its entries under its name, whichever pane it is in.
        let whose =
            worker.filter(|worker| worker.run.is_some()).map_or_else(|| id.to_string(), |worker| worker.name.clone());
        let query = FeedQuery { worker: Some(whose), ..FeedQuery::default() };
        let pane = worker.and_then(|worker| worker.pane_among(&snapshot.fleet.panes));
        let typable = pane.filter(|_| self.who.may(Right::Act));
        let note = snapshot.records.notes.get(&id);
        WorkerDetail {
            worker: self.workers_today(&snapshot).await.into_iter().find(|worker| worker.id == id),
            freshness: if pane.is_some() { snapshot.workers_freshness.clone() } else { Freshness::Live },
            takes_keys: typable.is_some_and(|pane| matches!(pane.occupant, Occupant::Agent(_) | Occupant::Program)),
            takes_messages: typable
                .and_then(|pane| pane.agent())
                .is_some_and(|process| forge_agents::screen::keys(process.agent).is_some()),
            branch: pane.and_then(|pane| pane.branch.clone()),
            candidates: pane
                .and_then(|pane| pane.agent())
                .map(|process| process.candidates.clone())
                .unwrap_or_default(),
            is_corrected: note.is_some_and(|note| note.correction.is_some() || note.conversation.is_some()),
            timeline: self.entries(&snapshot, &query, TIMELINE_ENTRIES).await.ok(),
        }
    }

    /// What the page shows until the stream brings the screen in colour.
    pub async fn plain_screen(&self, id: WorkerId) -> String {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let pane = snapshot.worker(&id).and_then(|worker| worker.pane_among(&snapshot.fleet.panes));
        pane.and_then(|pane| pane.text.as_deref()).unwrap_or_default().into()
    }

    pub async fn digest(&self, since: Timestamp) -> Digest {
        let snapshot = self.settled(Topic::Tasks, PATIENCE).await;
        let tasks = snapshot.boards.iter().flat_map(|board| board.tasks());
        let closed = tasks.filter(|task| task.is_finished() && task.record().closed_at >= Some(since));
        Digest {
            since,
            tasks_closed: closed.count(),
            spent: self.accounts(&snapshot).spent_since(since).await,
            workers_lost: self.store.workers_lost(since).await.ok(),
        }
    }

    pub async fn spawn_choices(&self) -> SpawnChoices {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let mut workspaces: Vec<String> =
            snapshot.boards.iter().map(|board| board.workspace.name.to_string()).collect();
        if workspaces.is_empty() {
            workspaces
                .extend(snapshot.searched.iter().flat_map(|all| all.iter()).map(|folder| folder.display().to_string()));
        }
        let choice = |launcher: crate::launchers::Launcher| {
            let title = launcher.agent.map_or_else(|| launcher.name.clone(), |agent| agent.title().into());
            forge_model::views::LauncherChoice { name: launcher.name, title, models: launcher.models }
        };
        SpawnChoices {
            launchers: launchers(&self.options.environment, &snapshot.config).into_iter().map(choice).collect(),
            workspaces,
            running: snapshot.workers.iter().filter(|worker| worker.state != WorkerState::Dead).count(),
            most: snapshot.config.launching.max_workers,
        }
    }
}
