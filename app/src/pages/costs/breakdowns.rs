//! A period's spend over time, and by each way of grouping it. Every column and row narrows the page to itself.

use forge_model::format::compact;
use forge_model::ids::TaskKey;
use forge_model::spend::{Bar, Breakdown, CostRow, FACETS, GroupBy, Grouping, Money, Period, Totals};

use super::CostsPlace;
use crate::pages::spend::{figures, headings};
use crate::prelude::*;
use crate::ui::{Chart, Column, Meter, Panel, Rows};
use crate::urls::TasksPlace;

type Row = (CostRow, Option<(TaskKey, String)>);

pub fn all(period: Memo<Option<Period>>, place: Signal<CostsPlace>) -> AnyView {
    let table = move |by| match by {
        GroupBy::Account | GroupBy::Host => {
            let is_there =
                Memo::new(move |_| period.read().iter().flat_map(|period| &period.breakdowns).any(|one| one.by == by));
            view! { <Show when=move || is_there.get()>{breakdown(by, period, place)}</Show> }.into_any()
        }
        _ => breakdown(by, period, place),
    };
    view! { {over_time(period, place)} {FACETS.map(table)} }.into_any()
}

fn exports(by: GroupBy, period: Memo<Option<Period>>, place: Signal<CostsPlace>) -> impl IntoView {
    let link = move |format: &'static str, label| {
        let href = move || Some(place.read().export(by.into(), period.read().as_ref()?, format));
        view! { <a href=href download=format!("costs-by-{by}.{format}") aria-label=format!("{label} by {by}")>{label}</a> }
    };
    let monthly = Grouping { first: by, second: Some(GroupBy::Month) };
    let monthly = matches!(by, GroupBy::Workspace | GroupBy::Label).then(|| {
        let href = move || Some(place.read().export(monthly, period.read().as_ref()?, "csv"));
        view! { <a href=href download=format!("costs-by-{by}-month.csv") aria-label=format!("CSV by month and {by}")>"CSV by month"</a> }
    });
    view! { <div class="exports">{monthly} {link("csv", "CSV")} {link("json", "JSON")}</div> }
}

fn over_time(period: Memo<Option<Period>>, place: Signal<CostsPlace>) -> AnyView {
    let series = Memo::new(move |_| period.read().as_ref().map(|period| period.series.clone()).unwrap_or_default());
    let column = move |Bar { label, days, parts, totals }: &Bar| {
        let until =
            days.filter(|(first, last)| first != last).map(|(_, last)| format!(" to {last}")).unwrap_or_default();
        let heading = format!("{label}{until}: {}, {} tokens", totals.cost_text(), compact(totals.tokens()));
        let lines = series.get().into_iter().zip(parts).filter(|&(_, &cost)| cost > Money::default());
        Column {
            label: label.clone(),
            parts: parts.iter().map(|&cost| cost.into()).collect(),
            tip: lines.fold(heading, |tip, (model, cost)| format!("{tip}\n{}: {cost}", model.unwrap_or_default())),
            href: days.map(|(first, last)| place.get().between(first, last).url()),
        }
    };
    let columns = Memo::new(move |_| period.read().iter().flat_map(|period| &period.bars).map(column).collect());
    let key = |(index, model): (usize, Option<String>)| model.map(|model| view! { <li data-series=index>{model}</li> });
    view! {
        <Panel id="over-time" title="Over time" aside=move || exports(GroupBy::Day, period, place)>
            <Chart columns least=0.02 unit=|dollars| Money::from(dollars).brief() />
            <ul class="series">{move || series.get().into_iter().enumerate().map(key).collect_view()}</ul>
        </Panel>
    }
    .into_any()
}

fn breakdown(by: GroupBy, period: Memo<Option<Period>>, place: Signal<CostsPlace>) -> AnyView {
    let own = Memo::new(move |_| period.read().as_ref()?.breakdowns.iter().find(|one| one.by == by).cloned());
    let whole = Memo::new(move |_| period.read().as_ref().map(|period| period.totals.cost_usd).unwrap_or_default());
    let whole = Lasting::from(whole);
    let amounts = move |totals: Totals| {
        view! { <td class="share">{move || view! { <Meter value=totals.cost_usd.percent_of(whole.get()) of=100 /> }}</td> {figures(totals)} }
    };
    let cells = move |(CostRow { key, totals }, task): Row| {
        let is_nobodys = key == CostRow::UNATTRIBUTED;
        let narrowed = key.clone();
        let href = move || place.get().only(by, Some(&narrowed)).url();
        let name = match task {
            Some((task, title)) => {
                let open = TasksPlace::default().opening(Some(task)).url();
                view! { <a class="task-link id" href=open>{key}</a> <a class="row-link" href=href title=title.clone()>{title.clone()}</a> }.into_any()
            }
            None => view! { <a class="row-link" class:muted=is_nobodys href=href title=key.clone()>{key.clone()}</a> }
                .into_any(),
        };
        view! { <th scope="row"><div class="line">{name}</div></th> {amounts(totals)} }.into_any()
    };
    let rest = move || {
        let (count, totals) = own.read().as_ref()?.rest?;
        Some(
            view! { <tr class="muted"><th scope="row"><a class="row-link" href=place.get().with_all(by).url() data-noscroll>{count} " more"</a></th> {amounts(totals)}</tr> },
        )
    };
    let rows = Signal::derive(move || own.get().map(|Breakdown { rows, .. }| rows).unwrap_or_default());
    let (title, heading) = match by {
        GroupBy::Day => ("By day", "Day"),
        GroupBy::Month => ("By month", "Month"),
        GroupBy::Label => ("By label", "Label"),
        GroupBy::Model => ("By model", "Model"),
        GroupBy::Worker => ("By worker", "Worker"),
        GroupBy::Bead => ("By task", "Task"),
        GroupBy::Epic => ("By epic", "Epic"),
        GroupBy::Workspace => ("By workspace", "Workspace"),
        GroupBy::Agent => ("By agent", "Agent"),
        GroupBy::Account => ("By account", "Account"),
        GroupBy::Host => ("By host", "Host"),
        GroupBy::Conversation => ("By conversation", "Conversation"),
    };
    view! {
        <Panel id=by.into() title aside=move || exports(by, period, place)>
            <table class="table spend">{headings(heading)} <Rows rows key=|row: &Row| row.0.key.clone() cells /> <tbody>{rest}</tbody></table>
        </Panel>
    }
    .into_any()
}
