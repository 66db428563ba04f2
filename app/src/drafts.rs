//! What has been typed and not yet sent. It outlasts a reload, and goes with the tab.

use web_sys::Storage;

use crate::prelude::*;

/// One field's text.
#[derive(Debug, Clone)]
pub struct Draft(String);

fn storage() -> Option<Storage> {
    window().session_storage().ok()?
}

impl Draft {
    /// `subject` tells it from all others, such as the comment on one task.
    pub fn of(subject: impl std::fmt::Display) -> Self {
        Self(format!("forge-draft:{subject}"))
    }

    pub fn text(&self) -> Option<String> {
        storage()?.get_item(&self.0).ok()?
    }

    /// A text that the storage has no room for still stays in its field.
    pub fn keep(&self, text: &str) {
        let _ = storage().map(|storage| storage.set_item(&self.0, text));
    }

    pub fn discard(&self) {
        let _ = storage().map(|storage| storage.remove_item(&self.0));
    }

    /// Fills a text area in, unless something was typed there while the page was loading.
    pub fn restore(&self, field: &web_sys::HtmlTextAreaElement) {
        match self.text() {
            Some(text) if field.value().is_empty() => field.set_value(&text),
            _ => self.keep(&field.value()),
        }
    }
}
