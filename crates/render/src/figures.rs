//! The state and the ledger's totals, as the figures that Prometheus and OpenTelemetry are given.

use std::collections::BTreeMap;

use forge_model::attention::{Item, Need};
use forge_model::peer::Observed;
use forge_model::spend::{CostRow, Scope, SpendStatus, Totals};
use forge_model::task::TaskState;
use forge_model::worker::WorkerState;
use strum::VariantArray;

pub type Labels = Vec<(&'static str, String)>;

/// One metric.
#[derive(Debug, Clone)]
pub struct Figure {
    pub name: String,
    pub help: &'static str,
    /// It only rises.
    pub is_a_counter: bool,
    pub samples: Vec<(Labels, f64)>,
}

#[derive(Default)]
struct Figures(Vec<Figure>);

fn label(name: &'static str, value: impl ToString) -> (&'static str, String) {
    (name, value.to_string())
}

impl Figures {
    fn gauge(&mut self, name: &str, help: &'static str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        self.0.push(Figure {
            name: format!("forge_{name}"),
            help,
            is_a_counter: false,
            samples: samples.into_iter().collect(),
        });
    }

    fn counter(&mut self, name: &str, help: &'static str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        self.0.push(Figure {
            name: format!("forge_{name}"),
            help,
            is_a_counter: true,
            samples: samples.into_iter().collect(),
        });
    }

    /// What has not been read has no sample, since zero would be a claim.
    fn state(&mut self, observed: &Observed, items: &[Item]) {
        let mut tasks = BTreeMap::<Labels, f64>::new();
        for board in observed.boards.iter().filter(|board| board.workspace.freshness.has_data()) {
            for &state in TaskState::VARIANTS {
                let count = board.tasks().filter(|task| task.state() == state).count();
                tasks.insert(vec![label("workspace", &board.workspace.name), label("state", state)], count as f64);
            }
        }
        self.gauge("tasks", "Tasks in each state", tasks);
        let states = WorkerState::VARIANTS.iter().filter(|_| observed.workers_freshness.has_data());
        let in_state = |state| observed.workers.iter().filter(|worker| worker.state == state).count() as f64;
        self.gauge(
            "workers",
            "Workers in each state",
            states.map(|&state| (vec![label("state", state)], in_state(state))),
        );
        let of_kind =
            |kind| items.iter().filter(|item| item.kind == kind && item.snoozed_until.is_none()).count() as f64;
        let needs = Need::VARIANTS.iter().map(|&kind| (vec![label("kind", kind)], of_kind(kind)));
        self.gauge("attention_items", "Items that need a person", needs);
        self.gauge("warnings", "Problems with what FORGE reads", [(Vec::new(), observed.warnings.len() as f64)]);
    }

    fn ledger(&mut self, models: &[CostRow]) {
        let each = |figure: fn(&Totals) -> Option<f64>| {
            models.iter().filter_map(move |row| Some((vec![label("model", &row.key)], figure(&row.totals)?)))
        };
        self.counter("calls", "API calls", each(|totals| Some(totals.calls as f64)));
        self.counter(
            "unpriced_calls",
            "API calls with no known price",
            each(|totals| Some(totals.unpriced_calls as f64)),
        );
        let cost = each(|totals| (!totals.is_unpriced()).then(|| totals.cost_usd.into()));
        self.gauge("cost_usd", "All spend, at today's prices", cost);
        let tokens = models.iter().flat_map(|CostRow { key, totals }| {
            let kinds = [
                ("input", totals.input_tokens),
                ("output", totals.output_tokens),
                ("cache_write", totals.cache_write_tokens),
                ("cache_read", totals.cache_read_tokens),
            ];
            kinds.map(|(kind, count)| (vec![label("model", key), label("kind", kind)], count as f64))
        });
        self.counter("tokens", "Tokens of each kind", tokens);
    }

    fn spend_status(&mut self, spend_status: &SpendStatus) {
        let hour = [(Vec::new(), spend_status.outlook.last_hour.cost_usd.into())];
        self.gauge("last_hour_cost_usd", "Spend in the last hour", hour);
        let budgets = spend_status.budgets.iter().filter_map(|budget| {
            let scope = match budget.scope {
                Scope::Day => "day",
                Scope::Month => "month",
                Scope::Bead(_) => return None,
            };
            Some((vec![label("scope", scope)], f64::from(budget.spent_usd) / f64::from(budget.limit_usd)))
        });
        self.gauge("budget_used_ratio", "The share of a budget that is spent", budgets);
        let plans = spend_status.subscriptions.iter().map(|plan| (plan.name.clone(), plan.percent.map(f64::from)));
        let quotas = plans.chain(spend_status.windows.iter().map(|window| (window.name(), window.used_percent)));
        let quotas = quotas.filter_map(|(name, percent)| Some((vec![label("name", name)], percent? / 100.0)));
        self.gauge("quota_used_ratio", "The share of a subscription or a provider's window that is used", quotas);
    }
}

/// `models` is all spend by model. It and `spend_status` are `None` while they are not known.
pub fn figures(
    observed: &Observed,
    items: &[Item],
    models: Option<&[CostRow]>,
    spend_status: Option<&SpendStatus>,
) -> Vec<Figure> {
    let mut figures = Figures::default();
    figures.state(observed, items);
    if let Some(models) = models {
        figures.ledger(models);
    }
    if let Some(spend_status) = spend_status {
        figures.spend_status(spend_status);
    }
    figures.0
}
