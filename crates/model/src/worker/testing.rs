//! A short way to write a worker in tests.

use super::{Certainty, Worker, WorkerState};

pub fn worker(name: &str, state: WorkerState) -> Worker {
    Worker {
        id: name.into(),
        name: name.into(),
        agent: None,
        model: None,
        tier: None,
        state,
        state_evidence: Certainty::Exact.because("a test says so"),
        state_since: None,
        prompt: None,
        input_text: None,
        limit_ends_at: None,
        paused_at: None,
        tool: None,
        bead_source: None,
        bead_since: None,
        conversation_evidence: None,
        bead: None,
        bead_title: None,
        bead_workspace: None,
        bead_evidence: None,
        workspace: Some("shop".into()),
        folder: None,
        pane: Some("%1".into()),
        conversation: None,
        today: None,
        last_activity: None,
        last_commit_at: None,
        record: None,
        run: None,
    }
}
