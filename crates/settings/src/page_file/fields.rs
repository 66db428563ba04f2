//! How a field of the Settings page looks, and what it takes.

use forge_model::settings::Input;
use strum::VariantArray;

pub struct Field {
    pub key: &'static str,
    pub label: &'static str,
    pub input: Input,
    pub usual: String,
    pub hint: &'static str,
}

impl Field {
    pub fn new(key: &'static str, label: &'static str, input: Input) -> Self {
        Self { key, label, input, usual: String::new(), hint: "" }
    }

    /// What holds while it is empty.
    pub fn usually(self, usual: impl ToString) -> Self {
        Self { usual: usual.to_string(), ..self }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

pub fn one_of<T: VariantArray + ToString>() -> Input {
    Input::Choice(T::VARIANTS.iter().map(ToString::to_string).collect())
}
