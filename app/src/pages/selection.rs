//! Ticked rows, and the bar that acts on them.

use forge_model::access::Right;

use crate::live::may;
use crate::prelude::*;

/// The rows that are ticked in a table.
#[derive(Debug)]
pub struct Selection<K: Send + Sync + 'static> {
    pub ticked: LastingSignal<Vec<K>>,
}

impl<K: Send + Sync> Clone for Selection<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Send + Sync> Copy for Selection<K> {}

impl<K: Clone + PartialEq + Send + Sync> Selection<K> {
    pub fn new() -> Self {
        Self { ticked: LastingSignal::new(Vec::new()) }
    }

    /// An action must not reach what the person can no longer see.
    pub fn keep_only(self, shown: &[K]) {
        self.ticked.write().retain(|key| shown.contains(key));
    }

    /// A box that is ticked when all of `keys` are.
    pub fn checkbox(self, label: String, keys: Signal<Vec<K>>) -> AnyView {
        if !may(Right::Act) {
            return ().into_any();
        }
        let toggle = move |event| {
            let keys = keys.get();
            let mut ticked = self.ticked.write();
            ticked.retain(|key| !keys.contains(key));
            if event_target_checked(&event) {
                ticked.extend(keys);
            }
        };
        let is_ticked =
            move || !keys.read().is_empty() && keys.read().iter().all(|key| self.ticked.read().contains(key));
        view! { <label data-repeats><input type="checkbox" aria-label=label prop:checked=is_ticked on:change=toggle /></label> }
            .into_any()
    }
}

#[component]
pub fn SelectionBar<K: Send + Sync + 'static>(
    selection: Selection<K>,
    label: &'static str,
    children: ChildrenFn,
) -> impl IntoView {
    let ticked = selection.ticked;
    view! {
        <Show when=move || !ticked.read().is_empty()>
            <div class="selection-bar buttons" role="toolbar" aria-label=label>
                <strong>{move || ticked.read().len()} " selected"</strong>
                {children.run()}
                <button class="close" aria-label="Clear the selection" on:click=move |_| ticked.set(Vec::new())></button>
            </div>
        </Show>
    }
}
