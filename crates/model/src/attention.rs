//! Who needs a person, ranked by what the wait holds up.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::format::{counted, list, span};
use crate::health::{Freshness, Source, Warning};
use crate::ids::{TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::suggest::suggest;
use crate::task::{Board, BoardTask, Priority, TaskState};
use crate::worker::{Prompt, Worker, WorkerState};

/// In order of urgency, where two hold up as much.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Need {
    SourceUnhealthy,
    Waiting,
    Limited,
    Stuck,
    AbandonedClaim,
    Dead,
    DuplicateClaim,
    WorkingOnClosed,
    IdleWithReadyWork,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub kind: Need,
    pub title: String,
    /// The worker's name.
    pub worker: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub pane: Option<String>,
    pub bead: Option<TaskId>,
    pub workspace: Option<WorkspaceName>,
    pub priority: Option<Priority>,
    /// How many tasks wait for `bead`.
    pub holds_up: usize,
    pub since: Option<Timestamp>,
    pub prompt: Option<Prompt>,
}

impl Item {
    fn new(kind: Need, title: String) -> Self {
        let (worker, worker_id, pane, bead, workspace, priority, since, prompt) = Default::default();
        Self { kind, title, worker, worker_id, pane, bead, workspace, priority, holds_up: 0, since, prompt }
    }

    fn of(self, worker: &Worker) -> Self {
        Self {
            worker: Some(worker.name.clone()),
            worker_id: Some(worker.id.clone()),
            since: worker.state_since,
            pane: worker.pane.clone(),
            ..self
        }
    }

    fn about(self, task: Option<BoardTask<'_>>) -> Self {
        let Some(task) = task else { return self };
        let (TaskKey { workspace, id }, holds_up) = (task.key(), task.downstream().waiting);
        Self { bead: Some(id), workspace: Some(workspace), priority: Some(task.record().priority), holds_up, ..self }
    }

    /// Also says what the wait costs.
    fn holding(self, task: Option<BoardTask<'_>>) -> Self {
        let item = self.about(task.filter(|task| !task.is_finished()));
        let Some(priority) = item.priority else { return item };
        let behind = if item.holds_up > 0 {
            format!(" and {} behind it", counted(item.holds_up, "task"))
        } else {
            String::new()
        };
        Self { title: format!("{}; it holds a {priority}{behind}", item.title), ..item }
    }

    pub fn task(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.bead.clone()? })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    pub boards: &'a [Arc<Board>],
    pub workers: &'a [Worker],
    pub workers_freshness: &'a Freshness,
    pub warnings: &'a [Warning],
    pub now: Timestamp,
}

/// Most urgent first. One cause gives one item.
pub fn attention(situation: Situation<'_>) -> Vec<Item> {
    let workers = situation.current_workers();
    let situation = Situation { workers: &workers, ..situation };
    ranked(situation.unhealthy_sources().into_iter().chain(situation.troubles()).chain(situation.idle()).collect())
}

/// The part of [`attention`] that the page's inbox shows. The page has places of its own for the other kinds.
pub fn inbox(situation: Situation<'_>) -> Vec<Item> {
    ranked(Situation { workers: &situation.current_workers(), ..situation }.troubles())
}

fn ranked(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by_key(|item| {
        // A failed source and a usage limit stop everything. The last kinds stop nothing.
        let band = (!matches!(item.kind, Need::SourceUnhealthy | Need::Limited), item.kind > Need::Dead);
        let cost = (item.priority.is_none(), item.priority, Reverse(item.holds_up));
        (band, cost, item.kind, item.since.unwrap_or(Timestamp::MAX))
    });
    items
}

impl Situation<'_> {
    /// What tmux last showed may be long over.
    fn current_workers(self) -> Vec<Worker> {
        let is_current = |worker: &&Worker| *self.workers_freshness == Freshness::Live || worker.pane.is_none();
        self.workers.iter().filter(is_current).cloned().collect()
    }

    fn troubles(self) -> Vec<Item> {
        self.limited().into_iter().chain(self.workers.iter().filter_map(|worker| self.of_worker(worker))).collect()
    }

    fn of_worker(self, worker: &Worker) -> Option<Item> {
        let (name, task, reason) = (&worker.name, worker.task(self.boards), &worker.state_evidence.reason);
        let shares_it = |other: &&Worker| {
            other.state != WorkerState::Dead
                && (&other.bead, &other.bead_workspace) == (&worker.bead, &worker.bead_workspace)
        };
        let on_it: Vec<&Worker> = self.workers.iter().filter(shares_it).filter(|_| task.is_some()).collect();
        let sees_all = *self.workers_freshness == Freshness::Live;
        let is_first_on_it =
            on_it.iter().find(|other| !other.state.needs_a_person()).is_some_and(|first| first.id == worker.id);
        let item = match (worker.state, task) {
            (WorkerState::Waiting, _) => {
                let wanted = worker.prompt.as_ref().map_or("you", |prompt| prompt.kind.wanted());
                let waited = worker
                    .state_since
                    .map(|since| span(since, self.now.max(since)))
                    .filter(|waited| !waited.ends_with(" s"));
                let verb = waited.map_or("waits".into(), |waited| format!("has waited {waited}"));
                Item {
                    prompt: worker.prompt.clone(),
                    ..Item::new(Need::Waiting, format!("{name} {verb} for {wanted}"))
                }
                .holding(task)
            }
            (WorkerState::Stuck, _) => Item::new(Need::Stuck, format!("{name} seems stuck")).holding(task),
            (WorkerState::Dead, Some(task)) if task.state() == TaskState::Active && on_it.is_empty() && sees_all => {
                Item::new(Need::AbandonedClaim, format!("{name} is dead, and its task is still claimed"))
                    .holding(Some(task))
            }
            (WorkerState::Dead, _) => Item::new(Need::Dead, format!("{name} is dead. {reason}")),
            (WorkerState::Working, Some(task)) if task.is_finished() => {
                Item::new(Need::WorkingOnClosed, format!("{name} is working on {}, which is closed", task.id()))
                    .about(Some(task))
            }
            // Two agents in one session share its claim only because FORGE cannot tell whose it is.
            (_, Some(task))
                if !task.is_finished() && is_first_on_it && on_it.iter().any(|other| other.name != *name) =>
            {
                let names: Vec<String> = on_it.iter().map(|other| other.name.clone()).collect();
                Item::new(Need::DuplicateClaim, format!("{} are each on {}", list(&names, "and"), task.id()))
                    .about(Some(task))
            }
            _ => return None,
        };
        Some(item.of(worker))
    }

    fn limited(self) -> Option<Item> {
        let limited: Vec<&Worker> = self.workers.iter().filter(|worker| worker.state == WorkerState::Limited).collect();
        let (first, reason) = limited.first().map(|first| (first, &first.state_evidence.reason))?;
        Some(match limited.len() {
            1 => Item::new(Need::Limited, format!("{} is at a usage limit: {reason}", first.name)).of(first),
            count => Item::new(Need::Limited, format!("{count} workers are at a usage limit: {reason}")),
        })
    }

    fn idle(self) -> impl Iterator<Item = Item> {
        suggest(self.boards, self.workers, 0).into_iter().filter_map(move |suggestion| {
            let worker = self
                .workers
                .iter()
                .filter(|worker| worker.state == WorkerState::Idle)
                .find(|worker| Some(&worker.name) == suggestion.worker.as_ref())?;
            let board = self.boards.iter().find(|board| board.workspace.name == suggestion.task.workspace)?;
            let title = format!("{} is idle, and {} is ready", worker.name, suggestion.task.id);
            Some(Item::new(Need::IdleWithReadyWork, title).of(worker).about(board.get(suggestion.task.id.as_str())))
        })
    }

    fn unhealthy_sources(self) -> Vec<Item> {
        let has_failed = |freshness: &Freshness| matches!(freshness, Freshness::Stale { .. } | Freshness::Unavailable);
        let tmux = self
            .warnings
            .iter()
            .find(|warning| warning.source == Source::Workers)
            .filter(|_| has_failed(self.workers_freshness));
        let stores =
            self.boards.iter().map(|board| &board.workspace).filter(|workspace| has_failed(&workspace.freshness));
        let stores = stores.map(|workspace| Item {
            workspace: Some(workspace.name.clone()),
            ..Item::new(Need::SourceUnhealthy, format!("The current tasks in {} cannot be read", workspace.name))
        });
        tmux.map(|warning| Item::new(Need::SourceUnhealthy, warning.message.clone()))
            .into_iter()
            .chain(stores)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::task::Task;
    use crate::task::testing::{NOW, board, task, tasks};
    use crate::worker::testing::worker;
    use crate::workspace::Tracker;

    fn on(bead: &str, name: &str, state: WorkerState) -> Worker {
        let since = Some(NOW - SignedDuration::from_mins(22));
        Worker {
            bead: Some(bead.into()),
            bead_workspace: Some("shop".into()),
            state_since: since,
            ..worker(name, state)
        }
    }

    fn titles(workers: &[Worker], workers_freshness: &Freshness) -> Vec<String> {
        let urgent = Task { priority: Priority::HIGHEST, ..task("urgent in_progress") };
        let others =
            tasks("a in_progress, b in_progress, c in_progress, old closed, x blocks>urgent, y blocks>x, free");
        let boards = [Arc::new(board(Tracker::Br, [vec![urgent], others].concat()))];
        let warnings = [Warning::new(Source::Workers, "tmux hangs")];
        let items = attention(Situation { boards: &boards, workers, workers_freshness, warnings: &warnings, now: NOW });
        items.into_iter().map(|item| item.title).collect()
    }

    #[test]
    fn each_cause_gives_one_item_and_the_dearest_wait_comes_first() {
        use WorkerState::{Dead, Idle, Limited, Waiting, Working};
        let workers = [
            worker("idler", Idle),
            on("old", "late", Working),
            on("c", "one", Working),
            on("c", "two", Working),
            on("b", "gone", Dead),
            on("a", "api-1", Waiting),
            on("urgent", "api-3", Waiting),
            worker("capped-1", Limited),
            worker("capped-2", Limited),
        ];
        let expected = [
            "2 workers are at a usage limit: a test says so",
            "api-3 has waited 22 min for you; it holds a P0 and 2 tasks behind it",
            "api-1 has waited 22 min for you; it holds a P2",
            "gone is dead, and its task is still claimed; it holds a P2",
            "one and two are each on c",
            "late is working on old, which is closed",
            "idler is idle, and free is ready",
        ];
        assert_eq!(titles(&workers, &Freshness::Live), expected);
        assert_eq!(titles(&workers, &Freshness::Stale { as_of: NOW }), ["tmux hangs"]);
    }

    #[test]
    fn a_claim_by_someone_unseen_is_not_abandoned() {
        assert_eq!(titles(&[], &Freshness::Live), [""; 0]);
    }
}
