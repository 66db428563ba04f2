//! What a run has spent, against its own cap and against the budgets that all share.

use serde::{Deserialize, Serialize};

use super::{Attempt, Run};
use crate::format::list;
use crate::ids::TaskId;
use crate::spend::{Money, Totals};

const ASSUMED: &str = ", with a model that has no price counted at the dearest rate";

/// A shared budget that is used up. Another day, or another limit, makes it another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpentBudget {
    pub span: BudgetSpan,
    /// That of a day or a month. An older journal does not say.
    pub zone: Option<String>,
    pub limit_usd: Money,
    /// It is used up only with what its calls to models with no price count as.
    pub is_assumed: bool,
}

/// What a budget is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetSpan {
    /// As `2026-03-02`.
    Day(String),
    /// As `2026-03`.
    Month(String),
    Bead(TaskId),
}

impl SpentBudget {
    /// In the past tense, since a run stays paused when the budget is raised or its day ends.
    pub fn sentence(all: &[Self]) -> String {
        let method = if all.iter().any(|budget| budget.is_assumed) { ASSUMED } else { "" };
        format!("The {} {} spent{method}", Self::names(all), if all.len() == 1 { "was" } else { "were" })
    }

    /// `$10.00 daily budget for 2026-03-02 (UTC)`
    pub fn names(all: &[Self]) -> String {
        let zone = |budget: &Self| budget.zone.as_ref().map(|zone| format!(" ({zone})")).unwrap_or_default();
        let name = |budget: &Self| match &budget.span {
            BudgetSpan::Day(day) => format!("{} daily budget for {day}{}", budget.limit_usd, zone(budget)),
            BudgetSpan::Month(month) => format!("{} monthly budget for {month}{}", budget.limit_usd, zone(budget)),
            BudgetSpan::Bead(task) => format!("{} budget of {task}", budget.limit_usd),
        };
        let names: Vec<String> = all.iter().map(name).collect();
        list(&names, "and the")
    }
}

impl Attempt {
    /// What counts against a cap.
    pub fn counted_usd(&self) -> Money {
        [self.totals.cost_usd, self.assumed_usd].into_iter().sum()
    }
}

impl Run {
    /// For an epic, those of its tasks' runs among `all`.
    fn all_attempts<'a>(&'a self, all: &'a [Self]) -> impl Iterator<Item = &'a Attempt> {
        self.children(all).chain([self]).flat_map(|run| &run.attempts)
    }

    pub fn totals(&self, all: &[Self]) -> Totals {
        self.all_attempts(all).map(|attempt| attempt.totals).sum()
    }

    /// What its calls to models with no price count as.
    pub fn assumed_usd(&self, all: &[Self]) -> Money {
        self.all_attempts(all).map(|attempt| attempt.assumed_usd).sum()
    }

    /// What counts against its cap.
    pub fn counted_usd(&self, all: &[Self]) -> Money {
        self.all_attempts(all).map(Attempt::counted_usd).sum()
    }

    /// Says so if its own cap is used up.
    pub fn overspent(&self, all: &[Self]) -> Option<String> {
        let spent = self.counted_usd(all);
        let budget = self.budget_usd.filter(|&budget| spent >= budget)?;
        let is_assumed = self.assumed_usd(all) > Money::default();
        let method = if is_assumed { ASSUMED } else { "" };
        Some(format!("It has spent {spent} of its {budget} budget{method}"))
    }

    /// The caps for those of its tasks' runs that outlast it, which share what is left of its budget.
    pub fn caps_to_leave<'a>(&self, all: &'a [Self]) -> Vec<(&'a Self, Money)> {
        let Some(budget) = self.budget_usd else { return Vec::new() };
        let open: Vec<&Self> = self.children(all).filter(|child| !child.has_ended()).collect();
        let left = budget.minus(self.counted_usd(all)).unwrap_or_default();
        let share = Money::from(f64::from(left) / open.len().max(1) as f64);
        open.into_iter().map(|child| (child, [child.counted_usd(&[]), share].into_iter().sum())).collect()
    }

    /// A person's word to one of an epic's runs holds for all of them.
    pub fn has_waived(&self, budget: &SpentBudget, all: &[Self]) -> bool {
        let family = |run: &Self| run.spec.parent.clone().unwrap_or_else(|| run.spec.id.clone());
        let relatives = all.iter().filter(|other| family(other) == family(self));
        let mut waived = relatives.chain([self]).flat_map(|run| &run.inner.waived);
        waived.any(|other| other.span == budget.span && other.limit_usd == budget.limit_usd)
    }
}
