//! The list of the kinds of action. Each has a file, with its `plan` and the [`Work`] that carries that out.

mod answer;
mod ask;
mod change_tasks;
mod choose_tracker;
mod correct_stretch;
mod create_task;
mod direct_planning;
mod direct_run;
mod dismiss;
mod dismiss_branch;
mod dismiss_turn;
mod dispatch;
mod hand_over;
mod import_beads;
mod import_costs;
mod import_ringmaster;
mod init_cards;
mod land;
mod next_up;
mod reassociate;
mod rename;
mod reset_index;
mod restore;
mod resume_runs;
mod run_ready;
mod spawn;
mod start_planning;
mod start_run;
mod status_line;
mod steer;

use forge_model::action::{Action, Plan, Refusal};
use forge_model::refuse;
use forge_store::Store;
use serde::{Deserialize, Serialize};

use super::execution::{Execution, Work};
use super::planner::Planner;
use crate::actions::run_effects::as_run_order;

pub async fn plan(planner: &Planner<'_>, store: &Store, action: Action) -> Result<(Plan, AnyWork), Refusal> {
    match action {
        Action::ChangeTasks { tasks, change, seen }
            if let Some((run, order)) = as_run_order(planner, &tasks, &change) =>
        {
            change_tasks::check_as_seen(planner, &tasks, &change, seen.as_ref())?;
            any(direct_run::plan_in_place_of(planner, &change, run.spec.id.clone(), order).await)
        }
        Action::ChangeTasks { tasks, change, seen } => any(change_tasks::plan(planner, tasks, change, seen)),
        Action::CreateTask { workspace, task } => any(create_task::plan(planner, &workspace, &task)),
        Action::Steer { workers, order } => any(steer::plan(planner, workers, order)),
        Action::Dispatch { task, worker, worker_id, is_at_once } => {
            let worker = dispatch::worker_named(planner, &worker, worker_id.as_ref())?;
            let present =
                worker.task_in_hand(&planner.snapshot.boards).filter(|present| present.key() != task && !is_at_once);
            match present.zip(planner.snapshot.task(&task)) {
                Some((present, next)) => any(next_up::plan(planner, worker, present, next)),
                None => any(dispatch::plan(planner, worker, task)),
            }
        }
        Action::CancelNextUp { worker, task } => any(next_up::plan_to_cancel(planner, worker, task)),
        Action::Spawn(asked) => any(spawn::plan(planner, asked).await),
        Action::Restore(workers) => any(restore::plan(planner, store, workers).await),
        Action::HandOver(asked) => any(hand_over::plan(planner, asked)),
        Action::Rename { worker, name } => any(rename::plan(planner, worker, name)),
        Action::Land(landing) => any(land::plan(planner, landing).await),
        Action::DismissBranch { task, branch } => any(dismiss_branch::plan(planner, task, &branch)),
        Action::StatusLine { is_wanted } => any(status_line::plan(planner, is_wanted)),
        Action::Reassociate { worker, to } => any(reassociate::plan(planner, worker, to)),
        Action::CorrectStretch { conversation, to } => any(correct_stretch::plan(planner, conversation, to)),
        Action::ResetIndex(reset) => any(reset_index::plan(planner, reset)),
        Action::Dismiss(workers) => any(dismiss::plan(planner, workers)),
        Action::DismissTurn { worker, ended_at } => any(dismiss_turn::plan(planner, worker, ended_at)),
        Action::Ask { task, ask } => any(ask::plan(planner, task, *ask)),
        Action::Answer { ask, text } => any(answer::plan(planner, ask, text)),
        Action::Run { task, request } => any(start_run::plan(planner, task, *request).await),
        Action::RunReady { workspace, rules, request } => {
            any(run_ready::plan(planner, workspace, rules, *request).await)
        }
        Action::Direct { run, order } => any(direct_run::plan(planner, run, order).await),
        Action::ResumeRuns(runs) => any(resume_runs::plan(planner, runs).await),
        Action::StartPlanning(request) => any(start_planning::plan(planner, *request).await),
        Action::DirectPlanning { planning, order } => any(direct_planning::plan(planner, planning, order)),
        Action::InitCards { folder, prefix } => any(init_cards::plan(planner, folder.into(), prefix)),
        Action::ImportBeads { folder, file } => any(import_beads::plan(planner, folder.into(), file.into())),
        Action::ImportRingmaster { folder, file, project } => {
            any(import_ringmaster::plan(planner, folder.into(), file.into(), project))
        }
        Action::ImportCosts { file } => any(import_costs::plan(planner, file.into())),
        Action::ChooseTracker { workspace, tracker } => any(choose_tracker::plan(planner, &workspace, tracker)),
        Action::Share(_)
        | Action::Revoke { .. }
        | Action::Snooze { .. }
        | Action::Configure(_)
        | Action::SaveView(_)
        | Action::RemoveView(_) => {
            refuse!("A hub does that, and this is a node")
        }
    }
}

fn any(planned: Result<(Plan, impl Into<AnyWork>), Refusal>) -> Result<(Plan, AnyWork), Refusal> {
    planned.map(|(plan, work)| (plan, work.into()))
}

macro_rules! any_work {
    ($($module:ident::$name:ident,)*) => {
        /// The work of any kind of action.
        #[derive(Debug, Serialize, Deserialize)]
        #[expect(clippy::enum_variant_names, reason = "each is named after its type")]
        pub enum AnyWork {
            $($name(Box<$module::$name>),)*
        }

        $(impl From<$module::$name> for AnyWork {
            fn from(work: $module::$name) -> Self {
                Self::$name(Box::new(work))
            }
        })*

        impl Work for AnyWork {
            async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
                match self {
                    $(Self::$name(work) => Box::pin(work.carry_out(execution)).await,)*
                }
            }
        }
    };
}

any_work! {
    answer::AnswerWork,
    ask::AskWork,
    change_tasks::ChangeTasksWork,
    choose_tracker::ChooseTrackerWork,
    correct_stretch::CorrectStretchWork,
    create_task::CreateTaskWork,
    direct_planning::DirectPlanningWork,
    direct_run::DirectRunWork,
    dismiss::DismissWork,
    dismiss_branch::DismissBranchWork,
    dismiss_turn::DismissTurnWork,
    dispatch::DispatchWork,
    hand_over::HandOverWork,
    import_beads::ImportBeadsWork,
    import_costs::ImportCostsWork,
    import_ringmaster::ImportRingmasterWork,
    init_cards::InitCardsWork,
    land::LandWork,
    next_up::NextUpWork,
    reassociate::ReassociateWork,
    rename::RenameWork,
    reset_index::ResetIndexWork,
    restore::RestoreWork,
    resume_runs::ResumeRunsWork,
    run_ready::RunReadyWork,
    spawn::SpawnWork,
    start_planning::StartPlanningWork,
    start_run::StartRunWork,
    status_line::StatusLineWork,
    steer::SteerWork,
}
