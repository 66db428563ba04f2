//! The dialog: a form, then the plan to confirm. The form stays in the page meanwhile, so a refusal loses nothing.

use forge_model::action::{Plan, Step};
use forge_model::ids::TaskKey;
use leptos::html::{self, Dialog};
use leptos::task::spawn_local;
use web_sys::{FormData, KeyboardEvent, SubmitEvent};

use super::{Actions, FormDraft, Refusals, fields, use_actions};
use crate::live::{from_home, use_live};
use crate::pieces::Piece;
use crate::prelude::*;
use crate::{calls, dom};

#[component]
pub fn ActionDialog() -> impl IntoView {
    let actions = use_actions();
    let dialog = NodeRef::<Dialog>::new();
    Effect::new(move |was_loading: Option<bool>| {
        let is_open = actions.is_open();
        let is_loading = actions.form.read().is_some() && !Piece::Form.is_loaded();
        let has_loaded = was_loading == Some(true) && !is_loading;
        if let Some(dialog) = dialog.get() {
            // After the contents are in, since the browser looks for the field to focus only as the dialog opens.
            request_animation_frame(move || {
                if !is_open || has_loaded {
                    dialog.close();
                }
                if is_open && !dialog.open() {
                    drop(dialog.show_modal());
                }
            });
        }
        is_loading
    });
    view! {
        <dialog class="dialog" aria-labelledby="dialog-title" node_ref=dialog on:cancel=move |_: web_sys::Event| actions.dismiss()>
            {move || actions.form.with(Option::is_some).then(|| Piece::Form.draw())}
            {move || actions.plan.get().map(|plan| plan_view(actions, plan))}
        </dialog>
    }
}

pub fn open_form() -> AnyView {
    let actions = use_actions();
    let Some(mut form) = actions.form.get_untracked() else { return ().into_any() };
    let draft = FormDraft::of(&form);
    if let Some(draft) = &draft {
        draft.resume_edit(&mut form);
    }
    let (title, verb) = form.wording();
    let subject = form.task().map(task_title);
    let fields = fields::of(&form);
    let element = NodeRef::<html::Form>::new();
    let restored = draft.clone().filter(|draft| !draft.is_empty()).map(|draft| {
        let own = draft.clone();
        // Leptos gives a text area its first value a frame late.
        element.on_load(move |element| request_animation_frame(move || own.restore(&element)));
        restored_note(actions, draft)
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(data) = element.get().and_then(|element| FormData::new_with_form(&element).ok()) else { return };
        match form.action(&|name| data.get(name).as_string().unwrap_or_default()) {
            Ok(action) => actions.submit_form(action),
            Err(refusal) => actions.refusals.set(vec![refusal]),
        }
    };
    let submit_by_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            // As a press of the button, so that a repeated one counts once.
            element.get().and_then(|element| dom::within(&element, "footer .primary")).inspect(|button| button.click());
        }
    };
    let has_plan = move || actions.plan.read().is_some();
    // The plan had the focus, and takes it away when it goes.
    Effect::new(move |had_plan: Option<bool>| {
        if had_plan == Some(true)
            && let Some(element) = element.get_untracked()
        {
            // Not from the start, or the form would take the focus from its first field.
            element.set_tab_index(-1);
            request_animation_frame(move || drop(element.focus()));
        }
        has_plan()
    });
    view! {
        <form hidden=has_plan node_ref=element on:submit=submit on:keydown=submit_by_key
            on:input=move |event| draft.iter().for_each(|draft| draft.note(&event))>
            <div><h2 id=move || (!has_plan()).then_some("dialog-title")>{title}</h2> {subject}</div>
            <div class="dialog-body">{fields} {restored}</div>
            <Refusals refusals=actions.refusals />
            {footer(actions, verb)}
        </form>
    }
    .into_any()
}

/// Its line is there from the start, so that nothing moves when the title arrives.
fn task_title(task: TaskKey) -> AnyView {
    let title = RwSignal::new(String::new());
    spawn_local(async move {
        if let Ok(Some(detail)) = calls::task(task, None).await {
            title.try_set(detail.row.title);
        }
    });
    view! { <p class="subject" title=move || title.get()>{move || title.get()}</p> }.into_any()
}

fn restored_note(actions: Actions, draft: FormDraft) -> AnyView {
    let start_again = move |_| {
        draft.discard();
        let form = actions.form.get_untracked();
        let seen = actions.seen.get_value();
        actions.dismiss();
        // A frame later, so that the fields are new ones.
        request_animation_frame(move || {
            actions.form.set(form);
            actions.seen.set_value(seen);
        });
    };
    view! { <p class="muted quiet-buttons restored">"This is what you typed before." <button type="button" class="button" on:click=start_again>"Start again"</button></p> }
        .into_any()
}

fn plan_view(actions: Actions, plan: Plan) -> AnyView {
    let runs = plan.steps.iter().any(|step| matches!(step, Step::Run(_)));
    let confirm = move |event: SubmitEvent| {
        event.prevent_default();
        actions.confirm();
    };
    // The form itself takes the focus, so that a held Enter key cannot confirm what nobody has read.
    let element = NodeRef::<html::Form>::new();
    element.on_load(|element| request_animation_frame(move || drop(element.focus())));
    view! {
        <form class="plan" tabindex="-1" node_ref=element on:submit=confirm>
            <h2 id="dialog-title">{from_home(&plan.title)}</h2>
            <div class="dialog-body">
                {plan_tasks(&plan)}
                <p>{if runs { "This will run: " } else { "This will: " }}</p>
                {plan_steps(plan)}
            </div>
            {footer(actions, "Execute")}
        </form>
    }
    .into_any()
}

/// The tasks that a plan is about, by title.
pub fn plan_tasks(plan: &Plan) -> AnyView {
    let line = |(name, title): (String, &str)| view! { <li><span class="id">{name}</span> " " <span>{title.to_owned()}</span></li> };
    let lines = plan.named_tasks().map(line).collect_view();
    (!plan.tasks.is_empty()).then(|| view! { <ul class="plan-tasks" aria-label="Tasks">{lines}</ul> }).into_any()
}

/// Exactly what a plan will do, and what to know first.
pub fn plan_steps(Plan { steps, cautions, usual_arguments, .. }: Plan) -> AnyView {
    let step = |step: Step| match step {
        Step::Run(command) => view! { <li><code>{command}</code></li> }.into_any(),
        // Later lines are the text that will be written, and like a command that is shown exactly.
        Step::Write(words) => {
            let (what, written) = words.split_at(words.find('\n').unwrap_or(words.len()));
            view! { <li>{from_home(what) + written}</li> }.into_any()
        }
    };
    view! {
        <ul class="steps">{steps.into_iter().map(step).collect_view()}</ul>
        {usual_arguments.map(|usual| view! { <p class="muted">"Each command also gets " <code>{usual}</code> "."</p> })}
        {cautions.into_iter().map(|caution| view! { <p class="caution">{from_home(&caution)} "."</p> }).collect_view()}
    }
    .into_any()
}

fn footer(actions: Actions, verb: &'static str) -> AnyView {
    let live = use_live();
    let is_busy = actions.is_busy;
    view! {
        <footer class="buttons">
            // What is running cannot be called back.
            <button type="button" class="button" on:click=move |_| actions.dismiss()>
                {move || if is_busy.get() { "Hide" } else { "Cancel" }}
            </button>
            <button class="button primary" disabled=move || !live.is_live() aria-busy=move || is_busy.get().to_string()>
                {move || if is_busy.get() { "Working…" } else { verb }}
            </button>
        </footer>
    }
    .into_any()
}
