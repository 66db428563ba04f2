//! Notices that the tmux server has ended under its workers.

use std::time::{Duration, Instant};

use forge_model::health::{Source, Warning};
use forge_model::worker::Pane;

/// Having no server is an ordinary state, so the warning does not wait for another.
const LIFE: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub struct Outage {
    /// When it was noticed, and how many agents went.
    began: Option<(Instant, usize)>,
}

impl Outage {
    /// tmux ends by itself with its last pane, so the loss of one agent is not an outage.
    pub fn follow(&mut self, before: &[Pane], after: &[Pane]) -> Option<Warning> {
        let agents = before.iter().filter_map(Pane::agent).count();
        let earlier = self.began.filter(|(at, _)| at.elapsed() < LIFE);
        self.began = (agents > 1).then(|| (Instant::now(), agents)).or(earlier).filter(|_| after.is_empty());
        let (_, agents) = self.began?;
        Some(Warning::new(Source::Workers, format!("The tmux server has ended, and {agents} workers with it")))
    }
}
