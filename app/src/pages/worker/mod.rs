//! One worker, beside the list: its screen, its keys, what it is associated with, and what it has done.

mod facts;
mod in_the_way;
mod keyboard;
mod sights;
mod terminal;

use forge_model::access::Right;
use forge_model::action::{Action, Order};
use forge_model::activity::FeedQuery;
use forge_model::ids::{ConversationId, WorkerId};
use forge_model::live::Topic;
use forge_model::views::WorkerDetail;
use forge_model::worker::{Prompt, WorkerState};

use self::sights::Sight;
use super::conversations::own_reader;
use super::feed::FeedTable;
use super::prompt;
use crate::actions::{Button, use_actions};
use crate::calls;
use crate::live::{live_view, may, use_live};
use crate::prelude::*;
use crate::ui::{Empty, StaleNote};
use crate::urls;

#[component]
pub fn WorkerPanel(id: WorkerId, closed: Signal<String>) -> impl IntoView {
    use_live().watch(id.clone());
    let own = id.clone();
    let content = move |detail: Signal<WorkerDetail>| content(own.clone(), detail, closed);
    let zone = use_live().zone;
    let question = Signal::derive(move || (id.clone(), zone.get()));
    view! {
        <aside class="detail worker" aria-label="Worker">
            {live_view(&[Topic::Workers, Topic::Activity], question, |(id, zone)| calls::worker(id, zone), content)}
        </aside>
    }
}

fn content(id: WorkerId, detail: Signal<WorkerDetail>, closed: Signal<String>) -> AnyView {
    let worker = Memo::new(move |_| detail.read().worker.clone());
    let live = use_live();
    Effect::new(move || {
        // A tab that comes back into view goes live again.
        live.connection.track();
        worker.get().inspect(|worker| live.seen_turns.mark(worker));
    });
    let timeline = Memo::new(move |_| detail.read().timeline.clone().unwrap_or_default());
    let name = move || {
        let known = worker.get().map(|worker| worker.full_name());
        known.or_else(|| timeline.read().first()?.worker.clone()).unwrap_or("Worker".into())
    };
    // It stays once the worker has gone, with its last screen.
    let has_pane =
        Memo::new(move |had: Option<&bool>| had == Some(&true) || worker.get().is_some_and(|one| one.pane.is_some()));
    let sees_screens = may(Right::SeeScreens);
    let asked = move || worker.get().and_then(|worker| worker.prompt).filter(|_| sees_screens);
    let asker = id.clone();
    let screen_of = id.clone();
    let ask = move |asked: Prompt| {
        view! { <div class="asking">{prompt::text(&asked)} <div class="buttons">{prompt::options(&asker, &asked)}</div></div> }
    };
    // It too stays once the worker has gone.
    let conversation = Memo::new(move |had: Option<&Option<ConversationId>>| {
        worker.get().map_or(had.cloned().flatten(), |one| one.conversation)
    });
    let has_a_conversation = Signal::derive(move || conversation.read().is_some());
    let sight = sights::use_sight(has_a_conversation, has_pane.into());
    let shows =
        move |own| Memo::new(move |_| sees_screens && sight.get().map_or(own != Sight::Changes, |sight| sight == own));
    let [shows_its_conversation, shows_its_screen, shows_its_changes] =
        [Sight::Conversation, Sight::Screen, Sight::Changes].map(shows);
    let closeup = use_live().closeup;
    // A host that is silent has sent no screen unless it was being watched.
    let has_a_screen = Memo::new(move |_| {
        has_pane.get() && (closeup.read().is_some() || worker.get().is_none_or(|one| one.stale_since.is_none()))
    });
    let changes_of = id.clone();
    let freshness = Memo::new(move |_| detail.read().freshness.clone());
    let all = urls::logs(&FeedQuery { worker: Some(id.to_string()), ..FeedQuery::default() });
    view! {
        <header>
            <h2>{name}</h2>
            <span class="id">{move || worker.get().and_then(|worker| worker.pane)}</span>
            {toolbar(id.clone(), detail)}
            <a class="close" href=closed data-noscroll aria-label="Close"></a>
        </header>
        <Show when=move || worker.read().is_none()>
            <Empty title="This worker has gone"><p>"Its pane was closed, or its agent ended."</p></Empty>
        </Show>
        {move || view! { <StaleNote what="Its state and screen" freshness=freshness.get() /> }}
        {facts::standing(worker)}
        {move || worker.get()?.run.map(|run| view! { <p class="its-run"><a href=urls::run(&run)>"Open its run"</a></p> })}
        {sees_screens.then(|| sights::tabs(sight, has_a_conversation, has_pane.into()))}
        {move || conversation.get().filter(|_| shows_its_conversation.get()).map(|id| untrack(|| own_reader(id.into(), None)))}
        <For each=asked key=|asked| Prompt { selected: None, ..asked.clone() } children=ask />
        {move || shows_its_changes.get().then(|| untrack(|| sights::changes(changes_of.clone(), detail)))}
        {move || (shows_its_screen.get() && has_a_screen.get()).then(|| untrack(|| terminal::terminal(screen_of.clone())))}
        {keyboard::keyboard(id.clone(), detail)}
        {in_the_way::in_the_way(id.clone(), worker)}
        {facts::facts(id, detail)}
        <section>
            <h3>"Timeline" <a class="button" href=all>"All in Logs"</a></h3>
            <Show when=move || !timeline.read().is_empty() fallback=|| view! { <p class="muted">"Nothing yet."</p> }>
                <FeedTable rows=timeline is_of_one_worker=true />
            </Show>
        </section>
    }
    .into_any()
}

/// Its buttons keep their places, so that a change of state never puts another under the pointer.
fn toolbar(id: WorkerId, detail: Signal<WorkerDetail>) -> AnyView {
    let actions = use_actions();
    let button = |label: &'static str, order: Order| {
        let action = Action::Steer { workers: vec![id.clone()], order: order.clone() };
        let meant = order;
        let is_off = Memo::new(move |_| match (&detail.read().worker, &meant) {
            (None, _) => true,
            (Some(worker), _) if worker.is_a_job || worker.stale_since.is_some() => true,
            (Some(worker), Order::Kill) => worker.pane.is_none(),
            (Some(worker), Order::Pause) => {
                worker.paused_at.is_some() || matches!(worker.state, WorkerState::Paused | WorkerState::Dead)
            }
            (Some(worker), order) => order.all_among(std::slice::from_ref(worker)).is_empty(),
        });
        view! { <Button label is_off=is_off on_press=move || actions.submit(action.clone()) /> }
    };
    view! {
        <div class="buttons orders">
            {button("Interrupt", Order::Interrupt)} {button("Pause", Order::Pause)} {button("Resume", Order::Resume)} {button("Stop…", Order::Kill)}
        </div>
    }
    .into_any()
}
