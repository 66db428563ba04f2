//! Corrects which bead a part of a conversation was on.

use forge_model::action::{Plan, Refusal, Step, StretchCorrection};
use forge_model::conversation::{Clue, Thread};
use forge_model::ids::{ConversationId, TaskKey};
use forge_model::{Timestamp, refuse};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct CorrectStretchWork {
    thread: Thread,
    from: Timestamp,
    clue: Clue,
    task: Option<TaskKey>,
    done: String,
}

pub fn plan(
    planner: &Planner<'_>,
    conversation: ConversationId,
    to: StretchCorrection,
) -> Result<(Plan, CorrectStretchWork), Refusal> {
    let made_at = planner.now;
    let StretchCorrection::To { subagent, from, until, bead, workspace } = to else {
        let plan = planner.titled(format!("Drop the corrections of {conversation}"), vec![Step::in_the_database()]);
        let done = format!("The beads of {conversation} are those that its log shows");
        let clue = Clue::CorrectionsDropped { made_at };
        return Ok((
            plan,
            CorrectStretchWork { thread: conversation.into(), from: Timestamp::UNIX_EPOCH, clue, task: None, done },
        ));
    };
    let find = |bead: &str| {
        let in_its_workspace = workspace.as_ref().and_then(|name| planner.snapshot.board(name)?.meant_by(bead));
        in_its_workspace.map_or_else(|| planner.snapshot.choose_task(bead, None), Ok)
    };
    let task = bead.as_ref().map(|bead| find(bead.as_str())).transpose()?;
    let part = if from.is_none() && until.is_none() { "all" } else { "a stretch" };
    let what = format!("{part} of {conversation} on {}", task.map_or("no bead".into(), |task| task.id().to_string()));
    let clue = Clue::Correction {
        until,
        bead: task.map(|task| task.id().clone()),
        workspace_folder: task.map(|task| task.board().workspace.path.clone()),
        made_at,
    };
    let plan = planner.titled(format!("Put {what}"), vec![Step::in_the_database()]).about(task);
    let from = from.unwrap_or(Timestamp::UNIX_EPOCH);
    let thread = Thread { conversation, subagent };
    Ok((
        plan,
        CorrectStretchWork { thread, from, clue, task: task.map(|task| task.key()), done: format!("Put {what}") },
    ))
}

impl Work for CorrectStretchWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { thread, from, clue, task, done } = self;
        let node = execution.node;
        let ids = [thread.conversation.clone()];
        if node.store.conversations_starting(ids[0].as_str()).await?.first() != Some(&ids[0]) {
            refuse!("There is no conversation {}", ids[0]);
        }
        let mut threads = vec![thread];
        // What is said of a whole conversation holds for its subagents too.
        if threads[0].subagent.is_none()
            && from == Timestamp::UNIX_EPOCH
            && !matches!(clue, Clue::Correction { until: Some(_), .. })
        {
            threads.extend(node.store.histories(&ids).await?.into_keys());
        }
        let clues: Vec<_> = threads.into_iter().map(|thread| (thread, from, clue.clone())).collect();
        node.store.add_clues(&clues).await?;
        node.readers.history.read_again().await;
        execution.settle(Ok(done), None, task);
        Ok(())
    }
}
