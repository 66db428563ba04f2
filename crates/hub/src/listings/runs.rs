//! Runs, and one run in full.

use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::run::{Changes, ChangesOf, FileDiff, Lane, Replay, RunReport, RunState, WorkSpan};
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::read;
use crate::session::Session;
use crate::views::{changed_file, lane, run_replay, run_report};

/// `forge runs`
#[derive(Debug, Serialize, JsonSchema)]
pub struct RunListing {
    pub runs: Vec<Lane>,
    pub warnings: Vec<Warning>,
}

/// `forge runs show`
#[derive(Debug, Serialize, JsonSchema)]
pub struct OneRun {
    #[serde(flatten)]
    pub lane: Lane,
    pub changes: Option<Changes>,
    /// The one that was asked for by its path.
    pub file: Option<FileDiff>,
    pub replay: Option<Replay>,
    /// For a run that starts others.
    pub report: Option<RunReport>,
    pub warnings: Vec<Warning>,
}

/// The latest first.
pub async fn run_listing(session: &Session, limit: Option<usize>) -> RunListing {
    let (snapshot, mut warnings) = read(session, Topic::Workers, Source::Runs).await;
    // A server starts a missing loop by itself.
    let alone =
        if session.is_a_server() { Vec::new() } else { session.hub.node.runs_with_no_loop().await.unwrap_or_default() };
    for run in snapshot.runs.all.iter().filter(|run| alone.contains(&run.spec.id)) {
        let task = &run.spec.task;
        let subject = run.spec.subject();
        let message = format!("The run of {subject} has no loop; a server or `forge runs resume {task}` starts one");
        warnings.push(Warning::new(Source::Runs, message));
    }
    let runs =
        snapshot.runs.all.iter().rev().take(limit.unwrap_or(usize::MAX)).map(|run| lane(&snapshot, run)).collect();
    RunListing { runs, warnings }
}

/// With the replay of `attempt`, or else of its latest.
pub async fn one_run(
    session: &Session,
    name: &str,
    attempt: Option<usize>,
    file: Option<String>,
) -> Result<OneRun, Refusal> {
    let (snapshot, warnings) = read(session, Topic::Workers, Source::Runs).await;
    let run = snapshot.choose_run(name)?;
    let replay = match attempt
        .or(run.attempts.last().map(|attempt| attempt.number))
        .filter(|_| session.who.may(Right::SeeScreens))
    {
        Some(attempt) => Some(run_replay(session, run.spec.id.clone(), attempt).await?),
        None => None,
    };
    let id = &run.spec.id;
    let file = match file {
        Some(path) => Some(changed_file(session, ChangesOf::Run(id.clone(), WorkSpan::Whole), path).await?),
        None => None,
    };
    let work = match session.who.may(Right::SeeScreens) {
        true => session.hub.node.run_work(id.clone()).await.and_then(|work| work.shown_to(&session.who)).ok(),
        false => None,
    };
    let mut lane = lane(&snapshot, run);
    // Its loop is about to find that too.
    if work.as_ref().is_some_and(|work| work.is_outdated) {
        lane.run.state = RunState::Checking;
    }
    let changes = work.and_then(|work| work.changes);
    Ok(OneRun { lane, changes, file, replay, report: run_report(&snapshot, run), warnings })
}
