//! Keeps what each workspace's history teaches about the order of its tasks. Training is done apart from any request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::{blocking, source};
use forge_learning::Lesson;
use forge_model::Timestamp;
use forge_model::peer::Update;
use forge_model::task::{Board, LearnedOrder, Scoring, Sort, TaskQuery, TaskState, compare};
use forge_settings::Settings;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::snapshot::{Lessons, Snapshot};

const PAUSE: Duration = Duration::from_secs(2);
/// The pause is at least this many times the training, which keeps that to a small share of a core.
const REST: u32 = 500;

/// A lesson is learned again when this changes: how many tasks are finished, and the score that it was tried against.
type Basis = (usize, Scoring);

pub struct LessonsSource {
    updates: watch::Receiver<Update>,
    settings: Settings,
    published: watch::Sender<Arc<Lessons>>,
    known: HashMap<String, (Basis, Arc<Lesson>)>,
    task_changes: Option<u64>,
    took: Duration,
}

impl LessonsSource {
    pub fn new(updates: watch::Receiver<Update>, settings: Settings, published: watch::Sender<Arc<Lessons>>) -> Self {
        Self { updates, settings, published, known: HashMap::new(), task_changes: None, took: Duration::ZERO }
    }
}

impl source::Source for LessonsSource {
    async fn read(&mut self, _: bool) {
        let observed = self.updates.borrow().observed.clone();
        let scoring = self.settings.config().scoring.clone();
        let mut earlier = std::mem::take(&mut self.known);
        let mut has_learned = false;
        self.task_changes = Some(observed.task_changes);
        self.took = Duration::ZERO;
        for board in observed.boards.iter().filter(|board| board.workspace.freshness.has_data()) {
            let basis = (board.tasks().filter(|task| task.is_finished()).count(), scoring.clone());
            let lesson = match earlier.remove(&board.workspace.path) {
                Some((known, lesson)) if known == basis => lesson,
                known => {
                    let began = Instant::now();
                    let board = board.clone();
                    let scoring = scoring.clone();
                    let lesson = Arc::new(blocking(move || forge_learning::learn(&board, &scoring)).await);
                    // A first lesson earns no rest, since other workspaces may still be waiting for theirs.
                    self.took += known.map_or(Duration::ZERO, |_| began.elapsed());
                    has_learned = true;
                    lesson
                }
            };
            self.known.insert(board.workspace.path.clone(), (basis, lesson));
        }
        if has_learned || !earlier.is_empty() {
            let lessons = self.known.iter().map(|(folder, (_, lesson))| (folder.clone(), lesson.clone()));
            self.published.send_replace(Arc::new(lessons.collect()));
        }
    }

    async fn changed(&mut self) {
        let _ = self.updates.wait_for(|update| Some(update.observed.task_changes) != self.task_changes).await;
    }

    fn rest(&self) -> Duration {
        (self.took * REST).max(PAUSE)
    }
}

impl Snapshot {
    /// The workspaces that a query lists, each with its lesson if that has been learned yet.
    fn lessons_for(&self, query: &TaskQuery) -> impl Iterator<Item = (&Board, Option<&Lesson>)> {
        let is_listed = |board: &&Arc<Board>| query.workspace.as_ref().is_none_or(|name| *name == board.workspace.name);
        let boards = self.boards.iter().filter(is_listed);
        boards.map(|board| (&**board, self.lessons.get(&board.workspace.path).map(Arc::as_ref)))
    }

    pub fn has_a_learned_order(&self, query: &TaskQuery) -> bool {
        self.lessons_for(query).any(|(_, lesson)| lesson.and_then(Lesson::model).is_some())
    }

    /// It is empty unless the query asks for that order.
    pub fn learned_order(&self, query: &TaskQuery) -> LearnedOrder {
        let mut order = LearnedOrder::default();
        if query.sort != Sort::Learned || !self.has_a_learned_order(query) {
            return order;
        }
        for (board, lesson) in self.lessons_for(query) {
            if let Some(model) = lesson.and_then(Lesson::model) {
                let mut verdicts = model.judge(board, Timestamp::now());
                verdicts.sort_by(|a, b| b.merit.total_cmp(&a.merit).then_with(|| compare(a.task, b.task, Sort::Score)));
                order.add(verdicts.into_iter().map(|verdict| (verdict.task, verdict.reasons)).collect());
            } else {
                let mut ready: Vec<_> =
                    board.tasks().filter(|task| task.state() == TaskState::Ready && task.is_work_left()).collect();
                ready.sort_by(|&a, &b| compare(a, b, Sort::Score));
                order.add(ready.into_iter().map(|task| (task, Vec::new())).collect());
            }
        }
        order
    }

    /// A sentence for each workspace, if the query asks for the learned order.
    pub fn learned_notes(&self, query: &TaskQuery) -> Vec<String> {
        let note = |(board, lesson): (&Board, Option<&Lesson>)| {
            let name = board.workspace.name.as_str();
            lesson.map_or_else(
                || format!("{name} is in order of score until its history has been read"),
                |lesson| lesson.sentence(name),
            )
        };
        self.lessons_for(query).filter(|_| query.sort == Sort::Learned).map(note).collect()
    }
}
