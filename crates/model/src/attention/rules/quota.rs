use jiff::Timestamp;

use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::format::relative;
use crate::spend::{Severity, SubscriptionUse, Window};
use crate::worker::{Worker, WorkerState};

/// A subscription, or a provider's window, is nearly used up.
pub struct Quota;

impl Rule for Quota {
    fn label(&self) -> &'static str {
        "A quota is running out"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let plans = fleet.spend_status.subscriptions.iter().filter_map(|plan| of_plan(plan, fleet));
        let windows = fleet.spend_status.windows.iter().filter_map(|window| of_window(window, fleet));
        plans.chain(windows).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, _: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        vec![Remedy::SeeCosts]
    }
}

fn of_plan(plan: &SubscriptionUse, fleet: &Situation<'_>) -> Option<Item> {
    let percent = plan.percent?;
    if plan.level == Severity::Ok || plan.resets_at <= fleet.now {
        return None;
    }
    let subject = format!("{}:{}", plan.name, plan.began_at.as_second());
    let title = title(&plan.name, percent, plan.resets_at, fleet.now);
    Some(Item::at_level(Need::Quota, &subject, plan.level, percent, title))
}

fn of_window(window: &Window, fleet: &Situation<'_>) -> Option<Item> {
    let percent = window.percent()?;
    // Workers that are at this limit have an item of their own.
    let is_its = |worker: &Worker| worker.agent == Some(window.agent) && worker.account == window.account;
    let is_told_otherwise = percent >= 100 && fleet.workers_in(WorkerState::Limited).any(is_its);
    if window.level() == Severity::Ok || window.resets_at <= fleet.now || is_told_otherwise {
        return None;
    }
    let name = window.name();
    let title = title(&name, percent, window.resets_at, fleet.now);
    Some(Item::at_level(Need::Quota, &name, window.level(), percent, title))
}

fn title(name: &str, percent: u32, resets_at: Timestamp, now: Timestamp) -> String {
    format!("{name} is {percent}% used, and resets {}", relative(resets_at, now))
}
