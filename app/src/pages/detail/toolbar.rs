//! The buttons for what can be done to a task now.

use forge_model::action::{Action, Move, TaskChange};
use forge_model::run::Run;
use forge_model::task::{Kind, TaskState};
use forge_model::views::TaskDetail;
use forge_model::workspace::Tracker;

use super::{items, part};
use crate::actions::{Actions, Button, Form, WriterNote, use_actions};
use crate::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Tool {
    Move(Move),
    /// Closing, for a card that something holds.
    Drop,
    Run,
    Spawn,
    Defer,
    BringBack,
    Edit,
    AddChild,
}

pub fn toolbar(detail: Memo<TaskDetail>) -> AnyView {
    let actions = use_actions();
    let button = move |tool: Tool| {
        view! { <Button label=tool.label() is_primary={tool == Tool::Run} on_press=move || tool.press(actions, detail.get()) /> }.into_any()
    };
    view! {
        <div class="toolbar buttons" role="toolbar" aria-label="Actions">{items(detail, tools, button)}</div>
        {part(detail, |detail| detail.workspace.clone(), |workspace| view! { <WriterNote workspace /> }.into_any())}
    }
    .into_any()
}

/// It sets its task's status, and the moves that are left go to it.
fn open_run(detail: &TaskDetail) -> Option<&Run> {
    detail.run.as_ref().map(|lane| &lane.run).filter(|run| !run.has_ended() && !run.is_a_parent())
}

/// What a hold, or a draft's lack, would refuse is not offered.
fn tools(detail: &TaskDetail) -> Vec<Tool> {
    if !detail.workspace.writer.can_write() {
        return Vec::new();
    }
    if let Some(run) = open_run(detail) {
        let needs_work = run.has_passed().then_some(Move::NeedsWork);
        let moves = needs_work.into_iter().chain([Move::Close, Move::Release]).map(Tool::Move);
        return moves.chain([Tool::Edit, Tool::AddChild]).collect();
    }
    let is_card = detail.workspace.tracker == Tracker::Cards;
    let is_held = !detail.row.blocked_by.is_empty() || (is_card && detail.is_deferred);
    let moves = detail.moves.iter().filter_map(|&step| match step {
        Move::Validate if detail.lack.is_some() => None,
        Move::Start if is_held => None,
        Move::Assign if is_held && !is_card => None,
        Move::Close if is_held && is_card => Some(Tool::Drop),
        step => Some(Tool::Move(step)),
    });
    let deferral = if detail.is_deferred { Tool::BringBack } else { Tool::Defer };
    let spawn = (detail.row.state == TaskState::Ready).then_some(Tool::Spawn);
    (detail.can_be_run.then_some(Tool::Run).into_iter())
        .chain(moves)
        .chain(spawn)
        .chain((detail.row.state != TaskState::Done).then_some(deferral))
        .chain([Tool::Edit, Tool::AddChild])
        .collect()
}

impl Tool {
    fn label(self) -> String {
        match self {
            Self::Move(step) => return step.to_string(),
            Self::Drop => "Drop",
            Self::Run => "Run",
            Self::Spawn => "New worker",
            Self::Defer => "Defer",
            Self::BringBack => "Bring back",
            Self::Edit => "Edit",
            Self::AddChild => "Add child",
        }
        .into()
    }

    fn press(self, actions: Actions, detail: TaskDetail) {
        let task = detail.row.key();
        let change = |change| {
            actions.submit(Action::ChangeTasks {
                tasks: vec![detail.row.key()],
                change,
                seen: Some(detail.seen.clone()),
            });
        };
        let ask = |form| actions.ask_about(form, detail.seen.clone());
        let passed = open_run(&detail).filter(|run| run.has_passed()).map(|run| run.spec.id.clone());
        match self {
            Self::Move(Move::NeedsWork) if let Some(run) = passed => actions.ask(Form::NeedsWork(run)),
            Self::Move(Move::Close) if passed.is_some() => {
                change(TaskChange::Close { reason: String::new(), drop: false })
            }
            Self::Move(Move::Assign) => ask(Form::Assign(vec![task])),
            Self::Move(Move::Close) | Self::Drop => ask(Form::Close { tasks: vec![task], drop: self == Self::Drop }),
            Self::Move(Move::Reopen) => ask(Form::Reopen(vec![task])),
            Self::Move(Move::Release) => change(TaskChange::Release),
            Self::Move(step) => change(TaskChange::Move { to: step.leads_to() }),
            Self::Run => ask(Form::Run { task, is_epic: detail.row.kind == Kind::Epic }),
            Self::Spawn => ask(Form::Spawn(Some(task))),
            Self::Defer => ask(Form::Defer(vec![task])),
            Self::BringBack => change(TaskChange::Undefer),
            Self::Edit => {
                ask(Form::Edit { task, from: detail.fields, is_card: detail.workspace.tracker == Tracker::Cards });
            }
            Self::AddChild => ask(Form::Create { workspaces: vec![detail.workspace], parent: Some(task.id) }),
        }
    }
}
