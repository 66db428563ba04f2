//! The owner's settings, a section at a time, with the doctor's findings beside them.

mod field;
mod findings;
mod form;
mod list;

use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::live::Topic;
use forge_model::settings::{Section, SectionView, SettingsChange};
use strum::VariantArray;

use self::form::{Sending, settings_form};
use super::found_projects::found_projects;
use crate::calls;
use crate::live::{live_view, may};
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, Tab, with_code};
use crate::urls::{self, parameter, use_place};

#[component]
pub fn SettingsPage() -> impl IntoView {
    if !may(Right::Share) {
        return view! {
            <PageHeader title="Settings" />
            <Empty title="Only the owner sees the settings"><p>"Your own alerts are on " <a href="/alerts">"the Alerts page"</a> "."</p></Empty>
        }
        .into_any();
    }
    let current = use_place(|parameters| {
        parameter(parameters, "section")
            .and_then(|word| forge_model::parse_word::<Section>(word, "a section").ok())
            .unwrap_or_default()
    });
    let tab = |&section: &Section| {
        view! { <Tab label=section.to_string() href=urls::settings(section) is_current=Signal::derive(move || current.get() == section) /> }
    };
    let body = |section: Section| {
        view! {
            <div class="settings" data-section=section.to_string()>
                <div class="part">
                    {live_view(&[Topic::Settings, Topic::Health], Signal::stored(section), calls::settings, move |view| content(section, view))}
                    {(section == Section::Workspaces).then(found_projects)}
                </div>
                {findings::findings(section)}
            </div>
        }
    };
    view! {
        <PageHeader title="Settings" />
        <nav class="tabs" aria-label="Sections">{Section::VARIANTS.iter().map(tab).collect_view()}</nav>
        <For each=move || [current.get()] key=|section| *section children=body />
    }
    .into_any()
}

fn content(section: Section, view: Signal<Result<SectionView, Refusal>>) -> AnyView {
    let introduction = move || match view.get() {
        Ok(view) => view! { <p class="muted">{with_code(&view.introduction)}</p> }.into_any(),
        Err(cause) => view! { <p class="caution">{cause.to_string()} "."</p> }.into_any(),
    };
    let settings = Memo::new(move |_| view.get().map(|view| view.settings).unwrap_or_default());
    let list = Memo::new(move |_| view.get().ok().and_then(|view| view.list));
    let sending = Sending {
        verb: "Save",
        sends_all: false,
        change: Callback::new(SettingsChange::Set),
        on_done: Callback::new(drop),
    };
    view! {
        {introduction}
        <Show when=move || !settings.read().is_empty()>{settings_form(settings.into(), sending, ().into_any())}</Show>
        <Show when=move || list.read().is_some()>{list::list(section, list)}</Show>
    }
    .into_any()
}
