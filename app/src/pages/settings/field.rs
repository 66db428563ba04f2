//! One setting's field, with where its value comes from and what is wrong with it.

use forge_model::action::{Action, Refusal};
use forge_model::settings::{Input, Origin, Setting, SettingsChange};

use crate::actions::action_button;
use crate::live::from_home;
use crate::prelude::*;
use crate::ui::with_code;

/// What its control holds until the person changes it. A secret's is empty.
pub fn first_text(setting: &Setting) -> String {
    match setting.text.clone().unwrap_or_default() {
        text if text.is_empty() && setting.input == Input::Switch => setting.usual.clone(),
        text => text,
    }
}

pub fn origin_mark(origin: &Origin) -> Option<AnyView> {
    let words = match origin {
        Origin::Default => return None,
        Origin::File(name) => format!("From {name}"),
        Origin::Page => "Set here".into(),
        Origin::PageOverFile(Some(replaced)) => format!("Set here, in place of {replaced} in config.yaml"),
        Origin::PageOverFile(None) => "Set here, in place of config.yaml's".into(),
    };
    Some(view! { <span class="chip" class:kind=matches!(origin, Origin::File(_))>{words}</span> }.into_any())
}

pub fn field(setting: Setting, refusals: RwSignal<Vec<Refusal>>) -> AnyView {
    let text = first_text(&setting);
    let Setting { key, label, hint, input, usual, text: shown, origin } = setting;
    let own = key.clone();
    let mistake = Memo::new(move |_| {
        refusals.read().iter().find(|refusal| refusal.field.as_deref() == Some(&own)).map(ToString::to_string)
    });
    let is_invalid = move || mistake.read().is_some().then_some("true");
    let id = format!("setting-{key}");
    let notes = format!("{id}-notes");
    let is_a_switch = input == Input::Switch;
    let undo = match origin {
        Origin::PageOverFile(_) => Some("Use config.yaml's"),
        Origin::Page if shown.is_none() => Some("Remove"),
        _ => None,
    };
    let undo = undo.map(|label| {
        action_button(label.into(), Action::Configure(SettingsChange::Set([(key.clone(), String::new())].into())))
    });
    let control = match input {
        Input::Switch => view! { <input type="checkbox" id=id.clone() name=key value="true" checked=text == "true" aria-describedby=notes.clone() /> }.into_any(),
        Input::Choice(mut words) => {
            // The file may have it in another spelling.
            if !text.is_empty() && !words.contains(&text) {
                words.push(text.clone());
            }
            let none = if usual.is_empty() { "Choose…".into() } else { format!("Default: {usual}") };
            let option = |word: String| view! { <option value=word.clone() selected=word == text>{word.clone()}</option> };
            view! {
                <select id=id.clone() name=key aria-invalid=is_invalid aria-describedby=notes.clone()>
                    <option value="">{none}</option> {words.into_iter().map(option).collect_view()}
                </select>
            }
            .into_any()
        }
        Input::Text | Input::Number | Input::Secret => {
            let placeholder = if shown.is_none() { "Set, and not shown. Type to replace it".into() } else { usual };
            let mode = (input == Input::Number).then_some("decimal");
            view! {
                <input id=id.clone() name=key value=text placeholder=placeholder inputmode=mode autocomplete="off" autocapitalize="none" spellcheck="false"
                    aria-invalid=is_invalid aria-describedby=notes.clone() />
            }
            .into_any()
        }
    };
    view! {
        <div class="setting" class:is-switch=is_a_switch>
            <label for=id>{label}</label>
            {control}
            <div class="notes" id=notes>
                {move || mistake.get().map(|words| view! { <p class="mistake" role="alert">{with_code(&from_home(&words))} "."</p> })}
                {(!hint.is_empty()).then(|| view! { <p class="muted">{hint}</p> })}
                <div class="quiet-buttons">{origin_mark(&origin)} {undo}</div>
            </div>
        </div>
    }
    .into_any()
}
