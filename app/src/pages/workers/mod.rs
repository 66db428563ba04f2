//! The fleet, and one worker beside it.

mod hosts;
mod table;

use forge_model::action::{Action, Order};
use forge_model::format::or_unknown;
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::views::WorkersView;
use forge_model::worker::WorkerState;
use strum::VariantArray;

pub use table::WorkerTable;

use super::selection::{Selection, SelectionBar};
use super::worker::WorkerPanel;
use crate::actions::{Button, Form, use_actions};
use crate::calls;
use crate::live::{live_view, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{PageHeader, Tab};
use crate::urls::{WorkersPlace, use_place};
use forge_model::own_views::Listing;

/// Workers pass through these all day, and tabs that came and went would jump about.
const ALWAYS_SHOWN: [Option<WorkerState>; 3] =
    [Some(WorkerState::Waiting), Some(WorkerState::Working), Some(WorkerState::Idle)];

#[component]
pub fn WorkersPage() -> impl IntoView {
    let place = use_place(WorkersPlace::read);
    let zone = use_live().zone;
    let zone = Signal::derive(move || zone.get());
    let open = Memo::new(move |_| place.get().open);
    let closed = Signal::derive(move || place.get().opening(None).url());
    view! {
        <div class="split">
            <div class="list">{live_view(&[Topic::Workers], zone, calls::workers, move |view| content(view, place))}</div>
            <For each=move || open.get() key=Clone::clone children=move |id| view! { <WorkerPanel id closed /> } />
        </div>
    }
}

fn content(view: Signal<WorkersView>, place: Signal<WorkersPlace>) -> AnyView {
    let actions = use_actions();
    let selection = Selection::new();
    let count = move |wanted: Option<WorkerState>| {
        let tab = WorkersPlace { state: wanted, ..place.get() };
        view.read().workers.iter().filter(|worker| tab.shows(worker)).count()
    };
    let tabs = move || {
        let states = WorkerState::VARIANTS.iter().copied().map(Some);
        let in_use = states.filter(|&tab| count(tab) > 0 || tab == place.read().state || ALWAYS_SHOWN.contains(&tab));
        [None].into_iter().chain(in_use).collect::<Vec<_>>()
    };
    let tab = move |state: Option<WorkerState>| {
        let known = move || view.read().freshness.has_data() || count(None) > 0;
        view! {
            <Tab
                label=state.map_or("all".into(), |state| state.to_string())
                href=Signal::derive(move || WorkersPlace { state, ..place.get() }.url())
                count=Signal::derive(move || or_unknown(known().then(|| count(state))))
                is_current=Signal::derive(move || place.read().state == state)
            />
        }
    };
    let to_all = move |label: &'static str, order: Order| {
        let meant = order.clone();
        let workers = Memo::new(move |_| {
            // "All" is of the machine that is being looked at.
            let of_the_host = WorkersPlace { state: None, ..place.get() };
            meant.all_among(
                &view.read().workers.iter().filter(|worker| of_the_host.shows(worker)).cloned().collect::<Vec<_>>(),
            )
        });
        let is_off = Signal::derive(move || workers.read().is_empty());
        view! { <Button label is_off on_press=move || actions.submit(Action::Steer { workers: workers.get(), order: order.clone() }) /> }
    };
    view! {
        <div class="fleet-header">
            <PageHeader title="Workers">
                {save_view(Listing::Workers, move || place.get().filters())}
                <div class="buttons to-all">{to_all("Interrupt all", Order::Interrupt)} {to_all("Resume all", Order::Resume)}</div>
                <Button label="Start workers" is_primary=true on_press=move || actions.ask(Form::Spawn(None)) />
            </PageHeader>
        </div>
        {hosts::tabs(view, place)}
        <nav class="tabs" aria-label="Worker states"><For each=tabs key=|tab| *tab children=tab /></nav>
        <WorkerTable view place selection />
        <Orders view place selection />
    }
    .into_any()
}

#[component]
fn Orders(view: Signal<WorkersView>, place: Signal<WorkersPlace>, selection: Selection<WorkerId>) -> impl IntoView {
    let actions = use_actions();
    let ticked = selection.ticked;
    // A worker that changes its state leaves the tab and stays ticked, so that one order can follow another.
    let tab = Memo::new(move |_| place.get().opening(None));
    Effect::new(move |earlier_tab: Option<WorkersPlace>| {
        let tab = tab.get();
        let view = view.read();
        let kept = view.workers.iter().filter(|worker| earlier_tab.as_ref() == Some(&tab) || tab.shows(worker));
        selection.keep_only(&kept.map(|worker| worker.id.clone()).collect::<Vec<_>>());
        tab
    });
    let give = move |order| actions.submit(Action::Steer { workers: ticked.get(), order });
    view! {
        <SelectionBar selection label="Selected workers">
            <Button label="Message" on_press=move || actions.ask(Form::Message(ticked.get())) />
            <Button label="Interrupt" on_press=move || give(Order::Interrupt) />
            <Button label="Pause" on_press=move || give(Order::Pause) />
            <Button label="Resume" on_press=move || give(Order::Resume) />
            <Button label="Stop…" on_press=move || give(Order::Kill) />
        </SelectionBar>
    }
}
