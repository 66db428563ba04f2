//! The other workspaces, for a process that works on one: a command in a project's folder, or a run's loop.
//!
//! They are those of the settings, and those that a server of this home showed last.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_host::blocking;
use forge_host::files::{self, MIB};
use forge_model::Timestamp;
use forge_model::task::across::named_workspace;
use forge_model::task::{Board, Scoring};
use forge_model::workspace::{Tracker, Workspace, unique_names};
use forge_settings::{Config, Environment};
use forge_tasks::{Location, Reading, StoreReader};
use futures::future::join_all;

use crate::workspace_settings::tracker_for;

/// Which of them are read. Reading one can take an export, which makes its agents wait.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// Those that its tasks wait for, and so on.
    #[default]
    Awaited,
    /// Any of them may wait for its tasks.
    All,
}

#[derive(Debug, Default)]
pub struct Neighbours {
    readers: BTreeMap<Location, StoreReader>,
}

/// A server's workspaces may be named only on its command line.
pub fn remember_shown(environment: &Environment, roots: &[&Path]) -> io::Result<()> {
    files::create_private_folder(&environment.forge_home)?;
    files::replace(&environment.shown_workspaces_file(), &serde_json::to_vec(roots)?)
}

/// `workspace` gives its name and folder.
pub fn workspace_as_read(workspace: &Workspace, reading: &Reading) -> Workspace {
    Workspace {
        tracker: reading.tracker,
        writer: reading.writer.clone(),
        freshness: reading.freshness.clone(),
        ..workspace.clone()
    }
}

impl Neighbours {
    pub async fn read(&mut self, environment: &Environment, own: &Board, reach: Reach) -> Vec<Arc<Board>> {
        if reach == Reach::Awaited && !own.outward().any(|(_, id)| own.is_addressed_elsewhere(id)) {
            return Vec::new();
        }
        let known = blocking({
            let environment = environment.clone();
            let root = PathBuf::from(&own.workspace.path);
            move || known(&environment, &root)
        })
        .await;
        let mut boards: Vec<Arc<Board>> = known.iter().map(|one| board(one.workspace.clone(), None)).collect();
        let mut due: Vec<usize> = match reach {
            Reach::Awaited => awaited(&boards, own).collect(),
            Reach::All => (0..known.len()).collect(),
        };
        let mut is_read = vec![false; known.len()];
        loop {
            due.retain(|&index| !std::mem::replace(&mut is_read[index], true));
            if due.is_empty() {
                return boards;
            }
            let readers: Vec<StoreReader> =
                due.iter().map(|&index| self.take_reader(environment, &known[index])).collect();
            let read = |mut reader: StoreReader| async move {
                reader.expect_change();
                (reader.read().await, reader)
            };
            for (&index, (reading, reader)) in due.iter().zip(join_all(readers.into_iter().map(read)).await) {
                boards[index] = board(workspace_as_read(&known[index].workspace, &reading), Some(reading));
                self.readers.insert(known[index].location.clone(), reader);
            }
            due = due.iter().flat_map(|&index| awaited(&boards, &boards[index])).collect();
        }
    }

    fn take_reader(&mut self, environment: &Environment, known: &Known) -> StoreReader {
        match self.readers.entry(known.location.clone()) {
            Entry::Occupied(reader) => reader.remove(),
            Entry::Vacant(_) => StoreReader::new(known.location.clone(), known.tracker, environment.variables.clone())
                .keeping_exports_in(environment.exports_folder())
                .keeping_bd_version_in(environment.bd_version_file()),
        }
    }
}

struct Known {
    location: Location,
    tracker: Option<Tracker>,
    workspace: Workspace,
}

/// What cannot be read here leaves a workspace unknown, which holds the cards that wait for it.
fn known(environment: &Environment, own_root: &Path) -> Vec<Known> {
    let config = Config::load(environment).ok();
    let listed = config.iter().flat_map(|config| config.workspaces.iter().chain(&config.added_workspaces));
    let folders: Vec<PathBuf> =
        listed.map(|setting| setting.path.clone()).chain(environment.workspace_folders()).collect();
    let mut stores = forge_tasks::discover(&folders).stores;
    let shown = files::read_text(&environment.shown_workspaces_file(), MIB).unwrap_or_default();
    let shown: Vec<PathBuf> = serde_json::from_str(&shown).unwrap_or_default();
    // A clone that was once shown must not make the name of a listed workspace ambiguous.
    let is_a_namesake = |root: &&PathBuf| stores.keys().any(|listed| listed.root().file_name() == root.file_name());
    let others: Vec<Location> =
        shown.iter().filter(|root| !is_a_namesake(root)).filter_map(|root| forge_tasks::locate(root)).collect();
    stores.extend(others.into_iter().map(|store| (store, Vec::new())));
    stores.retain(|store, _| store.root() != own_root);

    let roots: Vec<&Path> = stores.keys().map(Location::root).chain([own_root]).collect();
    let one = |(location, name): (&Location, _)| Known {
        location: location.clone(),
        tracker: config.as_ref().and_then(|config| tracker_for(config, location)),
        workspace: Workspace::loading(name, location.root()),
    };
    stores.keys().zip(unique_names(&roots)).map(one).collect()
}

/// No score of a neighbour is shown.
fn board(workspace: Workspace, reading: Option<Reading>) -> Arc<Board> {
    let set = reading.map(|reading| reading.set).unwrap_or_default();
    Arc::new(Board::new(workspace, set, &Scoring::default(), Timestamp::now()))
}

/// The places among `boards` of the workspaces that this one's edges name.
fn awaited<'a>(boards: &'a [Arc<Board>], own: &'a Board) -> impl Iterator<Item = usize> {
    let named = own.outward().filter_map(|(_, id)| named_workspace(boards, own, id));
    named.filter_map(|named| boards.iter().position(|board| Arc::ptr_eq(board, named)))
}
