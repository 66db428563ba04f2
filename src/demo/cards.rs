//! The demo's cards project. Its workers change it through the same actions as the page does.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use forge_hub::{Session, actions};
use forge_model::action::{Action, Fields, NewTask, Prose, TaskChange};
use forge_model::live::Topic;
use forge_model::task::{BoardTask, Kind, Priority, Status, TaskState};
use forge_settings::Environment;

use super::backlog::Claim;
use super::backlog::{Backlog, Bead, OPEN_TASKS, json_lines};
use super::cast::Project;
use super::scratch;
use crate::start::Options;

pub struct Cards {
    project: Project,
    folder: PathBuf,
    environment: Environment,
    name: String,
}

impl Cards {
    /// As seen by the worker with this name.
    pub fn of(root: &Path, project: Project, name: &str) -> Result<Self> {
        Ok(Self {
            project,
            folder: project.folder(root),
            environment: scratch::environment(root, name)?,
            name: name.into(),
        })
    }

    pub async fn seed(&self, beads: &[Bead]) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let file = self.folder.join("backlog.jsonl");
        fs::write(&file, json_lines(beads)?)?;
        let import =
            Action::ImportBeads { folder: self.folder.display().to_string(), file: file.display().to_string() };
        let report = actions::act(&self.look().await?, import).await;
        report.refused.into_iter().next().map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Takes one step towards having a task in progress. A refusal means that someone else was quicker.
    pub async fn claim(&self, helps_itself: bool) -> Result<Option<Claim>> {
        loop {
            let session = self.look().await?;
            let snapshot = session.snapshot();
            let board = snapshot.boards.first().context("the demo's cards are gone")?;
            let is_free = |task: &BoardTask<'_>| task.state() == TaskState::Ready && task.record().kind != Kind::Epic;
            let free =
                board.tasks().filter(|task| helps_itself && is_free(task)).min_by_key(|task| task.record().priority);
            let Some(task) = board.active().find(|task| self.owns(*task)).or(free) else { return Ok(None) };
            let step = match task.record().status {
                Status::Open => TaskChange::Assign { worker: self.name.clone() },
                Status::Assigned => TaskChange::Move { to: Status::InProgress },
                _ => return Ok(Some(Claim { id: task.id().to_string(), title: task.record().title.clone() })),
            };
            if !actions::act(&session, Action::change(task.key(), step)).await.refused.is_empty() {
                return Ok(None);
            }
        }
    }

    /// Closes a task unless a person has taken it away, and keeps the queue from running dry.
    pub async fn close(&self, id: &str) -> Result<()> {
        let session = self.look().await?;
        let snapshot = session.snapshot();
        let board = snapshot.boards.first().context("the demo's cards are gone")?;
        let is_complete =
            |epic: &BoardTask<'_>| epic.progress().is_some_and(|progress| progress.done == progress.total);
        let epics = board.tasks().filter(|task| task.state() == TaskState::Ready).filter(is_complete);
        for task in board.get(id).filter(|task| self.owns(*task)).into_iter().chain(epics) {
            let close = TaskChange::Close { reason: "The checks pass".into(), drop: false };
            actions::act(&session, Action::change(task.key(), close)).await;
        }
        let open: Vec<BoardTask<'_>> = board.tasks().filter(|task| task.record().status == Status::Open).collect();
        if open.len() < OPEN_TASKS {
            let title =
                Backlog::of(self.project)?.next_title(|title| open.iter().any(|task| task.record().title == title));
            let fields = Fields {
                title: Some(title),
                priority: Some(Priority::ALL[fastrand::usize(1..=3)]),
                prose: vec![(Prose::Description, format!("Found while working on `{id}`."))],
                ..Fields::default()
            };
            let latest = open.iter().max_by_key(|task| task.record().created_at).filter(|_| fastrand::bool());
            let task = NewTask {
                fields,
                dependencies: latest.map(|task| task.id().clone()).into_iter().collect(),
                ..NewTask::default()
            };
            actions::act(
                &session,
                Action::CreateTask { workspace: board.workspace.name.clone(), task: Box::new(task) },
            )
            .await;
        }
        Ok(())
    }

    fn owns(&self, task: BoardTask<'_>) -> bool {
        task.record().assignee.as_ref() == Some(&self.name)
    }

    async fn look(&self) -> Result<Session> {
        // As `forge task` does, it leaves the other machine alone.
        let in_its_folder = Environment::new(self.environment.variables.clone(), self.folder.clone())?;
        let only = forge_node::machine::store_here(&in_its_folder);
        Options { only, ..Options::new(in_its_folder, vec![self.folder.clone()]) }.look(&[Topic::Tasks]).await
    }
}
