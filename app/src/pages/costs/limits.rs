//! Budgets, subscriptions and the providers' windows, with the burn rate and the month's projection.

use forge_model::Timestamp;
use forge_model::format::or_unknown;
use forge_model::spend::{Budget, Limits, Range, Scope, Severity, SubscriptionUse, Window};

use super::CostsPlace;
use crate::prelude::*;
use crate::ui::{Meter, Panel, Rows, Time};
use crate::urls::TasksPlace;

#[derive(Debug, Clone, PartialEq)]
struct Limit {
    name: String,
    href: Option<String>,
    percent: Option<u32>,
    level: Severity,
    detail: String,
    as_of: Option<Timestamp>,
    resets_at: Option<Timestamp>,
}

impl From<&Budget> for Limit {
    fn from(budget: &Budget) -> Self {
        let over = |range| CostsPlace::of(range).in_zone(budget.zone.clone()).url();
        let href = match &budget.scope {
            Scope::Day => over(Range::Today),
            Scope::Month => over(Range::Month),
            Scope::Bead(task) => TasksPlace::default().opening(Some(task.clone())).url(),
        };
        let name = budget.name.clone();
        let percent = Some(budget.percent);
        let level = budget.level;
        let detail = budget.detail();
        Self { name, href: Some(href), percent, level, detail, as_of: None, resets_at: None }
    }
}

impl From<&SubscriptionUse> for Limit {
    fn from(plan: &SubscriptionUse) -> Self {
        let name = plan.name.clone();
        let percent = plan.percent;
        let level = plan.level;
        let detail = plan.detail();
        Self { name, href: None, percent, level, detail, as_of: None, resets_at: Some(plan.resets_at) }
    }
}

impl From<&Window> for Limit {
    fn from(window: &Window) -> Self {
        let name = window.name();
        let percent = window.percent();
        let level = window.level();
        let detail = window.detail();
        Self { name, href: None, percent, level, detail, as_of: window.as_of, resets_at: Some(window.resets_at) }
    }
}

/// How much of something is used, with a word for a level that is not fine.
pub fn gauge(percent: Option<u32>, level: Severity) -> impl IntoView {
    view! {
        <span class="gauge" data-level=level.to_string()>
            <span>{percent.map(|percent| view! { <Meter value=percent.min(100) as u8 of=100 /> })}</span>
            <span class="number">{or_unknown(percent.map(|percent| format!("{percent}%")))}</span>
            <span class="capital">{(level > Severity::Ok).then(|| level.to_string())}</span>
        </span>
    }
}

pub fn limits(view: Signal<Limits>) -> AnyView {
    let rows = Memo::new(move |_| {
        let Limits { budgets, subscriptions, windows, .. } = &*view.read();
        let all = budgets.iter().map(Limit::from).chain(subscriptions.iter().map(Limit::from));
        let mut all: Vec<Limit> = all.chain(windows.iter().map(Limit::from)).collect();
        all.sort_by_key(|limit| std::cmp::Reverse(limit.level));
        all
    });
    let cells = |Limit { name, href, percent, level, detail, as_of, resets_at }| {
        view! {
            <th scope="row"><a href=href>{name}</a></th>
            <td class="used">{gauge(percent, level)}</td>
            <td class="about muted">{detail} {as_of.map(|at| view! { ", " <Time at=Some(at) /> })}</td>
            <td class="resets number muted">{resets_at.map(|at| view! { "Resets " <Time at=Some(at) /> })}</td>
        }
        .into_any()
    };
    let outlook = move || {
        let outlook = view.read().outlook?;
        Some(view! {
            <strong>{outlook.last_hour.cost_text()}</strong> " in the last hour, and "
            <strong>{outlook.month.cost_text()}</strong> " this month. " {outlook.projection()}
        })
    };
    let has_no_budget = move || view.read().outlook.is_some() && view.read().budgets.is_empty();
    view! {
        <Show when=move || view.read().outlook.is_some()>
            <Panel id="limits" title="Budgets and quotas" aside=|| ()>
                <table class="table limits"><Rows rows key=|limit: &Limit| limit.name.clone() cells /></table>
                <p class="footnote">
                    {outlook}
                    <Show when=has_no_budget>" Budgets are set under " <code>"cost_tracking"</code> " in " <code>"config.yaml"</code> "."</Show>
                </p>
            </Panel>
        </Show>
    }
    .into_any()
}
