//! For each workspace, the switch that keeps workers on its ready tasks.

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::format::grouped;
use forge_model::ids::WorkspaceName;
use forge_model::run::{ReadySwitch, RunOrder, RunState};

use crate::actions::{Form, use_actions};
use crate::live::{may, use_live};
use crate::prelude::*;

pub fn switches(all: Memo<Vec<ReadySwitch>>) -> AnyView {
    let may_act = may(Right::Act);
    let names = move || all.read().iter().map(|switch| switch.workspace.clone()).collect::<Vec<_>>();
    view! {
        <Show when=move || may_act && !all.read().is_empty()>
            <section class="ready-switches" aria-label="Work the ready queue">
                <h2>"Work the ready queue"</h2>
                <For each=names key=Clone::clone children=move |name| switch(name, all) />
            </section>
        </Show>
    }
    .into_any()
}

fn switch(workspace: WorkspaceName, all: Memo<Vec<ReadySwitch>>) -> AnyView {
    let actions = use_actions();
    let live = use_live();
    let name = workspace.clone();
    let own = Memo::new(move |_| all.read().iter().find(|switch| switch.workspace == name).cloned());
    let run = move || own.get()?.run;
    let label = workspace.to_string();
    let flip = move |_| match untrack(run) {
        None => actions.ask(Form::RunReady(workspace.clone())),
        Some((run, _)) => actions.submit(Action::Direct { run, order: RunOrder::Finish }),
    };
    let note = move || match own.get()? {
        ReadySwitch { run: Some((_, RunState::Paused)), .. } => Some("paused".to_owned()),
        ReadySwitch { ready, .. } => Some(format!("{} ready", grouped(ready as u64))),
    };
    let is_on = move || run().is_some().to_string();
    view! {
        <span class="ready-switch">
            <button type="button" role="switch" aria-checked=is_on data-about=is_on disabled=move || !live.is_live() on:click=flip>{label}</button>
            <span class="muted">{note}</span>
        </span>
    }
    .into_any()
}
