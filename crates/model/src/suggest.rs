//! Which task each idle worker should take. FORGE only suggests: a person assigns.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::format::counted;
use crate::host::Host;
use crate::metrics::TrackRecord;
use crate::specialties::Advantage;
use crate::task::listing::{compare, first};
use crate::task::{Board, BoardTask, Kind, Sort, TaskRow, TaskState};
use crate::worker::{Crew, EndedTurn, Tier, TurnOutcome, Worker, WorkerState};

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub task: TaskRow,
    /// The name of an idle worker, if its workspace has one left.
    pub worker: Option<String>,
    /// The tier that the task's priority calls for.
    pub tier: Tier,
    pub reason: String,
}

/// A task for each idle worker, then the best `extra` of those that are left. Both parts are by score.
pub fn suggest(
    boards: &[Arc<Board>],
    workers: &[Worker],
    hosts: &[Host],
    advantages: &[Advantage],
    extra: usize,
) -> Vec<Suggestion> {
    let crew = Crew::new(workers);
    let idle = idle_workers(boards, workers);
    let promised: Vec<_> = workers.iter().flat_map(|worker| &worker.next_up).collect();
    let by_score = |a: &BoardTask<'_>, b: &BoardTask<'_>| compare(*a, *b, Sort::Score);
    let mut matched = Vec::new();
    let mut left = Vec::new();
    for board in boards {
        let is_free = |task: &BoardTask<'_>| {
            let is_promised =
                || promised.iter().any(|key| key.id == *task.id() && key.workspace == board.workspace.name);
            task.state() == TaskState::Ready
                && task.record().kind != Kind::Epic
                && crew.on(*task).is_none()
                && !is_promised()
                && !hosts.iter().any(|host| host.holds(&task.key()))
        };
        let here = idle.iter().copied().filter(|worker| worker.workspace.as_ref() == Some(&board.workspace.name));
        let mut here: Vec<&Worker> = here.collect();
        here.sort_by_key(|worker| (worker.record.is_none(), worker.record.map(|record| record.median_cost_usd)));
        if here.is_empty() && extra == 0 {
            continue;
        }
        let mut tasks =
            first(board.tasks().filter(is_free).collect(), here.len().saturating_add(extra), |a, b| by_score(&a, &b));
        left.extend(tasks.drain(here.len().min(tasks.len())..));
        matched.extend(by_specialty(pair(tasks, here.clone()), here, advantages));
    }
    matched.sort_unstable_by(|a, b| by_score(&a.task, &b.task));
    left.sort_unstable_by(by_score);
    let with_a_worker = |Match { task, worker, moved_by }| match moved_by {
        Some(advantage) => for_its_specialty(task, worker, advantage),
        None => {
            let advantage = advantages_on(task, advantages).find(|one| one.favours(worker));
            noting(by_record(explain(task, Some(worker)), worker, &idle), advantage)
        }
    };
    let with_nobody = |task| noting(explain(task, None), advantages_on(task, advantages).next());
    matched.into_iter().map(with_a_worker).chain(left.into_iter().take(extra).map(with_nobody)).collect()
}

struct Match<'a> {
    task: BoardTask<'a>,
    worker: &'a Worker,
    /// Set if this gave the task to this worker, and not its tier.
    moved_by: Option<&'a Advantage>,
}

fn advantages_on<'a>(task: BoardTask<'a>, all: &'a [Advantage]) -> impl Iterator<Item = &'a Advantage> {
    all.iter().filter(move |one| one.workspace == task.board().workspace.name && one.covers(task.record()))
}

/// Gives a task to a worker who is clearly better at its like, if that one is spare or its own task loses nothing.
fn by_specialty<'a>(
    pairs: Vec<(BoardTask<'a>, &'a Worker)>,
    idle: Vec<&'a Worker>,
    advantages: &'a [Advantage],
) -> Vec<Match<'a>> {
    let advantage = |task, better: &Worker, worse: &Worker| {
        advantages_on(task, advantages).find(|one| one.favours(better) && one.disfavours(worse))
    };
    let mut matches: Vec<Match<'a>> =
        pairs.into_iter().map(|(task, worker)| Match { task, worker, moved_by: None }).collect();
    for own in 0..matches.len() {
        if advantages_on(matches[own].task, advantages).next().is_none() {
            continue;
        }
        for &other in &idle {
            let Match { task, worker, .. } = matches[own];
            let Some(reason) = advantage(task, other, worker) else { continue };
            if let Some(theirs) = matches.iter_mut().find(|one| one.worker.id == other.id) {
                if advantage(theirs.task, other, worker).is_some() {
                    continue;
                }
                *theirs = Match { task: theirs.task, worker, moved_by: Some(reason) };
            }
            matches[own] = Match { task, worker: other, moved_by: Some(reason) };
        }
    }
    matches
}

fn for_its_specialty(task: BoardTask<'_>, worker: &Worker, advantage: &Advantage) -> Suggestion {
    let why = if advantage.favours(worker) { "It suits" } else { "To spare a specialist for another task, it goes to" };
    let reason = format!("{}. {why} {}: {}", merit(task), worker.name, advantage.sentence());
    Suggestion { reason, ..explain(task, Some(worker)) }
}

fn noting(suggestion: Suggestion, advantage: Option<&Advantage>) -> Suggestion {
    let Some(advantage) = advantage else { return suggestion };
    Suggestion { reason: format!("{}. By their records, {}", suggestion.reason, advantage.sentence()), ..suggestion }
}

fn merit(task: BoardTask<'_>) -> String {
    let score = task.score().total();
    match task.downstream().waiting {
        0 => format!("Score {score}"),
        waiting => format!("Score {score}, and it holds up {}", counted(waiting, "task")),
    }
}

/// Those that are idle, have no task to get on with, and wait for nothing. An assignee is a name, so each name counts once.
fn idle_workers<'a>(boards: &[Arc<Board>], workers: &'a [Worker]) -> Vec<&'a Worker> {
    let unfinished = boards.iter().flat_map(|board| board.tasks()).filter(|task| !task.is_finished());
    let in_hand =
        unfinished.filter(|task| matches!(task.state(), TaskState::Active | TaskState::Ready | TaskState::Blocked));
    let mut taken: HashSet<String> = in_hand.filter_map(|task| task.record().assignee.clone()).collect();
    let has_a_task = |worker: &Worker| worker.task(boards).is_some_and(|task| !task.is_finished());
    let is_done = |turn: &EndedTurn| matches!(turn.outcome, TurnOutcome::Finished | TurnOutcome::Dismissed);
    let is_free = |worker: &Worker| {
        !has_a_task(worker) && worker.next_up.is_empty() && worker.ended_turn.as_ref().is_none_or(is_done)
    };
    let is_idle = |worker: &&Worker| {
        worker.state == WorkerState::Idle && !worker.is_a_job && worker.stale_since.is_none() && is_free(worker)
    };
    workers.iter().filter(is_idle).filter(|worker| taken.insert(worker.full_name())).collect()
}

/// Gives each task a worker of its own tier where there is one, and only then the nearest of the rest.
fn pair<'t, 'w>(tasks: Vec<BoardTask<'t>>, mut workers: Vec<&'w Worker>) -> Vec<(BoardTask<'t>, &'w Worker)> {
    let distance = |task: BoardTask<'_>, worker: &Worker| {
        let wanted = Tier::for_priority(task.record().priority);
        worker.tier.map_or(u8::MAX, |tier| (tier as u8).abs_diff(wanted as u8))
    };
    let mut pairs = Vec::new();
    let mut waiting = Vec::new();
    for task in tasks {
        match workers.iter().position(|worker| distance(task, worker) == 0) {
            Some(exact) => pairs.push((task, workers.remove(exact))),
            None => waiting.push(task),
        }
    }
    for task in waiting {
        let nearest = (0..workers.len()).min_by_key(|&index| distance(task, workers[index]));
        pairs.extend(nearest.map(|nearest| (task, workers.remove(nearest))));
    }
    pairs
}

fn explain(task: BoardTask<'_>, worker: Option<&Worker>) -> Suggestion {
    let priority = task.record().priority;
    let workspace = &task.board().workspace.name;
    let tier = Tier::for_priority(priority);
    let who = match worker {
        Some(worker) if worker.tier == Some(tier) => format!("and {} is one, idle in {workspace}", worker.name),
        Some(worker) => format!("but none is free, and {} is idle in {workspace}", worker.name),
        None => format!("but no worker in {workspace} is free"),
    };
    let reason = format!("{}. {priority} calls for a {tier} worker, {who}", merit(task));
    Suggestion { task: task.into(), worker: worker.map(Worker::full_name), tier, reason }
}

/// Says so where the worker's record put it before an equal.
fn by_record(suggestion: Suggestion, worker: &Worker, idle: &[&Worker]) -> Suggestion {
    let Some(TrackRecord { median_cost_usd, tasks, is_of_its_model }) = worker.record else { return suggestion };
    let is_behind = |other: &&&Worker| {
        (other.tier, &other.workspace) == (worker.tier, &worker.workspace)
            && other.record.is_none_or(|record| record.median_cost_usd > median_cost_usd)
    };
    let Some(other) = idle.iter().find(is_behind) else { return suggestion };
    let reason = suggestion.reason;
    let whose = if is_of_its_model { "its model's" } else { "its" };
    let reason = format!(
        "{reason}. It comes before {} by {whose} record: a median of {median_cost_usd} over {tasks} closed tasks",
        other.name
    );
    Suggestion { reason, ..suggestion }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::specialties::advantages;
    use crate::specialties::tests::bugs;
    use crate::task::Task;
    use crate::task::testing::{NOW, board_at, task};
    use crate::worker::testing::worker;
    use crate::workspace::Tracker;

    fn idle(name: &str, tier: Tier, workspace: &str) -> Worker {
        Worker { tier: Some(tier), workspace: Some(workspace.into()), ..worker(name, WorkerState::Idle) }
    }

    fn suggestions(workers: &[Worker]) -> Vec<Suggestion> {
        let at = |priority: &str, spec| Task { priority: priority.parse().unwrap(), ..task(spec) };
        let tasks = vec![
            at("P0", "urgent"),
            at("P1", "next"),
            at("P3", "later"),
            at("P0", "held blocks>urgent"),
            Task { kind: Kind::Epic, ..at("P0", "epic") },
            Task { assignee: Some("busy".into()), ..at("P0", "taken") },
        ];
        suggest(&[Arc::new(board_at("shop", Tracker::Br, tasks, NOW))], workers, &[], &[], 9)
    }

    #[track_caller]
    fn check(workers: &[Worker], expected: [(&str, Option<&str>); 3]) {
        let found = suggestions(workers);
        assert_eq!(found.iter().map(|one| (one.task.id.as_str(), one.worker.as_deref())).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_worker_goes_to_a_task_of_its_tier_before_it_stands_in_for_another() {
        let workers = [idle("sonnet", Tier::Standard, "shop"), idle("glm", Tier::Budget, "shop")];
        check(&workers, [("urgent", Some("glm")), ("next", Some("sonnet")), ("later", None)]);
        let reason = "Score 50, and it holds up 1 task. P0 calls for a premium worker, but none is free, and glm is idle in shop";
        assert_eq!(suggestions(&workers)[0].reason, reason);
    }

    #[test]
    fn of_equal_workers_the_cheaper_record_goes_first_and_says_so() {
        let with = |name, dollars: f64| Worker {
            record: Some(TrackRecord { median_cost_usd: dollars.into(), tasks: 6, is_of_its_model: false }),
            ..idle(name, Tier::Premium, "shop")
        };
        let workers = [with("dear", 3.0), with("cheap", 1.0)];
        check(&workers, [("urgent", Some("cheap")), ("next", Some("dear")), ("later", None)]);
        assert!(
            suggestions(&workers)[0]
                .reason
                .ends_with("before dear by its record: a median of $1.00 over 6 closed tasks")
        );
    }

    #[test]
    fn a_specialist_is_put_before_the_tier_and_the_reason_says_so() {
        let mut jobs = [bugs("sonnet", 1.0, 8), bugs("opus", 3.0, 8)].concat();
        jobs.iter_mut().for_each(|job| job.priority = "P0".parse().unwrap());
        let known = advantages(&jobs);
        let with = |model: &str, tier| Worker { model: Some(model.into()), ..idle(model, tier, "shop") };
        let workers = [with("opus", Tier::Premium), with("sonnet", Tier::Standard)];
        let bug = Task { kind: Kind::Bug, priority: "P0".parse().unwrap(), ..task("bug") };
        let boards = [Arc::new(board_at(
            "shop",
            Tracker::Br,
            vec![bug, Task { priority: "P1".parse().unwrap(), ..task("other") }],
            NOW,
        ))];
        let found = suggest(&boards, &workers, &[], &known, 0);
        assert_eq!(found.iter().map(|one| one.worker.as_deref().unwrap()).collect::<Vec<_>>(), ["sonnet", "opus"]);
        assert_eq!(
            found[0].reason,
            "Score 40. It suits sonnet: sonnet finishes bugs here at 33% of opus's cost, over 16 tasks"
        );
    }

    #[test]
    fn only_a_free_worker_in_the_same_workspace_is_suggested() {
        let working = Worker { state: WorkerState::Working, ..idle("working", Tier::Premium, "shop") };
        let workers = [idle("away", Tier::Premium, "api"), idle("busy", Tier::Premium, "shop"), working];
        check(&workers, [("urgent", None), ("next", None), ("later", None)]);
    }

    #[test]
    fn a_task_that_a_status_file_names_is_taken() {
        let on_it = Worker {
            bead: Some("urgent".into()),
            bead_workspace: Some("shop".into()),
            ..idle("a", Tier::Free, "shop")
        };
        assert!(suggestions(&[on_it]).iter().all(|one| one.task.id.as_str() != "urgent" && one.worker.is_none()));
    }
}
