//! What a worker's panel shows of it: its conversation, its screen or its changes.

use forge_model::action::Refusal;
use forge_model::ids::WorkerId;
use forge_model::run::{ChangesOf, Outline};
use forge_model::views::WorkerDetail;
use strum::VariantArray;

use crate::calls;
use crate::live::live_view;
use crate::pages::changes::{files, refusal};
use crate::prelude::*;
use crate::ui::Tab;
use crate::urls::{WorkersPlace, parameter, use_parameters};

/// As in the styles.
const PHONE: &str = "(max-width: 760px)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Sight {
    Conversation,
    Screen,
    Changes,
}

/// The one in the URL. Without that it is the conversation on a phone, and else the screen. The server cannot tell
/// which, so it gives `None`, draws both and leaves the choice to the styles.
pub fn use_sight(has_a_conversation: Signal<bool>, has_a_screen: Signal<bool>) -> Memo<Option<Sight>> {
    let parameters = use_parameters();
    let is_on_a_phone = RwSignal::new(None);
    Effect::new(move || {
        is_on_a_phone.set(Some(window().match_media(PHONE).ok().flatten().is_some_and(|query| query.matches())))
    });
    Memo::new(move |_| {
        let chosen =
            parameter(&parameters.read(), "view").and_then(|word| forge_model::parse_word(word, "a view").ok());
        match (chosen, has_a_conversation.get()) {
            (None | Some(Sight::Conversation), false) => Some(Sight::Screen),
            (None | Some(Sight::Screen), true) if !has_a_screen.get() => Some(Sight::Conversation),
            (None, true) => is_on_a_phone.get().map(|is_so| if is_so { Sight::Conversation } else { Sight::Screen }),
            (chosen, _) => chosen,
        }
    })
}

pub fn tabs(sight: Memo<Option<Sight>>, has_a_conversation: Signal<bool>, has_a_screen: Signal<bool>) -> AnyView {
    let parameters = use_parameters();
    let tab = move |&own: &Sight| {
        let href = Signal::derive(move || {
            format!("{}&view={}", WorkersPlace::read(&parameters.read()).url(), own.to_string().to_lowercase())
        });
        let is_current = Signal::derive(move || sight.get() == Some(own));
        let is_offered = move || match own {
            Sight::Conversation => has_a_conversation.get(),
            Sight::Screen => has_a_screen.get() || !has_a_conversation.get(),
            Sight::Changes => true,
        };
        view! { <Show when=is_offered><Tab label=own.to_string() href is_current /></Show> }
    };
    view! { <nav class="tabs sights" aria-label="Views of the worker">{Sight::VARIANTS.iter().map(tab).collect_view()}</nav> }.into_any()
}

/// They are asked for again whenever the worker has done something.
pub fn changes(id: WorkerId, detail: Signal<WorkerDetail>) -> AnyView {
    let of = StoredValue::new(ChangesOf::Worker(id));
    let question = Signal::derive(move || {
        let latest =
            detail.read().timeline.as_ref().and_then(|all| all.first().map(|entry| (entry.id.clone(), entry.ended_at)));
        (of.get_value(), latest)
    });
    let outline = move |found: Signal<Result<Outline, Refusal>>| {
        (move || found.get().map_or_else(refusal, |changes| untrack(|| files(of.get_value(), changes, None))))
            .into_any()
    };
    view! { <div class="its-changes">{live_view(&[], question, |(of, _)| calls::changes(of), outline)}</div> }
        .into_any()
}
