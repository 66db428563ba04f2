//! The items that are about spend: budgets, quotas and runaways.

use super::{Item, Need, Situation};
use crate::format::relative;
use crate::spend::{Budget, RECENT, Scope, Severity};
use crate::worker::{Worker, WorkerState};

/// A runaway has spent this many times what a whole task usually costs.
const RUNAWAY_FACTOR: u32 = 5;

impl Situation<'_> {
    pub(super) fn about_money(self) -> impl Iterator<Item = Item> {
        let budgets =
            self.standing.budgets.iter().filter(|budget| budget.level > Severity::Ok).map(move |one| self.budget(one));
        let runaways = self.workers.iter().filter_map(move |worker| self.runaway(worker));
        budgets.chain(self.quotas()).chain(runaways)
    }

    fn budget(self, budget: &Budget) -> Item {
        let Budget { spent_usd, limit_usd, percent, level, .. } = budget;
        let title = format!("{} has cost {spent_usd}, {percent}% of its {limit_usd} budget", budget.name());
        let item = Item::new(Need::Budget, title).at_level(&budget.name(), *level);
        let Scope::Bead(key) = &budget.scope else { return item };
        let task = self
            .boards
            .iter()
            .find(|board| board.workspace.name == key.workspace)
            .and_then(|board| board.get(key.id.as_str()));
        let is_on_it = |worker: &&Worker| worker.state.is_busy() && worker.task_key().as_ref() == Some(key);
        self.workers.iter().find(is_on_it).into_iter().fold(item.about(task), Item::of)
    }

    fn quotas(self) -> impl Iterator<Item = Item> {
        let plans = self
            .standing
            .subscriptions
            .iter()
            .map(|plan| (plan.name.clone(), plan.percent.unwrap_or(0), plan.resets_at, plan.level));
        let windows = self
            .standing
            .windows
            .iter()
            .map(|one| (one.name(), one.percent().unwrap_or(0), one.resets_at, one.level()));
        // Workers that are at the limit have an item of their own.
        let is_told = self.workers.iter().any(|worker| worker.state == WorkerState::Limited);
        let due = plans.chain(windows.filter(move |&(_, percent, ..)| !is_told || percent < 100));
        due.filter(move |&(.., resets_at, level)| level > Severity::Ok && resets_at > self.now).map(
            move |(name, percent, resets_at, level)| {
                let title = format!("{name} is {percent}% used, and resets {}", relative(resets_at, self.now));
                Item::new(Need::Quota, title).at_level(&name, level)
            },
        )
    }

    /// Progress is a change to its task, or a commit in its folder.
    fn runaway(self, worker: &Worker) -> Option<Item> {
        let spent = *self
            .standing
            .recent
            .get(worker.conversation.as_ref()?)
            .filter(|_| worker.state == WorkerState::Working)?;
        let task = worker.task(self.boards);
        let progress = task.and_then(|task| task.record().updated_at).max(worker.last_commit_at);
        let median = worker
            .bead_workspace
            .as_ref()
            .or(worker.workspace.as_ref())
            .and_then(|name| self.standing.medians.get(name));
        let times = median.map(|&median| spent.whole_percent_of(median) / 100);
        let is_much = match times {
            Some(times) => times >= RUNAWAY_FACTOR && spent >= self.least_runaway,
            None => spent.whole_percent_of(self.least_runaway) >= 200,
        };
        if !is_much || progress.is_some_and(|at| self.now.duration_since(at) < RECENT) {
            return None;
        }
        let on = task.map(|task| format!(" on {}", task.id())).unwrap_or_default();
        let beside = times.map(|times| format!(", {times} times this project's median task")).unwrap_or_default();
        let title =
            format!("{} has spent {spent} in {} min{on} with no progress{beside}", worker.name, RECENT.as_mins());
        Some(Item::new(Need::Runaway, title).of(worker).about(task))
    }
}
