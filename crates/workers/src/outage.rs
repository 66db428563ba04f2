//! Notices that the tmux server has ended under its workers.

use std::time::{Duration, Instant};

use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::ids::WorkerId;
use forge_model::worker::Pane;

/// Having no server is an ordinary state, so the warning does not wait for another.
const LIFE: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub struct Outage(Option<Ending>);

#[derive(Debug)]
struct Ending {
    noticed: Instant,
    panes: usize,
    agents: Vec<WorkerId>,
}

impl Outage {
    /// tmux ends by itself with its last pane, so an end with one pane is an outage only if its worker is `lost`.
    pub fn follow(&mut self, before: &[Pane], after: &[Pane], lost: &[WorkerId]) -> Option<Warning> {
        if !after.is_empty() {
            self.0 = None;
        } else if !before.is_empty() {
            let agents = before.iter().filter(|pane| pane.agent().is_some()).map(|pane| pane.id.worker()).collect();
            self.0 = Some(Ending { noticed: Instant::now(), panes: before.len(), agents });
        }
        let ending = self.0.as_ref().filter(|ending| ending.noticed.elapsed() < LIFE)?;
        let is_news = ending.agents.iter().any(|agent| ending.panes > 1 || lost.contains(agent));
        let workers = counted(ending.agents.len(), "worker");
        is_news.then(|| Warning::new(Source::Workers, format!("The tmux server has ended, and {workers} with it")))
    }
}
