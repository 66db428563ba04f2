//! Children that are erased by our [`IntoAny`], and a `Show` that is compiled once and not for each use.

use std::sync::Arc;

use leptos::children::{ChildrenOptContainer, ToChildren};
use leptos::prelude::{AnyView, Get, IntoView, Memo, RenderHtml, ViewFn, component};

use super::IntoAny;

pub struct Children(Box<dyn FnOnce() -> AnyView + Send>);

impl Children {
    pub fn run(self) -> AnyView {
        (self.0)()
    }
}

impl<F: FnOnce() -> V + Send + 'static, V: RenderHtml> ToChildren<F> for Children {
    fn to_children(view: F) -> Self {
        Self(Box::new(move || view().into_any()))
    }
}

impl<V: RenderHtml + 'static> ToChildren<ChildrenOptContainer<V>> for Children {
    fn to_children(view: ChildrenOptContainer<V>) -> Self {
        Self(Box::new(move || view.0.into_any()))
    }
}

#[derive(Clone)]
pub struct ChildrenFn(Arc<dyn Fn() -> AnyView + Send + Sync>);

impl ChildrenFn {
    pub fn run(&self) -> AnyView {
        (self.0)()
    }
}

impl<F: Fn() -> V + Send + Sync + 'static, V: RenderHtml> ToChildren<F> for ChildrenFn {
    fn to_children(view: F) -> Self {
        Self(Arc::new(move || view().into_any()))
    }
}

impl<V: RenderHtml + Clone + Sync + 'static> ToChildren<ChildrenOptContainer<V>> for ChildrenFn {
    fn to_children(view: ChildrenOptContainer<V>) -> Self {
        Self(Arc::new(move || view.0.clone().into_any()))
    }
}

#[component]
pub fn Show(
    when: impl Fn() -> bool + Send + Sync + 'static,
    #[prop(optional, into)] fallback: ViewFn,
    children: ChildrenFn,
) -> impl IntoView {
    either(Box::new(when), children, fallback)
}

fn either(when: Box<dyn Fn() -> bool + Send + Sync>, children: ChildrenFn, fallback: ViewFn) -> impl IntoView {
    let is_shown = Memo::new(move |_| when());
    move || if is_shown.get() { children.run() } else { fallback.run() }
}
