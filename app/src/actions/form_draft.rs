//! What was typed in a form that was closed unsent. It is back when the same form opens again.

use forge_model::action::Fields;
use forge_model::ids::TaskKey;
use js_sys::Reflect;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;
use web_sys::Element;

use super::Form;
use crate::dom;
use crate::drafts::Draft;
use crate::prelude::*;

/// Keeps what is typed in a form until it has been sent.
#[derive(Debug, Clone)]
pub struct FormDraft {
    draft: Draft,
    /// For an edit, the task as it is now.
    task: Option<Fields>,
}

/// What a form's fields hold at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Typed {
    /// The fields that were changed, by name.
    values: Vec<(String, String)>,
    /// For an edit, the task as it was when the typing began.
    from: Option<Fields>,
}

impl FormDraft {
    /// Only the forms in which people write have one.
    pub fn of(form: &Form) -> Option<Self> {
        let key = |task: &TaskKey| format!("{}/{}", task.workspace, task.id);
        let subject = match form {
            Form::Create { parent: None, .. } => "new task".into(),
            Form::Create { parent: Some(parent), .. } => format!("child of {parent}"),
            Form::Edit { task, .. } => format!("edit of {}", key(task)),
            Form::Close { tasks, .. } => format!("close of {}", tasks.iter().map(key).collect::<Vec<_>>().join(" ")),
            Form::Message(workers) => format!("message to {workers:?}"),
            Form::Reply(worker, prompt) => format!("reply to {worker} on {}", prompt.text),
            Form::Answer(ask, _) => format!("answer to {}", key(ask)),
            Form::NeedsWork(run) => format!("note for {run}"),
            Form::Planning(form) => form.subject(),
            _ => return None,
        };
        let task = if let Form::Edit { from, .. } = form { Some(from.clone()) } else { None };
        Some(Self { draft: Draft::of(subject), task })
    }

    pub fn typed(&self) -> Typed {
        serde_json::from_slice(self.draft.text().unwrap_or_default().as_bytes()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.draft.text().is_none()
    }

    /// An edit goes on from the task as it then was, so that someone else's change meanwhile is a conflict and is not lost.
    pub fn resume_edit(&self, form: &mut Form) {
        if let (Form::Edit { from, .. }, Some(earlier)) = (form, self.typed().from) {
            *from = earlier;
        }
    }

    /// For a form's `input` event.
    pub fn note(&self, event: &web_sys::Event) {
        let Some(name) = event_target::<Element>(event).get_attribute("name") else { return };
        let mut typed = self.typed();
        typed.from = typed.from.or_else(|| self.task.clone());
        typed.values.retain(|(known, _)| *known != name);
        typed.values.push((name, event_target_value(event)));
        self.draft.keep(&serde_json::to_string(&typed).unwrap_or_default());
    }

    pub fn restore(&self, form: &Element) {
        // Inputs, menus and text areas each have their own type.
        let property = JsValue::from("value");
        for (name, value) in self.typed().values {
            let Some(field) = dom::within(form, &format!(r#"[name="{name}"]"#)) else { continue };
            let usual = Reflect::get(&field, &property).unwrap_or_default();
            let value = JsValue::from(value);
            let _ = Reflect::set(&field, &property, &value);
            // A menu may no longer have that choice.
            if Reflect::get(&field, &property) != Ok(value) {
                let _ = Reflect::set(&field, &property, &usual);
            }
            if let Ok(Some(fold)) = field.closest("details") {
                let _ = fold.set_attribute("open", "");
            }
        }
    }

    pub fn discard(&self) {
        self.draft.discard();
    }
}
