//! Which bead a worker is on, and on what evidence.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Certainty::{Ambiguous, Exact, Inferred};
use super::state::Verdict;
use super::{AgentProcess, Claim, Correction, Evidence, Holding, Pane, StatusFile, WorkerState};
use crate::ids::{TaskId, WorkspaceName};
use crate::only;
use crate::task::{Board, BoardTask, TaskState};

/// In order of weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BeadSource {
    Correction,
    Tag,
    StatusFile,
    Claim,
    Launch,
    Assignee,
    Branch,
}

pub(super) struct BeadMatch<'a> {
    pub bead: TaskId,
    pub task: Option<BoardTask<'a>>,
    pub source: BeadSource,
    pub evidence: Evidence,
    pub since: Option<Timestamp>,
}

/// All that can say which bead one worker is on.
#[derive(Clone, Copy)]
pub(super) struct Clues<'a> {
    pub name: &'a str,
    pub session: &'a str,
    /// Another worker is in the same session.
    pub shares_session: bool,
    pub pane: Option<&'a Pane>,
    pub process: Option<&'a AgentProcess>,
    pub file: Option<&'a StatusFile>,
    pub correction: Option<&'a Correction>,
    /// This worker's own.
    pub holdings: &'a [&'a Holding],
    pub workspace: Option<&'a WorkspaceName>,
    pub verdict: &'a Verdict,
    pub boards: &'a [Arc<Board>],
    pub assigned: &'a Assigned<'a>,
}

/// The task with this id in the preferred workspace, or else in the only one that has it.
pub fn locate<'a>(boards: &'a [Arc<Board>], id: &TaskId, preferred: Option<&WorkspaceName>) -> Option<BoardTask<'a>> {
    let own = boards.iter().find(|board| Some(&board.workspace.name) == preferred);
    let exact = own.and_then(|board| board.get(id.as_str()));
    exact.or_else(|| only(boards.iter().filter_map(|board| board.get(id.as_str())))).or_else(|| {
        // The trackers take an id without its prefix.
        let prefix = own?.tasks().next()?.id().as_str().rsplit_once('-')?.0;
        own?.get(&format!("{prefix}-{id}"))
    })
}

impl<'a> Clues<'a> {
    /// The weightiest match to an unfinished task. Failing that, the weightiest to a finished one.
    pub fn best_match(self) -> Option<BeadMatch<'a>> {
        let correction = self.standing_correction();
        let corrected = match correction.map(|correction| (correction, &correction.task)) {
            Some((_, None)) => return None,
            Some((correction, Some(key))) => Some(BeadMatch {
                task: locate(self.boards, &key.id, Some(&key.workspace)),
                ..self.exact(
                    &key.id,
                    BeadSource::Correction,
                    "A person associated it with this bead",
                    Some(correction.since),
                )
            }),
            None => None,
        };
        let overruled = |found: &BeadMatch<'_>| match found.source {
            BeadSource::Correction => false,
            BeadSource::Claim => correction.is_some() || self.has_lapsed(found),
            BeadSource::Launch => self.correction.is_some() || self.has_lapsed(found),
            _ => correction.is_some_and(|made| made.instead_of.as_ref() == Some(&found.bead)),
        };
        let is_finished = |found: &BeadMatch<'_>| found.task.is_some_and(BoardTask::is_finished);
        let all = [corrected, self.stated(), self.claimed(), self.launched(), self.left(), self.assigned()];
        let (finished, unfinished): (Vec<_>, Vec<_>) =
            all.into_iter().flatten().filter(|found| !overruled(found)).partition(is_finished);
        let unfinished = unfinished.into_iter().next().or_else(|| self.by_branch().filter(|found| !overruled(found)));
        unfinished.or_else(|| finished.into_iter().find(|found| self.outlasts_its_task(found)))
    }

    pub fn standing_correction(self) -> Option<&'a Correction> {
        self.correction.filter(|correction| self.stands(correction))
    }

    fn claims(self) -> &'a [Claim] {
        self.process.and_then(|process| process.conversation.as_ref()).map_or(&[], |own| &own.claims)
    }

    /// Whether the task of a claim or a launch has since been released, handed in or handed to another.
    fn has_lapsed(self, found: &BeadMatch<'_>) -> bool {
        let Some(task) = found.task.filter(|task| !task.is_finished()) else { return false };
        let has_changed =
            found.since.is_some_and(|since| task.record().updated_at > since.checked_add(RELEASE_SLACK).ok());
        let is_its_holding = |holding: &&&Holding| holding.bead == found.bead && holding.since >= found.since;
        (task.state() != TaskState::Active && (has_changed || task.state() == TaskState::Review))
            || self.holdings.iter().find(is_its_holding).is_some_and(|holding| holding.is_over(self.boards))
    }

    /// Once it has claimed anything itself, its claims speak for it.
    fn launched(self) -> Option<BeadMatch<'a>> {
        if !self.claims().is_empty() {
            return None;
        }
        let process = self.process?;
        let reason = "It was launched on this bead";
        Some(self.exact(process.bead_argument.as_ref()?, BeadSource::Launch, reason, process.started_at))
    }

    fn exact(self, bead: &TaskId, source: BeadSource, reason: &str, since: Option<Timestamp>) -> BeadMatch<'a> {
        let task = locate(self.boards, bead, self.workspace);
        let bead = task.map_or(bead, BoardTask::id).clone();
        BeadMatch { bead, task, source, evidence: Exact.because(reason), since }
    }

    fn stands(self, correction: &Correction) -> bool {
        let has_claimed_since = self.claims().iter().any(|claim| claim.at > correction.made_at);
        let is_known = |bead| {
            correction.instead_of.as_ref() == Some(bead) || correction.task.as_ref().is_some_and(|key| key.id == *bead)
        };
        !has_claimed_since && self.stated().as_ref().is_none_or(|stated| is_known(&stated.bead))
    }

    /// A tag or a status file says what is so now. The rest say what was so once, which holds only for work in hand.
    fn outlasts_its_task(self, found: &BeadMatch<'_>) -> bool {
        let closed_at = found.task.and_then(|task| task.record().closed_at.or(task.record().updated_at));
        let began_before = self.verdict.since.zip(closed_at).is_none_or(|(since, closed_at)| since <= closed_at);
        matches!(found.source, BeadSource::Tag | BeadSource::StatusFile)
            || (self.verdict.state == WorkerState::Working && began_before)
    }

    fn stated(self) -> Option<BeadMatch<'a>> {
        let tag = self.pane.and_then(|pane| pane.bead_tag.as_ref());
        tag.map(|bead| self.exact(bead, BeadSource::Tag, "Its pane is tagged with this bead", None)).or_else(|| {
            Some(self.exact(self.file?.bead.as_ref()?, BeadSource::StatusFile, "Its status file names this bead", None))
        })
    }

    fn claimed(self) -> Option<BeadMatch<'a>> {
        let conversation = self.process?.conversation.as_ref()?;
        let claim = conversation.open_claim()?;
        let found =
            self.exact(&claim.bead, BeadSource::Claim, "It ran the command that claims this bead", Some(claim.at));
        let evidence = match conversation.evidence.certainty {
            Exact => found.evidence,
            doubt => doubt.because("Claimed in the conversation that seems to be this worker's"),
        };
        Some(BeadMatch { evidence, ..found })
    }

    /// A dead worker has no conversation left to say so.
    fn left(self) -> Option<BeadMatch<'a>> {
        if self.verdict.state != WorkerState::Dead {
            return None;
        }
        let held = self.holdings.iter().filter_map(|held| Some((held.task(self.boards)?, held)));
        let (task, held) = held.max_by_key(|(_, held)| held.since)?;
        Some(guess(task, held.source, Inferred.because("It was on this bead when it died")))
    }

    fn assigned(self) -> Option<BeadMatch<'a>> {
        // What it took under an earlier name is still its own.
        let earlier = self.holdings.iter().filter(|held| !held.has_lapsed).map(|held| held.worker.as_str());
        let mut names = [self.name].into_iter().chain(earlier).chain([self.session]);
        let (name, tasks) = names.find_map(|name| Some((name, self.assigned.0.get(name)?)))?;
        let latest = *tasks.iter().max_by_key(|task| task.record().updated_at)?;
        let whose = if name == self.session { "this session's" } else { "its" };
        let evidence = match tasks.len() {
            _ if self.shares_session && name == self.session && name != self.name => {
                Ambiguous.because("Assigned to this session, which holds several workers")
            }
            1 => Inferred.because(format!("Assigned to {whose} name")),
            count => Ambiguous.because(format!("The latest of {count} tasks assigned to {whose} name")),
        };
        Some(guess(latest, BeadSource::Assignee, evidence))
    }

    /// Only a task in progress, since a branch stays checked out long after its work.
    fn by_branch(self) -> Option<BeadMatch<'a>> {
        let branch = self.pane?.branch.as_ref()?;
        let board = self.boards.iter().find(|board| Some(&board.workspace.name) == self.workspace)?;
        let named = board.active().filter(|task| names(branch, task.id().as_str()));
        let task = named.max_by_key(|task| task.id().as_str().len())?;
        Some(guess(task, BeadSource::Branch, Inferred.because(format!("Its folder is on the branch {branch}"))))
    }
}

/// The trackers keep whole seconds, so a task can seem to have changed just after a claim that it has yet to show.
const RELEASE_SLACK: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);

fn guess(task: BoardTask<'_>, source: BeadSource, evidence: Evidence) -> BeadMatch<'_> {
    BeadMatch { bead: task.id().clone(), task: Some(task), source, evidence, since: None }
}

/// Whether a branch's name holds this id and not a longer one. Some tools write its dots as underscores.
pub(crate) fn names(branch: &str, id: &str) -> bool {
    let [branch, id] = [branch, id].map(|text| text.to_ascii_lowercase().replace('_', "."));
    branch.match_indices(&id).any(|(at, _)| {
        let after = &branch[at + id.len()..];
        let goes_on = after.starts_with(char::is_alphanumeric)
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
        !goes_on && !branch[..at].ends_with(char::is_alphanumeric)
    })
}

/// Tasks in progress, by assignee.
pub(super) struct Assigned<'a>(HashMap<&'a str, Vec<BoardTask<'a>>>);

impl<'a> Assigned<'a> {
    pub fn new(boards: &'a [Arc<Board>]) -> Self {
        let mut assigned: HashMap<&str, Vec<_>> = HashMap::new();
        for task in boards.iter().flat_map(|board| board.active()) {
            if let Some(assignee) = &task.record().assignee {
                assigned.entry(assignee).or_default().push(task);
            }
        }
        Self(assigned)
    }
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn a_branch_names_a_whole_id() {
        for branch in ["bd-a3.1", "ralph/bd-a3.1", "ringmaster/bd-a3_1", "fix/BD-a3.1-totals"] {
            assert!(names(branch, "bd-a3.1"), "{branch}");
        }
        for branch in ["bd-a3.12", "bd-a3.1.2", "xbd-a3.1", "main"] {
            assert!(!names(branch, "bd-a3.1"), "{branch}");
        }
    }
}
