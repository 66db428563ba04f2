use super::Need;
use crate::action::{Action, TaskChange};
use crate::attention::item::Item;
use crate::attention::remedy::Remedy;
use crate::attention::rule::{Rank, Rule, Tone};
use crate::attention::situation::Situation;

/// A task has been closed in a host's clone, and is still open in its home. A host changes nothing there by itself.
pub struct ClosedElsewhere;

impl Rule for ClosedElsewhere {
    fn label(&self) -> &'static str {
        "A task was closed elsewhere"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        for host in fleet.hosts {
            let tasks = host.closed.iter().filter_map(|key| fleet.board(&key.workspace)?.get(key.id.as_str()));
            for task in tasks {
                let title = format!("{} was closed in the clone on {}, and is still open", task.id(), host.name);
                let item = Item::of_task(Need::ClosedElsewhere, task, title).holding(Some(task));
                items.push(Item { host: Some(host.name.clone()), ..item });
            }
        }
        items
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        let (Some(task), Some(host)) = (item.task(), &item.host) else { return Vec::new() };
        let close = TaskChange::Close { reason: format!("Closed on {host}"), drop: false };
        vec![Remedy::act(format!("Close {}", task.id), Action::change(task, close))]
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
