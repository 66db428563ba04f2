//! The page's end of the action pipeline: one dialog for forms and plans, and a toast for results.

mod controls;
mod dialog;
mod fields;
mod form;
mod form_draft;
mod inputs;
mod planning_forms;
mod run_forms;
mod titles;
mod view_form;
mod worker_forms;

use std::time::Duration;

use forge_model::action::{Action, Fields, Plan, Refusal, Reply, Report, Seen, TaskChange};
use forge_model::ids::TaskKey;
use leptos::task::spawn_local;

pub use controls::{Button, Refusals, RemoveButton, Toast, WriterNote, action_button, form_button, verdict_buttons};
pub use dialog::{ActionDialog, open_form, plan_steps, plan_tasks};
pub use form::Form;
pub use inputs::menu;
pub use planning_forms::{PlanningForm, ProposalPart};

use self::form_draft::FormDraft;
use crate::calls;
use crate::prelude::*;

/// How long the news of a success stays. Anything else stays until it is dismissed.
const TOAST_TIME: Duration = Duration::from_secs(6);
/// By then the button that was pressed has gone or changed.
const REPEAT_TIME: Duration = Duration::from_millis(700);

#[derive(Debug, Clone, PartialEq)]
enum News {
    Working,
    Report(Report),
}

/// The state of the dialog and the toast, through which a page sends every action.
#[derive(Debug, Clone, Copy)]
pub struct Actions {
    form: RwSignal<Option<Form>>,
    /// How the form's task stood when the form opened.
    seen: StoredValue<Option<Seen>>,
    plan: RwSignal<Option<Plan>>,
    /// Why the open form was refused.
    refusals: RwSignal<Vec<Refusal>>,
    /// The dialog is waiting for an answer.
    is_busy: RwSignal<bool>,
    news: RwSignal<Option<News>>,
    /// Counts the dialogs, so that a late answer does not close or fill a later one.
    dialogs: StoredValue<u32>,
    /// What a button has sent, until the page has had time to show its result. Pressing again meanwhile is the same press.
    pressed: StoredValue<Option<Action>>,
    /// The tasks that the latest action left as was asked.
    pub settled: LastingSignal<Vec<TaskKey>>,
}

pub fn provide() {
    provide_context(Actions {
        form: RwSignal::new(None),
        plan: RwSignal::new(None),
        refusals: RwSignal::new(Vec::new()),
        is_busy: RwSignal::new(false),
        news: RwSignal::new(None),
        dialogs: StoredValue::new(0),
        pressed: StoredValue::new(None),
        settled: LastingSignal::new(Vec::new()),
        seen: StoredValue::new(None),
    });
}

pub fn use_actions() -> Actions {
    expect_context()
}

/// The request may have arrived, so this cannot promise that nothing happened.
pub fn unanswered(_: ServerFnError) -> Report {
    Refusal::new("FORGE did not answer, so this may or may not have been done").into()
}

/// Sends an action that is too small to need a plan, and gives what came of it.
pub async fn perform(action: Action) -> Report {
    calls::submit(action).await.map_or_else(unanswered, Reply::into_report)
}

impl Actions {
    pub fn ask(self, form: Form) {
        self.dismiss();
        self.form.set(Some(form));
    }

    /// The form is refused if its task no longer stands as it was `seen`.
    pub fn ask_about(self, form: Form, seen: Seen) {
        self.ask(form);
        self.seen.set_value(Some(seen));
    }

    /// Once the person has been told of a conflict, sending the form again overrides it.
    fn submit_form(self, mut action: Action) {
        let is_informed = self.refusals.read_untracked().iter().any(|refusal| refusal.is_conflict);
        if let Action::ChangeTasks { change, seen, .. } = &mut action {
            *seen = if is_informed { None } else { self.seen.get_value() };
            if let (TaskChange::Edit { from, .. }, true) = (change, is_informed) {
                **from = Fields::default();
            }
        }
        self.send(async move {
            match titles::resolve(&mut action).await? {
                Ok(()) => calls::submit(action).await,
                Err(refusal) => Ok(Reply::Finished(refusal.into())),
            }
        });
    }

    /// Does a small action, or shows the plan of a larger one.
    pub fn submit(self, action: Action) {
        if self.is_busy.get_untracked() || self.pressed.read_value().as_ref() == Some(&action) {
            return;
        }
        self.pressed.set_value(Some(action.clone()));
        self.send(async move {
            let reply = calls::submit(action.clone()).await;
            let was_done = matches!(&reply, Ok(Reply::Finished(report)) if report.refused.is_empty());
            let forget = move || drop(self.pressed.write_value().take_if(|pressed| *pressed == action));
            set_timeout(forget, if was_done { REPEAT_TIME } else { Duration::ZERO });
            reply
        });
    }

    fn confirm(self) {
        if let Some(plan) = self.plan.get_untracked() {
            self.send(async move { calls::confirm(plan.id).await.map(Reply::Finished) });
        }
    }

    fn is_open(self) -> bool {
        self.form.read().is_some() || self.plan.read().is_some()
    }

    fn send(self, request: impl Future<Output = Result<Reply, ServerFnError>> + 'static) {
        if self.is_busy.get_untracked() {
            return;
        }
        let dialog = self.dialogs.get_value();
        let in_dialog = untrack(|| self.is_open());
        self.is_busy.set(in_dialog);
        let draft = self.form.get_untracked().as_ref().and_then(FormDraft::of);
        let sent = draft.as_ref().map(FormDraft::typed);
        self.refusals.set(Vec::new());
        self.news.set((!in_dialog).then_some(News::Working));
        spawn_local(async move {
            let reply = request.await.unwrap_or_else(|error| Reply::Finished(unanswered(error)));
            if let (Reply::Finished(report), Some(draft)) = (&reply, draft)
                && !report.done.is_empty()
                // The form may have been opened again, and typed in, while this was under way.
                && sent == Some(draft.typed())
            {
                draft.discard();
            }
            match reply {
                Reply::Finished(report) if self.dialogs.get_value() != dialog || !in_dialog => self.tell(report),
                Reply::Finished(report) => self.finish(report),
                Reply::Planned(plan) => {
                    self.news.set(None);
                    if self.dialogs.get_value() == dialog {
                        self.is_busy.set(false);
                        self.plan.set(Some(plan));
                    }
                }
            }
        });
    }

    /// A form that was wholly refused comes back as it was filled in.
    fn finish(self, report: Report) {
        self.is_busy.set(false);
        self.plan.set(None);
        if report.done.is_empty() && self.form.read_untracked().is_some() {
            return self.refusals.set(report.refused);
        }
        self.dismiss();
        self.tell(report);
    }

    pub fn tell(self, report: Report) {
        self.settled.set(report.settled.clone());
        let is_routine = report.refused.is_empty() && report.cautions.is_empty();
        let news = Some(News::Report(report));
        self.news.set(news.clone());
        if is_routine {
            set_timeout(
                move || self.news.update(|shown| drop(shown.take_if(|shown| Some(&*shown) == news.as_ref()))),
                TOAST_TIME,
            );
        }
    }

    /// Closes the dialog. An action that is already running goes on, and reports in a toast.
    fn dismiss(self) {
        if self.is_busy.get_untracked() {
            self.news.set(Some(News::Working));
        } else if let Some(plan) = self.plan.get_untracked() {
            spawn_local(async move { drop(calls::cancel(plan.id).await) });
        }
        self.dialogs.update_value(|count| *count += 1);
        self.form.set(None);
        self.seen.set_value(None);
        self.plan.set(None);
        self.refusals.set(Vec::new());
        self.is_busy.set(false);
    }
}
