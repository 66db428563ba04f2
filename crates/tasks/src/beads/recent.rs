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
use forge_model::task::{Board, Scoring, Task, TaskSet, TaskState};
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
    exported: Vec<Arc<Task>>,
    exported_at: Timestamp,
    seen: Fingerprint,
    pacing: Pacing,
}

impl Recent {
    /// `fingerprint` and `exported_at` must be from before the export.
    pub fn new(database: &Database, fingerprint: &Fingerprint, exported: &[Arc<Task>], exported_at: Timestamp) -> Self {
        let (database, seen) = (database.clone(), fingerprint.clone());
        Self { database, exported: exported.into(), exported_at, seen, pacing: Pacing::default() }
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

    async fn ask(&self, shown: &Arc<TaskSet>, variables: &Variables) -> Option<Arc<TaskSet>> {
        // `bd list` has the same filter, and takes three times as long.
        let query = (self.exported_at - MARGIN).strftime("updated>%Y-%m-%dT%H:%M:%SZ").to_string();
        let limit = format!("--limit={}", MOST_CHANGES + 1);
        let updated = self.list(&["query", &query, "--all", &limit, "--json"], variables).await;
        let records = replace(&self.exported, &updated.filter(|updated| updated.len() <= MOST_CHANGES)?);
        let shown = shown.clone();
        let (set, freed) = blocking(move || {
            let set = Arc::new(TaskSet { tasks: backstage::work_and_what_holds_it(records), ..TaskSet::clone(&shown) });
            (set.clone(), freed(shown, set))
        })
        .await;
        if freed.is_empty() {
            return Some(set);
        }
        // A dependency that is not yet seen may hold one of them.
        let ready = self.list(&["ready", "--brief", "--limit=0", "--json"], variables).await?;
        let ready: HashSet<&TaskId> = ready.iter().map(|task| &task.id).collect();
        freed.iter().all(|id| ready.contains(id)).then_some(set)
    }

    /// A failure is left for the export to report.
    async fn list(&self, arguments: &[&str], variables: &Variables) -> Option<Vec<Arc<Task>>> {
        let text = self.database.ask(arguments, variables).await?;
        blocking(move || {
            let mut parsed = Parsed::default();
            parsed.read(&text, Path::new("bd"), Dialect::Beads);
            (parsed.has_list && !parsed.has_bad_lines).then_some(parsed.tasks)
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

/// The tasks that turn ready and depend on others. One that does not is ready by its own record, which has just been read.
fn freed(before: Arc<TaskSet>, after: Arc<TaskSet>) -> Vec<TaskId> {
    let [before, after] = [before, after].map(|set| {
        let workspace = Workspace { tracker: Tracker::Bd, ..Workspace::loading("".into(), Path::new("")) };
        Board::new(workspace, set, &Scoring::default(), Timestamp::now())
    });
    let was_ready = |task: &Task| before.get(task.id.as_str()).is_some_and(|task| task.state() == TaskState::Ready);
    let ready = after.tasks().filter(|task| task.state() == TaskState::Ready).map(|task| task.record());
    ready.filter(|task| !task.edges.is_empty() && !was_ready(task)).map(|task| task.id.clone()).collect()
}
