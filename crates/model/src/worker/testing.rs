//! Short ways to write a worker, its pane and its status file in tests.

use super::{Certainty, Liveness, Occupant, Pane, PaneId, StatusFile, StatusWord, Worker, WorkerState};
use crate::task::testing::NOW;

pub fn worker(name: &str, state: WorkerState) -> Worker {
    Worker {
        host: Default::default(),
        stale_since: None,
        id: name.into(),
        name: name.into(),
        session: None,
        next_up: Vec::new(),
        branch: None,
        last_prompt: None,
        context_percent: None,
        agent: None,
        model: None,
        tier: None,
        state,
        state_evidence: Certainty::Exact.because("a test says so"),
        state_since: None,
        prompt: None,
        ended_turn: None,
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
        account: None,
        is_a_job: false,
        run: None,
    }
}

pub fn pane(number: u32, session: &str, occupant: Occupant) -> Pane {
    Pane {
        host: Default::default(),
        id: PaneId { server_pid: 7, server_started: 1, number },
        session: session.into(),
        window: None,
        checkout: None,
        folder: Some("/w/shop/src".into()),
        branch: None,
        last_commit_at: None,
        title: String::new(),
        text: None,
        occupant,
        pids: vec![100 + number],
        last_output: Some(NOW),
        bead_tag: None,
        screen: None,
    }
}

pub fn file(worker_id: &str, status: StatusWord) -> StatusFile {
    StatusFile {
        path: "status.json".into(),
        heartbeat: None,
        worker_id: worker_id.into(),
        status,
        model: Some("haiku".into()),
        folder: None,
        process: Liveness::Unnamed,
        bead: Some("t-1".into()),
        has_task: true,
        last_activity: Some(NOW),
        paused_at: None,
    }
}
