//! Answers the pages' and the command line's questions about runs.

use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::attention::with_output;
use forge_model::health::{Source, Warning};
use forge_model::ids::{RunId, TaskKey};
use forge_model::live::Topic;
use forge_model::refuse;
use forge_model::run::{
    Changes, Charter, FileDiff, Lane, Outline, Replay, Run, RunChoices, RunDetail, RunState, RunsView,
};
use forge_model::task::{Ask, BoardTask};
use forge_runs::review::Review;
use forge_runs::usual_setup;
use schemars::JsonSchema;
use serde::Serialize;

use super::usual_check;
use crate::views::PATIENCE;
use crate::{Engine, Snapshot};

const MOST_ENDED: usize = 50;

#[derive(Debug, Serialize, JsonSchema)]
pub struct RunListing {
    pub runs: Vec<Lane>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OneRun {
    #[serde(flatten)]
    pub lane: Lane,
    pub changes: Option<Changes>,
    /// The one that was asked for by its path.
    pub file: Option<FileDiff>,
    pub replay: Option<Replay>,
    pub warnings: Vec<Warning>,
}

impl Snapshot {
    /// The run with this id, or else the latest of the task with this id.
    pub fn choose_run(&self, name: &str) -> Result<&Run, Refusal> {
        let all = &self.runs.all;
        let of_the_task: Vec<&Run> = all.iter().filter(|run| run.charter.task.as_str() == name).collect();
        let open: Vec<&Run> = of_the_task.iter().copied().filter(|run| !run.has_ended()).collect();
        match (all.iter().find(|run| run.charter.id.as_str() == name), &open[..], of_the_task.last()) {
            (Some(run), ..) | (_, &[run], _) | (_, [], Some(&run)) => Ok(run),
            (_, [], None) => refuse!("There is no run {name}, and no run of a task {name}; `forge runs` lists them"),
            _ => refuse!("{name} has a run in several workspaces; name one by its id"),
        }
    }

    pub(crate) fn task_of(&self, run: &Run) -> Option<BoardTask<'_>> {
        self.linked_task(Some(&run.charter.workspace_folder), run.charter.task.as_str())
    }

    pub(crate) fn lane(&self, run: &Run) -> Lane {
        let (id, task) = (&run.charter.id, self.task_of(run));
        let children = if run.is_epic() { &self.runs.all[..] } else { &[] };
        Lane {
            workspace: task.map(|task| task.key().workspace),
            worker_id: self
                .workers
                .iter()
                .find(|worker| worker.run.as_ref() == Some(id))
                .map(|worker| worker.id.clone()),
            totals: run.totals(children),
            assumed_usd: run.assumed_usd(children),
            queue_place: run.place_in_queue(&self.runs.all),
            progress: task.and_then(BoardTask::progress).filter(|_| run.is_epic()),
            latest_step: self.runs.latest_steps.get(id).cloned(),
            run: run.clone(),
        }
    }

    /// Each epic is followed by its tasks.
    pub(crate) fn open_lanes(&self) -> Vec<Lane> {
        let mut open: Vec<&Run> = self.runs.all.iter().filter(|run| !run.has_ended()).collect();
        let place = |id: &RunId| self.runs.all.iter().position(|run| run.charter.id == *id);
        open.sort_by_cached_key(|run| place(run.charter.parent.as_ref().unwrap_or(&run.charter.id)));
        open.into_iter().map(|run| self.lane(run)).collect()
    }
}

impl Engine {
    pub async fn runs_view(&self) -> RunsView {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let mut ended: Vec<&Run> = snapshot.runs.all.iter().filter(|run| run.has_ended()).collect();
        ended.sort_by_key(|run| std::cmp::Reverse(run.since));
        let (mut queue, open): (Vec<Lane>, _) =
            snapshot.open_lanes().into_iter().partition(|lane| lane.run.is_in_the_queue());
        queue.sort_by_key(|lane| (lane.run.repository().map(String::from), lane.queue_place.unwrap_or(usize::MAX)));
        RunsView { open, queue, ended: ended.into_iter().take(MOST_ENDED).map(|run| snapshot.lane(run)).collect() }
    }

    pub async fn run_detail(&self, id: RunId) -> Option<RunDetail> {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let run = snapshot.choose_run(id.as_str()).ok()?;
        let family =
            snapshot.task_of(run).filter(|_| !run.has_ended()).map(BoardTask::with_descendants).unwrap_or_default();
        let open_asks = |task: BoardTask<'_>| {
            let open = task.asks().filter(|ask| ask.is_open());
            open.map(|ask| with_output(ask, task.board(), &snapshot.runs.all)).collect::<Vec<_>>()
        };
        let mut asks: Vec<Ask> = family.into_iter().flat_map(open_asks).collect();
        self.redact_asks(&mut asks);
        Some(RunDetail {
            lane: snapshot.lane(run),
            children: run.children(&snapshot.runs.all).map(|child| snapshot.lane(child)).collect(),
            asks,
        })
    }

    async fn review<'a>(&self, snapshot: &'a Snapshot, id: &str) -> Result<Review<'a>, Refusal> {
        self.who.check(Right::SeeScreens)?;
        Review::of(snapshot.choose_run(id)?, &snapshot.runs.all, &self.options.environment.variables).await
    }

    /// What its work would add, or has added.
    pub async fn run_changes(&self, id: RunId) -> Result<Outline, Refusal> {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        self.review(&snapshot, id.as_str()).await?.outline().await
    }

    pub async fn run_file(&self, id: RunId, path: String) -> Result<FileDiff, Refusal> {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        self.review(&snapshot, id.as_str()).await?.file(&path).await
    }

    pub async fn run_replay(&self, id: RunId, attempt: usize) -> Result<Replay, Refusal> {
        self.who.check(Right::SeeScreens)?;
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let run = snapshot.choose_run(id.as_str())?;
        if !(1..=run.attempts.len()).contains(&attempt) {
            refuse!("The run of {} has no attempt {attempt}", run.charter.task);
        }
        let folder = self.options.environment.shelf().journal(&run.charter.id).attempt(attempt);
        forge_host::blocking(move || folder.replay()).await
    }

    pub async fn run_choices(&self, task: TaskKey) -> RunChoices {
        let (snapshot, environment) = (self.settled(Topic::Tasks, PATIENCE).await, &self.options.environment);
        let (usual, place) = (&snapshot.config.running, snapshot.workspace(&task.workspace).map(|(_, place)| place));
        let is_here =
            |run: &&Run| place.is_some_and(|place| place.root().as_os_str() == run.charter.workspace_folder.as_str());
        let last = snapshot.runs.all.iter().rfind(is_here);
        let check = |place: &forge_tasks::Location| {
            let of_the_last = || last?.charter.settings.check.clone();
            snapshot.config.check_for(place).or_else(of_the_last).or(usual_check(place.root()).map(Into::into))
        };
        let setup = |place: &forge_tasks::Location| {
            let of_the_last = || last?.setup.clone();
            snapshot.config.setup_for(place).or_else(of_the_last).or(usual_setup(place.root()).map(Into::into))
        };
        RunChoices {
            agents: snapshot.config.agents_for_runs(environment),
            permissions: usual.permissions,
            check: place.and_then(check),
            setup: place.and_then(setup),
            budget_usd: usual.budget_usd,
            task_budget_usd: usual.task_budget_usd,
        }
    }

    /// Starts a run's loop again if it has been killed.
    pub async fn revive(&self, id: &RunId) -> Result<(), Refusal> {
        self.runs().ensure_loop(&self.options.environment.shelf().journal(id)).await
    }

    /// The latest first.
    pub async fn run_listing(&self, limit: Option<usize>) -> RunListing {
        let (snapshot, mut warnings) = self.read(Topic::Workers, Source::Runs).await;
        let shelf = self.options.environment.shelf();
        let is_alone = |run: &&Run| {
            !self.sources.are_running && run.needs_a_loop() && !shelf.journal(&run.charter.id).has_a_loop()
        };
        warnings.extend(snapshot.runs.all.iter().filter(is_alone).map(
            |Run { charter: Charter { task, .. }, .. }| {
                Warning::new(
                    Source::Runs,
                    format!("The run of {task} has no loop; a server or `forge runs resume {task}` starts one"),
                )
            },
        ));
        let runs =
            snapshot.runs.all.iter().rev().take(limit.unwrap_or(usize::MAX)).map(|run| snapshot.lane(run)).collect();
        RunListing { runs, warnings }
    }

    /// With the replay of `attempt`, or else of its latest.
    pub async fn one_run(&self, name: &str, attempt: Option<usize>, file: Option<String>) -> Result<OneRun, Refusal> {
        let (snapshot, warnings) = self.read(Topic::Workers, Source::Runs).await;
        let run = snapshot.choose_run(name)?;
        let replay = match attempt
            .or(run.attempts.last().map(|attempt| attempt.number))
            .filter(|_| self.who.may(Right::SeeScreens))
        {
            Some(attempt) => Some(self.run_replay(run.charter.id.clone(), attempt).await?),
            None => None,
        };
        let id = &run.charter.id;
        let file = match file {
            Some(path) => Some(self.run_file(id.clone(), path).await?),
            None => None,
        };
        let (mut lane, mut changes) = (snapshot.lane(run), None);
        if let Ok(review) = self.review(&snapshot, id.as_str()).await {
            changes = review.changes().await.ok();
            // Its loop is about to find that too.
            if run.state == RunState::Review && review.is_outdated().await {
                lane.run.state = RunState::Checking;
            }
        }
        Ok(OneRun { lane, changes, file, replay, warnings })
    }
}
