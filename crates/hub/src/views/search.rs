//! Finds tasks, workers and actions for the command palette.

use forge_model::access::Right;
use forge_model::action::{Action, Order};
use forge_model::task::{self, StateFilter, TaskQuery};
use forge_model::views::{Hit, Target};
use forge_model::worker::{Worker, WorkerState};

use crate::session::Session;

const MOST_OF_A_KIND: usize = 6;

pub fn search(session: &Session, words: &str) -> Vec<Hit> {
    let (snapshot, Ok(search)) = (session.snapshot(), TaskQuery::checked_search(words)) else { return Vec::new() };
    let hit = |label: String, hint: &dyn ToString, target| Hit { label, hint: hint.to_string(), target };
    let is_wanted = |found: &Hit| found.fits(&search);
    let of_worker = |worker: &Worker| {
        hit(worker.name.clone(), &format!("Worker, {}", worker.state), Target::Worker(worker.id.clone()))
    };
    let mut hits: Vec<Hit> = snapshot.workers.iter().map(of_worker).filter(is_wanted).take(MOST_OF_A_KIND).collect();

    // The task of exactly that id, and then the unfinished ones.
    let exact = snapshot.boards.iter().filter_map(|board| board.get(search.trim())).map(Into::into);
    let list = |state| {
        task::list(
            &snapshot.boards,
            &TaskQuery { state, search: search.clone(), limit: Some(MOST_OF_A_KIND), ..TaskQuery::default() },
            &Default::default(),
        )
        .rows
    };
    let mut seen = std::collections::HashSet::new();
    let rows = exact.chain([StateFilter::default(), StateFilter::All].into_iter().flat_map(list));
    let rows = rows.filter(|row: &task::TaskRow| seen.insert(row.key())).take(MOST_OF_A_KIND);
    hits.extend(
        rows.map(|row| {
            hit(format!("{} {}", row.id, row.title), &format!("Task, {}", row.state), Target::Task(row.key()))
        }),
    );
    if !session.who.may(Right::Act) {
        return hits;
    }

    let order = |label: String, workers: Vec<_>, order| {
        (!workers.is_empty()).then(|| hit(label, &"Action", Target::Act(Box::new(Action::Steer { workers, order }))))
    };
    let writable: Vec<_> =
        snapshot.boards.iter().map(|board| board.workspace.clone()).filter(|known| known.writer.can_write()).collect();
    let general = [
        (!writable.is_empty()).then(|| hit("New task".into(), &"Action", Target::NewTask(writable))),
        Some(hit("Start workers".into(), &"Action", Target::Spawn)),
        order("Interrupt all".into(), Order::Interrupt.all_among(&snapshot.workers), Order::Interrupt),
        order("Resume all".into(), Order::Resume.all_among(&snapshot.workers), Order::Resume),
    ];
    let orders =
        [("Interrupt", Order::Interrupt), ("Pause", Order::Pause), ("Resume", Order::Resume), ("Stop", Order::Kill)];
    let of_workers = snapshot
        .workers
        .iter()
        .filter(|worker| !search.trim().is_empty() && worker.state != WorkerState::Dead)
        .flat_map(|worker| {
            orders.iter().map(|(verb, meant)| {
                order(format!("{verb} {}", worker.name), meant.all_among(std::slice::from_ref(worker)), meant.clone())
            })
        });
    let actions = general.into_iter().chain(of_workers).flatten().filter(is_wanted).take(MOST_OF_A_KIND);
    hits.extend(actions);
    // Stable, so that only what starts with the words moves up.
    let start = search.trim().to_lowercase();
    hits.sort_by_key(|hit| !hit.label.to_lowercase().starts_with(&start));
    hits
}
