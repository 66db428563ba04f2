//! Decides whether a worker that has ended its turn waits for a person's reply.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bead::BeadMatch;
use super::{AgentProcess, BeadSource, Conversation, Note, claims};
use crate::task::TaskState;

/// How long after its time a loop or a timer may still begin the next turn.
const LATEST_RESTART: SignedDuration = SignedDuration::from_mins(2);
/// An agent's state and its log can disagree for this long.
const LOGGING_TIME: SignedDuration = SignedDuration::from_secs(10);

/// A turn that nobody has replied to. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EndedTurn {
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    /// The end of its last message, with secrets masked. It is empty if the turn was interrupted.
    pub last_words: String,
    pub outcome: TurnOutcome,
}

/// What a worker is left doing when its turn ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    /// It has asked something.
    Asked,
    /// It has stopped, and its task is not finished.
    Unfinished,
    /// A loop, a timer or its own background job will begin its next turn.
    GoesOn,
    /// A person has said that it needs no reply.
    Dismissed,
    Finished,
}

impl EndedTurn {
    pub fn needs_a_reply(&self) -> bool {
        matches!(self.outcome, TurnOutcome::Asked | TurnOutcome::Unfinished)
    }
}

/// For a worker that is idle.
pub(super) fn ended_turn(
    process: &AgentProcess,
    idle_since: Option<Timestamp>,
    held: Option<&BeadMatch<'_>>,
    note: Option<&Note>,
    now: Timestamp,
) -> Option<EndedTurn> {
    let conversation = process.conversation.as_ref()?;
    let last = conversation.last_words.as_ref()?;
    let holds_unfinished_work = held.is_some_and(|held| is_unfinished(held, conversation));
    let has_been_idle = now.duration_since(idle_since.unwrap_or(last.at).max(last.at)) >= LOGGING_TIME;
    // With no last words it was interrupted, unless they have yet to be logged.
    if last.text.is_none() && !(holds_unfinished_work && has_been_idle) {
        return None;
    }
    let is_restarted = last.restarts_at.is_some_and(|at| now.duration_since(at) < LATEST_RESTART);
    // One that an earlier turn began is more likely a server, which will never end.
    let awaits_a_job = last.began_a_job && process.report.as_ref().is_some_and(|report| report.has_a_background_job);
    let dismissed = note.and_then(|note| note.dismissed_turn);
    let outcome = if dismissed.is_some_and(|at| at.as_millisecond() == last.at.as_millisecond()) {
        TurnOutcome::Dismissed
    } else if last.asks_something && last.are_to_a_person {
        TurnOutcome::Asked
    } else if is_restarted {
        TurnOutcome::GoesOn
    } else if last.asks_something {
        TurnOutcome::Asked
    } else if awaits_a_job {
        TurnOutcome::GoesOn
    } else if holds_unfinished_work {
        TurnOutcome::Unfinished
    } else {
        TurnOutcome::Finished
    };
    Some(EndedTurn { at: last.at, last_words: last.text.as_deref().unwrap_or_default().into(), outcome })
}

fn is_unfinished(held: &BeadMatch<'_>, conversation: &Conversation) -> bool {
    // Its log tells of a close before the tracker's export does.
    let latest_claim = conversation.claims.iter().rfind(|claim| claims::is_same(&claim.bead, &held.bead));
    if latest_claim.is_some_and(|claim| claim.was_given_up) {
        return false;
    }
    match held.task.map(|task| task.state()) {
        Some(TaskState::Active) => true,
        Some(TaskState::Ready) => held.source != BeadSource::Branch,
        _ => false,
    }
}
