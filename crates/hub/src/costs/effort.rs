//! What has gone into each task: its calls, and its workers' time.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use forge_costs::{Priced, cost_key, sum, task_paid_for};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::{ConversationId, TaskId, TaskKey};
use forge_model::metrics::{Doers, FirstAttempt, Job, Stint};
use forge_model::run::{Driver, Outcome, Run};
use forge_model::spend::usage::{CallGroup, Detail, Grain, Slice};
use forge_model::spend::{Budget, CostReport, CostRow, Receipt, Scope, Totals};
use forge_model::task::{BoardTask, TaskRow};

use super::reports::Reports;

/// All that has gone into one task.
#[derive(Default)]
pub struct Effort<'a> {
    calls: Vec<Priced>,
    stints: Vec<Stint>,
    /// Oldest first.
    pub runs: Vec<&'a Run>,
}

impl Effort<'_> {
    /// Those of workers that are not runs. A run's journal says more, and says it even if no server was watching.
    pub fn stints_by_hand(&self) -> impl Iterator<Item = &Stint> {
        self.stints.iter().filter(|stint| self.run_named(&stint.worker).is_none())
    }

    fn run_named(&self, worker: &str) -> Option<&Run> {
        self.runs.iter().copied().rfind(|run| run.spec.worker == worker)
    }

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
    fn waiting_seconds(&self) -> Option<u64> {
        let was_seen = self.stints.iter().any(|stint| !(stint.working + stint.waiting).is_zero());
        was_seen.then(|| self.stints.iter().map(|stint| stint.waiting).sum::<Duration>().as_secs())
    }

    /// Runs' attempts, and the time that other workers were seen to work. `None` if there is neither.
    fn working_seconds(&self) -> Option<u64> {
        let attempts = self.runs.iter().flat_map(|run| &run.attempts);
        let of_runs = attempts.filter_map(|one| Some(one.ended_at?.duration_since(one.started_at).unsigned_abs()));
        let seen = self.stints_by_hand().filter(|stint| !(stint.working + stint.waiting).is_zero());
        of_runs.chain(seen.map(|stint| stint.working)).reduce(|sum, part| sum + part).map(|sum| sum.as_secs())
    }

    /// Those that spent most on some of its calls.
    fn doers_of(&self, calls: &[Priced]) -> Doers {
        let dearest = |key: fn(&CallGroup) -> Option<String>| {
            let report = sum(calls, |group| key(group).unwrap_or_default());
            report.rows.into_iter().next().map(|row| row.key).filter(|name| !name.is_empty())
        };
        let model = dearest(|group| Some(group.model.clone()));
        let agent = calls.iter().find(|one| Some(&one.group.model) == model.as_ref()).and_then(|one| one.group.agent);
        Doers { worker: dearest(|group| group.owner.worker.clone()).map(|name| self.record_name(name)), model, agent }
    }

    fn record_name(&self, worker: String) -> String {
        self.run_named(&worker).map_or(worker, |run| run.spec.record_name())
    }

    fn doers(&self) -> Doers {
        let of_calls = self.doers_of(&self.calls);
        let landed = self.runs.iter().rfind(|run| run.has_succeeded());
        let longest = || Some(self.record_name(self.stints.iter().max_by_key(|stint| stint.working)?.worker.clone()));
        let agent = || if let Driver::Agent(agent) = landed?.spec.settings.driver { Some(agent) } else { None };
        Doers {
            worker: of_calls.worker.or_else(|| Some(landed?.spec.record_name())).or_else(longest),
            model: of_calls.model.or_else(|| landed?.model.clone()),
            agent: of_calls.agent.or_else(agent),
        }
    }

    pub fn has_a_failed_attempt(&self) -> bool {
        let mut attempts = self.runs.iter().flat_map(|run| &run.attempts);
        attempts.any(|one| one.rejection.is_some() || matches!(one.outcome, Some(Outcome::Failed { .. })))
    }

    /// It has succeeded if the task is done, no run's work failed or was sent back, and nobody else had to take the task up.
    fn first_attempt(&self, is_done: bool) -> Option<FirstAttempt> {
        let of_calls = self.calls.iter().filter_map(|one| one.group.owner.worker.as_ref());
        let of_runs = self.runs.iter().map(|run| &run.spec.worker);
        let workers: HashSet<&String> =
            self.stints.iter().map(|stint| &stint.worker).chain(of_calls).chain(of_runs).collect();
        if is_done
            && workers.len() <= 1
            && !self.has_a_failed_attempt()
            && self.runs.iter().all(|run| run.has_succeeded())
        {
            let by = self.doers();
            return (by != Doers::default()).then_some(FirstAttempt { by, has_succeeded: true });
        }
        // The conversation that fell silent first is the one that began it.
        let last_call = |conversation: &Option<ConversationId>| {
            self.calls
                .iter()
                .filter(|one| one.group.owner.conversation == *conversation)
                .map(|one| one.group.latest)
                .max()
        };
        let first = self.calls.iter().map(|one| &one.group.owner.conversation).min_by_key(|&one| last_call(one));
        let calls: Vec<Priced> =
            self.calls.iter().filter(|one| Some(&one.group.owner.conversation) == first).cloned().collect();
        let mut by = self.doers_of(&calls);
        let earliest = self.stints.iter().min_by_key(|stint| stint.began_at).map(|stint| stint.worker.clone());
        by.worker = by
            .worker
            .or(earliest.map(|name| self.record_name(name)))
            .or(self.runs.first().map(|run| run.spec.record_name()));
        Some(FirstAttempt { by, has_succeeded: false })
    }

    /// For a task that has been done, or has come to nothing.
    pub fn job(&self, task: BoardTask<'_>) -> Job {
        let record = task.record();
        let totals = self.totals();
        let until_closed = |start: Timestamp| record.closed_at?.duration_since(start).as_secs().try_into().ok();
        let starts = self.stints.iter().map(|stint| stint.began_at).chain(self.runs.iter().map(|run| run.started_at));
        // A log's first turn has no known start, and is stored as starting in 1970.
        let taken_up = starts.filter(|&at| Some(at) >= record.created_at).min();
        Job {
            workspace: task.board().workspace.name.clone(),
            kind: record.kind.to_string(),
            priority: record.priority,
            labels: record.labels.clone(),
            ended_at: record.closed_at.or(record.updated_at),
            by: self.doers(),
            first_attempt: self.first_attempt(task.is_finished() && !record.is_dropped()),
            cost: (totals.calls > 0 && totals.unpriced_calls == 0).then_some(totals.cost_usd),
            cycle_seconds: record.started_at.or(taken_up).and_then(until_closed),
            lead_seconds: record.created_at.and_then(until_closed),
            working_seconds: self.working_seconds(),
        }
    }
}

impl<'a> Reports<'a> {
    /// Of the tasks with these ids, or with none named of all.
    pub async fn efforts(&self, beads: Vec<TaskId>) -> Result<HashMap<TaskKey, Effort<'a>>, Refusal> {
        let mut efforts = HashMap::<TaskKey, Effort<'a>>::new();
        for stint in self.node.stints(beads.clone()).await? {
            if let Some(task) = self.observed.task_in_folder(stint.workspace_folder.as_deref(), stint.bead.as_str()) {
                efforts.entry(task.key()).or_default().stints.push(stint);
            }
        }
        // A run that only lands a branch does none of the work, though the branch may have a task's name.
        let is_wanted = |run: &&Run| {
            !run.is_a_parent() && run.spec.source.is_none() && (beads.is_empty() || beads.contains(&run.spec.task))
        };
        for run in self.observed.runs.all.iter().filter(is_wanted) {
            if let Some(task) = self.observed.task_of(run) {
                efforts.entry(task.key()).or_default().runs.push(run);
            }
        }
        let all_time =
            Slice { period: Timestamp::MIN..Timestamp::MAX, grain: Grain::Whole, detail: Detail::Beads(beads) };
        for calls in self.reporter.priced(&all_time).await? {
            if let Some(task) = task_paid_for(self.observed, &calls.group.owner) {
                efforts.entry(task.key()).or_default().calls.push(calls);
            }
        }
        Ok(efforts)
    }

    /// Of these tasks alone. It has none while the ledger cannot be read.
    pub(super) async fn known_efforts(&self, beads: Vec<TaskId>) -> HashMap<TaskKey, Effort<'a>> {
        if beads.is_empty() || !self.are_open() {
            return HashMap::new();
        }
        self.efforts(beads).await.unwrap_or_default()
    }

    /// What the calls on each of these tasks have cost, for those that have any.
    pub async fn totals_of(&self, beads: Vec<TaskId>) -> HashMap<TaskKey, Totals> {
        let efforts = self.known_efforts(beads).await.into_iter();
        efforts.map(|(key, effort)| (key, effort.totals())).filter(|(_, totals)| totals.calls > 0).collect()
    }

    pub async fn add_totals_to_finished(&self, rows: &mut [TaskRow]) {
        let finished: Vec<&mut TaskRow> = rows.iter_mut().filter(|row| row.outcome.is_some()).collect();
        let mut totals = self.totals_of(finished.iter().map(|row| row.id.clone()).collect()).await;
        for row in finished {
            row.totals = totals.remove(&row.key());
        }
    }

    pub(super) fn budget_of(&self, task: TaskKey, effort: &Effort<'_>) -> Option<Budget> {
        let allowances = self.config.spending.allowances;
        let name = cost_key(self.observed, &task);
        Some(Budget::new(Scope::Bead(task), name, effort.totals(), allowances.per_bead?, allowances.thresholds))
    }

    /// For the task and all under it. `None` while the ledger cannot be read.
    pub async fn receipt(&self, task: BoardTask<'_>) -> Option<Receipt> {
        let family = task.with_descendants();
        let beads = family.iter().map(|member| member.id().clone()).collect();
        let mut efforts = self.are_open().then(|| self.efforts(beads))?.await.ok()?;
        let budget = efforts.get(&task.key()).and_then(|own| self.budget_of(task.key(), own));
        let mut whole = Effort::default();
        let mut tasks = 0;
        for part in family.iter().filter_map(|member| efforts.remove(&member.key())) {
            whole.calls.extend(part.calls);
            whole.stints.extend(part.stints);
            whole.runs.extend(part.runs);
            tasks += 1;
        }
        Some(Receipt {
            totals: whole.totals(),
            models: whole.by_model().rows,
            workers: whole.by_worker().rows,
            working_seconds: whole.working_seconds(),
            waiting_seconds: whole.waiting_seconds(),
            tasks,
            budget,
        })
    }
}
