use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::run::{Run, RunState};

/// A run's work waits for approval.
pub struct Review;

impl Rule for Review {
    fn label(&self) -> &'static str {
        "A run is ready for review"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let item = |run: &Run| {
            let title = format!("{} is ready for review", run.spec.task);
            let is_unusual = run.submission.as_ref().is_some_and(|work| work.is_empty() || work.needs_a_person());
            if is_unusual || run.is_doubted() || run.reason.is_some() {
                Item::of_run(Need::Review, run, format!("{title}. {}", run.status())).with_task(fleet.task_of(run))
            } else {
                Item::of_run(Need::Review, run, title).holding(fleet.task_of(run))
            }
        };
        let waiting = fleet.runs.iter().filter(|run| run.state == RunState::Review && run.waits_for_a_person());
        waiting.filter(|run| !run.has_failed_with_others(fleet.runs)).map(item).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        item.run.clone().map(Remedy::Review).into_iter().collect()
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
