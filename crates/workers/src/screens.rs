//! Keeps what each agent's screen says, and looks again only at panes whose window has had output.

use std::collections::HashMap;

use forge_agents::screen::{self, Sign};
use forge_model::Timestamp;
use forge_model::worker::{Agent, Occupant, Pane, PaneId, Screen, SeenScreen};

use crate::Tmux;

#[derive(Debug, Default)]
pub struct Screens {
    known: HashMap<PaneId, Known>,
    signs: Vec<Sign>,
}

#[derive(Debug)]
struct Known {
    agent: Agent,
    captured_at: Timestamp,
    seen: SeenScreen,
}

impl Screens {
    /// Fills in each pane's screen, for at most one tmux process.
    pub async fn read(&mut self, tmux: &Tmux, panes: &mut [Pane], signs: &[Sign]) {
        let has_new_signs = self.signs != signs;
        self.signs = signs.into();
        let is_due = |pane: &&Pane| {
            // tmux tells the time of output in whole seconds, so output in the second of a capture may be newer than it.
            let is_current =
                |known: &Known| pane.last_output.is_some_and(|at| at.as_second() < known.captured_at.as_second());
            has_new_signs || !self.known.get(&pane.id).is_some_and(is_current)
        };
        let due: Vec<(&Pane, Agent)> =
            panes.iter().filter(is_due).filter_map(|pane| Some((pane, pane.agent()?.agent))).collect();
        let captured_at = Timestamp::now();
        // A pane that has just gone fails the whole call, and the next look will not ask for it.
        let captures = tmux.capture(&due.iter().map(|(pane, _)| pane.id).collect::<Vec<_>>()).await.unwrap_or_default();
        for ((pane, agent), capture) in due.into_iter().zip(captures) {
            let screen = screen::read(agent, &capture, signs);
            let earlier =
                self.known.get(&pane.id).map(|known| &known.seen).filter(|seen| says_the_same(&seen.screen, &screen));
            let since = earlier.map_or(pane.last_output, |seen| seen.since);
            self.known.insert(pane.id, Known { agent, captured_at, seen: SeenScreen { screen, since } });
        }

        let is_still_its_own = |pane: &Pane| matches!(pane.occupant, Occupant::Agent(_) | Occupant::Exited { .. });
        self.known.retain(|id, _| panes.iter().any(|pane| pane.id == *id && is_still_its_own(pane)));
        for pane in panes {
            let known = self.known.get(&pane.id);
            match &mut pane.occupant {
                Occupant::Exited { agent, .. } => *agent = known.map(|known| known.agent),
                _ => pane.screen = known.map(|known| known.seen.clone()),
            }
        }
    }
}

/// Typing, or moving about in a menu, starts no new state.
fn says_the_same(before: &Screen, after: &Screen) -> bool {
    match (&before.prompt, &after.prompt) {
        (Some(before), Some(after)) => before.is_same_as(after),
        (None, None) => (before.is_working, &before.limit) == (after.is_working, &after.limit),
        _ => false,
    }
}
