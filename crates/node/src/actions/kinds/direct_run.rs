//! Gives an order to a run.

use std::time::Duration;

use forge_model::action::{Plan, Refusal, Step, TaskChange, Via, Wording, check_words};
use forge_model::format::{bytes, some_of};
use forge_model::ids::{CommitId, RunId, TaskKey};
use forge_model::refuse;
use forge_model::run::{Attempt, LeftOut, PauseCause, Run, RunOrder, RunSpec, RunState, SpentBudget, is_revised};
use forge_model::task::{AskKind, BoardTask};
use forge_runs::Git;
use forge_runs::review::Review;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

/// How long a page waits for approved work to land. After that it says where the work is in the queue.
const LANDING_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
pub struct DirectRunWork {
    run: RunId,
    order: RunOrder,
    /// For an order to include files, those as they were shown.
    files: Vec<LeftOut>,
    /// A typed command's status says whether the work was merged, so it waits for as long as that takes.
    waits_for_landing: bool,
    folder: String,
    task: Option<TaskKey>,
    done: String,
}

pub async fn plan(planner: &Planner<'_>, id: RunId, mut order: RunOrder) -> Result<(Plan, DirectRunWork), Refusal> {
    let run = planner.snapshot.choose_run(id.as_str())?;
    let task = planner.snapshot.task_of(run);
    let mut files = Vec::new();
    let mut cautions = Vec::new();
    if let RunOrder::Approve { commit } = &order
        && run.waits_on_its_pull_request()
    {
        order = RunOrder::Merge { commit: commit_to_approve(planner, run, commit.clone()).await? };
    }
    let step = match &mut order {
        RunOrder::Merge { commit } => {
            run.check_passed()?;
            let Some(own) = run.open_pull_request() else {
                refuse!("The run of {} has no open pull request", run.spec.task)
            };
            cautions = approval_cautions(run, task);
            cautions.push(run.status());
            let url = &own.url;
            format!("Merge {url} with the files of {commit:.10}, once its checks pass and nobody asks for changes")
        }
        RunOrder::Approve { commit } => {
            run.check_passed()?;
            let commit = commit.insert(commit_to_approve(planner, run, commit.clone()).await?);
            cautions = approval_cautions(run, task);
            cautions.extend(later_edits(planner, run).await);
            approval_step(run, commit, task)
        }
        RunOrder::NeedsWork { note } => {
            run.check_can_be_told()?;
            check_words("note", note)?;
            match run.state {
                _ if run.spec.source.is_some() => format!("Merge nothing, and tell the branch's agent:\n{note}"),
                RunState::Paused | RunState::Blocked | RunState::Limited if run.check_can_be_sent_back().is_err() => {
                    format!("Once it goes on, tell it:\n{note}")
                }
                _ => format!("Start a new attempt, which is told:\n{note}"),
            }
        }
        RunOrder::Include { paths } => {
            run.check_can_include()?;
            files = run.left_out_at(paths)?;
            cautions = files.iter().map(|file| format!("{} was left out because {}", file.path, file.why)).collect();
            let sized = |file: &LeftOut| format!("{} ({})", file.path, bytes(file.size.unwrap_or_default()));
            let names: Vec<String> = files.iter().map(sized).collect();
            format!("Commit {} with the rest of the work, and check that again", some_of(&names))
        }
        RunOrder::Pause => "Stop any attempt that is going on, keep its work, and start no other".into(),
        RunOrder::Resume { budget_usd, setup, check } => {
            check.iter().filter(|line| !line.trim().is_empty()).try_for_each(|line| check_words("check", line))?;
            let check = check.as_ref().map(|line| format!(", with the check: {line}")).unwrap_or_default();
            setup.iter().filter(|line| !line.trim().is_empty()).try_for_each(|line| check_words("set-up", line))?;
            let most = budget_usd.map(|most| format!(", up to {most} in all")).unwrap_or_default();
            let setup = setup.as_ref().map(|line| format!(", with the set-up: {line}")).unwrap_or_default();
            if let Some(PauseCause::Budgets(spent)) = &run.inner.pause {
                cautions.push(format!("It goes on past the {}", SpentBudget::names(spent)));
            }
            let failed = run.children(&planner.snapshot.runs.all).filter(|child| child.has_failed_with(run));
            let failed: Vec<_> = failed.map(|child| &child.spec.task).collect();
            let again = if failed.is_empty() { String::new() } else { format!(", and try {} again", some_of(&failed)) };
            format!("Go on{most}{setup}{check}{again}")
        }
        RunOrder::Finish => {
            run.check_can_finish()?;
            match run.state {
                RunState::Paused => "End it. Its tasks' runs stay as they are, each for you to approve, resume or stop",
                _ => "Start no more tasks, and let those that are under way finish",
            }
            .into()
        }
        RunOrder::Stop => match &run.spec.workplace {
            _ if run.spec.source.is_some() => format!("Merge nothing. {} stays as it is", run.spec.task),
            Some(place) => {
                format!("Stop its agent and release {}. Its work stays in {}", run.spec.task, place.worktree)
            }
            None => {
                cautions.extend(passed_work_at_stake(run, &planner.snapshot.runs.all));
                "Stop the runs of its tasks and release those. Their work stays in their worktrees".into()
            }
        },
        RunOrder::Dismiss if run.state != RunState::Stopped || run.inner.is_dismissed => {
            refuse!("That run has no unmerged work to dismiss")
        }
        RunOrder::Dismiss => {
            "Take it out of the inbox, and let an epic go on without that work. Its branch and worktree stay".into()
        }
    };
    if let Some(own) = run.open_pull_request().filter(|_| order == RunOrder::Stop) {
        cautions.push(format!("{} stays open, and only a later run follows it again", own.url));
    }
    let Wording { to_do, done } = wording(&order, run);
    let closes_subtasks = matches!(order, RunOrder::Approve { .. } | RunOrder::Merge { .. });
    let is_destructive = closes_subtasks || matches!(order, RunOrder::Include { .. } | RunOrder::Stop);
    let plan = Plan { is_destructive, cautions, ..planner.titled(to_do, vec![Step::Write(step)]) };
    let family = task.filter(|_| closes_subtasks).map(BoardTask::with_descendants).unwrap_or_default();
    let plan = plan.about(task).about(family.into_iter().filter(|member| !member.is_finished()));
    let work = DirectRunWork {
        run: run.spec.id.clone(),
        order,
        files,
        waits_for_landing: planner.via == Via::CommandLine,
        folder: run.spec.workspace_folder.clone(),
        task: task.map(BoardTask::key),
        done,
    };
    Ok((plan, work))
}

/// For a change to a task that stands for this order to its run.
pub async fn plan_in_place_of(
    planner: &Planner<'_>,
    change: &TaskChange,
    id: RunId,
    order: RunOrder,
) -> Result<(Plan, DirectRunWork), Refusal> {
    let (mut plan, work) = plan(planner, id, order).await?;
    if matches!(change, TaskChange::Close { .. }) {
        plan.cautions.push("Closing it merges its work. To close it with no merge, stop its run first".into());
    }
    Ok((plan, work))
}

fn passed_work_at_stake(parent: &Run, all: &[Run]) -> Option<String> {
    let passed: Vec<_> =
        parent.children(all).filter(|child| child.has_passed()).map(|child| &child.spec.task).collect();
    let remedy = if parent.spec.ready.is_some() { ". Switching it off instead keeps that" } else { "" };
    (!passed.is_empty()).then(|| format!("The work on {} has passed, and will not be merged{remedy}", some_of(&passed)))
}

async fn later_edits(planner: &Planner<'_>, run: &Run) -> Option<String> {
    let review = Review::of(run, &planner.snapshot.runs.all, &planner.environment.variables).await.ok()?;
    let edited = review.later_edits().await;
    (!edited.is_empty()).then(|| {
        format!("Edited in its worktree since the check, and merged only if you commit it there: {}", some_of(&edited))
    })
}

/// The one that the person saw, or else the one that passed.
async fn commit_to_approve(planner: &Planner<'_>, run: &Run, seen: Option<CommitId>) -> Result<CommitId, Refusal> {
    let branch = run.spec.workplace.as_ref().map_or("", |place| &place.branch);
    if let Some(commit) = seen.or_else(|| Some(run.submission.as_ref()?.commit.clone())) {
        return Ok(commit);
    }
    let tip = Git::at(&planner.environment.variables, &run.spec.workspace_folder).tip_of(branch).await;
    tip.map_or_else(|| refuse!("The branch {branch} has gone"), Ok)
}

fn is_to_be_pushed(run: &Run) -> bool {
    let has_work = run.submission.as_ref().is_some_and(|work| !work.is_empty());
    run.lands_by_pull_request() && (has_work || run.pull_request.is_some())
}

fn approval_step(run: &Run, commit: &CommitId, task: Option<BoardTask<'_>>) -> String {
    let RunSpec { base, workplace, settings, .. } = &run.spec;
    if let Some(remote) = settings.remote.as_ref().filter(|_| is_to_be_pushed(run)) {
        return format!("Push the files of {commit:.10} to {remote}, for a pull request into {}", remote.base);
    }
    let check = if run.check.is_some() { " if the check passes on the result" } else { "" };
    if let Some(source) = &run.spec.source {
        return format!("Merge {} as it was at {:.10} into {base}{check}", source.branch, source.commit);
    }
    let family = task.map(BoardTask::with_descendants).unwrap_or_default();
    let subtasks: Vec<_> = family.iter().skip(1).filter(|sub| !sub.is_finished()).map(|sub| sub.id()).collect();
    let with = if subtasks.is_empty() { String::new() } else { format!(" with {} below it", some_of(&subtasks)) };
    let closing = format!("{}{with}, and remove its worktree", run.spec.task);
    if run.submission.as_ref().is_some_and(|work| work.is_empty()) {
        return format!("Merge nothing, close {closing}");
    }
    let branch = workplace.as_ref().map_or("", |place| &place.branch);
    format!("Merge {branch} at {commit:.10} into {base}{check}. Then close {closing}")
}

fn approval_cautions(run: &Run, task: Option<BoardTask<'_>>) -> Vec<String> {
    let left_out = run.submission.iter().flat_map(|work| &work.left_out).filter(|item| !item.why.is_disposable());
    let left_out: Vec<&String> = left_out.map(|item| &item.path).collect();
    let asks = task.into_iter().flat_map(BoardTask::asks);
    let open: Vec<_> =
        asks.filter(|ask| ask.is_open() && ask.asked.kind == AskKind::Question).map(|ask| &ask.id).collect();
    let mut cautions = Vec::new();
    if !left_out.is_empty() {
        cautions.push(format!("Not in the merge, and kept for you: {}", some_of(&left_out)));
    }
    if task.is_some_and(|task| is_revised(task, run)) {
        cautions.push(
            "The task has been edited or commented on since its agent began, and the agent has not seen that".into(),
        );
    }
    if let Some(opinion) = run.opinion().filter(|_| run.is_doubted()) {
        cautions.push(opinion.verdict.sentence().into());
    }
    if !open.is_empty() {
        cautions.push(format!("Nobody has answered {}, so the work goes by what the agent assumed", some_of(&open)));
    }
    cautions
}

fn wording(order: &RunOrder, run: &Run) -> Wording {
    let task = run.spec.subject();
    let is_empty = run.submission.as_ref().is_some_and(|work| work.is_empty());
    let (to_do, done, rest) = match order {
        RunOrder::Merge { .. } => ("Merge", "Approved", format!("the pull request for {task}")),
        RunOrder::Approve { .. } if is_to_be_pushed(run) => ("Push", "Approved", format!("the work on {task}")),
        RunOrder::Approve { .. } if run.spec.source.is_some() => ("Merge", "Approved", task.to_string()),
        RunOrder::Approve { .. } if is_empty => ("Close", "Approved", task.to_string()),
        RunOrder::Approve { .. } => ("Merge and close", "Approved", task.to_string()),
        RunOrder::NeedsWork { .. } if run.check_can_be_sent_back().is_err() => {
            ("Send", "Sent", format!("a message to the run of {task}"))
        }
        RunOrder::NeedsWork { .. } => ("Send", "Sent", format!("{task} back for more work")),
        RunOrder::Include { paths } => ("Include", "Included", format!("{} in the work on {task}", some_of(paths))),
        RunOrder::Pause => ("Pause", "Paused", format!("the run of {task}")),
        RunOrder::Resume { .. } => ("Resume", "Resumed", format!("the run of {task}")),
        RunOrder::Stop => ("Stop", "Stopped", format!("the run of {task}")),
        RunOrder::Finish => ("Switch off", "Switched off", format!("the run of {task}")),
        RunOrder::Dismiss => ("Dismiss", "Dismissed", format!("the unmerged work on {task}")),
    };
    Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
}

impl Work for DirectRunWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { run, order, files, waits_for_landing, folder, task, done } = self;
        execution.result.affected.workspaces.push(folder.into());
        execution.result.affected.workers = true;
        execution.result.affected.branches = true;
        let runs = execution.runs();
        let is_an_approval = matches!(order, RunOrder::Approve { .. });
        match order {
            RunOrder::Include { .. } => runs.include(&run, files).await?,
            order => runs.direct(&run, order).await?,
        }
        if !is_an_approval {
            execution.settle(Ok(done), None, task);
            return Ok(());
        }
        let landed = runs.follow_landing(&run, (!waits_for_landing).then_some(LANDING_WAIT)).await?;
        let id = &landed.spec.task;
        let (line, refusal) = match landed.state {
            RunState::Merged | RunState::Unchanged if landed.spec.source.is_some() => {
                (format!("Landed {id} on {}", landed.spec.base), None)
            }
            RunState::Merged => (format!("Merged and closed {id}"), None),
            RunState::Unchanged => (format!("Closed {id}, which changed nothing"), None),
            RunState::Proposed => (format!("{done}. {}", landed.status()), None),
            _ if landed.inner.approval.is_some() && !landed.has_ended() && !landed.waits_for_a_person() => {
                (format!("{done}. It is in the queue to land on {}", landed.spec.base), None)
            }
            _ => (done, Some(why_not_merged(&landed))),
        };
        execution.settle(Ok(line), None, task);
        execution.result.cautions.extend(landed.kept.map(|folder| format!("What was not merged is kept in {folder}")));
        refusal.map_or(Ok(()), Err)
    }
}

fn why_not_merged(run: &Run) -> Refusal {
    let rejection = run.attempts.iter().rev().take(2).find_map(|attempt: &Attempt| attempt.rejection.as_ref());
    let is_back_at_work = run.inner.approval.is_none() && !run.has_ended();
    Refusal::new(match rejection.filter(|_| is_back_at_work) {
        Some(rejection) => format!("It is not merged, and goes back to its agent. {}", rejection.reason),
        None if run.inner.has_landed => run.status(),
        None => format!("It is not merged yet. {}", run.status()),
    })
}
