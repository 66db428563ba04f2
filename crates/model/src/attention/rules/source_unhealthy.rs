use super::{Item, Need, Rank, Rule, Situation};
use crate::health::{Freshness, Source};

/// tmux or a store cannot be read. The page lists it among the warnings.
pub struct SourceUnhealthy;

impl Rule for SourceUnhealthy {
    fn label(&self) -> &'static str {
        "A source cannot be read"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut items = Vec::new();
        if has_failed(fleet.workers_freshness)
            && let Some(warning) = fleet.warnings.iter().find(|warning| warning.source == Source::Workers)
        {
            items.push(Item::new(Need::SourceUnhealthy, "tmux", warning.message.clone()));
        }
        for board in fleet.boards.iter().filter(|board| has_failed(&board.workspace.freshness)) {
            let name = &board.workspace.name;
            let title = format!("The current tasks in {name} cannot be read");
            items.push(Item { workspace: Some(name.clone()), ..Item::new(Need::SourceUnhealthy, name, title) });
        }
        items
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::First
    }

    fn is_in_the_inbox(&self) -> bool {
        false
    }
}

fn has_failed(freshness: &Freshness) -> bool {
    matches!(freshness, Freshness::Stale { .. } | Freshness::Unavailable)
}
