use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::run::Run;

/// A run's pull request goes no further without a person.
pub struct PullRequest;

impl Rule for PullRequest {
    fn label(&self) -> &'static str {
        "A pull request needs you"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let item = |run: &Run| {
            let id = &run.spec.task;
            let title = match (&run.pull_request, &run.reason) {
                (Some(own), None) => format!("Pull request #{} for {id} {}", own.number, own.predicate()),
                _ => format!("The run of {id} cannot reach its server. {}", run.status()),
            };
            Item::of_run(Need::PullRequest, run, title).holding(fleet.task_of(run))
        };
        fleet.runs.iter().filter(|run| run.pull_request_needs_a_person()).map(item).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        [Remedy::OpenPullRequest].into_iter().chain(item.run.clone().map(Remedy::OpenRun)).collect()
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
