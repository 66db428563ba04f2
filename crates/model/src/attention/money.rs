//! The items that are about spend: budgets, quotas and runaways.

use jiff::Timestamp;

use super::{Item, Need, Situation};
use crate::format::relative;
use crate::spend::{Budget, RECENT, Scope, Severity, SubscriptionUse, Window};
use crate::worker::{Worker, WorkerState};

/// A runaway has spent this many times what a whole task usually costs.
const RUNAWAY_FACTOR: u32 = 5;

impl Situation<'_> {
    pub(super) fn about_money(self) -> impl Iterator<Item = Item> {
        let budgets = self
            .spend_status
            .budgets
            .iter()
            .filter(|budget| budget.level > Severity::Ok)
            .map(move |one| self.budget(one));
        let runaways = self.workers.iter().filter_map(move |worker| self.runaway(worker));
        budgets.chain(self.quotas()).chain(runaways)
    }

    fn budget(self, budget: &Budget) -> Item {
        let Budget { name, spent_usd, limit_usd, percent, level, .. } = budget;
        let title = format!("{name} has cost {spent_usd}, {percent}% of its {limit_usd} budget");
        // Another day is another cause, even if FORGE was not running to see the last one end.
        let began_at = budget.began_at.unwrap_or_default().as_second();
        let subject = match &budget.scope {
            Scope::Day => format!("day:{began_at}"),
            Scope::Month => format!("month:{began_at}"),
            Scope::Bead(task) => format!("{}:{}", task.workspace, task.id),
        };
        let item = Item::new(Need::Budget, title).at_level(&subject, *level, *percent);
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
        let of_plan = move |plan: &SubscriptionUse| {
            let subject = format!("{}:{}", plan.name, plan.began_at.as_second());
            let item = self.quota(&plan.name, plan.percent?, plan.resets_at).filter(|_| plan.level > Severity::Ok)?;
            Some(item.at_level(&subject, plan.level, plan.percent?))
        };
        let of_window = move |window: &Window| {
            let percent = window.percent().filter(|_| window.level() > Severity::Ok)?;
            // Workers that are at this limit have an item of their own. A run has none.
            let is_at_it = |worker: &Worker| {
                worker.state == WorkerState::Limited && worker.run.is_none() && worker.agent == Some(window.agent)
            };
            if percent >= 100 && self.workers.iter().any(is_at_it) {
                return None;
            }
            let name = window.name();
            Some(self.quota(&name, percent, window.resets_at)?.at_level(&name, window.level(), percent))
        };
        let plans = self.spend_status.subscriptions.iter().filter_map(of_plan);
        plans.chain(self.spend_status.windows.iter().filter_map(of_window))
    }

    fn quota(self, name: &str, percent: u32, resets_at: Timestamp) -> Option<Item> {
        let title = format!("{name} is {percent}% used, and resets {}", relative(resets_at, self.now));
        (resets_at > self.now).then(|| Item::new(Need::Quota, title))
    }

    /// Progress is a change to its task, or a commit in its folder.
    fn runaway(self, worker: &Worker) -> Option<Item> {
        let spent = *self
            .spend_status
            .recent
            .get(worker.conversation.as_ref()?)
            .filter(|_| worker.state == WorkerState::Working)?;
        let task = worker.task(self.boards);
        let progress = task.and_then(|task| task.record().updated_at).max(worker.last_commit_at);
        let median = worker
            .bead_workspace
            .as_ref()
            .or(worker.workspace.as_ref())
            .and_then(|name| self.spend_status.medians.get(name));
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
