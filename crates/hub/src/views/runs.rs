//! Answers the Runs page.

use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::ids::{RunId, WorkspaceName};
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_model::privacy::Private;
use forge_model::run::{
    ChangesOf, FileDiff, Lane, Outline, ReadyRules, ReadySwitch, Replay, Run, RunChoices, RunDetail, RunReport,
    RunsView, ready_run_in, with_output,
};
use forge_model::task::{Ask, Board, BoardTask};

use crate::session::{PAGE_WAIT, Session};
use crate::snapshot::Snapshot;

const MOST_ENDED: usize = 50;

pub fn lane(snapshot: &Snapshot, run: &Run) -> Lane {
    let id = &run.spec.id;
    let task = snapshot.task_of(run);
    let children = if run.is_a_parent() { &snapshot.runs.all[..] } else { &[] };
    let has_no_task = run.spec.source.is_some() || run.spec.ready.is_some();
    let of_its_folder =
        || snapshot.folders.workspace_of(run.spec.workspace_folder.as_ref()).filter(|_| has_no_task).cloned();
    Lane {
        workspace: task.map(|task| task.key().workspace).or_else(of_its_folder),
        worker_id: snapshot
            .workers
            .iter()
            .find(|worker| worker.run.as_ref() == Some(id))
            .map(|worker| worker.id.clone()),
        totals: run.totals(children),
        assumed_usd: run.assumed_usd(children),
        queue_place: run.place_in_queue(&snapshot.runs.all),
        progress: task.and_then(BoardTask::progress).filter(|_| run.is_a_parent()),
        latest_step: snapshot.runs.latest_steps.get(id).cloned(),
        run: run.clone(),
    }
}

/// Each epic is followed by its tasks.
pub fn open_lanes(snapshot: &Snapshot) -> Vec<Lane> {
    let mut open: Vec<&Run> = snapshot.runs.all.iter().filter(|run| !run.has_ended()).collect();
    let place = |id: &RunId| snapshot.runs.all.iter().position(|run| run.spec.id == *id);
    open.sort_by_cached_key(|run| place(run.spec.parent.as_ref().unwrap_or(&run.spec.id)));
    open.into_iter().map(|run| lane(snapshot, run)).collect()
}

pub async fn runs_view(session: &Session) -> RunsView {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let mut ended: Vec<&Run> = snapshot.runs.all.iter().filter(|run| run.has_ended()).collect();
    ended.sort_by_key(|run| std::cmp::Reverse(run.since));
    let (mut queue, open): (Vec<Lane>, _) =
        open_lanes(&snapshot).into_iter().partition(|lane| lane.run.is_in_the_queue());
    queue.sort_by_key(|lane| (lane.run.repository().map(String::from), lane.queue_place.unwrap_or(usize::MAX)));
    RunsView {
        open,
        queue,
        ended: ended.into_iter().take(MOST_ENDED).map(|run| lane(&snapshot, run)).collect(),
        switches: snapshot.boards.iter().filter_map(|board| ready_switch(&snapshot, board)).collect(),
    }
}

fn ready_switch(snapshot: &Snapshot, board: &Board) -> Option<ReadySwitch> {
    let run = ready_run_in(&board.workspace.path, &snapshot.runs.all);
    let rules: ReadyRules = run.and_then(|run| run.spec.ready.clone()).unwrap_or_default();
    (run.is_some() || board.workspace.writer.can_write()).then(|| ReadySwitch {
        workspace: board.workspace.name.clone(),
        ready: board.tasks().filter(|&task| rules.admits(task) && task.record().assignee.is_none()).count(),
        run: run.map(|run| (run.spec.id.clone(), run.state)),
    })
}

/// For a run that starts others.
pub fn run_report(snapshot: &Snapshot, run: &Run) -> Option<RunReport> {
    run.is_a_parent().then(|| RunReport::of(run, &snapshot.runs.all, snapshot.board_of(run)))
}

pub async fn run_detail(session: &Session, id: RunId) -> Option<RunDetail> {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let run = snapshot.choose_run(id.as_str()).ok()?;
    let family =
        snapshot.task_of(run).filter(|_| !run.has_ended()).map(BoardTask::with_descendants).unwrap_or_default();
    let open_asks = |task: BoardTask<'_>| {
        let open = task.asks().filter(|ask| ask.is_open());
        open.map(|ask| with_output(ask, task.board(), &snapshot.runs.all)).collect::<Vec<_>>()
    };
    let asks: Vec<Ask> = family.into_iter().flat_map(open_asks).collect();
    let asks = Private::new(asks).redacted_for(&session.who);
    let judged = run.inner.judged_work.as_ref().zip(run.submission.as_ref());
    Some(RunDetail {
        lane: lane(&snapshot, run),
        report: run_report(&snapshot, run),
        was_reviewed_before: judged.is_some_and(|(earlier, now)| {
            earlier.commit != now.commit || run.attempts.len() > run.inner.judged_attempts
        }),
        asks,
    })
}

/// The node, once it has read the runs, for someone who may see their work.
async fn node_for(session: &Session) -> Result<&Client, Refusal> {
    session.who.check(Right::SeeScreens)?;
    session.settled(Topic::Workers, PAGE_WAIT).await;
    Ok(&session.hub.node)
}

/// What a run's work would add or has added, or what a worker has changed.
pub async fn changes(session: &Session, of: ChangesOf) -> Result<Outline, Refusal> {
    let node = node_for(session).await?;
    let outline = match of {
        ChangesOf::Run(id, span) => node.run_outline(id, span).await,
        ChangesOf::Worker(id) => node.worker_outline(id).await,
    };
    outline?.shown_to(&session.who)
}

pub async fn changed_file(session: &Session, of: ChangesOf, path: String) -> Result<FileDiff, Refusal> {
    let node = node_for(session).await?;
    let file = match of {
        ChangesOf::Run(id, span) => node.run_file(id, span, path).await,
        ChangesOf::Worker(id) => node.worker_file(id, path).await,
    };
    file?.shown_to(&session.who)
}

pub async fn run_replay(session: &Session, id: RunId, attempt: usize) -> Result<Replay, Refusal> {
    node_for(session).await?.run_replay(id, attempt).await?.shown_to(&session.who)
}

pub async fn run_choices(session: &Session, workspace: WorkspaceName) -> Result<RunChoices, Refusal> {
    session.settled(Topic::Tasks, PAGE_WAIT).await;
    session.hub.node.run_choices(workspace).await?.shown_to(&session.who)
}
