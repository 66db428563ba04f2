//! Finds the tasks and workers that people and models name, and completes what is half typed.

use forge_model::action::Refusal;
use forge_model::chat::PHRASES;
use forge_model::format::list;
use forge_model::refuse;
use forge_model::task::BoardTask;
use forge_model::worker::Worker;

use crate::session::Session;
use crate::snapshot::Snapshot;

const MOST_OFFERS: usize = 6;

fn tasks(snapshot: &Snapshot) -> impl Iterator<Item = BoardTask<'_>> {
    snapshot.boards.iter().flat_map(|board| board.tasks())
}

/// People leave off the prefix that all of a store's ids share.
fn begins(id: &str, start: &str) -> bool {
    let starts = |text: &str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    starts(id) || id.rsplit_once('-').is_some_and(|(_, hash)| starts(hash))
}

fn did_you_mean<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> String {
    let distance = |name: &str| if begins(name, given) { 0 } else { strsim::osa_distance(given, name) };
    let is_comparable = |name: &&str| name.len() + 2 >= given.len();
    let mut near: Vec<_> =
        names.filter(is_comparable).map(|name| (distance(name), name)).filter(|(far, _)| *far <= 2).collect();
    near.sort_unstable();
    near.dedup();
    let near: Vec<String> = near.into_iter().take(3).map(|(_, name)| name.into()).collect();
    if near.is_empty() {
        String::new()
    } else {
        format!("; the nearest {} {}", if near.len() == 1 { "is" } else { "are" }, list(&near, "and"))
    }
}

/// Its letter case may differ.
pub fn task<'a>(snapshot: &'a Snapshot, id: &str, workspace: Option<&str>) -> Result<BoardTask<'a>, Refusal> {
    let id = id.trim();
    let ids = || tasks(snapshot).map(|task| task.id().as_str());
    match ids().find(|own| *own == id).or_else(|| ids().find(|own| own.eq_ignore_ascii_case(id))) {
        Some(own) => snapshot.choose_task(own, workspace),
        None => snapshot.choose_task(id, workspace).or_else(|cause| refuse!("{cause}{}", did_you_mean(id, ids()))),
    }
}

/// For reading only: bd-1 must never be taken for bd-12 in something that acts.
pub fn task_by_its_start<'a>(
    snapshot: &'a Snapshot,
    start: &str,
    workspace: Option<&str>,
) -> Result<BoardTask<'a>, Refusal> {
    task(snapshot, start, workspace).or_else(|cause| {
        let fitting: Vec<&str> =
            tasks(snapshot).map(|task| task.id().as_str()).filter(|id| begins(id, start.trim())).collect();
        // Its children's ids begin the same way.
        let is_the_stem = |stem: &&&str| {
            fitting
                .iter()
                .all(|id| id.strip_prefix(**stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        snapshot.choose_task(fitting.iter().min_by_key(|id| id.len()).filter(is_the_stem).ok_or(cause)?, workspace)
    })
}

pub fn worker<'a>(snapshot: &'a Snapshot, name: &str) -> Result<&'a Worker, Refusal> {
    let Some(worker) = snapshot.choose_worker(name)? else {
        let name = name.trim();
        refuse!("There is no worker {name}{}", did_you_mean(name, snapshot.workers.iter().map(|worker| &*worker.name)));
    };
    Ok(worker)
}

/// The page of the one task or worker that a word names. A plain word is too likely to be just that.
pub fn link(snapshot: &Snapshot, word: &str) -> Option<String> {
    if !word.contains(['-', '_', '.']) && !word.contains(char::is_numeric) || word.parse::<f64>().is_ok() {
        return None;
    }
    let url = |path, query: &[(&str, &str)]| {
        format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish())
    };
    let of_task =
        snapshot.boards.iter().find_map(|board| board.get(word)).and_then(|_| snapshot.choose_task(word, None).ok());
    match (of_task, snapshot.workers.iter().find(|worker| worker.name == word)) {
        (Some(task), _) => Some(url("/tasks", &[("in", task.board().workspace.name.as_str()), ("task", word)])),
        (None, worker) => worker.map(|worker| url("/workers", &[("worker", worker.id.as_str())])),
    }
}

/// Ways to finish a message, each the whole of it and a hint.
pub fn completions(session: &Session, typed: &str) -> Vec<(String, String)> {
    let snapshot = session.snapshot();
    let (before, word) = typed.split_at(typed.trim_end_matches(|c: char| !c.is_whitespace()).len());
    let phrases =
        PHRASES.iter().filter(|phrase| typed.len() >= 2 && phrase.to_lowercase().starts_with(&typed.to_lowercase()));
    let phrases = phrases.map(|phrase| {
        let is_a_blank = |word: &&str| word.get(..4).is_some_and(|start| start.chars().all(|c| c.is_ascii_uppercase()));
        (phrase.split_inclusive(' ').take_while(|word| !is_a_blank(word)).collect(), String::new())
    });
    let fits = |name: &str| word.len() >= 2 && !before.is_empty() && begins(name, word);
    let workers = snapshot.workers.iter().filter(|worker| fits(&worker.name));
    let mut tasks: Vec<_> = tasks(&snapshot).filter(|task| fits(task.id().as_str())).collect();
    // What is named in full is not offered something longer at the press of a key.
    if tasks.iter().any(|task| task.id().as_str() == word) || workers.clone().any(|worker| worker.name == word) {
        return Vec::new();
    }
    tasks.sort_by_key(|task| (task.is_finished(), std::cmp::Reverse(task.score().total())));
    let workers = workers.map(|worker| (format!("{before}{}", worker.name), worker.state.to_string()));
    let tasks = tasks.into_iter().map(|task| (format!("{before}{}", task.id()), task.record().title.clone()));
    phrases
        .chain(workers)
        .chain(tasks)
        .filter(|(whole, _): &(String, String)| whole.len() > typed.len())
        .take(MOST_OFFERS)
        .collect()
}
