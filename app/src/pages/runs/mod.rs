//! Runs: a lane for each, and one in full beside them.

mod changes;
mod lanes;
mod panel;
mod replay;
mod report;
mod switches;

use forge_model::ids::RunId;
use forge_model::live::Topic;
use forge_model::run::RunsView;

pub use lanes::Lanes;

use crate::calls;
use crate::live::live_view;
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, Panel};
use crate::urls::{parameter, use_parameters};

#[component]
pub fn RunsPage() -> impl IntoView {
    let parameters = use_parameters();
    let open = Memo::new(move |_| parameter(&parameters.read(), "run").map(RunId::from));
    view! {
        <div class="split">
            <div class="list">
                <PageHeader title="Runs" />
                {live_view(&[Topic::Workers, Topic::Tasks], Signal::stored(()), |()| calls::runs(), move |view| content(view, open))}
            </div>
            <For each=move || open.get() key=Clone::clone children=panel::panel />
        </div>
    }
}

fn content(view: Signal<RunsView>, selected: Memo<Option<RunId>>) -> AnyView {
    let open = Memo::new(move |_| view.read().open.clone());
    let queue = Memo::new(move |_| view.read().queue.clone());
    let ended = Memo::new(move |_| view.read().ended.clone());
    let nothing = || {
        view! {
            <Empty title="Nothing is running">
                <p>
                    "A run takes a task or an epic to completion, and calls you back only when it must. Open "
                    <a href="/tasks?state=ready">"a ready task"</a> " and press Run, or use " <code>"forge run TASK"</code> ". To keep workers on all the ready tasks, use "
                    <code>"forge run --ready"</code> "."
                </p>
            </Empty>
        }
    };
    view! {
        <div class="runs">
            {switches::switches(Memo::new(move |_| view.read().switches.clone()))}
            <Show when=move || open.read().is_empty() && queue.read().is_empty()>{nothing}</Show>
            <Show when=move || !open.read().is_empty()><div id="open"><Lanes lanes=open selected /></div></Show>
            <Show when=move || !queue.read().is_empty()>
                <Panel id="queue" title="Landing queue" aside=|| "Oldest approval first"><Lanes lanes=queue selected /></Panel>
            </Show>
            <Show when=move || !ended.read().is_empty()>
                <Panel id="ended" title="Ended" aside=|| ()><Lanes lanes=ended selected /></Panel>
            </Show>
        </div>
    }
    .into_any()
}
