//! Offers the projects that the agents' logs and the live panes point to.

use forge_model::action::{Action, Refusal};
use forge_model::format::counted;
use forge_model::live::Topic;
use forge_model::settings::{FoundProject, SettingsChange};

use crate::actions::action_button;
use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;
use crate::ui::Time;

pub fn found_projects() -> AnyView {
    live_view(
        &[Topic::Tasks, Topic::Costs, Topic::Workers, Topic::Settings],
        Signal::stored(()),
        |()| calls::found_projects(),
        content,
    )
}

fn content(found: Signal<Result<Vec<FoundProject>, Refusal>>) -> AnyView {
    let all = move || found.get().unwrap_or_default();
    let line = move |first: FoundProject| {
        let path = first.path.clone();
        let latest = Memo::new(move |_| {
            all().into_iter().find(|project| project.path == first.path).unwrap_or_else(|| first.clone())
        });
        view! {
            <li>
                <div><code>{from_home(&path)}</code> <p class="muted">{move || signs(latest.get())}</p></div>
                {action_button("Add".into(), Action::Configure(SettingsChange::add_workspace(path)))}
            </li>
        }
    };
    view! {
        <section class="found" aria-label="Where your agents have worked" hidden=move || all().is_empty()>
            <h3>"Where your agents have worked"</h3>
            <ul class="entries"><For each=all key=|project| project.path.clone() children=line /></ul>
        </section>
    }
    .into_any()
}

fn signs(FoundProject { has_tasks, workers, last_call_at, .. }: FoundProject) -> AnyView {
    let activity = match workers {
        0 => view! { "last used " <Time at=last_call_at /> }.into_any(),
        _ => format!("{} there now", counted(workers, "agent")).into_any(),
    };
    view! { {if has_tasks { "Has tasks · " } else { "No tasks yet · " }} {activity} }.into_any()
}
