//! The theme. Each browser keeps its own, and a script in the document's head applies it before anything is drawn.

use crate::prelude::*;

pub const THEMES: [&str; 6] = ["System", "Light", "Dark", "Cyberpunk", "Forest", "Ocean"];
#[cfg(feature = "ssr")]
pub const APPLY: &str = "try{document.documentElement.dataset.theme=localStorage.getItem('forge-theme')??''}catch{}";

/// The chosen colour scheme, as a context.
#[derive(Debug, Clone, Copy)]
pub struct Theme(RwSignal<String>);

impl Theme {
    pub fn new() -> Self {
        let chosen = RwSignal::new("system".to_owned());
        let applied = || document().document_element()?.get_attribute("data-theme").filter(|name| !name.is_empty());
        Effect::new(move || applied().map_or((), |name| chosen.set(name)));
        Self(chosen)
    }

    pub fn choose(self, name: &str) {
        let name = name.to_ascii_lowercase();
        // Where nothing can be stored, it lasts as long as the tab.
        let _ = window().local_storage().ok().flatten().map(|storage| storage.set_item("forge-theme", &name));
        let _ = document().document_element().map(|root| root.set_attribute("data-theme", &name));
        self.0.set(name);
    }
}

#[component]
pub fn ThemeMenu() -> impl IntoView {
    let theme = expect_context::<Theme>();
    let option = move |name: &'static str| {
        view! { <option value=name.to_ascii_lowercase() prop:selected=move || theme.0.read().eq_ignore_ascii_case(name)>{if name == THEMES[0] { "System theme" } else { name }}</option> }
    };
    view! {
        <label data-icon="theme"><select aria-label="Theme" on:change=move |event| theme.choose(&event_target_value(&event))>{THEMES.map(option)}</select></label>
    }
}
