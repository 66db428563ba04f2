//! A run is one trace. Each attempt is sent when it ends, with its calls, and the run's own span last.

use std::ops::Range;
use std::path::Path;

use forge_host::files::{self, Lock, MIB};
use forge_model::Timestamp;
use forge_model::health::Warning;
use forge_model::run::Run;
use forge_model::spend::usage::CallGroup;
use forge_model::workspace::unique_names;
use forge_runs::Journal;
use forge_telemetry::{Parent, Span, Whose};
use serde::{Deserialize, Serialize};

use super::tracer::{Tracer, unreadable};

/// How much of a run has been sent. Its loop and a server share this, so each span is sent once.
#[derive(Default, Serialize, Deserialize)]
struct Traced {
    attempts: usize,
    /// The calls before this.
    until: Option<Timestamp>,
    is_whole: bool,
}

impl Traced {
    fn read(file: &Path) -> Self {
        files::read_text(file, MIB).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn write(&self, file: &Path) -> Result<(), Warning> {
        files::replace(file, &serde_json::to_vec(self).map_err(unreadable)?).map_err(unreadable)
    }
}

impl Tracer {
    /// Sends what is due of a run. It says whether all of the run has now been sent.
    pub async fn send_run(&self, journal: &Journal, run: &Run) -> Result<bool, Warning> {
        let file = journal.traced_file();
        let Some(_turn) = Lock::if_free(&file.with_extension("lock")).map_err(unreadable)? else { return Ok(false) };
        let mut traced = Traced::read(&file);
        let spec = &run.spec;
        let whose = Whose {
            bead: spec.first_task().cloned(),
            worker: Some(spec.worker.clone()),
            workspace: unique_names(&[Path::new(&spec.workspace_folder)]).pop(),
            host: spec.host.clone(),
        };
        for attempt in run.attempts.iter().skip(traced.attempts) {
            let Some(end) = attempt.ended_at.or(run.has_ended().then_some(run.since)) else { break };
            let parent = Parent::Attempt(run, attempt.number);
            let calls = self.calls_of_run(run, traced.until.unwrap_or(run.started_at)..end).await?;
            let mut tools = self.tool_calls(run.started_at..Timestamp::MAX, Some(&spec.worker)).await?;
            tools.retain(|entry| entry.id.starts_with(&format!("run:{}:{}:", spec.id, attempt.number)));
            let mut spans = vec![Span::of_attempt(run, attempt, &calls, &whose)];
            spans.extend(calls.iter().map(|(key, call)| Span::of_call(key, call, parent, &whose)));
            spans.extend(tools.iter().filter_map(|entry| Span::of_tool(entry, parent, &whose)));
            self.collector.send_spans(&spans).await?;
            traced = Traced { attempts: traced.attempts + 1, until: Some(end), is_whole: false };
            traced.write(&file)?;
        }
        if run.has_ended() && !traced.is_whole {
            // Such as a reviewer's, after the last attempt.
            let calls = self.calls_of_run(run, traced.until.unwrap_or(run.started_at)..run.since).await?;
            let of_calls = calls.iter().map(|(key, call)| Span::of_call(key, call, Parent::Run(run), &whose));
            self.collector.send_spans(&of_calls.chain([Span::of_run(run, &whose)]).collect::<Vec<_>>()).await?;
            traced.is_whole = true;
            traced.write(&file)?;
        }
        Ok(traced.is_whole)
    }

    async fn calls_of_run(&self, run: &Run, period: Range<Timestamp>) -> Result<Vec<(String, CallGroup)>, Warning> {
        let Some(workplace) = &run.spec.workplace else { return Ok(Vec::new()) };
        let mut calls = self.calls(&period, Some(&workplace.worktree)).await?;
        calls.extend(self.calls(&period, Some(&workplace.reviewers_tree())).await?);
        Ok(calls)
    }
}
