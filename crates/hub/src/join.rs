//! Joins the latest of each of the hub's inputs into a snapshot, and raises the revision of each topic that differs.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::health::{Source, Warning};
use forge_model::live::{Revisions, Topic};
use forge_model::peer::{Observed, Recorded, Update};
use forge_model::privacy::Private;
use forge_model::spend::SpendStatus;
use forge_model::worker::{Candidate, Worker};
use forge_settings::Loaded;
use tokio::sync::watch;

use crate::own_records::OwnRecords;
use crate::snapshot::{Lessons, Snapshot, quarter};

const TWIN: &str = "Another FORGE serves this home. Both work, but only that one records which task each worker is on";

/// A new quarter of an hour is noticed within this time.
const TICK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Inputs {
    pub node: watch::Receiver<Update>,
    pub settings: watch::Receiver<Loaded>,
    pub own: watch::Receiver<Arc<OwnRecords>>,
    pub spend_status: watch::Receiver<Option<Arc<SpendStatus>>>,
    pub lessons: watch::Receiver<Arc<Lessons>>,
    pub telemetry_problem: watch::Receiver<Option<Warning>>,
    pub alert_problems: watch::Receiver<Vec<Warning>>,
    pub command_changes: watch::Receiver<u64>,
}

#[derive(Debug, Clone)]
pub struct Join {
    inputs: Inputs,
    /// They are whole, so a person gets one only through [`Self::latest`].
    snapshots: watch::Sender<Arc<Snapshot>>,
}

impl Join {
    pub fn new(inputs: Inputs) -> Self {
        let first = inputs.joined(Revisions::starting_at(Timestamp::now()));
        Self { inputs, snapshots: watch::Sender::new(Arc::new(first)) }
    }

    pub fn latest(&self) -> Private<Arc<Snapshot>> {
        Private::new(self.snapshots.borrow().clone())
    }

    /// For the hub's own use. Nothing from these may reach a person unredacted.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.subscribe()
    }

    /// Once it returns, the snapshot has all that the inputs had when it was called.
    pub fn update(&self) {
        self.snapshots.send_if_modified(|before| {
            let mut after = self.inputs.joined(before.revisions);
            for topic in Topic::ALL {
                if differs(topic, before, &after) {
                    after.revisions.bump(topic);
                }
            }
            let is_news =
                after.revisions != before.revisions || after.own != before.own || after.recorded != before.recorded;
            *before = Arc::new(after);
            is_news
        });
    }

    /// Updates it whenever an input changes.
    pub async fn follow(self) {
        let mut inputs = self.inputs.clone();
        loop {
            tokio::select! {
                Ok(()) = inputs.node.changed() => {}
                Ok(()) = inputs.settings.changed() => {}
                Ok(()) = inputs.own.changed() => {}
                Ok(()) = inputs.spend_status.changed() => {}
                Ok(()) = inputs.lessons.changed() => {}
                Ok(()) = inputs.alert_problems.changed() => {}
                Ok(()) = inputs.command_changes.changed() => {}
                () = tokio::time::sleep(TICK) => {}
            }
            self.update();
        }
    }
}

impl Inputs {
    fn joined(&self, revisions: Revisions) -> Snapshot {
        let Update { observed, recorded } = self.node.borrow().clone();
        let settings = self.settings.borrow().clone();
        let spend_status = self.spend_status.borrow().clone();
        let workers = with_records(&observed, spend_status.as_deref().unwrap_or(SpendStatus::none()));
        let warnings = self.warnings(&observed, &recorded, &settings);
        Snapshot {
            observed: Observed { workers, warnings, ..Observed::clone(&observed) },
            recorded,
            own: self.own.borrow().clone(),
            config: settings.config,
            views: settings.views,
            command_changes: *self.command_changes.borrow(),
            spend_status,
            lessons: self.lessons.borrow().clone(),
            quarter: quarter(Timestamp::now()),
            revisions,
        }
    }

    /// One cause gives one warning.
    fn warnings(&self, observed: &Observed, recorded: &Recorded, settings: &Loaded) -> Arc<[Warning]> {
        let mut all = settings.problems.clone();
        all.extend(observed.warnings.iter().cloned());
        all.extend(observed.fleet.server_end.as_ref().and_then(|end| end.warning(&recorded.lost)));
        all.extend(settings.config.spending.problems.iter().cloned());
        // A database that cannot be used is one cause, so only the first who has met it names it.
        if !observed.has_lost_its_ledger() {
            all.extend(recorded.problem.clone().or_else(|| self.own.borrow().problem.clone()));
        }
        if recorded.has_a_twin {
            all.push(Warning::new(Source::Workers, TWIN));
        }
        all.extend(self.alert_problems.borrow().iter().cloned());
        all.extend(self.telemetry_problem.borrow().clone());
        let mut seen = HashSet::new();
        all.retain(|warning| seen.insert((warning.message.clone(), warning.file.clone(), warning.line)));
        all.into()
    }
}

/// A worker that has no record of its own has its model's.
fn with_records(observed: &Observed, spend_status: &SpendStatus) -> Arc<[Worker]> {
    let [of_workers, of_models] = &spend_status.records;
    let with_record = |worker: &Worker| {
        let run = observed.runs.all.iter().find(|run| Some(&run.spec.id) == worker.run.as_ref());
        let name = run.map_or_else(|| worker.name.clone(), |run| run.spec.record_name());
        let record = of_workers.get(&name).or_else(|| of_models.get(worker.model.as_ref()?));
        Worker { record: record.copied(), ..worker.clone() }
    };
    observed.workers.iter().map(with_record).collect()
}

fn differs(topic: Topic, before: &Snapshot, after: &Snapshot) -> bool {
    match topic {
        Topic::Tasks => before.task_changes != after.task_changes || !Arc::ptr_eq(&before.lessons, &after.lessons),
        Topic::Workers => {
            before.workers != after.workers
                || before.quarter != after.quarter
                || before.runs != after.runs
                || before.workers_freshness != after.workers_freshness
                || before.hosts != after.hosts
                || before.notes != after.notes
                || before.holdings != after.holdings
                || before.recorded.lost != after.recorded.lost
                || before.recorded.restorable != after.recorded.restorable
                || before.branches != after.branches
                || before.own.snoozes != after.own.snoozes
                || before.own.proposals != after.own.proposals
                || !candidates(before).eq(candidates(after))
        }
        Topic::Activity => before.recorded.feed_changes != after.recorded.feed_changes,
        Topic::Costs => {
            let spend_status = |snapshot: &Snapshot| snapshot.spend_status.as_ref().map(Arc::as_ptr);
            // Receipts and metrics count them.
            let ended_runs = |snapshot: &Snapshot| snapshot.runs.all.iter().filter(|run| run.has_ended()).count();
            before.today != after.today
                || before.today_freshness != after.today_freshness
                || before.ledger_changes != after.ledger_changes
                || before.progress != after.progress
                || before.quarter != after.quarter
                || !Arc::ptr_eq(&before.config, &after.config)
                || spend_status(before) != spend_status(after)
                || ended_runs(before) != ended_runs(after)
        }
        Topic::Health => before.warnings != after.warnings,
        Topic::Settings => {
            !Arc::ptr_eq(&before.config, &after.config)
                || before.own.devices != after.own.devices
                || before.own.choices != after.own.choices
        }
        Topic::Views => before.views != after.views || before.command_changes != after.command_changes,
    }
}

/// The conversations that a worker's page offers to choose from.
fn candidates(snapshot: &Snapshot) -> impl Iterator<Item = &Vec<Candidate>> {
    snapshot.fleet.panes.iter().filter_map(|pane| pane.agent()).map(|process| &process.candidates)
}
