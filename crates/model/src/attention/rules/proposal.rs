use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::chat;

/// An agent has made a plan over MCP, which only a person can confirm.
pub struct Proposal;

impl Rule for Proposal {
    fn label(&self) -> &'static str {
        "An agent proposes a change"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let item = |proposal: &chat::Proposal| {
            let title = format!("{} proposes: {}", proposal.by.as_deref().unwrap_or("An agent"), proposal.plan.title);
            Item { plan: Some(proposal.clone()), ..Item::new(Need::Proposal, &proposal.plan.id, title) }
        };
        fleet.proposals.iter().filter(|proposal| proposal.expires_at > fleet.now).map(item).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        item.plan.iter().map(|proposal| Remedy::ExecuteOrCancel(proposal.plan.id.clone())).collect()
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
