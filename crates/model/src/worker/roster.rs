//! Remembers the agents in tmux, and tells those that were lost with it from those that a person ended.

use jiff::{SignedDuration, Timestamp};

use super::{BeadSource, Certainty, Fate, Fleet, Occupant, Pane, Remembered, Worker};
use crate::ids::TaskId;
use crate::peer::Observed;

/// At a shutdown the agents can end this long before their tmux server does.
const SHUTDOWN: SignedDuration = SignedDuration::from_secs(10);
/// For how long a lost worker is offered.
const OFFER_LIFE: SignedDuration = SignedDuration::from_hours(24 * 14);

/// `earlier`, brought up to date. It `is_watched` if the last look was a moment ago.
pub fn updated(earlier: &[Remembered], observed: &Observed, is_watched: bool, now: Timestamp) -> Vec<Remembered> {
    let mut all: Vec<Remembered> = observed.workers.iter().filter_map(|one| present(one, earlier, observed)).collect();
    let gone: Vec<&Remembered> =
        earlier.iter().filter(|one| all.iter().all(|live| live.pane != one.pane && !one.lives_on_in(live))).collect();
    let has_no_pane = |one: &&&Remembered| dead_pane(one, &observed.fleet).is_none();
    let just_gone = gone.iter().filter(|one| one.fate == Fate::Present).filter(has_no_pane).count();
    for one in gone {
        let fate = fate_of(one, &observed.fleet, is_watched, just_gone > 1, now);
        all.extend(fate.map(|fate| Remembered { fate, ..one.clone() }));
    }
    all.sort_by(|a, b| (&a.name, a.pane).cmp(&(&b.name, b.pane)));
    all
}

fn dead_pane<'a>(one: &Remembered, fleet: &'a Fleet) -> Option<&'a Pane> {
    fleet.panes.iter().find(|pane| pane.id == one.pane && matches!(pane.occupant, Occupant::Exited { .. }))
}

/// For one whose agent does not run. `None` if a person ended it, or it is too long ago.
fn fate_of(one: &Remembered, fleet: &Fleet, is_watched: bool, has_company: bool, now: Timestamp) -> Option<Fate> {
    let has_its_server = fleet.panes.iter().any(|pane| pane.id.shares_a_server_with(one.pane));
    // tmux ends by itself when its last pane is closed.
    let was_the_last = is_watched && fleet.server_end.as_ref().is_some_and(|end| end.panes == 1);
    match (one.fate, dead_pane(one, fleet).map(|pane| &pane.occupant)) {
        (Fate::Lost(at), _) => (now.duration_since(at) < OFFER_LIFE).then_some(one.fate),
        (_, Some(Occupant::Exited { status: Some(0), .. })) => None,
        // It crashed, and the inbox shows it as dead for as long as its pane is there.
        (_, Some(_)) => Some(Fate::Present),
        (Fate::Present, None) if !has_its_server && was_the_last => None,
        (_, None) if !has_its_server => Some(Fate::Lost(now)),
        (Fate::Present, None) => (is_watched && has_company).then_some(Fate::Leaving(now)),
        (Fate::Leaving(at), None) => (now.duration_since(at) < SHUTDOWN).then_some(one.fate),
    }
}

/// `None` unless it is an agent that a person talks to in a pane.
fn present(worker: &Worker, earlier: &[Remembered], observed: &Observed) -> Option<Remembered> {
    let pane = worker.pane_among(&observed.fleet.panes)?;
    let process = pane.agent().filter(|process| !process.is_attached)?;
    let before = earlier.iter().find(|one| (one.pane, one.started_at) == (pane.id, process.started_at));
    let screen = pane.screen.as_ref().map(|seen| &seen.screen);
    if before.is_none() && !screen.is_some_and(|screen| screen.input.is_some() || screen.prompt.is_some()) {
        return None;
    }
    let conversation = worker.conversation.clone().or_else(|| before?.conversation.clone());
    let had_spoken = before.is_some_and(|one| one.has_spoken && one.conversation == conversation);
    let has_words = process.conversation.as_ref().is_some_and(|own| own.last_words.is_some());
    Some(Remembered {
        pane: pane.id,
        name: worker.name.clone(),
        agent: process.agent,
        started_at: process.started_at,
        folder: pane.folder.clone()?,
        model: process.model.clone(),
        account: process.account_folder.clone(),
        conversation,
        has_spoken: had_spoken || has_words,
        task: task_of(worker, before, observed),
        restraints: process.restraints.clone(),
        fate: Fate::Present,
    })
}

fn task_of(worker: &Worker, before: Option<&Remembered>, observed: &Observed) -> Option<(String, TaskId)> {
    // Another process may have seen its workspace.
    if worker.workspace.is_none() && worker.bead_workspace.is_none() {
        return before?.task.clone();
    }
    let is_sure = worker.bead_evidence.as_ref()?.certainty != Certainty::Ambiguous;
    let task = worker.task_in_hand(&observed.boards)?;
    let is_its_own = is_sure && worker.bead_source != Some(BeadSource::Branch);
    is_its_own.then(|| (task.board().workspace.path.clone(), task.id().clone()))
}

#[cfg(test)]
mod tests;
