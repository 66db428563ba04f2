//! What all forms use to show a field and to read it.

use forge_model::action::Refusal;
use forge_model::format::non_empty;
use forge_model::ids::AccountName;
use forge_model::{Timestamp, refuse};

use crate::prelude::*;
use crate::ui::{Choice, Field};

/// A field's value, by its name. It is empty if the form has no such field.
pub(super) type Values<'a> = &'a dyn Fn(&str) -> String;

pub(super) fn given(value: Values<'_>, name: &str) -> Option<String> {
    non_empty(value(name).trim()).map(Into::into)
}

pub fn menu(label: &'static str, name: &'static str, choices: Vec<Choice>, chosen: &str) -> AnyView {
    let option = |Choice { value, label }| {
        let is_chosen = value == chosen;
        view! { <option value=value selected=is_chosen>{label}</option> }
    };
    let options = choices.into_iter().map(option).collect_view();
    view! { <Field label><select name=name>{options}</select></Field> }.into_any()
}

/// There is no field unless there are some to choose from.
pub(super) fn account_menu<'a>(accounts: impl Iterator<Item = &'a AccountName>) -> Option<AnyView> {
    let choices: Vec<Choice> = accounts.map(|name| Choice::new(name, name)).collect();
    (!choices.is_empty()).then(|| menu("Account", "account", choices, ""))
}

/// A `datetime-local` field's value, which is in the browser's zone.
pub(super) fn local_time(text: &str) -> Result<Option<Timestamp>, Refusal> {
    let milliseconds = js_sys::Date::parse(text);
    match Timestamp::from_millisecond(milliseconds as i64) {
        _ if text.is_empty() => Ok(None),
        Ok(time) if milliseconds.is_finite() => Ok(Some(time)),
        _ => refuse!("{text} is not a time that FORGE can keep"),
    }
}
