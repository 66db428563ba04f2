use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::action::Action;
use crate::format::{counted, some_of};

/// Workers have gone with their tmux server, and can be restored. All of them are one item.
pub struct Lost;

impl Rule for Lost {
    fn label(&self) -> &'static str {
        "Workers were lost"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let all = fleet.restorable;
        let Some(since) = all.iter().map(|one| one.lost_at).max() else { return Vec::new() };
        let names: Vec<&String> = all.iter().map(|one| &one.name).collect();
        let title = match names[..] {
            [only] => format!("{only} was lost when tmux ended"),
            _ => format!("{} were lost when tmux ended: {}", counted(all.len(), "worker"), some_of(&names)),
        };
        vec![Item {
            worker_ids: all.iter().map(|one| one.worker_id.clone()).collect(),
            since: Some(since),
            is_dismissable: true,
            ..Item::new(Need::Lost, since.as_second(), title)
        }]
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::First
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        let workers = item.worker_ids.clone();
        let label = if workers.len() == 1 { "Restore" } else { "Restore all" };
        vec![Remedy::act(label, Action::Restore(workers.clone())), Remedy::act("Dismiss", Action::Dismiss(workers))]
    }

    fn tone(&self) -> Tone {
        Tone::Failure
    }
}
