//! Turns the clues in the ledger into stretches, with what the tasks say of the ids in them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use forge_model::conversation::history::{NamedTask, stretches};
use forge_model::conversation::{Clue, Thread};
use forge_model::ids::{ConversationId, TaskId};
use forge_model::peer::Observed;
use forge_model::task::{BoardTask, TaskState};
use forge_model::{Timestamp, only, worker};
use forge_store::stretches::ThreadHistory;
use forge_store::{Store, StoreError};

use crate::checkouts::Checkouts;

/// Few enough to hold in memory, and not to keep another writer waiting.
const AT_ONCE: usize = 300;
/// A log could name itself as its parent.
const MOST_ANCESTORS: usize = 16;

/// What a pass over the clues came to.
#[derive(Debug, Clone, Copy)]
pub struct Settled {
    /// For the next pass to go on from.
    pub last_clue: i64,
    pub has_changed: bool,
}

/// Works out again the stretches of each conversation that has a clue after the one numbered `after`.
pub async fn settle(
    store: &Store,
    observed: &Observed,
    checkouts: &Checkouts,
    after: i64,
) -> Result<Settled, StoreError> {
    let wanted = store.conversations_with_clues(after).await?;
    let last_clue = wanted.iter().map(|(_, last)| *last).max().unwrap_or(after);
    let mut settled = Settled { last_clue, has_changed: false };
    if wanted.is_empty() {
        return Ok(settled);
    }
    let mut tasks = Tasks::new(observed, store.named_tasks().await?);
    let wanted: Vec<ConversationId> = wanted.into_iter().map(|(conversation, _)| conversation).collect();
    for some in wanted.chunks(AT_ONCE) {
        let mut changed = Vec::new();
        for (thread, history) in store.histories(some).await? {
            let clues = with_ancestors(store, history.clues).await?;
            // Which workspace an id is in goes by the folder, which may be a worktree that has gone.
            let place = history.folder.as_ref().zip(clues.last());
            let in_its_project = place.and_then(|(folder, (at, _))| checkouts.in_its_project(folder.as_ref(), *at));
            let folder = in_its_project.as_deref().and_then(Path::to_str).or(history.folder.as_deref());
            let found = stretches(&clues, &tasks.named_in(&clues, folder));
            if found != history.stretches {
                changed.push((thread, found));
            }
        }
        if !changed.is_empty() {
            store.replace_stretches(&changed).await?;
            settled.has_changed = true;
        }
    }
    if !tasks.news.is_empty() {
        store.remember_tasks(&tasks.news).await?;
    }
    Ok(settled)
}

/// A fork's clues, after those that its ancestors had when it began.
async fn with_ancestors(
    store: &Store,
    mut clues: Vec<(Timestamp, Clue)>,
) -> Result<Vec<(Timestamp, Clue)>, StoreError> {
    for _ in 0..MOST_ANCESTORS {
        let Some((forked_at, Clue::Fork { of })) = clues.first().cloned() else { break };
        let mut histories: BTreeMap<Thread, ThreadHistory> = store.histories(std::slice::from_ref(&of)).await?;
        let mut inherited = histories.remove(&of.into()).unwrap_or_default().clues;
        inherited.retain(|(at, clue)| {
            *at < forked_at && !matches!(clue, Clue::Correction { .. } | Clue::CorrectionsDropped { .. })
        });
        clues.splice(..1, inherited);
    }
    Ok(clues)
}

/// Those of the workspaces that are being read, and else those that were met before. So a process that sees fewer
/// workspaces undoes nothing, and neither does the deletion of a task.
struct Tasks<'a> {
    observed: &'a Observed,
    remembered: HashMap<TaskId, Vec<NamedTask>>,
    /// Those that differ from what was remembered.
    news: Vec<NamedTask>,
}

impl<'a> Tasks<'a> {
    fn new(observed: &'a Observed, all: Vec<NamedTask>) -> Self {
        let mut remembered = HashMap::<TaskId, Vec<NamedTask>>::new();
        for task in all {
            remembered.entry(task.id.clone()).or_default().push(task);
        }
        Self { observed, remembered, news: Vec::new() }
    }

    fn named_in(&mut self, clues: &[(Timestamp, Clue)], folder: Option<&str>) -> HashMap<TaskId, NamedTask> {
        let boards = &self.observed.boards;
        let workspace = folder.and_then(|folder| self.observed.folders.workspace_of(folder.as_ref()));
        let own = workspace.and_then(|name| self.observed.board(name));
        let mut found = HashMap::new();
        for (_, clue) in clues {
            for name in clue.names().into_iter().chain(clue.bead().cloned()) {
                // A command takes a card's id cut short.
                let as_typed = || clue.bead().and_then(|bead| own?.meant_by(bead.as_str()));
                let task = match (
                    self.remembered_in(&name, folder),
                    worker::locate(boards, &name, workspace).or_else(as_typed),
                ) {
                    // Its own workspace is not being read, and another has the same id.
                    (Some(own), Some(task)) if own.workspace_folder.as_ref() != Some(&task.board().workspace.path) => {
                        Some(own)
                    }
                    (_, Some(task)) => Some(self.note(task)),
                    (own, None) => own.or_else(|| only(self.remembered.get(&name)?).cloned()),
                };
                found.extend(task.map(|task| (name, task)));
            }
        }
        found
    }

    fn remembered_in(&self, id: &TaskId, folder: Option<&str>) -> Option<NamedTask> {
        let is_here = |task: &&NamedTask| {
            folder.zip(task.workspace_folder.as_ref()).is_some_and(|(folder, home)| Path::new(folder).starts_with(home))
        };
        self.remembered
            .get(id)?
            .iter()
            .filter(is_here)
            .max_by_key(|task| task.workspace_folder.as_ref().map(String::len))
            .cloned()
    }

    fn note(&mut self, task: BoardTask<'_>) -> NamedTask {
        let record = task.record();
        let as_stored = |at: Option<Timestamp>| Timestamp::from_millisecond(at?.as_millisecond()).ok();
        let is_free = !task.is_finished() && task.state() != TaskState::Active;
        let named = NamedTask {
            id: task.id().clone(),
            workspace_folder: Some(task.board().workspace.path.clone()),
            closed_at: as_stored(record.closed_at).filter(|_| task.is_finished()),
            released_at: as_stored(record.updated_at).filter(|_| is_free),
        };
        let known = self.remembered.entry(named.id.clone()).or_default();
        if !known.contains(&named) {
            known.retain(|other| other.workspace_folder != named.workspace_folder);
            known.push(named.clone());
            self.news.push(named.clone());
        }
        named
    }
}
