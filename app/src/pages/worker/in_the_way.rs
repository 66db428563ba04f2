//! The text in a worker's input box, which keeps any message from being sent.

use forge_model::action::{Action, Order};
use forge_model::ids::WorkerId;
use forge_model::worker::Worker;

use crate::actions::action_button;
use crate::prelude::*;

pub fn in_the_way(id: WorkerId, worker: Memo<Option<Worker>>) -> AnyView {
    let typed = Memo::new(move |_| worker.read().as_ref()?.input_text.clone());
    // Other text gets another button, so a press clears only what was shown beside it.
    let shown = move |text: String| {
        let clear = Action::Steer { workers: vec![id.clone()], order: Order::Clear { text: text.clone() } };
        view! {
            <div class="asking" role="group" aria-label="Text in its input box">
                <p>"This is in its input box. Send and Resume are refused until it is cleared, or sent with Enter."</p>
                <pre class="steps">{text}</pre>
                <div class="buttons">{action_button("Clear this text".into(), clear)}</div>
            </div>
        }
    };
    view! { <For each=move || typed.get() key=String::clone children=shown /> }.into_any()
}
