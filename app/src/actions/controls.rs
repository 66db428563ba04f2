//! What starts an action, and what says how it ended.

use forge_model::access::Right;
use forge_model::action::{Action, Outcome, Refusal, Reply, Report};
use forge_model::ids::PlanId;
use forge_model::workspace::{Tracker, Workspace, Writer};

use super::{Form, News, use_actions};
use crate::live::{from_home, may, use_live};
use crate::prelude::*;
use crate::ui::{BUTTON_KEYS, shortcut};
use crate::urls::TasksPlace;
use crate::{calls, dom};

/// More lines than these are counted instead.
const TOAST_LINES: usize = 3;

/// It is disabled until the page is live, and again while it is disconnected. A viewer has only those that are `for_anyone`.
#[component]
pub fn Button(
    #[prop(into)] label: String,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] is_primary: bool,
    #[prop(optional)] is_for_anyone: bool,
    /// Its label is someone else's words, which must not earn it the key of a button that has the same.
    #[prop(optional)]
    is_quoted: bool,
    /// It only opens a form that names its subject, so it takes a press at once.
    #[prop(optional)]
    is_harmless: bool,
    #[prop(optional, into)] is_off: Signal<bool>,
) -> impl IntoView {
    let live = use_live();
    let key = BUTTON_KEYS.iter().find(|(_, own)| *own == label && !is_quoted).map(|(key, _)| shortcut(*key));
    (is_for_anyone || may(Right::Act)).then(|| view! {
        <button type="button" class="button" class:primary=is_primary data-harmless=is_harmless aria-keyshortcuts=key disabled=move || !live.is_live() || is_off.get() on:click=move |_| on_press.run(())>
            {label}
        </button>
    })
}

pub fn action_button(label: String, action: Action) -> AnyView {
    let actions = use_actions();
    view! { <Button label on_press=move || actions.submit(action.clone()) /> }.into_any()
}

pub fn form_button(label: String, form: Form) -> AnyView {
    let actions = use_actions();
    view! { <Button label on_press=move || actions.ask(form.clone()) /> }.into_any()
}

/// For a plan that a model has made.
pub fn verdict_buttons(plan: PlanId) -> AnyView {
    let actions = use_actions();
    let is_off = RwSignal::new(false);
    let plan = StoredValue::new(plan);
    let execute = move || {
        is_off.set(true);
        let plan = plan.get_value();
        actions.send(async move {
            calls::confirm(plan).await.map(Reply::Finished).inspect_err(|_| _ = is_off.try_set(false))
        });
    };
    let cancel = move || {
        let plan = plan.get_value();
        leptos::task::spawn_local(async move { drop(calls::cancel(plan).await) });
    };
    view! { <Button label="Execute" is_primary=true is_off on_press=execute /> <Button label="Cancel" is_off on_press=cancel /> }.into_any()
}

/// Says why a workspace cannot be changed, or asks which tracker changes it.
#[component]
pub fn WriterNote(workspace: Workspace) -> impl IntoView {
    let actions = use_actions();
    let name = workspace.name;
    let choice = |tracker: Tracker| {
        let choose = Action::ChooseTracker { workspace: name.clone(), tracker };
        view! { <Button label=format!("Use {tracker}") on_press=move || actions.submit(choose.clone()) /> }
    };
    match workspace.writer {
        _ if !may(Right::Act) => ().into_any(),
        Writer::ReadOnly { reason } if workspace.freshness.has_data() => {
            view! { <p class="writer-note">{format!("{name} is read-only: {}.", from_home(&reason))}</p> }.into_any()
        }
        Writer::Undecided => view! {
            <div class="writer-note buttons">
                {format!("Both br and bd are installed. Which one does {name} use?")} {choice(Tracker::Br)} {choice(Tracker::Bd)}
            </div>
        }
        .into_any(),
        _ => ().into_any(),
    }
}

#[component]
pub fn Toast() -> impl IntoView {
    let news = use_actions().news;
    let content = move || {
        match news.get()? {
        News::Working => Some(view! { <div class="toast working">"Working…"</div> }.into_any()),
        News::Report(report) => Some(
            view! {
                <div class="toast" class:trouble=!report.refused.is_empty()>
                    <span class="verdict" role="img" aria-label=verdict(&report) data-verdict=verdict(&report)></span>
                    <div>{lines(&report)}</div>
                    {report.created.clone().map(|task| view! { <a href=TasksPlace::default().opening(Some(task)).url()>"Open"</a> })}
                    <button class="close" data-harmless aria-label="Dismiss" on:click=move |_| news.set(None)></button>
                </div>
            }
            .into_any(),
        ),
    }
    };
    view! { <div class="toasts" aria-live="polite">{content}</div> }
}

/// Each has its own shape and colour.
fn verdict(report: &Report) -> &'static str {
    match report.outcome() {
        Outcome::Refused => "Problem",
        Outcome::Done if report.cautions.is_empty() => "Done",
        _ => "Caution",
    }
}

fn lines(report: &Report) -> impl IntoView + use<> {
    let mut shown = report.clone();
    if report.done.len() > TOAST_LINES {
        shown.done.truncate(1);
        shown.done[0] += &format!(", and {} more", report.done.len() - 1);
    }
    shown.lines().into_iter().map(|line| view! { <p>{from_home(&line)}</p> }).collect_view()
}

/// A small cross that takes something off a task.
#[component]
pub fn RemoveButton(label: String, action: Action) -> impl IntoView {
    let actions = use_actions();
    let live = use_live();
    view! {
        <button class="close remove" aria-label=label.clone() title=label disabled=move || !live.is_live() on:click=move |_| actions.submit(action.clone())></button>
    }
}

/// Why a form was refused.
#[component]
pub fn Refusals(refusals: RwSignal<Vec<Refusal>>) -> impl IntoView {
    let line = |refusal: Refusal| {
        view! { <p>{from_home(&refusal.to_string())} "." {refusal.is_conflict.then_some(" Send this again to go ahead all the same.")}</p> }
    };
    let element = NodeRef::<leptos::html::Div>::new();
    Effect::new(move || {
        if let Some(element) = element.get()
            && !refusals.read().is_empty()
        {
            request_animation_frame(move || dom::reveal(&element));
        }
    });
    view! { <div class="refusal" role="alert" node_ref=element>{move || refusals.get().into_iter().map(line).collect_view()}</div> }
}
