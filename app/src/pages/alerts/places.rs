//! Where a person's alerts go: this browser, their other devices, and ntfy.

use forge_model::access::{Right, SharedLink};
use forge_model::action::Report;
use forge_model::alerts::{AlertRequest, AlertsView, Destination};
use forge_model::ids::DeviceId;
use forge_model::settings::Section;
use leptos::task::spawn_local;

use super::browser;
use super::requests::ask;
use crate::actions::{Actions, Button, use_actions};
use crate::live::may;
use crate::prelude::*;
use crate::ui::{link_with_code, with_code};
use crate::urls;

#[derive(Clone, Copy)]
struct Places {
    view: Memo<AlertsView>,
    actions: Actions,
    this_browser: RwSignal<Option<DeviceId>>,
    obstacle: RwSignal<Option<String>>,
    /// The latest, which is shown only now.
    topic: RwSignal<Option<SharedLink>>,
    is_busy: RwSignal<bool>,
}

impl Places {
    fn look_at_the_browser(self) {
        self.this_browser.try_set(browser::id());
        self.obstacle.try_set(browser::obstacle());
    }

    /// This browser's place in the list, if it has one.
    fn own(self) -> Option<Destination> {
        let id = self.this_browser.get()?;
        self.view.read().destinations.iter().find(|place| place.device.as_ref() == Some(&id)).cloned()
    }

    fn start(self, work: impl Future<Output = Report> + 'static) {
        self.is_busy.set(true);
        spawn_local(async move {
            self.actions.tell(work.await);
            self.look_at_the_browser();
            self.is_busy.try_set(false);
        });
    }

    fn switch_on(self) {
        let key = self.view.read().push_key.clone();
        self.start(async move {
            let report = match browser::switch_on(&key).await {
                Ok(browser) => ask(AlertRequest::AddBrowser(browser)).await.report,
                Err(refusal) => refusal.into(),
            };
            browser::watch();
            report
        });
    }

    fn make_topic(self) {
        self.start(async move {
            let reply = ask(AlertRequest::AddNtfy).await;
            self.topic.try_set(reply.topic);
            reply.report
        });
    }

    fn remove(self, id: DeviceId) {
        self.start(async move {
            let report = ask(AlertRequest::Remove(id.clone())).await.report;
            if report.refused.is_empty() && browser::id() == Some(id) {
                browser::switch_off();
            }
            self.topic.try_set(None);
            report
        });
    }

    fn test(self) {
        let shows_it_itself = self.own().is_some_and(|own| !own.is_sent_to) && self.obstacle.read().is_none();
        self.start(async move {
            let mut report = ask(AlertRequest::Test).await.report;
            if shows_it_itself {
                browser::show_test();
                report.done.push("Showed a test in this browser".into());
            }
            if report.lines().is_empty() {
                report.cautions.push("Those browsers show alerts only from an open tab, so test there".into());
            }
            report
        });
    }
}

pub fn places(view: Memo<AlertsView>) -> AnyView {
    let places = Places {
        view,
        actions: use_actions(),
        this_browser: RwSignal::new(None),
        obstacle: RwSignal::new(None),
        topic: RwSignal::new(None),
        is_busy: RwSignal::new(false),
    };
    let Places { this_browser, obstacle, topic, is_busy, .. } = places;
    Effect::new(move || places.look_at_the_browser());
    let line = move |Destination { device, name, detail, problem, .. }| {
        let own = device.clone();
        let is_this_one = move || {
            (own.is_some() && *this_browser.read() == own)
                .then(|| view! { " " <span class="chip">"This browser"</span> })
        };
        let remove = device.map(|id| view! { <Button label="Remove" is_for_anyone=true is_off=is_busy on_press=move || places.remove(id.clone()) /> });
        view! {
            <li>
                <div>
                    <strong>{name}</strong> {is_this_one}
                    <p class="muted">{detail}</p>
                    {problem.map(|problem| view! { <p class="caution">{with_code(&problem)} "."</p> })}
                </div>
                <div class="quiet-buttons">{remove}</div>
            </li>
        }
    };
    let all = move || view.read().destinations.clone();
    let can_be_switched_on = move || obstacle.read().is_none() && places.own().is_none_or(|own| own.problem.is_some());
    let new_topic = |link: SharedLink| {
        let words = view! { <p class="muted">"Scan it, or subscribe to this topic in the ntfy app. It is shown only now, and whoever has it reads your alerts."</p> };
        link_with_code(link, ().into_any(), words.into_any())
    };
    let settings = may(Right::Share).then(|| {
        view! { <p class="muted">"Slack, Discord and answering prompts from ntfy are in " <a href=urls::settings(Section::Alerts)>"the settings"</a> "."</p> }
    });
    view! {
        <div class="part">
            <section aria-label="Where they go">
                <h3>"Where they go"</h3>
                <p class="muted" hidden=move || !all().is_empty()>"Nowhere yet."</p>
                <ul class="entries" hidden=move || all().is_empty()><For each=all key=Clone::clone children=line /></ul>
                <div class="buttons" hidden=move || all().is_empty()><Button label="Send a test" is_for_anyone=true is_off=is_busy on_press=move || places.test() /></div>
            </section>
            <section aria-label="This browser" hidden=move || obstacle.read().is_none() && !can_be_switched_on()>
                <h3>"This browser"</h3>
                <p class="muted" hidden=move || obstacle.read().is_some()>"A notification for each item, which opens it and goes away once someone has dealt with it."</p>
                {move || obstacle.get().map(|why| view! { <p class="caution">{why} " ntfy works all the same."</p> })}
                <Show when=can_be_switched_on>
                    <div class="buttons"><Button label="Alert this browser" is_primary=true is_for_anyone=true is_off=is_busy on_press=move || places.switch_on() /></div>
                </Show>
            </section>
            <section aria-label="ntfy">
                <h3>"The ntfy app"</h3>
                <p class="muted">
                    "It works on any phone, through " {move || view.read().ntfy_host.clone()} ". That server gets "
                    {move || if view.read().has_buttons { "each item's sentence, its task's title, and its prompt with buttons that answer it." } else { "each item's sentence and its task's title, and no prompt." }}
                    " Reports go to the owner, with their tasks and costs."
                </p>
                <p class="caution" hidden=move || !view.read().is_link_local>
                    "A phone gets the alerts, but can open or answer them only if FORGE is started with " <code>"--lan"</code> " or has an address in the settings."
                </p>
                <For each=move || topic.get() key=|link| link.url.clone() children=new_topic />
                <div class="buttons" hidden=move || topic.read().is_some()><Button label="Make a topic" is_for_anyone=true is_off=is_busy on_press=move || places.make_topic() /></div>
                {settings}
            </section>
        </div>
    }
    .into_any()
}
