//! Joins the ledger to the tasks and the settings.

mod effort;
mod listing;
mod page;
mod prices;
mod standing;

use std::path::Path;

use forge_costs::{Attribution, Reporter};
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::spend::Totals;
use forge_model::task::{BoardTask, Kind};
use forge_store::Store;
use jiff::tz::TimeZone;

pub use listing::{BudgetListing, CostListing};
pub use prices::update_prices;

use crate::Snapshot;

/// The ledger, at one snapshot's prices and with its tasks.
pub struct Accounts<'a> {
    snapshot: &'a Snapshot,
    store: &'a Store,
    pub reporter: Reporter,
}

impl<'a> Accounts<'a> {
    pub fn new(snapshot: &'a Snapshot, store: &'a Store) -> Self {
        Self { snapshot, store, reporter: Reporter::new(store.clone(), snapshot.config.spending.prices.clone()) }
    }

    /// During the first import the sums would be too low, and would keep a page waiting.
    pub fn are_open(&self) -> bool {
        self.snapshot.today_freshness.has_data()
    }

    pub async fn spent_since(&self, start: Timestamp) -> Option<Totals> {
        let groups = self.are_open().then(|| self.reporter.since(start))?.await.ok()?;
        Some(groups.iter().map(|group| group.totals).sum())
    }
}

impl Snapshot {
    /// A worker's log names a bead and no workspace. It is then the task with that id, if there is only one.
    pub(crate) fn linked_task(&self, workspace_folder: Option<&str>, bead: &str) -> Option<BoardTask<'_>> {
        let boards = self.boards.iter().filter(|board| workspace_folder.is_none_or(|own| board.workspace.path == own));
        let mut found = boards.filter_map(|board| board.get(bead));
        found.next().filter(|_| found.next().is_none())
    }
}

impl Attribution for Snapshot {
    fn epic(&self, workspace_folder: Option<&str>, bead: &TaskId) -> Option<String> {
        let mut upwards =
            std::iter::successors(self.linked_task(workspace_folder, bead.as_str()), |task| task.parent());
        upwards.find(|task| task.record().kind == Kind::Epic).map(|epic| epic.id().to_string())
    }

    fn is_under(&self, workspace_folder: Option<&str>, bead: &TaskId, task: &str) -> bool {
        let mut upwards =
            std::iter::successors(self.linked_task(workspace_folder, bead.as_str()), |task| task.parent());
        upwards.any(|above| above.id().as_str() == task)
    }

    fn workspace_of(&self, bead: &TaskId) -> Option<String> {
        Some(self.linked_task(None, bead.as_str())?.key().workspace.to_string())
    }

    fn workspace(&self, folder: &Path) -> String {
        self.folders.workspace_of(folder).map_or_else(|| folder.display().to_string(), ToString::to_string)
    }
}

/// The viewer's zone and its name, or the server's if the browser has not named one that is known here.
pub fn viewers_zone(name: Option<&str>) -> (TimeZone, String) {
    let zone = name.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
    let name = zone.iana_name().unwrap_or("the server's zone").into();
    (zone, name)
}
