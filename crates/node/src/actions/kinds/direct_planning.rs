//! Edits a proposal, sends it back, stores it or discards it, or stops its planner.

use std::time::Duration;

use forge_model::action::{Plan, Refusal, Seen, Step, check_words, check_writable};
use forge_model::format::{counted, shorten};
use forge_model::ids::{PlanningId, TaskKey};
use forge_model::planning::{Edit, Planning, PlanningOrder, PlanningState, Proposal, Subject};
use forge_model::{Timestamp, refuse};
use forge_tasks::Target;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{BoardAt, PlannedWorkspace, Planner, place_of, writer_for};
use crate::editor::find;
use crate::planning::{self, Plannings};

const GLANCE: Duration = Duration::from_millis(100);
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
/// They all go in the prompt.
const MOST_NOTES: usize = 20;
const TITLE_LENGTH: usize = 80;

#[derive(Debug, Serialize, Deserialize)]
pub struct DirectPlanningWork {
    id: PlanningId,
    place: PlannedWorkspace,
    order: PlanningOrder,
}

pub fn plan(
    planner: &Planner<'_>,
    id: PlanningId,
    order: PlanningOrder,
) -> Result<(Plan, DirectPlanningWork), Refusal> {
    let planning = Plannings::of(planner.environment).read(&id)?;
    let mut workspaces = planner.snapshot.workspaces();
    let Some(workspace) = workspaces.find(|(board, _)| board.workspace.path == planning.workspace_folder) else {
        refuse!("The plan {id} is for {}, which is not a workspace here", planning.workspace_folder);
    };
    let one_step = |title: String, step: String| planner.titled(title, vec![Step::Write(step)]);
    let plan = match &order {
        PlanningOrder::Edit { revision, edit } => {
            let proposal = planning.proposal_at(*revision)?;
            proposal.edited((**edit).clone())?;
            let plan = one_step(format!("Edit the plan {id}"), edit_in_words(proposal, edit));
            Plan { is_destructive: matches!(**edit, Edit::Remove(_)), ..plan }
        }
        PlanningOrder::SendBack { note } => {
            check_can_be_sent_back(&planning, note)?;
            let step = format!("Ask the planner again, for at most {}\n{note}", planning.settings.budget_usd);
            one_step(format!("Send the plan {id} back"), step)
        }
        PlanningOrder::Stop => one_step(format!("Stop the planner of {id}"), "End it, and all that it started".into()),
        PlanningOrder::Discard => {
            planning.check_is_waiting()?;
            let step = "Store nothing of it. What it cost stays in the workspace's spend".into();
            Plan { is_destructive: planning.proposal.is_some(), ..one_step(format!("Discard the plan {id}"), step) }
        }
        PlanningOrder::Store { .. } if matches!(planning.state, PlanningState::Stored(_)) => {
            one_step(format!("Store the plan {id}"), "Nothing, since it has been stored".into())
        }
        PlanningOrder::Store { revision } => plan_to_store(planner, workspace, &planning, *revision)?,
    };
    Ok((plan, DirectPlanningWork { id, place: place_of(workspace.0), order }))
}

fn edit_in_words(proposal: &Proposal, edit: &Edit) -> String {
    let title_of = |key| match proposal {
        Proposal::Breakdown(breakdown) => Some(&breakdown.tasks[breakdown.position(key)?].title),
        Proposal::Enrichment(_) => None,
    };
    match edit {
        Edit::Epic(_) => "Change the proposed epic".into(),
        Edit::Task(task) if title_of(&task.key).is_none() => format!("Add {:?} to the proposal", task.title),
        Edit::Task(task) => format!("Change {:?} in the proposal", task.title),
        Edit::Remove(key) => format!(
            "Take {:?} out of the proposal. What waits for it will wait for what it waited for",
            title_of(key).unwrap_or(&key.0)
        ),
        Edit::Whole(_) => "Replace the proposal with the edited one".into(),
    }
}

fn check_can_be_sent_back(planning: &Planning, note: &str) -> Result<(), Refusal> {
    planning.check_is_waiting()?;
    if note.trim().is_empty() && planning.problem.is_some() {
        return Ok(());
    }
    if planning.notes.len() >= MOST_NOTES {
        refuse!("This plan has been sent back {MOST_NOTES} times; edit it, or start another");
    }
    check_words("note", note)
}

fn plan_to_store(
    planner: &Planner<'_>,
    (board, location): BoardAt<'_>,
    planning: &Planning,
    revision: u32,
) -> Result<Plan, Refusal> {
    check_writable(board)?;
    let writer = writer_for(board, location, planner.environment)?;
    let plan = match (planning.proposal_at(revision)?, &planning.subject) {
        (Proposal::Breakdown(breakdown), _) => {
            let epic = shorten(&breakdown.epic.title, TITLE_LENGTH);
            let tasks = counted(breakdown.tasks.len(), "task");
            let title = format!("Create the epic {epic:?} with {tasks} in {}", board.workspace.name);
            planner.titled(title, writer.steps_to_create_epic(&planning::new_epic(breakdown)))
        }
        (Proposal::Enrichment(enrichment), Subject::Task(id)) => {
            let task = find(board, id)?;
            let target = Target { id: id.clone(), seen: Seen::of(task.record()) };
            let change = planning::change_for(enrichment, planning.before.as_ref());
            planner
                .titled(format!("Fill in {id}"), writer.steps_to_change(&target, &change, &planner.zone))
                .about([task])
        }
        (Proposal::Enrichment(_), Subject::Goal(_)) => refuse!("This proposal is not for a goal"),
    };
    Ok(Plan { usual_arguments: writer.usual_arguments(), ..plan })
}

impl Work for DirectPlanningWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { id, place, order } = self;
        let plannings = Plannings::of(&execution.environment);
        execution.result.affected.workers = true;
        let done = match order {
            PlanningOrder::Edit { revision, edit } => {
                let mut turn = plannings.turn(&id).await?;
                let edited = turn.planning.proposal_at(revision)?.edited(*edit)?;
                turn.planning.propose(edited);
                turn.planning.problem = None;
                turn.planning.was_stopped = false;
                turn.save()?;
                format!("Edited the plan {id}")
            }
            PlanningOrder::SendBack { note } => {
                let mut turn = plannings.turn(&id).await?;
                check_can_be_sent_back(&turn.planning, &note)?;
                turn.planning.notes.extend(Some(note.trim().to_owned()).filter(|note| !note.is_empty()));
                planning::start_loop(&execution.environment, &mut turn).await?;
                format!("Sent the plan {id} back to its planner")
            }
            PlanningOrder::Stop => stop(&plannings, &id).await?,
            PlanningOrder::Discard => {
                let mut turn = plannings.turn(&id).await?;
                turn.planning.check_is_waiting()?;
                turn.planning.enter(PlanningState::Discarded, Timestamp::now());
                turn.save()?;
                // A loop that was killed has left these.
                planning::consultant(&execution.environment, &turn.planning).dismiss().await;
                format!("Discarded the plan {id}")
            }
            PlanningOrder::Store { revision } => return store(execution, &plannings, &id, &place, revision).await,
        };
        execution.done(done);
        Ok(())
    }
}

async fn stop(plannings: &Plannings, id: &PlanningId) -> Result<String, Refusal> {
    let mut turn = plannings.turn(id).await?;
    if !turn.planning.state.has_a_planner() {
        return Ok(format!("The planner of {id} had ended already"));
    }
    turn.planning.state = PlanningState::Stopping;
    turn.save()?;
    drop(turn);
    let ending = async {
        while plannings.read(id).is_ok_and(|planning| planning.state == PlanningState::Stopping) {
            tokio::time::sleep(GLANCE).await;
        }
    };
    match tokio::time::timeout(STOP_TIMEOUT, ending).await {
        Ok(()) => Ok(format!("Stopped the planner of {id}")),
        Err(_) => refuse!("The planner of {id} has been told to stop, and has not yet"),
    }
}

/// A second press waits for the first, and then finds it stored.
async fn store(
    execution: &mut Execution<'_>,
    plannings: &Plannings,
    id: &PlanningId,
    place: &PlannedWorkspace,
    revision: u32,
) -> Result<(), Refusal> {
    let snapshot = execution.node.snapshot();
    let (board, writer) = execution.enter(&snapshot, place)?;
    let key_of = |id| Some(TaskKey { workspace: board.workspace.name.clone(), id });
    let mut turn = plannings.turn(id).await?;
    if let PlanningState::Stored(task) = &turn.planning.state {
        execution.result.created = key_of(task.clone());
        execution.done(format!("The plan {id} has been stored already, as {task}"));
        return Ok(());
    }
    let mut editor = execution.editor(place)?;
    let stored = planning::store(&mut turn, revision, &mut editor, &writer).await?;

    let copy = plannings.copy_of(id).display().to_string();
    let since = turn.planning.started_at;
    if let Err(cause) = execution.node.store.attribute_planning(&copy, &place.folder, Some(&stored.id), since).await {
        execution.result.cautions.push(format!("What planning cost is not on {}: {cause}", stored.id));
    }
    let (line, summary) = match turn.planning.subject {
        Subject::Goal(_) => {
            (format!("Created {} with {}", stored.id, counted(stored.children.len(), "task")), "Created it")
        }
        Subject::Task(_) => (format!("Filled in {}", stored.id), "Filled it in"),
    };
    execution.result.affected.ledger = true;
    execution.result.cautions.extend(stored.cautions);
    execution.result.created = key_of(stored.id.clone());
    execution.settle(Ok(line), None, key_of(stored.id.clone()));
    for task in [stored.id].into_iter().chain(stored.children) {
        execution.record(place, task, Timestamp::now(), summary.into());
    }
    Ok(())
}
