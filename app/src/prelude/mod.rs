//! Leptos's prelude, with some names replaced by ones that make a smaller WASM module or keep less memory.

mod children;
mod erased;
mod lasting;
mod list;

pub use leptos::prelude::*;

pub use self::children::{Children, ChildrenFn, Show};
pub use self::erased::IntoAny;
pub use self::lasting::{Lasting, LastingSignal};
pub use self::list::For;
