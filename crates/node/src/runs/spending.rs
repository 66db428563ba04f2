//! Counts spend for a run's loop, which has no server to do that for it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use forge_agents::usage::{Line, Lineage, Reader};
use forge_agents::worker_log::WorkerLog;
use forge_costs::{Calendar, Ledger, Reporter, zone_name};
use forge_host::files::Stamp;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::run::guest::Spend;
use forge_model::run::{BudgetSpan, Run, RunSpec, SpentBudget};
use forge_model::spend::usage::{Detail, Grain, Owner, Slice};
use forge_model::spend::{Call, Finding, Money};
use forge_model::worker::Account;
use forge_model::workspace::Writer;
use forge_runs::Journals;
use forge_settings::{Config, Environment};
use forge_store::{Store, StoreError};
use jiff::ZonedDateTime;

use crate::editor::WorkspaceEditor;
use crate::machine;

pub struct SpendCounter {
    environment: Environment,
    store: Store,
    ledger: Ledger,
    journals: Journals,
    /// The last good settings, and the files that they were read from.
    settings: Option<([Option<Stamp>; 2], Arc<Config>)>,
    /// For each folder that was looked at, whether it is in another workspace that has the id of the run's task.
    namesakes: HashMap<String, bool>,
    /// Calls that only the agent's output tells of.
    unwritten: Vec<Finding>,
}

/// Where the calls in some output were made.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub folder: &'a str,
    pub worker: Option<&'a str>,
    pub account: Option<&'a Account>,
}

fn uncounted(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(format_args!("Its spend cannot be held to its budgets: {cause}"))
}

impl SpendCounter {
    pub fn new(environment: &Environment, store: Store) -> Self {
        Self {
            environment: environment.clone(),
            ledger: Ledger::new(store.clone(), Vec::new(), Default::default()),
            store,
            journals: machine::journals(environment),
            settings: None,
            namesakes: HashMap::new(),
            unwritten: Vec::new(),
        }
    }

    /// For a command that leaves no log of its own. An agent's calls have the same keys here as in its log.
    pub fn note_output(&mut self, log: &mut WorkerLog, offset: u64, text: &[u8], origin: Origin<'_>) {
        let home: Option<Arc<str>> =
            origin.account.and_then(|account| Some(account.homes.first()?.to_string_lossy().into()));
        let line = Line { text, offset, undated: Timestamp::now() };
        for mut finding in log.read(line, &mut Lineage::default()).into_iter().flatten() {
            if let Some(home) = &home {
                finding.set_home(home);
            }
            self.unwritten.push(match finding {
                Finding::Call(call) => {
                    let worker = origin.worker.map(Into::into).or(call.worker.clone());
                    Finding::Call(Call { folder: Some(origin.folder.into()), worker, ..call })
                }
                Finding::Turn(_) => continue,
                other => other,
            });
        }
    }

    /// A budget that is saved while a run is at work holds for that run too.
    fn config(&mut self) -> Result<Arc<Config>, Refusal> {
        let stamp = [self.environment.config_file(), self.environment.accounts_file()].map(|file| Stamp::of(&file));
        if let Some((_, config)) = self.settings.as_ref().filter(|(seen, _)| *seen == stamp) {
            return Ok(config.clone());
        }
        let last_good = self.settings.take().map(|(_, config)| config);
        let loaded = Config::load(&self.environment).map(Arc::new).ok().or(last_good);
        let config = loaded.ok_or_else(|| uncounted("config.yaml has a mistake, which `forge doctor` names"))?;
        self.settings = Some((stamp, config.clone()));
        Ok(config)
    }

    /// Gives a reporter once the ledger has all that the logs have.
    async fn import(&mut self, config: &Config) -> Result<Reporter, StoreError> {
        let reporter = Reporter::new(self.store.clone(), config.spending.prices.clone());
        self.store.set_price_steps(&reporter.prices.steps()).await?;
        self.ledger.set_roots(machine::log_roots(&self.environment, config));
        self.ledger.import_all().await?;
        if !self.unwritten.is_empty() {
            self.store.record(&self.unwritten, &[]).await?;
            self.unwritten.clear();
        }
        Ok(reporter)
    }

    pub async fn spent_in(&mut self, folders: &[&String], since: Timestamp) -> Result<Spend, Refusal> {
        let config = self.config()?;
        let reporter = self.import(&config).await.map_err(uncounted)?;
        let mut groups = Vec::new();
        for folder in folders {
            groups.extend(reporter.within(folder, since).await.map_err(uncounted)?);
        }
        Ok(Spend { totals: groups.iter().map(|one| one.totals).sum(), assumed_usd: reporter.assumed(&groups) })
    }

    /// Whether a call on the id of the run's task was for another workspace's. A cap counts any that leaves a doubt.
    async fn is_for_a_namesake(&mut self, owner: &Owner, spec: &RunSpec) -> bool {
        if let Some(workspace) = &owner.workspace_folder {
            return *workspace != spec.workspace_folder;
        }
        let Some(folder) = &owner.folder else { return false };
        if let Some(&known) = self.namesakes.get(folder) {
            return known;
        }
        let editor = WorkspaceEditor::open(&self.environment, folder, &Writer::Undecided, spec.by.clone()).ok();
        let has_one = match editor.filter(|editor| editor.location.root() != Path::new(&spec.workspace_folder)) {
            Some(mut other) => other.board().await.is_ok_and(|board| board.get(spec.task.as_str()).is_some()),
            None => false,
        };
        self.namesakes.insert(folder.clone(), has_one);
        has_one
    }

    /// The daily, monthly and bead budgets that cover a run and are used up, but for those that a person has waived.
    pub async fn spent_budgets(&mut self, run: &Run) -> Result<Vec<SpentBudget>, Refusal> {
        let config = self.config()?;
        let allowances = config.spending.allowances;
        let now = ZonedDateTime::now();
        let today = now.date();
        let calendar = Calendar::at(&now);
        let all_in = |period| Slice { period, grain: Grain::Whole, detail: Detail::None };
        let task = &run.spec.task;
        let on_its_task = Slice {
            period: Timestamp::MIN..Timestamp::MAX,
            grain: Grain::Whole,
            detail: Detail::Beads(vec![task.clone()]),
        };
        let month = all_in(calendar.month_so_far());
        let budgets = [
            (allowances.daily, BudgetSpan::Day(today.to_string()), all_in(calendar.today)),
            (allowances.monthly, BudgetSpan::Month(format!("{}-{:02}", today.year(), today.month())), month),
            (allowances.per_bead.filter(|_| !run.is_a_parent()), BudgetSpan::Bead(task.clone()), on_its_task),
        ];
        if budgets.iter().all(|(limit, ..)| limit.is_none()) {
            return Ok(Vec::new());
        }
        let reporter = self.import(&config).await.map_err(uncounted)?;
        let (all, _) = self.journals.read();
        let mut spent = Vec::new();
        for (limit, span, slice) in budgets {
            let Some(limit_usd) = limit else { continue };
            let mut groups = Vec::new();
            for one in reporter.priced(&slice).await.map_err(uncounted)? {
                // A host's folders mean nothing here.
                let always_counts = !matches!(span, BudgetSpan::Bead(_)) || !one.group.host.is_local();
                if always_counts || !self.is_for_a_namesake(&one.group.owner, &run.spec).await {
                    groups.push(one);
                }
            }
            let priced: Money = groups.iter().map(|one| one.totals.cost_usd).sum();
            let counted: Money = [priced, reporter.assumed(&groups)].into_iter().sum();
            let zone = (!matches!(span, BudgetSpan::Bead(_))).then(|| zone_name(now.time_zone()));
            let budget = SpentBudget { span, zone, limit_usd, is_assumed: priced < limit_usd };
            if counted >= limit_usd && !run.has_waived(&budget, &all) {
                spent.push(budget);
            }
        }
        Ok(spent)
    }
}
