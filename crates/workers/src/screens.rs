//! Keeps what each agent's screen says, and looks again only at panes whose window has had output.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forge_agents::screen::{self, Sign};
use forge_model::Timestamp;
use forge_model::worker::{Agent, Occupant, Pane, PaneId, Screen, SeenScreen, WorkerState};
use jiff::tz::TimeZone;

#[derive(Debug, Default)]
pub struct Screens {
    known: HashMap<PaneId, Known>,
    signs: Vec<Sign>,
}

#[derive(Debug)]
struct Known {
    /// It stays after the pane has died.
    agent: Option<Agent>,
    captured: Captured,
    /// `None` for a dead pane.
    seen: Option<SeenScreen>,
    text: Arc<str>,
    /// The capture, while it shows only a part of a prompt.
    cut: Option<String>,
    /// Since when the pane has been alive with no agent in it.
    vacant_since: Option<Instant>,
}

impl Known {
    /// A look can fall between an agent's end and tmux's noticing that its pane is dead.
    const GRACE: Duration = Duration::from_secs(2);

    fn is_still_of(&mut self, pane: &Pane) -> bool {
        let earlier = self.vacant_since;
        self.vacant_since = (!is_read(pane)).then(|| earlier.unwrap_or_else(Instant::now));
        self.vacant_since.is_none_or(|since| since.elapsed() < Self::GRACE)
    }
}

/// When a pane was captured, and when it had last printed by then.
#[derive(Debug, Clone, Copy)]
pub struct Captured {
    at: Timestamp,
    last_output: Option<Timestamp>,
}

impl Captured {
    pub fn new(pane: &Pane, at: Timestamp) -> Self {
        Self { at, last_output: pane.last_output }
    }

    /// tmux tells the time of output in whole seconds, so output in the second of a capture may be newer than it.
    /// Times are never compared for order, because the clock can be set back.
    pub fn is_outdated_for(self, pane: &Pane) -> bool {
        pane.last_output != self.last_output || pane.last_output.is_none_or(|at| at.as_second() == self.at.as_second())
    }
}

fn is_read(pane: &Pane) -> bool {
    matches!(pane.occupant, Occupant::Agent(_) | Occupant::Exited { .. })
}

impl Screens {
    pub fn due<'a>(&mut self, panes: &'a [Pane], signs: &[Sign]) -> Vec<&'a Pane> {
        let has_new_signs = self.signs != signs;
        self.signs = signs.into();
        let is_due = |pane: &&Pane| {
            let has_changed =
                |known: &Known| known.seen.is_some() != pane.agent().is_some() || known.captured.is_outdated_for(pane);
            is_read(pane) && (has_new_signs || self.known.get(&pane.id).is_none_or(has_changed))
        };
        panes.iter().filter(is_due).collect()
    }

    pub fn take(&mut self, pane: &Pane, capture: &str, captured_at: Timestamp) {
        let earlier = self.known.get(&pane.id);
        let agent = pane.agent().map(|process| process.agent);
        let seen = agent.map(|agent| {
            let screen =
                Screen { title: screen::read_title(agent, &pane.title), ..screen::read(agent, capture, &self.signs) };
            let same =
                earlier.and_then(|known| known.seen.as_ref()).filter(|seen| says_the_same(&seen.screen, &screen));
            let limit_ends_at = match same.filter(|same| same.screen.limit == screen.limit) {
                Some(same) => same.limit_ends_at,
                None => screen.limit.as_ref().and_then(|words| {
                    screen::reset_time(words, pane.last_output.unwrap_or(captured_at), &TimeZone::system())
                }),
            };
            SeenScreen { since: same.map_or(pane.last_output, |seen| seen.since), limit_ends_at, screen }
        });
        let mut lines: Vec<String> = capture.lines().map(screen::plain).collect();
        lines.dedup_by(|line, above| line.is_empty() && above.is_empty());
        let text = lines.join("\n").trim_matches('\n').into();
        let captured = Captured::new(pane, captured_at);
        let prompt = seen.as_ref().and_then(|seen| seen.screen.prompt.as_ref());
        let cut = prompt.filter(|prompt| prompt.is_cut).map(|_| capture.to_owned());
        let agent = agent.or_else(|| earlier?.agent);
        self.known.insert(pane.id, Known { agent, captured, seen, text, cut, vacant_since: None });
    }

    pub fn is_cut(&self, pane: &Pane) -> bool {
        self.known.get(&pane.id).is_some_and(|known| known.cut.is_some())
    }

    pub fn take_scrollback(&mut self, pane: &Pane, capture: &str) {
        let Some(Known { agent: Some(agent), seen: Some(seen), cut, .. }) = self.known.get_mut(&pane.id) else {
            return;
        };
        let Some(prompt) = &mut seen.screen.prompt else { return };
        if let Some(whole) = screen::whole_from_scrollback(*agent, prompt, capture, &self.signs) {
            *prompt = whole;
            *cut = None;
        }
    }

    pub fn fill_in(&mut self, panes: &mut [Pane]) {
        self.known.retain(|id, known| panes.iter().any(|pane| pane.id == *id && known.is_still_of(pane)));
        for pane in panes.iter_mut().filter(|pane| is_read(pane)) {
            let Some(known) = self.known.get(&pane.id) else { continue };
            pane.text = Some(known.text.clone());
            match &mut pane.occupant {
                Occupant::Exited { agent, .. } => *agent = known.agent.or(*agent),
                _ => pane.screen = known.seen.clone(),
            }
            // At each look, since a call can reach the log after its prompt has reached the screen.
            let whole = known.cut.as_ref().zip(pane.agent()).and_then(|(capture, process)| {
                let requests = &process.conversation.as_ref()?.requests;
                screen::whole_from_log(process.agent, capture, &self.signs, requests)
            });
            if whole.is_some()
                && let Some(seen) = pane.screen.as_mut()
            {
                seen.screen.prompt = whole;
            }
        }
    }
}

/// Typing, moving about in a menu, or counting down to a retry starts no new state.
fn says_the_same(before: &Screen, after: &Screen) -> bool {
    let gist = |screen: &Screen| {
        (screen.is_working, screen.limit.is_some(), screen.error.is_some(), screen.title == Some(WorkerState::Waiting))
    };
    match (&before.prompt, &after.prompt) {
        (Some(before), Some(after)) => before.is_same_as(after),
        (None, None) => gist(before) == gist(after),
        _ => false,
    }
}
