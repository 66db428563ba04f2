//! Who needs a person, ranked by what the wait holds up.

mod calls;
mod item;
mod money;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use calls::with_output;
use item::AT_A_LIMIT;
pub use item::{Item, Need};

use crate::chat::Proposal;
use crate::format::{counted, list, span};
use crate::health::{Freshness, Source, Warning};
use crate::ids::CauseId;
use crate::run::Run;
use crate::spend::{Money, SpendStatus};
use crate::suggest::suggest;
use crate::task::{Board, BoardTask, TaskState};
use crate::worker::{BeadSource, Holding, Lost, Worker, WorkerState};

/// A worker that closes its own task takes about this long to commit and report.
const WRAPPING_UP: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    pub boards: &'a [Arc<Board>],
    pub workers: &'a [Worker],
    pub workers_freshness: &'a Freshness,
    pub warnings: &'a [Warning],
    pub holdings: &'a [Holding],
    pub lost: &'a [Lost],
    /// Until when each cause is snoozed.
    pub snoozes: &'a HashMap<CauseId, Timestamp>,
    pub runs: &'a [Run],
    pub proposals: &'a [Proposal],
    pub spend_status: &'a SpendStatus,
    pub least_runaway: Money,
    pub now: Timestamp,
}

/// Most urgent first, and those that are snoozed last. One cause gives one item.
pub fn attention(situation: Situation<'_>) -> Vec<Item> {
    let workers = situation.current_workers();
    let situation = Situation { workers: &workers, ..situation };
    let items = situation.unhealthy_sources().into_iter().chain(situation.troubles()).chain(situation.idle());
    situation.ranked(items.collect())
}

/// The part of [`attention`] that the page's inbox shows. The page has places of its own for the other kinds.
pub fn inbox(situation: Situation<'_>) -> Vec<Item> {
    situation.ranked(Situation { workers: &situation.current_workers(), ..situation }.troubles())
}

impl Situation<'_> {
    fn ranked(self, items: Vec<Item>) -> Vec<Item> {
        let with_snooze = |item: Item| Item {
            snoozed_until: self.snoozes.get(&item.id).copied().filter(|&until| until > self.now),
            ..item
        };
        let mut items: Vec<Item> = items.into_iter().map(Item::identified).map(with_snooze).collect();
        items.sort_by_key(|item| {
            // A failed source and a usage limit stop everything, and a runaway costs more each minute. The last kinds stop nothing.
            let band =
                (!matches!(item.kind, Need::SourceUnhealthy | Need::Limited | Need::Runaway), item.kind > Need::Dead);
            // A worker that has stopped is holding up something, even if FORGE cannot tell what.
            let priority =
                item.priority.or_else(|| matches!(item.kind, Need::Waiting | Need::Stuck).then(Default::default));
            let urgency = item.ask.as_ref().filter(|_| item.kind == Need::Question).map(|ask| ask.asked.urgency);
            let cost = (Reverse(urgency.unwrap_or_default()), priority.is_none(), priority, Reverse(item.holds_up));
            (item.snoozed_until.is_some(), band, cost, item.kind, item.since.unwrap_or(Timestamp::MAX))
        });
        // Several workers can die or go with one task.
        let mut seen = std::collections::HashSet::new();
        items.retain(|item| seen.insert(item.id.clone()));
        items
    }

    /// What tmux last showed may be long over.
    fn current_workers(self) -> Vec<Worker> {
        let is_current = |worker: &&Worker| *self.workers_freshness == Freshness::Live || worker.pane.is_none();
        self.workers.iter().filter(is_current).cloned().collect()
    }

    fn troubles(self) -> Vec<Item> {
        let of_workers =
            self.workers.iter().filter(|worker| worker.run.is_none()).filter_map(|worker| self.of_worker(worker));
        let of_the_gone = (*self.workers_freshness == Freshness::Live).then(|| self.of_the_gone());
        self.limited()
            .into_iter()
            .chain(of_workers)
            .chain(of_the_gone.into_iter().flatten())
            .chain(self.about_money())
            .chain(self.calls_back())
            .collect()
    }

    fn of_the_gone(self) -> Vec<Item> {
        let mut items: Vec<Item> = self.holdings.iter().filter_map(|held| self.abandoned(held)).collect();
        let is_told = |lost: &&Lost| {
            let id = Some(&lost.worker_id);
            self.workers.iter().any(|worker| Some(&worker.id) == id)
                || items.iter().any(|item| item.worker_id.as_ref() == id)
        };
        let lost: Vec<&Lost> = self.lost.iter().filter(|lost| !is_told(lost)).collect();
        for together in lost.chunk_by(|a, b| a.at == b.at) {
            let names: Vec<String> = together.iter().map(|lost| lost.worker.clone()).collect();
            let who = if names.len() > 3 { counted(names.len(), "worker") } else { list(&names, "and") };
            let title = if together[0].was_unwatched {
                format!("{who}, last seen in the middle of a turn, ended while FORGE was not running")
            } else {
                format!("{who} ended in the middle of a turn")
            };
            items.push(Item {
                worker: Some(names[0].clone()),
                worker_id: Some(together[0].worker_id.clone()),
                worker_ids: together.iter().map(|lost| lost.worker_id.clone()).collect(),
                since: Some(together[0].at),
                is_dismissable: true,
                ..Item::new(Need::Dead, title)
            });
        }
        items
    }

    fn abandoned(self, held: &Holding) -> Option<Item> {
        let task = held.task(self.boards)?;
        let is_there = |worker: &Worker| {
            worker.task_key() == Some(task.key()) || (worker.id == held.worker_id && worker.state != WorkerState::Dead)
        };
        let item = Item::new(Need::AbandonedClaim, format!("{} is gone, and its task is still claimed", held.worker));
        let (worker, worker_id) = (Some(held.worker.clone()), Some(held.worker_id.clone()));
        (!self.workers.iter().any(is_there)).then(|| Item { worker, worker_id, ..item }.holding(Some(task)))
    }

    fn is_long_closed(self, task: BoardTask<'_>) -> bool {
        let closed_at = task.record().closed_at.or(task.record().updated_at);
        task.is_finished() && closed_at.is_none_or(|at| self.now.duration_since(at) > WRAPPING_UP)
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
        // Agents that share a session or a checkout share its task only because FORGE cannot tell whose it is.
        let is_surely_another = |other: &&Worker| {
            let by = |source| other.bead_source == Some(source) || worker.bead_source == Some(source);
            other.id != worker.id && !by(BeadSource::Branch) && !(by(BeadSource::Assignee) && other.name == *name)
        };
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
            (WorkerState::Dead, Some(task))
                if task.state() == TaskState::Active
                    && worker.bead_source != Some(BeadSource::Branch)
                    && on_it.is_empty()
                    && sees_all =>
            {
                Item::new(Need::AbandonedClaim, format!("{name} is dead, and its task is still claimed"))
                    .holding(Some(task))
            }
            (WorkerState::Dead, _) => Item::new(Need::Dead, format!("{name} is dead. {reason}")),
            (WorkerState::Working, Some(task)) if self.is_long_closed(task) => {
                Item::new(Need::WorkingOnClosed, format!("{name} is working on {}, which is closed", task.id()))
                    .about(Some(task))
            }
            (_, Some(task)) if !task.is_finished() && is_first_on_it && on_it.iter().any(is_surely_another) => {
                let names: Vec<String> = on_it.iter().map(|other| other.name.clone()).collect();
                Item::new(Need::DuplicateClaim, format!("{} are each on {}", list(&names, "and"), task.id()))
                    .about(Some(task))
            }
            _ => return None,
        };
        Some(item.of(worker))
    }

    fn limited(self) -> Option<Item> {
        // A run waits for the reset by itself.
        let is_stopped = |worker: &&Worker| worker.state == WorkerState::Limited && worker.run.is_none();
        let limited: Vec<&Worker> = self.workers.iter().filter(is_stopped).collect();
        let (first, reason) = limited.first().map(|first| (first, &first.state_evidence.reason))?;
        let item = match limited.len() {
            1 => Item::new(Need::Limited, format!("{} is {AT_A_LIMIT}: {reason}", first.name)).of(first),
            count => Item::new(Need::Limited, format!("{count} workers are {AT_A_LIMIT}: {reason}")),
        };
        Some(Item {
            worker_ids: limited.iter().map(|worker| worker.id.clone()).collect(),
            ends_at: limited.iter().filter_map(|worker| worker.limit_ends_at).max(),
            ..item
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
