//! The machines that workers are on, as a filter. With no hosts it draws nothing.

use forge_model::format::{counted, or_unknown};
use forge_model::host::Host;
use forge_model::ids::HostName;
use forge_model::views::WorkersView;

use crate::prelude::*;
use crate::ui::Age;
use crate::urls::WorkersPlace;

pub fn tabs(view: Signal<WorkersView>, place: Signal<WorkersPlace>) -> AnyView {
    let hosts = Memo::new(move |_| view.read().hosts.clone());
    let names = move || {
        let others = hosts.get().into_iter().map(|host| Some(host.name));
        [None, Some(HostName::local())].into_iter().chain(others).collect::<Vec<_>>()
    };
    let chosen = Memo::new(move |_| {
        hosts.get().into_iter().find(|host| Some(host.name.as_str()) == place.read().host.as_deref())
    });
    view! {
        <Show when=move || !hosts.read().is_empty()>
            <nav class="tabs hosts" aria-label="Machines">
                <For each=names key=Clone::clone children=move |name| tab(name, view, hosts, place) />
            </nav>
            {move || chosen.get().map(facts)}
        </Show>
    }
    .into_any()
}

/// With no name, it is the tab of all machines.
fn tab(
    name: Option<HostName>,
    view: Signal<WorkersView>,
    hosts: Memo<Vec<Host>>,
    place: Signal<WorkersPlace>,
) -> AnyView {
    let label = name.as_ref().map_or("All machines".into(), ToString::to_string);
    let own = StoredValue::new(name.as_ref().map(ToString::to_string));
    let host = Memo::new(move |_| hosts.read().iter().find(|host| Some(&host.name) == name.as_ref()).cloned());
    let count = move || {
        let all_there = WorkersPlace { host: own.get_value(), ..WorkersPlace::default() };
        let is_known = host.read().as_ref().is_none_or(|host| host.workers.is_some());
        or_unknown(is_known.then(|| view.read().workers.iter().filter(|worker| all_there.shows(worker)).count()))
    };
    let trouble = move || {
        let host = host.get().filter(|host| !host.is_live())?;
        Some(view! { " " <span class="host-state" class:in-trouble=host.is_in_trouble()>{word_for(&host)}</span> })
    };
    view! {
        <a class="tab" href=move || WorkersPlace { host: own.get_value(), ..place.get() }.url()
            aria-current=move || (place.read().host == own.get_value()).then_some("page")>
            {label} " " <span class="count">{count}</span> {trouble}
        </a>
    }
    .into_any()
}

fn word_for(host: &Host) -> String {
    match host {
        Host { is_gone: true, .. } => "gone".into(),
        Host { is_connecting: true, .. } => "connecting".into(),
        _ => host.state.to_string(),
    }
}

fn facts(host: Host) -> AnyView {
    if !host.is_live() {
        let since = host.as_of.map(|at| view! { " Last heard " <Age since=Some(at) /> " ago." });
        let problem = host.problem.unwrap_or_else(|| format!("{} has yet to answer", host.name));
        return view! { <p class="stale-note">{problem.trim_end_matches('.').to_owned()} "." {since}</p> }.into_any();
    }
    let of_a_workspace = |(name, is_home)| format!("{} of {name}", if is_home { "home" } else { "clone" });
    let workspaces = host.workspaces.iter().map(|one| of_a_workspace((&one.name, one.is_home)));
    let version = host.version.map(|version| format!("FORGE {version}"));
    let room = host.max_workers.map(|most| format!("at most {}", counted(most, "worker")));
    view! { <p class="host-facts muted">{version.into_iter().chain(room).chain(workspaces).collect::<Vec<_>>().join(" · ")}</p> }.into_any()
}
