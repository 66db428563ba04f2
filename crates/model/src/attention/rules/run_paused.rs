use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::action::Action;
use crate::format::counted;
use crate::run::{PauseCause, Run, RunState, SpentBudget};

/// A run cannot go on without a person.
pub struct RunPaused;

impl Rule for RunPaused {
    fn label(&self) -> &'static str {
        "A run is paused"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let alone = fleet.runs.iter().filter_map(|run| stopped_alone(run, fleet));
        alone.chain(paused_by_budgets(fleet.runs)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        if let Some(run) = &item.run {
            return vec![Remedy::OpenRun(run.clone())];
        }
        let label = format!("Resume {}", counted(item.paused_runs.len(), "run"));
        vec![Remedy::act(label, Action::ResumeRuns(item.paused_runs.clone()))]
    }
}

fn stopped_alone(run: &Run, fleet: &Situation<'_>) -> Option<Item> {
    let id = run.spec.subject();
    let is_troubled = matches!(run.inner.pause, Some(PauseCause::Trouble | PauseCause::Failures(_)));
    let news = match run.state {
        RunState::Queued if run.waits_for_a_person() => format!("{id} is approved, but cannot land yet"),
        RunState::Blocked if run.is_a_parent() => format!("The run of {id} needs you"),
        RunState::Paused if is_troubled && !run.has_failed_with_others(fleet.runs) => {
            format!("The run of {id} has paused")
        }
        _ => return None,
    };
    Some(Item::of_run(Need::RunPaused, run, format!("{news}. {}", run.status())).with_task(fleet.task_of(run)))
}

/// One item for all the runs that the same budgets have paused.
fn paused_by_budgets(runs: &[Run]) -> Vec<Item> {
    let mut groups: Vec<(&[SpentBudget], Vec<&Run>)> = Vec::new();
    for run in runs {
        let Some(PauseCause::Budgets(spent)) = &run.inner.pause else { continue };
        match groups.iter_mut().find(|(known, _)| known == spent) {
            Some((_, runs)) => runs.push(run),
            None => groups.push((spent, vec![run])),
        }
    }
    let item = |(spent, runs): (&[SpentBudget], Vec<&Run>)| {
        let cause = SpentBudget::sentence(spent);
        let paused = match &runs[..] {
            [only] => format!("the run of {} is", only.spec.subject()),
            several => format!("{} are", counted(several.len(), "run")),
        };
        Item {
            paused_runs: runs.iter().map(|run| run.spec.id.clone()).collect(),
            since: runs.iter().map(|run| run.since).min(),
            ..Item::new(Need::RunPaused, &cause, format!("{cause}, so {paused} paused"))
        }
    };
    groups.into_iter().map(item).collect()
}
