//! One of the people's own views.

mod widget;

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::ids::ViewName;
use forge_model::live::Topic;
use forge_model::own_views::ViewOutline;
use leptos_router::hooks::use_params_map;

use crate::actions::action_button;
use crate::calls;
use crate::live::{from_home, live_view, may};
use crate::prelude::*;
use crate::ui::{Empty, PageHeader};

#[component]
pub fn ViewPage() -> impl IntoView {
    let parameters = use_params_map();
    let name = Memo::new(move |_| parameters.read().get("name").map(ViewName::from));
    let page = |name: ViewName| {
        live_view(&[Topic::Views], Signal::stored(name.clone()), calls::view, move |outline| {
            content(name.clone(), outline)
        })
    };
    view! { <For each=move || name.get() key=Clone::clone children=page /> }
}

fn content(name: ViewName, outline: Signal<Option<ViewOutline>>) -> AnyView {
    let name = StoredValue::new(name);
    let title = Memo::new(move |_| outline.read().as_ref().map(|view| view.title.clone()));
    let problems = Memo::new(move |_| outline.get().map(|view| view.problems).unwrap_or_default());
    let widgets = move || outline.get().map(|view| view.widgets).unwrap_or_default();
    let header = move || match title.get() {
        Some(title) => {
            let remove =
                may(Right::Share).then(|| action_button("Remove…".into(), Action::RemoveView(name.get_value())));
            view! { <PageHeader title><div class="quiet-buttons">{remove}</div></PageHeader> }.into_any()
        }
        None => view! {
            <PageHeader title="No such view" />
            <Empty title=format!("There is no view named {}", name.read_value())>
                <p>"To make one, filter " <a href="/tasks">"a list"</a> " and press Save as view."</p>
            </Empty>
        }
        .into_any(),
    };
    let is_the_owner = may(Right::Share);
    let footnote = move || {
        let file = outline.get().filter(|_| is_the_owner)?.file;
        Some(
            view! { <p class="footnote">"Its widgets are in " <code>{from_home(&file)}</code> ". A save shows here at once."</p> },
        )
    };
    view! {
        {header}
        {move || problems.get().into_iter().map(|problem| view! { <p class="notice warning">{problem} "."</p> }).collect_view()}
        <div class="widgets"><For each=widgets key=Clone::clone children=move |place| widget::widget(name.get_value(), place) /></div>
        {footnote}
    }
    .into_any()
}
