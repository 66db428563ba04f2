//! Keeps what an agent printed, ran or was told from people whose link does not show screens.

mod redactions;

use std::sync::Arc;

use crate::access::{Right, Who};
use crate::refusal::Refusal;

/// A value with private text in it. It cannot be serialised, printed or read until a method here has decided who gets it.
#[derive(Clone)]
pub struct Private<T>(T);

impl<T> Private<T> {
    pub fn new(whole: T) -> Self {
        Self(whole)
    }

    /// All of it, or a refusal.
    pub fn shown_to(self, who: &Who) -> Result<T, Refusal> {
        who.check(Right::SeeScreens).map(|()| self.0)
    }

    /// As much of it as this person may see.
    pub fn redacted_for(self, who: &Who) -> T
    where
        T: Redact,
    {
        if who.may(Right::SeeScreens) { self.0 } else { self.0.redacted() }
    }
}

impl<T> std::fmt::Debug for Private<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Private")
    }
}

/// Makes a copy with no private text. Write it with [`showing!`], and never with `..`, so that a new field needs a decision.
pub trait Redact {
    fn redacted(&self) -> Self;
}

/// Builds a struct from the fields of `$whole` that are named before the `;`, and from the values after it.
#[macro_export]
macro_rules! showing {
    ($whole:expr => $type:ident { $($shown:ident),*; $($others:tt)* }) => {
        $type { $($shown: $whole.$shown.clone(),)* $($others)* }
    };
}

impl<T: Redact> Redact for Option<T> {
    fn redacted(&self) -> Self {
        self.as_ref().map(T::redacted)
    }
}

impl<T: Redact> Redact for Vec<T> {
    fn redacted(&self) -> Self {
        self.iter().map(T::redacted).collect()
    }
}

impl<T: Redact> Redact for Arc<T> {
    fn redacted(&self) -> Self {
        Self::new(T::redacted(self))
    }
}

impl<T: Redact> Redact for Arc<[T]> {
    fn redacted(&self) -> Self {
        self.iter().map(T::redacted).collect()
    }
}
