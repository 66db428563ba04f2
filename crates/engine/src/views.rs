//! Answers the pages' questions. Each takes who is asking, since what is left out depends on that.

use std::path::Path;
use std::time::Duration;

use forge_model::access::Who;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::live::Topic;
use forge_model::task::{self, StateFilter, TaskQuery, TaskState};
use forge_model::views::{Frame, Overview, SpendView, TaskDetail, TaskLink, TasksView, WorkersView};
use jiff::tz::TimeZone;

use crate::Engine;

/// How long the first page waits for a source before it says "loading" instead.
const PATIENCE: Duration = Duration::from_millis(800);
/// The first import of transcripts can take seconds, and must not hold the page up.
const PATIENCE_WITH_COSTS: Duration = Duration::from_millis(100);
const MOST_ROWS: usize = 200;
const OVERVIEW_ROWS: usize = 10;
const MOST_LABELS: usize = 200;

impl Engine {
    pub async fn frame(&self, Who::Owner: Who) -> Frame {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        Frame { is_demo: self.options.is_demo, warnings: snapshot.warnings.to_vec() }
    }

    pub async fn tasks_view(&self, Who::Owner: Who, mut query: TaskQuery) -> TasksView {
        let snapshot = self.settled(Topic::Tasks, PATIENCE).await;
        query.limit = Some(query.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS));
        TasksView {
            list: task::list(&snapshot.boards, &query),
            labels: task::labels_in_use(&snapshot.boards, query.state)
                .into_iter()
                .take(MOST_LABELS)
                .map(Into::into)
                .collect(),
            workspaces: snapshot.boards.iter().map(|board| board.workspace.clone()).collect(),
            searched: snapshot.searched.as_ref().map(|folders| folders.iter().map(|folder| shown(folder)).collect()),
        }
    }

    pub async fn task_detail(&self, Who::Owner: Who, key: &TaskKey) -> Option<TaskDetail> {
        let snapshot = self.settled(Topic::Tasks, PATIENCE).await;
        let task = snapshot.boards.iter().find(|board| board.workspace.name == key.workspace)?.get(key.id.as_str())?;
        let link = |id: &TaskId| TaskLink {
            id: id.clone(),
            found: task.board().get(id.as_str()).map(|other| (other.record().title.clone(), other.state())),
        };
        Some(TaskDetail {
            row: task.into(),
            description: task.record().description.clone(),
            weights: snapshot.config.scoring.weights,
            held_by: task.blocked_by().iter().map(link).collect(),
        })
    }

    pub async fn overview(&self, who: Who) -> Overview {
        let best = TaskQuery {
            state: StateFilter::Only(TaskState::Ready),
            limit: Some(OVERVIEW_ROWS),
            ..TaskQuery::default()
        };
        let (workers, ready, spend) =
            tokio::join!(self.workers_view(who), self.tasks_view(who, best), self.spend_view(who));
        Overview { workers, ready: TasksView { labels: Vec::new(), ..ready }, spend }
    }

    pub async fn workers_view(&self, Who::Owner: Who) -> WorkersView {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let environment = &self.options.environment;
        let tmux = environment
            .tmux_socket()
            .map_or("the default tmux server".into(), |socket| format!("tmux at {}", shown(&socket)));
        WorkersView {
            workers: snapshot.workers.to_vec(),
            freshness: snapshot.workers_freshness.clone(),
            searched: vec![tmux, shown(&environment.status_folder())],
        }
    }

    async fn spend_view(&self, Who::Owner: Who) -> SpendView {
        let snapshot = self.settled(Topic::Costs, PATIENCE_WITH_COSTS).await;
        SpendView {
            by_model: snapshot.today.by_model.clone(),
            freshness: snapshot.today_freshness.clone(),
            zone: TimeZone::system().iana_name().unwrap_or("the server's zone").into(),
            searched: self.options.environment.transcript_folders().iter().map(|folder| shown(folder)).collect(),
        }
    }
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}
