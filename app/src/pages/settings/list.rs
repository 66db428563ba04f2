//! A section's list, and the form that adds to it or changes an entry.

use forge_model::action::Action;
use forge_model::settings::{Entry, List, Origin, Section, Setting, SettingsChange};

use super::field::origin_mark;
use super::form::{Sending, settings_form};
use crate::actions::{Button, action_button};
use crate::live::from_home;
use crate::prelude::*;

pub fn list(section: Section, list: Memo<Option<List>>) -> AnyView {
    let entries = move || list.get().map(|list| list.entries).unwrap_or_default();
    let editing = RwSignal::new(None::<Entry>);
    let line = move |entry: Entry| {
        let Entry { name, detail, origin, values } = entry.clone();
        let edit = values.map(
            |_| view! { <Button label="Edit" is_harmless=true on_press=move || editing.set(Some(entry.clone())) /> },
        );
        let remove = Action::Configure(SettingsChange::Remove { section, name: name.clone() });
        let end = match origin {
            Origin::Page => {
                view! { <div class="quiet-buttons">{edit} {action_button("Remove…".into(), remove)}</div> }.into_any()
            }
            _ => origin_mark(&origin).into_any(),
        };
        view! { <li><div><strong>{from_home(&name)}</strong> <p class="muted">{from_home(&detail)}</p></div> {end}</li> }
    };
    let form = move |edited: Option<Entry>| {
        let Some(List { adding, fields, .. }) = list.get_untracked() else { return ().into_any() };
        let values = edited.clone().and_then(|entry| entry.values).unwrap_or_default();
        let filled =
            |field: Setting| Setting { text: Some(values.get(&field.key).cloned().unwrap_or_default()), ..field };
        let replaces = edited.map(|entry| entry.name);
        let title = replaces.as_ref().map_or(adding, |name| format!("Change {}", from_home(name)));
        let cancel = replaces
            .is_some()
            .then(|| view! { <Button label="Cancel" is_harmless=true on_press=move || editing.set(None) /> });
        let sending = Sending {
            verb: if replaces.is_some() { "Save" } else { "Add" },
            sends_all: true,
            change: Callback::new(move |values| SettingsChange::Put { section, replaces: replaces.clone(), values }),
            on_done: Callback::new(move |()| editing.set(None)),
        };
        let fields = Signal::stored(fields.into_iter().map(filled).collect());
        view! { <section aria-label=title.clone()><h3>{title.clone()}</h3> {settings_form(fields, sending, cancel.into_any())}</section> }.into_any()
    };
    view! {
        <ul class="entries" hidden=move || entries().is_empty()><For each=entries key=Clone::clone children=line /></ul>
        <For each=move || [editing.get()] key=Clone::clone children=form />
    }
    .into_any()
}
