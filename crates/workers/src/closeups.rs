//! The terminals and the usage of the workers whose pages are open. With none open, it costs nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::ids::WorkerId;
use forge_model::worker::{Closeup, Fleet, Line, Liveness, Pane, PaneId};

use crate::processes::{Meter, Processes};
use crate::screens::Captured;
use crate::styled;

#[derive(Debug, Default)]
pub struct Closeups {
    terminals: HashMap<PaneId, (Captured, Vec<Line>)>,
    meter: Meter,
}

impl Closeups {
    pub fn due<'a>(&mut self, panes: &'a [Pane], watched: &HashSet<WorkerId>) -> Vec<&'a Pane> {
        self.terminals.retain(|id, _| watched.contains(&id.worker()));
        let is_due =
            |pane: &&Pane| self.terminals.get(&pane.id).is_none_or(|(captured, _)| captured.is_outdated_for(pane));
        panes.iter().filter(|pane| watched.contains(&pane.id.worker())).filter(is_due).collect()
    }

    pub fn take(&mut self, pane: &Pane, capture: &str, captured_at: Timestamp) {
        self.terminals.insert(pane.id, (Captured::new(pane, captured_at), styled::lines(capture)));
    }

    pub fn of(
        &mut self,
        fleet: &Fleet,
        processes: &Processes,
        watched: &HashSet<WorkerId>,
    ) -> HashMap<WorkerId, Arc<Closeup>> {
        let in_panes = fleet.panes.iter().map(|pane| (pane.id.worker(), Some(pane.id), pane.pids.first().copied()));
        let in_files = fleet
            .status_files
            .iter()
            .map(|file| (file.worker(), None, if let Liveness::Alive(pid) = file.process { Some(pid) } else { None }));
        let shown: Vec<_> = in_panes.chain(in_files).filter(|(id, ..)| watched.contains(id)).collect();
        let families: Vec<Vec<u32>> =
            shown.iter().map(|(.., root)| root.map(|pid| processes.family(pid)).unwrap_or_default()).collect();
        let closeup = |((id, pane, _), usage): ((WorkerId, Option<PaneId>, _), _)| {
            let lines =
                pane.and_then(|pane| self.terminals.get(&pane)).map(|(_, lines)| lines.clone()).unwrap_or_default();
            (id, Arc::new(Closeup { lines, usage }))
        };
        shown.into_iter().zip(self.meter.measure(&families)).map(closeup).collect()
    }
}
