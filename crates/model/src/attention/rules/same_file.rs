use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;

use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::format::{counted, list};
use crate::ids::HostName;
use crate::worker::{Worker, WorkerState};

/// An edit that is older is over.
const RECENT: SignedDuration = SignedDuration::from_mins(15);

/// Two workers are editing one file. The same path in two worktrees is two files.
pub struct SameFile;

impl Rule for SameFile {
    fn label(&self) -> &'static str {
        "Two workers edit one file"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        let mut editors = BTreeMap::<(&HostName, PathBuf), Vec<&Worker>>::new();
        for worker in fleet.workers.iter().filter(|worker| worker.state != WorkerState::Dead) {
            for file in files_of(worker, fleet) {
                let known = editors.entry((&worker.host, file)).or_default();
                if known.last().is_none_or(|last| last.id != worker.id) {
                    known.push(worker);
                }
            }
        }
        // The same workers are one cause, however many files they share.
        let mut shared = BTreeMap::<String, (Vec<&Worker>, Vec<PathBuf>)>::new();
        for ((_, file), mut workers) in editors.into_iter().filter(|(_, workers)| workers.len() > 1) {
            workers.sort_by_key(|worker| &worker.id);
            let ids: Vec<&str> = workers.iter().map(|worker| worker.id.as_str()).collect();
            shared.entry(ids.join("+")).or_insert((workers, Vec::new())).1.push(file);
        }
        shared.into_iter().map(|(subject, (workers, files))| item(&subject, &workers, &files)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::LAST
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        vec![Remedy::Message(item.worker_ids.clone())]
    }

    fn alert_title(&self, item: &Item) -> String {
        format!("{} are editing one file", counted(item.worker_ids.len(), "worker"))
    }
}

/// What it has edited lately.
fn files_of(worker: &Worker, fleet: &Situation<'_>) -> Vec<PathBuf> {
    let conversation = worker.process_in(fleet.seen).and_then(|process| process.conversation.as_ref());
    let edits = conversation.iter().flat_map(|conversation| &conversation.edits);
    let recent = edits.filter(|edit| fleet.now.duration_since(edit.at) < RECENT);
    recent.map(|edit| Path::new(worker.folder.as_deref().unwrap_or_default()).join(&edit.path)).collect()
}

fn item(subject: &str, workers: &[&Worker], files: &[PathBuf]) -> Item {
    let names: Vec<String> = workers.iter().map(|worker| worker.name.clone()).collect();
    let file = files[0].strip_prefix(workers[0].folder.as_deref().unwrap_or_default()).unwrap_or(&files[0]);
    let more = if files.len() > 1 { format!(" and {}", counted(files.len() - 1, "more file")) } else { String::new() };
    let title = format!("{} are each editing {}{more}", list(&names, "and"), file.display());
    let worker_ids = workers.iter().map(|worker| worker.id.clone()).collect();
    Item { worker_ids, since: None, ..Item::new(Need::SameFile, subject, title).with_worker(workers[0]) }
}
