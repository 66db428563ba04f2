//! What turns one picture into the next, so that a quiet host sends nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use forge_model::ids::{RunId, TaskId, WorkerId};
use forge_model::task::{Task, TaskSet};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::picture::{Counters, Outline, Picture, RunRow, WorkerRow};

/// For each key, what it is now. `None` says that it has gone.
type Rows<K, V> = Vec<(K, Option<V>)>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    outline: Option<Arc<Outline>>,
    counters: Counters,
    workers: Rows<WorkerId, Arc<WorkerRow>>,
    runs: Rows<RunId, Arc<RunRow>>,
    boards: Rows<String, BoardChanges>,
}

#[derive(Debug, Serialize, Deserialize)]
struct BoardChanges {
    /// The whole set, with only those of its tasks that are new or have changed.
    changed: TaskSet,
    removed: Vec<TaskId>,
}

fn is_same<T: PartialEq>(one: &Arc<T>, other: &Arc<T>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}

fn differing<K: Ord + Clone, V: PartialEq>(
    before: &BTreeMap<K, Arc<V>>,
    after: &BTreeMap<K, Arc<V>>,
) -> Rows<K, Arc<V>> {
    let changed = after.iter().filter(|(key, row)| !before.get(key).is_some_and(|was| is_same(was, row)));
    let removed = before.keys().filter(|key| !after.contains_key(key));
    changed.map(|(key, row)| (key.clone(), Some(row.clone()))).chain(removed.map(|key| (key.clone(), None))).collect()
}

fn put<K: Ord, V>(map: &mut BTreeMap<K, V>, rows: Rows<K, V>) {
    for (key, row) in rows {
        match row {
            Some(row) => map.insert(key, row),
            None => map.remove(&key),
        };
    }
}

impl Changes {
    pub fn between(before: &Picture, after: &Picture) -> Self {
        let of_a_board = |(folder, set): (String, Option<Arc<TaskSet>>)| {
            let was = before.boards.get(&folder).cloned().unwrap_or_default();
            (folder, set.map(|set| BoardChanges::between(&was, &set)))
        };
        Self {
            outline: (!is_same(&before.outline, &after.outline)).then(|| after.outline.clone()),
            counters: after.counters,
            workers: differing(&before.workers, &after.workers),
            runs: differing(&before.runs, &after.runs),
            boards: differing(&before.boards, &after.boards).into_iter().map(of_a_board).collect(),
        }
    }

    pub fn is_nothing_for(&self, before: &Picture) -> bool {
        let has_no_rows = self.workers.is_empty() && self.runs.is_empty() && self.boards.is_empty();
        has_no_rows && self.outline.is_none() && self.counters == before.counters
    }

    pub fn apply(self, picture: &mut Picture) {
        if let Some(outline) = self.outline {
            picture.outline = outline;
        }
        picture.counters = self.counters;
        put(&mut picture.workers, self.workers);
        put(&mut picture.runs, self.runs);
        for (folder, changes) in self.boards {
            let was = picture.boards.remove(&folder).unwrap_or_default();
            picture.boards.extend(changes.map(|changes| (folder, Arc::new(changes.applied_to(&was)))));
        }
    }
}

impl BoardChanges {
    fn between(before: &TaskSet, after: &TaskSet) -> Self {
        let mut earlier: HashMap<&TaskId, &Arc<Task>> = before.tasks.iter().map(|task| (&task.id, task)).collect();
        let mut changed = after.clone();
        changed.tasks.retain(|task| !earlier.remove(&task.id).is_some_and(|was| is_same(was, task)));
        Self { changed, removed: earlier.into_keys().cloned().collect() }
    }

    fn applied_to(mut self, before: &TaskSet) -> TaskSet {
        let all = before.tasks.iter().cloned().chain(self.changed.tasks.drain(..));
        let mut tasks: IndexMap<TaskId, Arc<Task>> = all.map(|task| (task.id.clone(), task)).collect();
        self.removed.sort();
        tasks.retain(|id, _| self.removed.binary_search(id).is_err());
        TaskSet { tasks: tasks.into_values().collect(), ..self.changed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_tasks(tasks: &[(&str, &str)]) -> Picture {
        let tasks = tasks.iter().map(|&(id, title)| Arc::new(Task::new(id.into(), title.into()))).collect();
        Picture {
            boards: [("/shop".into(), Arc::new(TaskSet { tasks, ..TaskSet::default() }))].into(),
            ..Picture::default()
        }
    }

    #[test]
    fn only_what_differs_travels_and_it_rebuilds_the_whole() {
        let before = with_tasks(&[("a", "kept"), ("b", "old"), ("c", "gone")]);
        let after = with_tasks(&[("a", "kept"), ("b", "new"), ("d", "added")]);
        let sent = serde_json::to_string(&Changes::between(&before, &after)).unwrap();
        assert!(!sent.contains("kept"), "{sent}");
        let mut rebuilt = before;
        serde_json::from_str::<Changes>(&sent).unwrap().apply(&mut rebuilt);
        assert_eq!(rebuilt, after);
        assert!(Changes::between(&rebuilt, &after).is_nothing_for(&rebuilt));
    }
}
