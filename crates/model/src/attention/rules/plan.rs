use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::format::counted;
use crate::planning::{Planning, PlanningState, Proposal, Subject};

/// A planner has ended, and its proposal or its failure waits for a person.
pub struct Plan;

/// Each answer is a new cause, and an edit is not.
fn subject(planning: &Planning) -> String {
    format!("{}:{}", planning.id, planning.rounds)
}

/// It goes into alerts, so it has nothing of the goal or of the planner's words.
fn title(planning: &Planning) -> String {
    match (&planning.proposal, &planning.subject) {
        _ if planning.problem.is_some() => "A planner has failed".into(),
        (Some(Proposal::Breakdown(plan)), _) => {
            format!("A plan of {} is ready for review", counted(plan.tasks.len(), "task"))
        }
        (_, Subject::Task(id)) => format!("The texts proposed for {id} are ready for review"),
        (_, Subject::Goal(_)) => "A plan is ready for review".into(),
    }
}

impl Rule for Plan {
    fn label(&self) -> &'static str {
        "A plan is ready"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let item = |planning: &Planning| {
            let board = fleet.boards.iter().find(|board| board.workspace.path == planning.workspace_folder)?;
            let workspace = Some(board.workspace.name.clone());
            Some(Item {
                workspace,
                since: Some(planning.since),
                ..Item::new(Need::Plan, subject(planning), format!("{} ({})", title(planning), planning.id))
            })
        };
        let waiting = fleet.plannings.iter().filter(|one| one.state == PlanningState::Waiting && !one.was_stopped);
        waiting.filter_map(|planning| item(planning)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsTask
    }

    fn remedies(&self, item: &Item, fleet: &Situation<'_>) -> Vec<Remedy> {
        let meant = fleet.plannings.iter().filter(|planning| Need::Plan.cause(subject(planning)) == item.id);
        meant.map(|planning| Remedy::OpenPlan(planning.id.clone())).collect()
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}
