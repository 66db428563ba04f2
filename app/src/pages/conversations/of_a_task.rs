//! The conversations that worked on a task, in its panel.

use forge_model::action::Refusal;
use forge_model::conversation::{ConversationQuery, ConversationsView, Summary};
use forge_model::ids::{ConversationId, TaskKey};
use forge_model::live::Topic;

use super::place::ConversationsPlace;
use super::reader::own_reader;
use super::table::title_of;
use crate::calls;
use crate::live::live_view;
use crate::prelude::*;
use crate::ui::Time;

pub fn of_a_task(task: TaskKey) -> AnyView {
    let query = ConversationQuery {
        bead: Some(task.id.clone()),
        workspace: Some(task.workspace),
        ..ConversationQuery::default()
    };
    let all = ConversationsPlace { query: query.clone(), ..ConversationsPlace::default() }.url();
    let bead = StoredValue::new(task.id);
    let section = move |view: Signal<Result<ConversationsView, Refusal>>| {
        let rows = Memo::new(move |_| view.get().map(|view| view.found.rows).unwrap_or_default());
        let row = move |id: ConversationId| {
            let own = id.clone();
            let heading = Memo::new(move |_| {
                rows.read().iter().find(|row| row.id == own).map(|row: &Summary| (title_of(row), row.last_call_at))
            });
            let is_wanted = RwSignal::new(false);
            view! {
                <details class="file subagent">
                    <summary on:click=move |_| is_wanted.maybe_update(|is_wanted| !std::mem::replace(is_wanted, true))>
                        {move || heading.get().map(|(title, at)| view! { <span>{title}</span> <span class="muted number"><Time at=Some(at) /></span> })}
                    </summary>
                    {move || is_wanted.get().then(|| untrack(|| own_reader(id.clone().into(), Some(bead.get_value()))))}
                </details>
            }
        };
        let ids = move || rows.read().iter().map(|row| row.id.clone()).collect::<Vec<_>>();
        view! {
            <section class="its-conversations" aria-label="Conversations" hidden=move || rows.read().is_empty()>
                <h3>"Conversations" <a class="button" href=all.clone()>"Open"</a></h3>
                <For each=ids key=Clone::clone children=row />
            </section>
        }
        .into_any()
    };
    live_view(&[Topic::Costs], Signal::stored(query), |query| calls::conversations(query, None), section)
}
