//! What was typed in a form that was closed unsent. It is back when the same form opens again.

use std::collections::BTreeMap;

use forge_model::ids::TaskKey;
use js_sys::Reflect;
use web_sys::Element;

use super::Form;
use crate::dom;
use crate::drafts::Draft;
use crate::prelude::*;

/// Only the fields that were changed, by name, so that an edit does not bring back a task's old values.
#[derive(Debug, Clone)]
pub struct FormDraft(Draft);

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
            _ => return None,
        };
        Some(Self(Draft::of(subject)))
    }

    fn values(&self) -> BTreeMap<String, String> {
        serde_json::from_slice(self.0.text().unwrap_or_default().as_bytes()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.text().is_none()
    }

    /// For a form's `input` event.
    pub fn note(&self, event: &web_sys::Event) {
        let Some(name) = event_target::<Element>(event).get_attribute("name") else { return };
        let mut values = self.values();
        values.insert(name, event_target_value(event));
        self.0.keep(&serde_json::to_string(&values).unwrap_or_default());
    }

    pub fn restore(&self, form: &Element) {
        for (name, value) in self.values() {
            let Some(field) = dom::within(form, &format!(r#"[name="{name}"]"#)) else { continue };
            // Inputs, menus and text areas each have their own type.
            let _ = Reflect::set(&field, &"value".into(), &value.into());
            if let Ok(Some(fold)) = field.closest("details") {
                let _ = fold.set_attribute("open", "");
            }
        }
    }

    pub fn discard(&self) {
        self.0.discard();
    }
}
