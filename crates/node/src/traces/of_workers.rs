//! The calls of agents that no run started. Their work has no known end, so each call is a trace of its own.

use std::ops::Range;
use std::path::Path;

use forge_costs::task_paid_for;
use forge_model::Timestamp;
use forge_model::health::Warning;
use forge_model::peer::Observed;
use forge_model::run::RunSpec;
use forge_model::spend::usage::{CallGroup, Detail, Grain, Slice};
use forge_telemetry::{Parent, Span, Whose};

use super::tracer::{Tracer, unreadable};

/// The ledger's sums start and end on quarters of an hour.
const QUARTER_SECONDS: i64 = 900;

impl Tracer {
    pub async fn send_workers(&self, observed: &Observed, period: Range<Timestamp>) -> Result<(), Warning> {
        let mut calls = self.calls(&period, None).await?;
        calls.retain(|(_, call)| !is_a_runs(observed, call));
        let sums = if calls.is_empty() { Vec::new() } else { self.sums_around(&period).await? };
        let of_call =
            |(key, call): &(String, CallGroup)| Span::of_call(key, call, Parent::None, &whose(observed, &sums, call));
        let mut spans: Vec<Span> = calls.iter().map(of_call).collect();
        for entry in self.tool_calls(period, None).await? {
            if entry.host.is_local() && !entry.worker.as_deref().is_some_and(RunSpec::is_a_runs_name) {
                let whose = Whose {
                    bead: entry.bead.clone(),
                    worker: entry.worker.clone(),
                    workspace: entry.workspace.clone(),
                    host: entry.host.clone(),
                };
                spans.extend(Span::of_tool(&entry, Parent::None, &whose));
            }
        }
        self.collector.send_spans(&spans).await
    }

    /// Only the sums say which worker and bead a call was for.
    async fn sums_around(&self, period: &Range<Timestamp>) -> Result<Vec<CallGroup>, Warning> {
        let quarter = |at: Timestamp, later| {
            Timestamp::from_second((at.as_second().div_euclid(QUARTER_SECONDS) + later) * QUARTER_SECONDS)
                .map_err(unreadable)
        };
        let slice = Slice {
            period: quarter(period.start, 0)?..quarter(period.end, 1)?,
            grain: Grain::Quarter,
            detail: Detail::Owners,
        };
        self.store.usage(&slice, &self.price_steps).await.map_err(unreadable)
    }
}

fn is_a_runs(observed: &Observed, call: &CallGroup) -> bool {
    let Some(folder) = call.owner.folder.as_deref().map(Path::new) else { return false };
    let runs = observed
        .runs
        .all
        .iter()
        .filter(|run| run.started_at <= call.latest && (!run.has_ended() || call.latest < run.since));
    let mut workplaces = runs.filter_map(|run| run.spec.workplace.as_ref());
    workplaces.any(|place| folder.starts_with(&place.worktree) || folder.starts_with(place.reviewers_tree()))
}

/// A call is in the first of its conversation's sums that reaches it.
fn whose(observed: &Observed, sums: &[CallGroup], call: &CallGroup) -> Whose {
    let may_have_it = |sum: &&CallGroup| {
        sum.latest >= call.latest
            && (&sum.owner.conversation, &sum.owner.folder, &sum.model)
                == (&call.owner.conversation, &call.owner.folder, &call.model)
    };
    let owner = &sums.iter().filter(may_have_it).min_by_key(|sum| sum.latest).unwrap_or(call).owner;
    let of_its_folder = || observed.folders.workspace_of(Path::new(owner.folder.as_ref()?)).cloned();
    Whose {
        bead: owner.bead.clone(),
        worker: owner.worker.clone(),
        workspace: task_paid_for(observed, owner).map(|task| task.key().workspace).or_else(of_its_folder),
        host: call.host.clone(),
    }
}
