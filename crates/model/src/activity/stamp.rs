//! Puts a worker and a bead on what the logs say. The parsers know of neither.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Entry, Kind, Level};
use crate::ids::{TaskId, WorkerId};
use crate::only;
use crate::task::{Board, BoardTask};
use crate::worker::{BeadSource, ToolCall, Worker, locate};

const RECENT: SignedDuration = SignedDuration::from_mins(1);

/// Whose log something was read from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The conversation of the agent in this worker's pane.
    Worker(WorkerId),
    /// `FORGE_HOME/logs/NAME.log`
    LogFile(String),
}

/// Something read from a log, before it is put down to a worker and a bead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happened {
    /// A call that has started, and again once it has ended. `claim` is what its own log had claimed by then.
    Tool {
        call: ToolCall,
        claim: Option<TaskId>,
        by_subagent: bool,
    },
    Line(LogLine),
}

/// A line of a worker's own log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    /// Tells it from all other lines of its file.
    pub id: String,
    pub at: Timestamp,
    pub level: Level,
    pub text: String,
    pub bead: Option<TaskId>,
}

/// A headless agent can write one call to both its transcript and its worker's log.
pub fn tool_key(worker: &str, call: &ToolCall) -> String {
    format!("tool:{worker}:{}", call.id)
}

/// `None` if the pane that it came from is no longer a worker.
pub fn stamp(
    origin: &Origin,
    happened: Happened,
    workers: &[Worker],
    boards: &[Arc<Board>],
    now: Timestamp,
) -> Option<Entry> {
    let (name, worker) = match origin {
        Origin::Worker(id) => workers.iter().find(|worker| worker.id == *id).map(|one| (&one.name, Some(one)))?,
        Origin::LogFile(name) => (name, only(workers.iter().filter(|worker| worker.name == *name))),
    };
    // An association with no start says nothing of the past of a log.
    let is_on_its_bead = |at| worker.is_some_and(|worker| worker.bead_since.unwrap_or(now - RECENT) <= at);
    let (entry, own_bead) = match happened {
        Happened::Line(LogLine { id, at, level, text, bead }) => {
            (Entry::new(format!("log:{name}:{id}"), at, Kind::Log, level, &text), bead)
        }
        Happened::Tool { call, claim, by_subagent } => {
            let level = if call.failed { Level::Warning } else { Level::Info };
            let entry = Entry::new(tool_key(name, &call), call.started_at, Kind::Tool, level, &call.argument);
            let is_corrected = worker.is_some_and(|worker| worker.bead_source == Some(BeadSource::Correction));
            let claim = claim.filter(|_| by_subagent || !is_corrected || !is_on_its_bead(call.started_at));
            (Entry { tool: Some(call.name), ended_at: call.ended_at, ..entry }, claim)
        }
    };
    let is_on_its_bead = is_on_its_bead(entry.at);
    let entry = worker.into_iter().fold(Entry { worker: Some(name.clone()), ..entry }, Entry::of);
    let task = own_bead.as_ref().and_then(|bead| locate(boards, bead, worker.and_then(|one| one.workspace.as_ref())));
    Some(match task.map(BoardTask::key) {
        Some(task) => entry.about(task),
        None if own_bead.is_none() && is_on_its_bead => entry,
        None if own_bead.is_none() => {
            Entry { bead: None, workspace: worker.and_then(|one| one.workspace.clone()), ..entry }
        }
        None => Entry { bead: own_bead, workspace: None, ..entry },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::testing::{NOW, board, tasks};
    use crate::worker::WorkerState;
    use crate::worker::testing::worker;
    use crate::workspace::Tracker;

    #[test]
    fn parallel_work_is_stamped_with_its_own_worker_and_bead() {
        let on = |name, bead: &str| Worker {
            bead: Some(bead.into()),
            bead_since: Some(NOW),
            ..worker(name, WorkerState::Working)
        };
        let workers = [on("one", "t-a"), on("two", "t-b")];
        let boards = [Arc::new(board(Tracker::Br, tasks("t-c")))];
        let bead = |name: &str, seconds, claim: Option<&str>| {
            let started_at = NOW + SignedDuration::from_secs(seconds);
            let call = ToolCall {
                id: String::new(),
                name: "Bash".into(),
                argument: String::new(),
                started_at,
                ended_at: None,
                failed: false,
            };
            let happened = Happened::Tool { call, claim: claim.map(Into::into), by_subagent: claim.is_some() };
            let entry = stamp(&Origin::Worker(name.into()), happened, &workers, &boards, NOW).unwrap();
            assert_eq!(entry.worker.unwrap(), name);
            entry.bead.map(|bead| bead.to_string()).unwrap_or_default()
        };
        assert_eq!(
            [bead("one", 1, None), bead("two", 1, None), bead("two", 1, Some("c")), bead("one", -1, None)],
            ["t-a", "t-b", "t-c", ""]
        );
    }
}
