//! Leptos's prelude, with four of its names replaced by ones that make a smaller WASM module.

mod children;
mod erased;

pub use leptos::prelude::*;

pub use self::children::{Children, ChildrenFn, Show};
pub use self::erased::IntoAny;
