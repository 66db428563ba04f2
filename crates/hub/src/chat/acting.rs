//! Turns an acting tool's arguments into an action, and plans that.

use forge_chat::tools::acting::{AssignTask, Change, ChangeTasks, CreateTask, Direction, EditTask, SpawnWorker};
use forge_chat::tools::{Acting, Names};
use forge_model::action::{Action, Fields, NewTask, Order, Plan, Prose, Refusal, Spawn, TaskChange, Via, labels_in};
use forge_model::ids::TaskId;
use forge_model::run::{Driver, RunOrder, RunRequest};
use forge_model::suggest::suggest;
use forge_model::task::Status;
use forge_model::worker::{Tier, Worker, WorkerState};
use forge_model::{TimeZone, refuse};

use super::names;
use crate::actions;
use crate::session::Session;
use crate::snapshot::Snapshot;
use crate::when::parse_when_in;

pub async fn plan_for(session: &Session, via: Via, acting: Acting) -> Result<Plan, Refusal> {
    let snapshot = session.snapshot();
    let mut cautions = Vec::new();
    let action = action_for(session, &snapshot, acting, &mut cautions)?;
    let mut plan = match (actions::plan(session, via, action.clone()).await, action) {
        (Err(cause), Action::Dispatch { task, worker, .. }) if !cause.is_conflict => {
            cautions.push(format!("It is not told: {}", cause.cause()));
            actions::plan(session, via, Action::change(task, TaskChange::Assign { worker })).await?
        }
        (planned, _) => planned?,
    };
    plan.cautions.extend(cautions);
    Ok(plan)
}

fn action_for(
    session: &Session,
    snapshot: &Snapshot,
    acting: Acting,
    cautions: &mut Vec<String>,
) -> Result<Action, Refusal> {
    match acting {
        Acting::SpawnWorker(asked) => spawning(snapshot, asked, cautions),
        Acting::KillWorker(asked) => {
            Ok(Action::Steer { workers: vec![names::worker(snapshot, &asked.worker)?.id.clone()], order: Order::Kill })
        }
        Acting::MessageWorker(asked) => steering(snapshot, asked.workers, Order::Message { text: asked.text }),
        Acting::InterruptWorkers(asked) => steering(snapshot, asked.workers, Order::Interrupt),
        Acting::PauseWorkers(asked) => steering(snapshot, asked.workers, Order::Pause),
        Acting::ResumeWorkers(asked) => steering(snapshot, asked.workers, Order::Resume),
        Acting::AssignTask(asked) => assigning(snapshot, asked),
        Acting::CreateTask(asked) => creating(snapshot, asked),
        Acting::EditTask(asked) => editing(snapshot, asked),
        Acting::ChangeTasks(asked) => changing(snapshot, asked, &session.zone()),
        Acting::AnswerDecision(asked) => Ok(Action::Answer {
            ask: snapshot.choose_ask(asked.id.trim(), asked.workspace.as_deref())?,
            text: asked.answer,
        }),
        Acting::StartRun(asked) => {
            let request = RunRequest {
                driver: asked.agent.map(|agent| Driver::Agent(agent.0)),
                account: asked.account,
                model: asked.model,
                budget_usd: asked.budget_usd.map(|most| most.0),
                workers: asked.workers.map(|count| count.0 as u32),
                hosts: asked.host.into_iter().map(Into::into).collect(),
                ..RunRequest::default()
            };
            Ok(Action::Run {
                task: names::task(snapshot, &asked.task, asked.workspace.as_deref())?.key(),
                request: Box::new(request),
            })
        }
        Acting::DirectRun(asked) => {
            let order = match asked.order.0 {
                Direction::Approve => RunOrder::Approve { commit: None },
                Direction::NeedsWork => RunOrder::NeedsWork { note: asked.note.unwrap_or_default() },
                Direction::Pause => RunOrder::Pause,
                Direction::Resume => RunOrder::RESUME,
                Direction::Stop => RunOrder::Stop,
                Direction::Finish => RunOrder::Finish,
            };
            Ok(Action::Direct { run: asked.run.into(), order })
        }
    }
}

fn spawning(snapshot: &Snapshot, asked: SpawnWorker, cautions: &mut Vec<String>) -> Result<Action, Refusal> {
    let task = asked.task.map(|id| names::task(snapshot, &id, asked.workspace.as_deref())).transpose()?;
    let workspace = match (task, asked.workspace, &snapshot.boards[..]) {
        (Some(task), ..) => task.key().workspace.to_string(),
        (None, Some(name), _) => name,
        (None, None, []) => {
            let first = snapshot.searched.as_ref().and_then(|folders| folders.first());
            first.unwrap_or(&snapshot.places.current_folder).display().to_string()
        }
        (None, None, [only]) => only.workspace.name.to_string(),
        (None, None, _) => {
            let Some(best) = suggest(&snapshot.boards, &[], &snapshot.hosts, &[], 1).pop() else {
                return Err(snapshot.choose_workspace(None).err().unwrap_or(Refusal::new("Say which workspace")));
            };
            cautions.push(format!("No workspace was named, and {} has the best ready task", best.task.workspace));
            best.task.workspace.to_string()
        }
    };
    let count = asked.count.map_or(1, |count| count.0);
    let bead = task.map(|task| task.id().clone());
    Ok(Action::Spawn(Spawn {
        host: asked.host.map(Into::into),
        launcher: asked.agent,
        account: asked.account,
        model: asked.model,
        workspace,
        count,
        bead,
        ..Spawn::default()
    }))
}

fn steering(snapshot: &Snapshot, Names(given): Names, order: Order) -> Result<Action, Refusal> {
    let workers = match &given[..] {
        [all] if all.eq_ignore_ascii_case("all") => order.all_among(&snapshot.workers),
        _ => given
            .iter()
            .map(|name| names::worker(snapshot, name).map(|worker| worker.id.clone()))
            .collect::<Result<_, _>>()?,
    };
    if workers.is_empty() {
        refuse!("There is no worker that this applies to");
    }
    Ok(Action::Steer { workers, order })
}

fn assigning(
    snapshot: &Snapshot,
    AssignTask { task, worker, model, workspace }: AssignTask,
) -> Result<Action, Refusal> {
    let task = names::task(snapshot, &task, workspace.as_deref())?.key();
    let model = match (worker.as_ref().map(|name| (name, names::worker(snapshot, name))), model) {
        (Some((_, Ok(worker))), _) => return Ok(Action::dispatch(task, worker)),
        // As in "give it to sonnet".
        (Some((name, Err(_))), None) if name.chars().all(char::is_alphabetic) && Tier::of_model(name).is_some() => {
            name.to_lowercase()
        }
        (Some((_, Err(cause))), _) => return Err(cause),
        (None, Some(model)) => model,
        (None, None) => refuse!("Name a worker or a model to give {} to", task.id),
    };
    let is_free = |worker: &&Worker| {
        worker.state == WorkerState::Idle
            && !worker.is_a_job
            && worker.stale_since.is_none()
            && worker.workspace.as_ref() == Some(&task.workspace)
            && worker.task(&snapshot.boards).is_none_or(|own| own.is_finished())
            && worker.model.as_ref().is_some_and(|own| own.to_lowercase().contains(&model.to_lowercase()))
    };
    Ok(match snapshot.workers.iter().find(is_free) {
        Some(worker) => Action::dispatch(task, worker),
        None => Action::Spawn(Spawn {
            model: Some(model),
            workspace: task.workspace.to_string(),
            count: 1,
            bead: Some(task.id),
            ..Spawn::default()
        }),
    })
}

fn prose<const N: usize>(texts: [(Prose, Option<String>); N]) -> Vec<(Prose, String)> {
    texts.into_iter().filter_map(|(prose, text)| Some((prose, text?))).collect()
}

fn creating(snapshot: &Snapshot, asked: CreateTask) -> Result<Action, Refusal> {
    let dependencies: Vec<TaskId> = asked.depends_on.unwrap_or_default().0.into_iter().map(Into::into).collect();
    let workspace = match asked.parent.as_deref().or(dependencies.first().map(TaskId::as_str)) {
        Some(related) => names::task(snapshot, related, asked.workspace.as_deref())?.key().workspace,
        None => snapshot.choose_workspace(asked.workspace.as_deref())?,
    };
    let fields = Fields {
        title: Some(asked.title),
        priority: asked.priority.map(|priority| priority.0),
        kind: asked.kind.map(Into::into),
        prose: prose([(Prose::Description, asked.description), (Prose::AcceptanceCriteria, asked.acceptance_criteria)]),
    };
    let labels = asked.labels.unwrap_or_default().0;
    let parent = asked.parent.map(Into::into);
    Ok(Action::CreateTask { workspace, task: Box::new(NewTask { fields, labels, parent, dependencies, draft: false }) })
}

fn editing(snapshot: &Snapshot, asked: EditTask) -> Result<Action, Refusal> {
    let task = names::task(snapshot, &asked.task, asked.workspace.as_deref())?;
    let to = Fields {
        title: asked.title,
        priority: asked.priority.map(|priority| priority.0),
        kind: asked.kind.map(Into::into),
        prose: prose([
            (Prose::Description, asked.description),
            (Prose::Design, asked.design),
            (Prose::AcceptanceCriteria, asked.acceptance_criteria),
            (Prose::Context, asked.context),
            (Prose::Notes, asked.notes),
        ]),
    };
    if to == Fields::default() {
        refuse!("Name a field of {} to change", task.id());
    }
    Ok(Action::change(
        task.key(),
        TaskChange::Edit { from: Box::new(Fields::of(task.record()).among(&to)), to: Box::new(to) },
    ))
}

fn changing(
    snapshot: &Snapshot,
    ChangeTasks { tasks, change, value, workspace }: ChangeTasks,
    zone: &TimeZone,
) -> Result<Action, Refusal> {
    let tasks: Vec<_> =
        tasks.0.iter().map(|id| names::task(snapshot, id, workspace.as_deref())).collect::<Result<_, _>>()?;
    let Some(first) = tasks.first() else { refuse!("Name a task to change") };
    let value = value.unwrap_or_default().trim().to_owned();
    let change = match change.0 {
        Change::Close => TaskChange::Close { reason: value, drop: false },
        Change::Drop => TaskChange::Close { reason: value, drop: true },
        Change::Reopen => TaskChange::Reopen { reason: value },
        Change::Release => TaskChange::Release,
        Change::Undefer => TaskChange::Undefer,
        Change::Defer => TaskChange::Defer {
            until: (!value.is_empty()).then(|| parse_when_in(zone, &value)).transpose().map_err(Refusal::new)?,
        },
        other if value.is_empty() => refuse!("The change {other} needs a value"),
        Change::SetStatus => TaskChange::between(&first.record().status, Status::from_either_word(&value)),
        Change::SetPriority => {
            TaskChange::set(Fields { priority: Some(value.parse().map_err(Refusal::new)?), ..Fields::default() })
        }
        Change::Comment => TaskChange::Comment { text: value },
        Change::AddLabel => TaskChange::AddLabels { labels: labels_in(&value) },
        // A file written by hand can have a label with a comma.
        Change::RemoveLabel if tasks.iter().any(|task| task.record().labels.contains(&value)) => {
            TaskChange::RemoveLabels { labels: vec![value] }
        }
        Change::RemoveLabel => TaskChange::RemoveLabels { labels: labels_in(&value) },
        Change::AddDependency => TaskChange::AddDependency { on: value.into() },
        Change::RemoveDependency => TaskChange::RemoveDependency { on: value.into() },
    };
    Ok(Action::ChangeTasks { tasks: tasks.iter().map(|task| task.key()).collect(), change, seen: None })
}
