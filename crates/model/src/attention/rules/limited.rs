use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::action::Order;
use crate::worker::{Worker, WorkerState};

/// Workers are at a usage limit. It is one item for all of them.
pub struct Limited;

impl Rule for Limited {
    fn label(&self) -> &'static str {
        "A usage limit is reached"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let limited: Vec<&Worker> = fleet.workers_in(WorkerState::Limited).collect();
        let Some(first) = limited.first() else { return Vec::new() };
        let mut item = Item::new(Need::Limited, "", String::new());
        if limited.len() == 1 {
            item = item.with_worker(first);
        }
        item.worker_ids = limited.iter().map(|worker| worker.id.clone()).collect();
        item.ends_at = limited.iter().filter_map(|worker| worker.limit_ends_at).max();
        item.title = format!("{}: {}", self.alert_title(&item), first.state_evidence.reason);
        vec![item]
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::First
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        vec![Remedy::order("Resume", Order::Resume, item)]
    }

    /// A provider's words about a limit can name an account or a key.
    fn alert_title(&self, item: &Item) -> String {
        match &item.worker {
            Some(name) => format!("{name} is at a usage limit"),
            None => format!("{} workers are at a usage limit", item.worker_ids.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention::testing::Scene;
    use crate::worker::testing::worker;

    #[test]
    fn an_alert_has_none_of_a_providers_words() {
        let items = Scene::of([worker("a: b", WorkerState::Limited)]).items();
        assert_eq!(items[0].title, "a: b is at a usage limit: a test says so");
        assert_eq!(items[0].for_an_alert().title, "a: b is at a usage limit");
    }
}
