//! Notices that the tmux server has ended under its workers.

use std::time::{Duration, Instant};

use forge_model::worker::{Pane, ServerEnd};

/// Having no server is an ordinary state, so the warning does not wait for another.
const LIFE: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub struct Outage(Option<(Instant, ServerEnd)>);

impl Outage {
    pub fn follow(&mut self, before: &[Pane], after: &[Pane]) -> Option<ServerEnd> {
        if !after.is_empty() {
            self.0 = None;
        } else if !before.is_empty() {
            let agents = before.iter().filter(|pane| pane.agent().is_some()).map(|pane| pane.id.worker()).collect();
            self.0 = Some((Instant::now(), ServerEnd { panes: before.len(), agents }));
        }
        let (noticed, end) = self.0.as_ref()?;
        (noticed.elapsed() < LIFE).then(|| end.clone())
    }
}
