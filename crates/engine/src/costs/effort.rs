//! What has gone into each task: its calls, and its workers' time.

use std::collections::HashMap;
use std::time::Duration;

use forge_costs::{Priced, sum};
use forge_model::Timestamp;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::metrics::Job;
use forge_model::spend::{Budget, CostReport, CostRow, Receipt, Scope, Totals};
use forge_model::task::BoardTask;
use forge_store::StoreError;
use forge_store::history::Stint;
use forge_store::usage::{Detail, Grain, Slice};

use super::Accounts;

#[derive(Default)]
pub struct Effort {
    calls: Vec<Priced>,
    pub stints: Vec<Stint>,
}

impl Effort {
    pub fn totals(&self) -> Totals {
        self.calls.iter().map(|group| group.totals).sum()
    }

    fn by_model(&self) -> CostReport {
        sum(&self.calls, |group| group.model.clone())
    }

    fn by_worker(&self) -> CostReport {
        sum(&self.calls, |group| group.owner.worker.clone().unwrap_or_else(|| CostRow::UNATTRIBUTED.into()))
    }

    /// `None` if the server never saw a worker on it.
    fn seconds(&self, part: fn(&Stint) -> Duration) -> Option<u64> {
        let was_seen = self.stints.iter().any(|stint| !(stint.working + stint.waiting).is_zero());
        was_seen.then(|| self.stints.iter().map(part).sum::<Duration>().as_secs())
    }

    /// For a task that has been closed.
    pub fn job(&self, task: BoardTask<'_>) -> Job {
        let (record, totals) = (task.record(), self.totals());
        let dearest = |report: CostReport| report.rows.into_iter().next().map(|row| row.key);
        let longest = || Some(self.stints.iter().max_by_key(|stint| stint.working)?.worker.clone());
        let until_closed = |start: Timestamp| record.closed_at?.duration_since(start).as_secs().try_into().ok();
        // A log's first turn has no known start, and is stored as starting in 1970.
        let taken_up = self.stints.iter().map(|stint| stint.began_at).filter(|&at| Some(at) >= record.created_at).min();
        Job {
            workspace: task.board().workspace.name.clone(),
            kind: record.kind.to_string(),
            priority: record.priority,
            worker: dearest(self.by_worker()).filter(|name| name != CostRow::UNATTRIBUTED).or_else(longest),
            model: dearest(self.by_model()),
            cost: (totals.calls > 0 && totals.unpriced_calls == 0).then_some(totals.cost_usd),
            cycle_seconds: record.started_at.or(taken_up).and_then(until_closed),
            lead_seconds: record.created_at.and_then(until_closed),
            working_seconds: self.seconds(|stint| stint.working),
        }
    }
}

impl Accounts<'_> {
    /// Of the tasks with these ids, or with none named of all.
    pub async fn efforts(&self, beads: Vec<TaskId>) -> Result<HashMap<TaskKey, Effort>, StoreError> {
        let key = |folder: &Option<String>, bead: &TaskId| {
            Some(self.snapshot.linked_task(folder.as_deref(), bead.as_str())?.key())
        };
        let mut efforts = HashMap::<TaskKey, Effort>::new();
        for stint in self.store.stints(&beads).await? {
            if let Some(key) = key(&stint.workspace_folder, &stint.bead) {
                efforts.entry(key).or_default().stints.push(stint);
            }
        }
        let all_time =
            Slice { period: Timestamp::MIN..Timestamp::MAX, grain: Grain::Whole, detail: Detail::Beads(beads) };
        for calls in self.reporter.priced(&all_time).await? {
            let owner = &calls.group.owner;
            if let Some(key) = owner.bead.as_ref().and_then(|bead| key(&owner.workspace_folder, bead)) {
                efforts.entry(key).or_default().calls.push(calls);
            }
        }
        Ok(efforts)
    }

    pub(super) fn budget_of(&self, task: TaskKey, effort: &Effort) -> Option<Budget> {
        let allowances = self.snapshot.config.spending.allowances;
        Some(Budget::new(Scope::Bead(task), effort.totals(), allowances.per_bead?, allowances.thresholds))
    }

    /// For the task and all under it. `None` while the ledger cannot be read.
    pub async fn receipt(&self, task: BoardTask<'_>) -> Option<Receipt> {
        let family = task.with_descendants();
        let beads = family.iter().map(|member| member.id().clone()).collect();
        let mut efforts = self.are_open().then(|| self.efforts(beads))?.await.ok()?;
        let budget = efforts.get(&task.key()).and_then(|own| self.budget_of(task.key(), own));
        let (mut whole, mut tasks) = (Effort::default(), 0);
        for part in family.iter().filter_map(|member| efforts.remove(&member.key())) {
            whole.calls.extend(part.calls);
            whole.stints.extend(part.stints);
            tasks += 1;
        }
        Some(Receipt {
            totals: whole.totals(),
            models: whole.by_model().rows,
            workers: whole.by_worker().rows,
            working_seconds: whole.seconds(|stint| stint.working),
            waiting_seconds: whole.seconds(|stint| stint.waiting),
            tasks,
            budget,
        })
    }
}
