use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::spend::{self, Scope, Severity};
use crate::worker::Worker;

/// A budget is at its warning or critical level.
pub struct Budget;

impl Rule for Budget {
    fn label(&self) -> &'static str {
        "A budget is running out"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let strained = fleet.spend_status.budgets.iter().filter(|budget| budget.level > Severity::Ok);
        strained.map(|budget| item(budget, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        if item.pane.is_some() { Remedy::interrupt_or_message(item) } else { vec![Remedy::SeeCosts] }
    }
}

fn item(budget: &spend::Budget, fleet: &Situation<'_>) -> Item {
    let spend::Budget { name, spent_usd, limit_usd, percent, level, .. } = budget;
    let title = format!("{name} has cost {spent_usd}, {percent}% of its {limit_usd} budget");
    // Another day is another cause, even if FORGE was not running to see the last one end.
    let began_at = budget.began_at.unwrap_or_default().as_second();
    let subject = match &budget.scope {
        Scope::Day => format!("day:{began_at}"),
        Scope::Month => format!("month:{began_at}"),
        Scope::Bead(task) => format!("{}:{}", task.workspace, task.id),
    };
    let item = Item::at_level(Need::Budget, &subject, *level, *percent, title);
    let Scope::Bead(key) = &budget.scope else { return item };
    let item = item.with_task(fleet.board(&key.workspace).and_then(|board| board.get(key.id.as_str())));
    let is_on_it = |worker: &&Worker| worker.state.is_busy() && worker.task_key().as_ref() == Some(key);
    match fleet.workers.iter().find(is_on_it) {
        Some(worker) => item.with_worker(worker),
        None => item,
    }
}
