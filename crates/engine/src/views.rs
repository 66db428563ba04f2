//! Answers the pages' questions. Each takes who is asking, since what is left out depends on that.

use std::path::Path;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::attention::{Item, Need, inbox};
use forge_model::graph::{self, GraphQuery};
use forge_model::health::Freshness;
use forge_model::live::Topic;
use forge_model::suggest::suggest;
use forge_model::task::{self, Kind, StateFilter, TaskQuery, TaskRow, TaskState};
use forge_model::views::{
    Arrangement, Folder, Frame, GraphView, Overview, SpendView, TasksQuestion, TasksView, WorkersView,
};
use forge_model::worker::Crew;

use crate::{Engine, Snapshot, layout};

/// How long the first page waits for a source before it says "loading" instead.
pub(crate) const PATIENCE: Duration = Duration::from_millis(800);
/// The first import of transcripts can take seconds, and must not hold the page up.
pub(crate) const PATIENCE_WITH_COSTS: Duration = Duration::from_millis(100);
const MOST_ROWS: usize = 200;
const OVERVIEW_ROWS: usize = 10;
const MOST_CHOICES: usize = 200;

impl Engine {
    pub async fn frame(&self) -> Frame {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        Frame {
            is_demo: self.options.is_demo,
            needs: inbox(snapshot.situation(Timestamp::now()))
                .iter()
                .filter(|item| item.snoozed_until.is_none())
                .count(),
            warnings: snapshot.warnings.to_vec(),
        }
    }

    pub async fn tasks_view(&self, question: TasksQuestion) -> TasksView {
        let snapshot = self.settled(Topic::Tasks, PATIENCE).await;
        let labels = task::labels_in_use(&snapshot.boards, question.query.state).into_iter();
        TasksView { labels: labels.take(MOST_CHOICES).map(Into::into).collect(), ..self.task_rows(&snapshot, question) }
    }

    /// With no choices for the filters.
    fn task_rows(&self, snapshot: &Snapshot, question: TasksQuestion) -> TasksView {
        let TasksQuestion { mut query, arrangement, folded } = question;
        let limit = query.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS);
        query.limit = Some(limit);
        let flat = |list: task::TaskList| {
            let total = list.counts.map_or(0, |counts| counts.of(query.state));
            task::Tree { list, branches: Vec::new(), total }
        };
        let task::Tree { list, branches, total } = match arrangement {
            Arrangement::List => flat(task::list(&snapshot.boards, &query)),
            Arrangement::Board => flat(task::columns(&snapshot.boards, &query)),
            Arrangement::Tree => task::tree(&snapshot.boards, &query, &folded),
        };
        if query.offset > 0 && query.offset >= total {
            query.offset = total.saturating_sub(1) / limit.max(1) * limit;
            return self.task_rows(snapshot, TasksQuestion { query, arrangement, folded });
        }
        let now = Timestamp::now();
        let offers = |row: &TaskRow| snapshot.task(&row.key()).map(|task| task.offers(now)).unwrap_or_default();
        TasksView {
            arrangement,
            offers: list.rows.iter().map(offers).collect(),
            offset: query.offset,
            list,
            branches,
            total,
            labels: Vec::new(),
            workspaces: snapshot.boards.iter().map(|board| board.workspace.clone()).collect(),
            searched: snapshot.searched.as_ref().map(|folders| folders.iter().map(|path| self.folder(path)).collect()),
        }
    }

    pub async fn graph_view(&self, query: GraphQuery) -> GraphView {
        let (snapshot, layouts) = (self.settled(Topic::Tasks, PATIENCE).await, self.layouts.clone());
        forge_host::blocking(move || {
            let scene = graph::scene(&snapshot.boards, &Crew::new(&snapshot.workers), &query);
            let boards = snapshot.boards.iter();
            let in_scope =
                boards.filter(|board| query.scope.workspace().is_none_or(|name| *name == board.workspace.name));
            let epics = in_scope.flat_map(|board| board.tasks()).filter(|task| task.record().kind == Kind::Epic);
            let epics = epics.filter(|epic| query.with_done || !epic.is_finished()).take(MOST_CHOICES);
            let mut epics: Vec<_> = epics.map(|epic| (epic.key(), epic.record().title.clone())).collect();
            epics.sort_by(|(_, a), (_, b)| a.cmp(b));
            let workspaces = snapshot.boards.iter().map(|board| board.workspace.clone()).collect();
            GraphView { drawing: layout::draw(scene, &layouts), workspaces, epics, query }
        })
        .await
    }

    pub async fn overview(&self) -> Overview {
        let query = TaskQuery {
            state: StateFilter::Only(TaskState::Ready),
            limit: Some(OVERVIEW_ROWS),
            ..TaskQuery::default()
        };
        let best = TasksQuestion { query, ..TasksQuestion::default() };
        let (workers, spend) = tokio::join!(self.workers_view(), self.spend_view());
        let snapshot = self.snapshot();
        let (mut inbox, snoozed): (Vec<_>, Vec<_>) =
            self.attention(&snapshot).into_iter().partition(|item| item.snoozed_until.is_none());
        let idle: Vec<Item> =
            inbox.extract_if(.., |item| matches!(item.kind, Need::IdleWithReadyWork | Need::SourceUnhealthy)).collect();
        let suggestions = if idle.is_empty() { Vec::new() } else { suggest(&snapshot.boards, &snapshot.workers, 0) };
        let suggestions = suggestions.into_iter().filter_map(|one| {
            let item = idle.iter().find(|item| item.worker.is_some() && item.worker == one.worker)?;
            Some((one, item.clone()))
        });
        let suggestions = suggestions.collect();
        Overview {
            inbox,
            snoozed,
            workers,
            ready: self.task_rows(&snapshot, best),
            spend,
            limits: self.limits(&snapshot).await,
            suggestions,
            lanes: snapshot.open_lanes(),
        }
    }

    pub async fn workers_view(&self) -> WorkersView {
        let snapshot = self.settled(Topic::Workers, PATIENCE).await;
        let environment = &self.options.environment;
        let tmux = environment
            .tmux_socket()
            .map_or("the default tmux server".into(), |socket| format!("tmux at {}", self.shown(&socket)));
        WorkersView {
            workers: self.workers_today(&snapshot).await,
            freshness: snapshot.workers_freshness.clone(),
            searched: vec![tmux, self.shown(&environment.status_folder())],
        }
    }

    pub(crate) fn log_folders(&self) -> Vec<String> {
        self.options.environment.log_roots().iter().map(|root| self.shown(&root.folder)).collect()
    }

    async fn spend_view(&self) -> SpendView {
        let snapshot = self.settled(Topic::Costs, PATIENCE_WITH_COSTS).await;
        let today = self.today(&snapshot).await;
        let is_lost = today.is_none() && snapshot.today_freshness.has_data();
        SpendView {
            by_model: today.map(|today| today.by_model.clone()).unwrap_or_default(),
            freshness: if is_lost { Freshness::Unavailable } else { snapshot.today_freshness.clone() },
            zone: self.zone_name(),
            searched: self.log_folders(),
            progress: snapshot.progress,
        }
    }

    /// For a page, which shows it as `~`.
    pub fn home_folder(&self) -> String {
        self.options.environment.home.display().to_string()
    }

    fn folder(&self, path: &Path) -> Folder {
        Folder { path: path.display().to_string(), shown: self.shown(path) }
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.options.environment.home)
            .map_or_else(|_| path.display().to_string(), |rest| format!("~/{}", rest.display()))
    }
}
