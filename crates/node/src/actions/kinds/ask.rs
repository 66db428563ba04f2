//! Raises a question or a decision on a task.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::task::{AskKind, NewAsk};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{PlannedWorkspace, Planner, place_of};

#[derive(Debug, Serialize, Deserialize)]
pub struct AskWork {
    place: PlannedWorkspace,
    task: TaskKey,
    ask: NewAsk,
}

pub fn plan(planner: &Planner<'_>, key: TaskKey, ask: NewAsk) -> Result<(Plan, AskWork), Refusal> {
    ask.check_limits()?;
    let Some(task) = planner.snapshot.task(&key) else { refuse!("There is no task {} in {}", key.id, key.workspace) };
    let blocks = if ask.kind == AskKind::Decision {
        format!(", and block {} until it is answered", key.id)
    } else {
        String::new()
    };
    let step = Step::Write(format!("Add this to .ringmaster/{}s.jsonl{blocks}:\n{}", ask.kind, ask.question));
    let plan = planner.titled(format!("Raise a {} on {}", ask.kind, key.id), vec![step]);
    Ok((plan.about([task]), AskWork { place: place_of(task.board()), task: key, ask }))
}

impl Work for AskWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { place, task, ask } = self;
        let (id, problems) = execution.editor(&place)?.ask(&task.id, &ask).await?;
        execution.result.created = Some(TaskKey { id: id.clone(), ..task.clone() });
        execution
            .result
            .cautions
            .extend(problems.iter().map(|cause| format!("{id} is kept, but {} does not show it. {cause}", task.id)));
        execution.settle(Ok(format!("Raised {id}")), None, Some(task));
        Ok(())
    }
}
