//! The state file that each running Claude Code keeps, and how it was ended.

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::worker::{SelfReport, WorkerState};
use serde::Deserialize;

use crate::program::JobHead;

/// What it waits for in a menu such as `/model`'s.
const BETWEEN_TURNS: &str = "dialog open";
/// Its status between turns while a command of its own runs in the background.
const IDLE_WITH_A_JOB: &str = "shell";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Session {
    session_id: Scalar,
    status: Scalar,
    waiting_for: Scalar,
    status_updated_at: Scalar,
    job_id: Scalar,
    name: Scalar,
    cwd: Scalar,
}

/// `None` if the text is not a whole state file, as while it is being rewritten.
pub fn report(text: &str) -> Option<SelfReport> {
    let session: Session = serde_json::from_str(text).ok()?;
    let status = session.status.into_text();
    let state = match status.as_deref() {
        Some("busy") => Some(WorkerState::Working),
        Some("idle" | IDLE_WITH_A_JOB) => Some(WorkerState::Idle),
        Some("waiting") => Some(WorkerState::Waiting),
        _ => None,
    };
    let waiting_for = session.waiting_for.into_text();
    Some(SelfReport {
        conversation: session.session_id.into_text().map(Into::into),
        state,
        is_in_a_turn: state.is_some_and(WorkerState::is_busy) && waiting_for.as_deref() != Some(BETWEEN_TURNS),
        has_a_background_job: status.as_deref() == Some(IDLE_WITH_A_JOB),
        waiting_for,
        since: session.status_updated_at.into_instant().ok().flatten(),
    })
}

/// `claude agents` gives a job's status from this file too. Its own `jobs/ID/state.json` is no stable interface.
pub fn job(text: &str) -> Option<JobHead> {
    let Session { job_id, name, cwd, .. } = serde_json::from_str(text).ok()?;
    let id = job_id.into_text().filter(|id| id.chars().all(|c| c.is_ascii_alphanumeric()))?;
    Some(JobHead { id, title: name.into_prose(), folder: cwd.into_text()?.into(), attach: "attach" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permission_prompt_is_reported_with_its_start() {
        let text = r#"{"pid":17,"sessionId":"s1","status":"waiting","statusUpdatedAt":1798171867705,"waitingFor":"permission prompt"}"#;
        let expected = SelfReport {
            conversation: Some("s1".into()),
            state: Some(WorkerState::Waiting),
            waiting_for: Some("permission prompt".into()),
            is_in_a_turn: true,
            has_a_background_job: false,
            since: "2026-12-25T04:11:07.705Z".parse().ok(),
        };
        assert_eq!(report(text), Some(expected));
        assert_eq!(report(&text[..40]), None);
    }

    #[test]
    fn a_menu_between_turns_is_no_turn() {
        assert!(!report(r#"{"status":"waiting","waitingFor":"dialog open"}"#).unwrap().is_in_a_turn);
    }

    #[test]
    fn a_new_status_word_is_not_guessed_at() {
        assert_eq!(report(r#"{"sessionId":"s1","status":"dreaming"}"#).unwrap().state, None);
    }
}

/// A line of `history.jsonl`, which has all that people have typed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Typed {
    display: String,
    timestamp: i64,
    session_id: ConversationId,
}

/// A conversation's own log ends in the same way whether it was quit or hung up on.
pub fn quit_at(history: &str, conversation: &ConversationId) -> Option<Timestamp> {
    let its_own = history.lines().rev().filter(|line| line.contains(conversation.as_str()));
    let last = its_own
        .filter_map(|line| serde_json::from_str::<Typed>(line).ok())
        .find(|one| one.session_id == *conversation)?;
    let is_to_quit = ["/exit", "/quit", "exit", "quit"].contains(&last.display.trim());
    Timestamp::from_millisecond(last.timestamp).ok().filter(|_| is_to_quit)
}
