//! Has a server send the spans that no run's loop does: its workers', and those of runs that ended while the collector was away.

use std::collections::HashSet;
use std::time::Duration;

use forge_host::files::Lock;
use forge_host::source;
use forge_model::Timestamp;
use forge_model::health::Warning;
use forge_model::ids::RunId;

use super::context::Context;
use crate::machine;
use crate::state::Event;
use crate::traces::Tracer;

const PAUSE: Duration = Duration::from_secs(10);
/// By then a call's tokens are final, and most tools have ended.
const SETTLING: Duration = Duration::from_secs(60);
/// A collector that was away for longer has missed the workers' earlier calls.
const LONGEST_BACKLOG: Duration = Duration::from_hours(1);
/// A backlog is sent in pieces of this length.
const LONGEST_STEP: Duration = Duration::from_mins(5);
const OLDEST_RUN: Duration = Duration::from_hours(24);

pub struct TracesSource {
    context: Context,
    /// The workers' calls before this have been sent.
    until: Timestamp,
    /// Of two servers on one home, the one that has this sends them.
    turn: Option<Lock>,
    sent_runs: HashSet<RunId>,
    problem: Option<Option<Warning>>,
}

impl TracesSource {
    pub fn new(context: Context) -> Self {
        Self { context, until: Timestamp::now() - SETTLING, turn: None, sent_runs: HashSet::new(), problem: Some(None) }
    }

    async fn send(&mut self) -> Result<(), Warning> {
        let Context { settings, store, publisher, .. } = &self.context;
        let now = Timestamp::now();
        let settled = now - SETTLING;
        let Some(tracer) = Tracer::new(&settings.environment, &settings.config(), store) else {
            self.until = settled;
            return Ok(());
        };
        let snapshot = publisher.snapshot();
        let journals = machine::journals(&settings.environment);
        let recent = || snapshot.runs.all.iter().filter(|run| run.since > now - OLDEST_RUN);
        self.sent_runs.retain(|id| recent().any(|run| run.spec.id == *id));
        for run in recent() {
            let id = &run.spec.id;
            if !self.sent_runs.contains(id) && tracer.send_run(&journals.journal(id), run).await? {
                self.sent_runs.insert(id.clone());
            }
        }
        if self.turn.is_none() {
            self.turn = Lock::if_free(&settings.environment.forge_home.join("traces.lock")).ok().flatten();
        }
        self.until = self.until.max(if self.turn.is_some() { settled - LONGEST_BACKLOG } else { settled });
        while self.until < settled && snapshot.today_freshness.has_data() && snapshot.progress.is_none() {
            let end = settled.min(self.until + LONGEST_STEP);
            tracer.send_workers(&snapshot, self.until..end).await?;
            self.until = end;
        }
        Ok(())
    }
}

impl source::Source for TracesSource {
    async fn read(&mut self, _: bool) {
        let problem = self.send().await.err();
        self.context.publisher.publish_new(&mut self.problem, problem, Event::Traces).await;
    }

    async fn changed(&mut self) {
        tokio::time::sleep(PAUSE).await;
    }
}
