//! Writes a proposal that a person has confirmed into its workspace, once.

use forge_model::action::{Fields, NewTask, Prose, Refusal, TaskChange, Verdict, check_change};
use forge_model::ids::TaskId;
use forge_model::planning::{Breakdown, Enrichment, PlanningState, Proposal, StoreAttempt, Subject, TaskTexts};
use forge_model::task::{Board, BoardTask, Kind, Status, Task};
use forge_model::workspace::Tracker;
use forge_model::{TimeZone, Timestamp, refuse};
use forge_tasks::{NewChild, NewEpic, StoreWriter, join_criteria};

use crate::editor::WorkspaceEditor;
use crate::planning_files::Turn;

/// What has been written.
pub struct Stored {
    /// The epic, or the task that was filled in.
    pub id: TaskId,
    pub children: Vec<TaskId>,
    pub cautions: Vec<String>,
}

pub fn texts_of(task: &Task) -> TaskTexts {
    TaskTexts {
        title: task.title.clone(),
        description: task.description.clone(),
        acceptance_criteria: task.acceptance_criteria.clone(),
    }
}

fn texts(description: String, acceptance_criteria: String) -> Fields {
    let prose = vec![(Prose::Description, description), (Prose::AcceptanceCriteria, acceptance_criteria)];
    Fields { prose, ..Fields::default() }
}

fn new_task(kind: Kind, title: &str, description: &str, criteria: &[String]) -> NewTask {
    let mut fields = texts(description.trim().into(), join_criteria(criteria));
    fields.prose.retain(|(_, text)| !text.is_empty());
    NewTask { fields: Fields { title: Some(title.trim().into()), kind: Some(kind), ..fields }, ..NewTask::default() }
}

pub fn new_epic(breakdown: &Breakdown) -> NewEpic {
    let order = breakdown.in_working_order();
    let child = |&place: &usize| {
        let task = &breakdown.tasks[place];
        let blockers = breakdown.blockers_of(place);
        NewChild {
            task: new_task(Kind::Task, &task.title, &task.description, &task.acceptance_criteria),
            waits_for: (0..order.len()).filter(|&earlier| blockers.contains(&order[earlier])).collect(),
        }
    };
    let epic = &breakdown.epic;
    NewEpic {
        epic: new_task(Kind::Epic, &epic.title, &epic.description, &epic.acceptance_criteria),
        children: order.iter().map(child).collect(),
    }
}

/// It is refused if someone has changed those texts since the planner was shown them.
pub fn change_for(enrichment: &Enrichment, before: Option<&TaskTexts>) -> TaskChange {
    let from = before.map(|task| texts(task.description.clone(), task.acceptance_criteria.clone()));
    let to = texts(enrichment.whole_description(), join_criteria(&enrichment.acceptance_criteria));
    TaskChange::Edit { from: Box::new(from.unwrap_or_default()), to: Box::new(to) }
}

pub async fn store(
    turn: &mut Turn,
    revision: u32,
    editor: &mut WorkspaceEditor,
    writer: &StoreWriter,
) -> Result<Stored, Refusal> {
    let proposal = turn.planning.proposal_at(revision)?.clone();
    let mut stored = match (&proposal, turn.planning.subject.clone()) {
        (Proposal::Breakdown(breakdown), _) => store_epic(turn, breakdown, editor, writer).await?,
        (Proposal::Enrichment(enrichment), Subject::Task(id)) => {
            fill_in(id, enrichment, turn.planning.before.as_ref(), editor).await?
        }
        (Proposal::Enrichment(_), Subject::Goal(_)) => refuse!("This proposal is not for a goal"),
    };
    turn.planning.enter(PlanningState::Stored(stored.id.clone()), Timestamp::now());
    stored.cautions.extend(turn.save().err().map(|cause| format!("It is stored, but its plan still shows: {cause}")));
    Ok(stored)
}

async fn store_epic(
    turn: &mut Turn,
    breakdown: &Breakdown,
    editor: &mut WorkspaceEditor,
    writer: &StoreWriter,
) -> Result<Stored, Refusal> {
    let board = editor.board().await?;
    if let Some(attempt) = &turn.planning.store_attempt
        && let Some(stored) = made_by(attempt, &board)?
    {
        return Ok(stored);
    }
    let new = new_epic(breakdown);
    let title = new.epic.title().to_owned();
    let namesakes = epics_titled(&board, &title).map(|epic| epic.id().clone()).collect();
    let tasks = new.children.iter().map(|child| child.task.title().to_owned()).collect();
    turn.planning.store_attempt = Some(StoreAttempt { title, tasks, namesakes });
    turn.save()?;
    let (created, children) = writer.create_epic(new).await?;
    Ok(Stored { id: created.id, children, cautions: created.cautions })
}

fn epics_titled<'a>(board: &'a Board, title: &str) -> impl Iterator<Item = BoardTask<'a>> {
    board.tasks().filter(move |task| task.record().kind == Kind::Epic && task.record().title == title)
}

/// What an earlier try wrote before it was killed, or before its tracker failed to answer.
fn made_by(attempt: &StoreAttempt, board: &Board) -> Result<Option<Stored>, Refusal> {
    // Another plan for the same goal can have stored an epic of that title since.
    let has_its_tasks = |epic: &BoardTask<'_>| {
        let titles: Vec<&String> = epic.children().map(|child| &child.record().title).collect();
        titles.iter().all(|title| attempt.tasks.contains(title))
            || attempt.tasks.iter().all(|title| titles.contains(&title))
    };
    let mut epics = epics_titled(board, &attempt.title).filter(has_its_tasks);
    let Some(epic) = epics.find(|epic| !attempt.namesakes.contains(epic.id()) && !epic.is_finished()) else {
        return Ok(None);
    };
    let id = epic.id().clone();
    let children: Vec<TaskId> = epic.children().map(|child| child.id().clone()).collect();
    if children.len() < attempt.tasks.len() {
        refuse!(
            "An earlier try left {id} with {} of its {} tasks; delete or close those and {id}, and store the plan again",
            children.len(),
            attempt.tasks.len()
        );
    }
    let caution = format!("An earlier try had already stored it as {id}, so nothing was written now");
    Ok(Some(Stored { id, children, cautions: vec![caution] }))
}

pub fn task_to_fill_in<'a>(board: &'a Board, id: &TaskId) -> Result<BoardTask<'a>, Refusal> {
    let Some(task) = board.get(id.as_str()) else { refuse!("There is no task {id} in {}", board.workspace.name) };
    if task.is_finished() {
        refuse!("{id} is closed");
    }
    if task.record().status.is_in_hand() {
        refuse!("Work on {id} has begun, so edit it yourself");
    }
    Ok(task)
}

async fn fill_in(
    id: TaskId,
    enrichment: &Enrichment,
    before: Option<&TaskTexts>,
    editor: &mut WorkspaceEditor,
) -> Result<Stored, Refusal> {
    let board = editor.board().await?;
    let task = task_to_fill_in(&board, &id)?;
    if before.is_some_and(|before| before.title != task.record().title) {
        refuse!("The title of {id} has changed; send the proposal back to take that in");
    }
    let change = change_for(enrichment, before);
    if check_change(task, &change, Timestamp::now(), &TimeZone::system())? == Verdict::Go {
        editor.change(task, change).await.map_err(|refusal| match refusal.is_conflict {
            true => Refusal::new(format_args!("{}; send the proposal back to take that in", refusal.cause())),
            false => refusal,
        })?;
    }
    let mut cautions = Vec::new();
    if board.workspace.tracker == Tracker::Cards {
        let validate = |task: &Task, _| (task.status == Status::Draft).then_some(TaskChange::Move { to: Status::Open });
        cautions.extend(editor.bring(&id, validate).await.err().map(|refusal| refusal.to_string()));
    }
    Ok(Stored { id, children: Vec::new(), cautions })
}
