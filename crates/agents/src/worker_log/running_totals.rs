//! Works out what a `result` line adds. Its totals run on through resumes and forks, and so through other logs.

use std::collections::{BTreeMap, HashMap};

use forge_model::ids::ConversationId;
use forge_model::spend::Tokens;

pub type ByModel = BTreeMap<String, Tokens>;

fn size(totals: &ByModel) -> u64 {
    totals.values().map(Tokens::total).sum()
}

/// Totals that results have stated.
#[derive(Debug, Default)]
pub struct Known {
    by_size: HashMap<u64, ByModel>,
    sizes: HashMap<ConversationId, Vec<u64>>,
}

impl Known {
    pub fn add(&mut self, conversation: &ConversationId, totals: &ByModel) {
        self.by_size.insert(size(totals), totals.clone());
        self.sizes.entry(conversation.clone()).or_default().push(size(totals));
    }

    /// What a log's first total of a conversation carries on from: an earlier one of its own, or for a fork the one that fits exactly.
    pub fn start_of(&self, conversation: &ConversationId, totals: &ByModel, turn: Tokens) -> ByModel {
        let earlier = size(totals).saturating_sub(turn.total());
        let own = self
            .sizes
            .get(conversation)
            .into_iter()
            .flatten()
            .filter(|&&known| known <= earlier && known < size(totals));
        let found = own.max().or((turn.total() > 0).then_some(&earlier));
        found.and_then(|size| self.by_size.get(size)).cloned().unwrap_or_default()
    }
}

/// `turn` is the main agent's own usage since `before`.
pub fn added(totals: ByModel, before: &ByModel, turn: Tokens) -> ByModel {
    // Older versions start again from nothing with each process.
    if totals != *before && size(&totals) < size(before) + turn.total() {
        return totals;
    }
    let less =
        |(model, now): (String, Tokens)| (model.clone(), now.less(before.get(&model).copied().unwrap_or_default()));
    totals.into_iter().map(less).collect()
}
