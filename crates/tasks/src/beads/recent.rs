//! Shows a change to a large Dolt store before its next export, by asking `bd` only for the tasks updated since the last.
//!
//! bd does not count a new label, dependency or comment as an update, so the export still follows.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use forge_host::blocking;
use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::task::{Board, EdgeKind, Scoring, Task, TaskSet, TaskState};
use forge_model::workspace::{Tracker, Workspace};
use tokio::time::Instant;

use super::backstage;
use super::dolt::{Database, EMBEDDED_REFRESH, Fingerprint, Pacing};
use crate::jsonl::Parsed;
use crate::record::Dialect;

/// With fewer records, an export takes little longer than any call of bd.
pub const LARGE: usize = 500;
/// More changes than this are left to the export.
const MOST_CHANGES: usize = 200;
/// bd keeps whole seconds, and takes the time before it waits for its turn at the store.
const MARGIN: Duration = Duration::from_secs(60);

/// The last export of a store, and when to ask what has changed since.
#[derive(Debug)]
pub struct Recent {
    database: Database,
    /// Those of the export, each as bd has last told it.
    records: Vec<Arc<Task>>,
    exported_at: Timestamp,
    seen: Fingerprint,
    pacing: Pacing,
}

impl Recent {
    /// `fingerprint` and `exported_at` must be from before the export.
    pub fn new(database: &Database, fingerprint: &Fingerprint, exported: &[Arc<Task>], exported_at: Timestamp) -> Self {
        let (database, seen) = (database.clone(), fingerprint.clone());
        Self { database, records: exported.into(), exported_at, seen, pacing: Pacing::default() }
    }

    /// When to ask, if the data has changed since bd was last asked.
    pub fn due(&self) -> Option<Instant> {
        let fingerprint = self.database.fingerprint();
        (fingerprint != self.seen).then(|| self.pacing.next(&fingerprint).unwrap_or_else(Instant::now))
    }

    /// `shown` with the latest updates. `None` if it is not time to ask, or only an export can tell.
    pub async fn update(&mut self, shown: &Arc<TaskSet>, variables: &Variables) -> Option<Arc<TaskSet>> {
        self.due().filter(|&due| due <= Instant::now())?;
        let started = Instant::now();
        self.seen = self.database.fingerprint();
        let updated = self.ask(shown, variables).await;
        self.pacing.record(self.seen.clone(), started, Some(EMBEDDED_REFRESH));
        updated.filter(|set| set.tasks != shown.tasks)
    }

    async fn ask(&mut self, shown: &Arc<TaskSet>, variables: &Variables) -> Option<Arc<TaskSet>> {
        let since = (self.exported_at - MARGIN).strftime("--updated-after=%Y-%m-%dT%H:%M:%SZ").to_string();
        let mut listed = self.list(&since, variables).await?;
        let (set, doubtful) = self.merge(shown, &listed).await?;
        if doubtful.is_empty() {
            return Some(set);
        }
        let ids: Vec<&str> = doubtful.iter().map(TaskId::as_str).collect();
        let filter = (ids.len() <= MOST_CHANGES).then(|| format!("--id={}", ids.join(",")))?;
        listed.extend(self.list(&filter, variables).await?);
        let (set, doubtful) = self.merge(shown, &listed).await?;
        doubtful.is_empty().then_some(set)
    }

    /// A failure is left for the export to report.
    async fn list(&self, filter: &str, variables: &Variables) -> Option<Vec<Arc<Task>>> {
        let text = self.database.list(filter, MOST_CHANGES + 1, variables).await?;
        let mut parsed = Parsed::default();
        parsed.read(&text, Path::new("bd list"), Dialect::Beads);
        (parsed.has_list && !parsed.has_bad_lines && parsed.tasks.len() <= MOST_CHANGES).then_some(parsed.tasks)
    }

    /// Takes `listed` in. Gives the tasks to show, and those to ask about before that can be believed.
    async fn merge(&mut self, shown: &Arc<TaskSet>, listed: &[Arc<Task>]) -> Option<(Arc<TaskSet>, Vec<TaskId>)> {
        self.records = replace(&self.records, listed);
        let (records, shown, listed) = (self.records.clone(), shown.clone(), listed.to_vec());
        blocking(move || {
            let tasks = backstage::work_and_what_holds_it(records);
            let set = Arc::new(TaskSet { tasks, ..TaskSet::clone(&shown) });
            let doubtful = freed_but_not_listed(&shown, &set, &listed)?;
            Some((set, doubtful))
        })
        .await
    }
}

/// Each as an export would have it: a list has no comments, and its dependencies are in no order.
fn replace(records: &[Arc<Task>], listed: &[Arc<Task>]) -> Vec<Arc<Task>> {
    let mut tasks = records.to_vec();
    let mut positions: HashMap<&TaskId, usize> = records.iter().map(|task| &task.id).zip(0..).collect();
    for task in listed {
        let position = *positions.entry(&task.id).or_insert(tasks.len());
        let mut task = Task::clone(task);
        task.edges.sort_by(|one, other| one.target.cmp(&other.target));
        match tasks.get_mut(position) {
            Some(old) => *old = Arc::new(Task { comments: old.comments.clone(), ..task }),
            None => tasks.push(Arc::new(task)),
        }
    }
    tasks
}

/// The tasks that would now show as ready, and their ancestors. Any of them may have a new dependency that holds it.
/// `None` if one waits for another's children, since any task at all may have become one of those.
fn freed_but_not_listed(before: &Arc<TaskSet>, after: &Arc<TaskSet>, listed: &[Arc<Task>]) -> Option<Vec<TaskId>> {
    let [before, after] = [before, after].map(|set| {
        let workspace = Workspace { tracker: Tracker::Bd, ..Workspace::loading("".into(), Path::new("")) };
        Board::new(workspace, set.clone(), &Scoring::default(), Timestamp::now())
    });
    let is_ready =
        |board: &Board, id: &TaskId| board.get(id.as_str()).is_some_and(|task| task.state() == TaskState::Ready);
    let ids = after.tasks().map(|task| &task.record().id);
    let mut to_follow: Vec<&TaskId> = ids.filter(|id| is_ready(&after, id) && !is_ready(&before, id)).collect();
    let mut found: HashSet<&TaskId> = HashSet::default();
    while let Some(id) = to_follow.pop() {
        if let Some(task) = after.get(id.as_str())
            && found.insert(id)
        {
            if task.record().edges.iter().any(|edge| edge.kind == EdgeKind::WaitsFor) {
                return None;
            }
            to_follow.extend(task.record().parents());
        }
    }
    Some(found.into_iter().filter(|&id| listed.iter().all(|task| task.id != *id)).cloned().collect())
}
