//! `forge planner-loop`: the process that sees one turn of a planner through. It outlives whoever started it.

use std::process::Stdio;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::ids::PlanningId;
use forge_model::planning::{PLANNER_LOOP, Planning, PlanningState, Proposal, Subject, TaskTexts};
use forge_model::{Timestamp, refuse};
use forge_runs::Consultant;
use forge_secrets::Scanner;
use forge_settings::Environment;
use forge_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use super::answer::proposal_in;
use super::listener::PlannerListener;
use super::prompt;
use super::storing::texts_of;
use crate::accounts;
use crate::editor::{WorkspaceEditor, find};
use crate::planning_files::{Plannings, Turn};
use crate::runs::SpendCounter;

const GLANCE: Duration = Duration::from_millis(100);
const LOCK_TRIES: usize = 50;

pub fn consultant(environment: &Environment, planning: &Planning) -> Consultant {
    let plannings = Plannings::of(environment);
    Consultant {
        id: planning.id.clone(),
        settings: planning.settings.clone(),
        variables: accounts::variables_for(planning.settings.account.as_ref(), &environment.variables),
        forge: environment.own_path().into(),
        forge_home: environment.real_forge_home(),
        project: planning.checkout.as_ref().unwrap_or(&planning.workspace_folder).into(),
        own_folder: plannings.folder_of(&planning.id),
        copy: plannings.copy_of(&planning.id),
        loop_lock: plannings.loop_lock_of(&planning.id),
    }
}

/// Sets a planner to work. Its loop has the lock as its input, so there is no moment at which it looks lost.
pub async fn start_loop(environment: &Environment, turn: &mut Turn) -> Result<(), Refusal> {
    let unstarted = |error| Refusal::new(format_args!("The planner cannot be started: {}", files::describe(&error)));
    let plannings = Plannings::of(environment);
    let id = turn.planning.id.clone();
    let lock = take_loop_lock(&plannings, &id).await?;
    turn.planning.enter(PlanningState::Working, Timestamp::now());
    turn.planning.problem = None;
    turn.planning.was_stopped = false;
    turn.planning.steps.clear();
    turn.save()?;
    let mut command = environment.variables.command_at(environment.own_path().as_ref());
    command.args([PLANNER_LOOP, id.as_str()]).env("FORGE_HOME", &environment.forge_home);
    command.current_dir(&environment.current_folder).process_group(0);
    command.stdin(lock.share().map_err(unstarted)?).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).map_err(unstarted)
}

/// Others take it for an instant to see whether it is free, and the last loop may be about to exit.
async fn take_loop_lock(plannings: &Plannings, id: &PlanningId) -> Result<Lock, Refusal> {
    for _ in 0..LOCK_TRIES {
        if let Ok(Some(lock)) = Lock::if_free(&plannings.loop_lock_of(id)) {
            return Ok(lock);
        }
        sleep(GLANCE).await;
    }
    refuse!("The last planner of {id} has not ended yet")
}

pub async fn planner_loop(environment: &Environment, id: &PlanningId) -> Result<(), Refusal> {
    // The terminal that it was started from may close.
    let _deaf = signal(SignalKind::hangup()).map_err(Refusal::new)?;
    let mut terminated = signal(SignalKind::terminate()).map_err(Refusal::new)?;
    let plannings = Plannings::of(environment);
    let planning = plannings.read(id)?;
    let store = Store::at(environment.database_file());
    let consultant = consultant(environment, &planning);
    let scanner = consultant.scanner();
    let mut listener =
        PlannerListener::new(&planning, &plannings, &scanner, SpendCounter::new(environment, store.clone()));

    let outcome = tokio::select! {
        outcome = consult(environment, &planning, &consultant, &mut listener) => outcome,
        () = until_stopped(&plannings, id) => Err(Refusal::new("The planner was stopped")),
        _ = terminated.recv() => Err(Refusal::new("The planner was interrupted")),
    };
    consultant.dismiss().await;
    // What is missed here still reaches the ledger from the agent's own log.
    let _ = listener.count().await;
    store.close().await;
    let totals = listener.totals;
    let settle = |planning: &mut Planning| {
        match outcome.and_then(|(proposal, before)| Ok((masked(proposal, &scanner)?, before))) {
            Ok((proposal, before)) => {
                planning.propose(proposal);
                planning.before = before;
            }
            Err(problem) => planning.problem = Some(scanner.mask(&problem.to_string())),
        }
        planning.was_stopped = planning.problem.is_some() && planning.state == PlanningState::Stopping;
        planning.totals = totals;
        planning.steps.clear();
        planning.enter(PlanningState::Waiting, Timestamp::now());
    };
    plannings.change(id, settle).await
}

async fn until_stopped(plannings: &Plannings, id: &PlanningId) {
    while plannings.read(id).is_ok_and(|planning| planning.state == PlanningState::Working) {
        sleep(2 * GLANCE).await;
    }
}

/// Gives the proposal, with the texts of the task that it was made from.
async fn consult(
    environment: &Environment,
    planning: &Planning,
    consultant: &Consultant,
    listener: &mut PlannerListener<'_>,
) -> Result<(Proposal, Option<TaskTexts>), Refusal> {
    let mut editor =
        WorkspaceEditor::open(environment, &planning.workspace_folder, &planning.writer, planning.by.clone())?;
    let board = editor.board().await?;
    let before = match &planning.subject {
        Subject::Goal(_) => None,
        Subject::Task(id) => Some(texts_of(find(&board, id)?.record())),
    };
    let first = prompt::first(planning, &board);
    let folder = consultant.copy_the_project().await?;
    listener.begin_turn().await?;

    let answer = consultant.ask(&folder, listener.begin_round().await?, &first, listener).await?;
    let fault = match proposal_in(&answer, &planning.subject) {
        Ok(proposal) => return Ok((proposal, before)),
        Err(fault) => fault,
    };
    let second = prompt::after_a_bad_answer(&first, &answer, &fault);
    let answer = consultant.ask(&folder, listener.begin_round().await?, &second, listener).await?;
    match proposal_in(&answer, &planning.subject) {
        Ok(proposal) => Ok((proposal, before)),
        Err(fault) => refuse!("The planner's second answer could not be used either. {fault}"),
    }
}

/// Tasks are committed and pushed, and a planner may quote anything that it has seen.
fn masked(mut proposal: Proposal, scanner: &Scanner) -> Result<Proposal, Refusal> {
    for text in proposal.texts_mut() {
        *text = scanner.mask(text.trim());
    }
    proposal.check()?;
    Ok(proposal)
}
