//! Answers the Workers page, and a worker's panel.

use forge_agents::status_line;
use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::activity::FeedQuery;
use forge_model::health::Freshness;
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::views::{SpawnChoices, WorkerDetail, WorkersView};
use forge_model::worker::{Occupant, Pane, Worker};

use super::feed::entries;
use super::places::shown;
use crate::session::{PAGE_WAIT, Session};
use crate::todays_spend::workers_today;

const TIMELINE_ENTRIES: usize = 30;

pub async fn workers_view(session: &Session) -> WorkersView {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let places = &snapshot.places;
    let tmux = places
        .tmux_socket
        .as_ref()
        .map_or("the default tmux server".into(), |socket| format!("tmux at {}", shown(places, socket)));
    WorkersView {
        workers: workers_today(session, &snapshot).await,
        freshness: snapshot.workers_freshness.clone(),
        hosts: snapshot.hosts.to_vec(),
        searched: vec![tmux, shown(places, &places.status_folder)],
    }
}

pub async fn worker_detail(session: &Session, id: WorkerId) -> WorkerDetail {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let worker = snapshot.worker(&id);
    // A run writes its entries under its name, whichever pane it is in.
    let whose =
        worker.filter(|worker| worker.run.is_some()).map_or_else(|| id.to_string(), |worker| worker.name.clone());
    let query = FeedQuery { worker: Some(whose), ..FeedQuery::default() };
    let pane = worker.and_then(|worker| worker.pane_among(&snapshot.fleet.panes));
    let is_in_reach = worker.is_some_and(|worker| worker.stale_since.is_none());
    let typable = pane.filter(|_| is_in_reach && session.who.may(Right::Act));
    let note = snapshot.notes.get(&id);
    WorkerDetail {
        worker: workers_today(session, &snapshot).await.into_iter().find(|worker| worker.id == id),
        freshness: match worker {
            Some(&Worker { stale_since: Some(as_of), .. }) => Freshness::Stale { as_of },
            Some(worker) if pane.is_some() && worker.host.is_local() => snapshot.workers_freshness.clone(),
            _ => Freshness::Live,
        },
        takes_keys: typable.is_some_and(|pane| matches!(pane.occupant, Occupant::Agent(_) | Occupant::Program)),
        takes_messages: typable.is_some_and(takes_messages),
        lacks_a_status_line: session.who.may(Right::Share)
            && worker.is_some_and(|one| {
                one.host.is_local() && one.agent == Some(status_line::AGENT) && one.context_percent.is_none()
            }),
        candidates: pane.and_then(|pane| pane.agent()).map(|process| process.candidates.clone()).unwrap_or_default(),
        is_corrected: note.is_some_and(|note| note.correction.is_some() || note.conversation.is_some()),
        timeline: entries(session, query, TIMELINE_ENTRIES).await.ok(),
    }
}

fn takes_messages(pane: &Pane) -> bool {
    let has_known_keys = pane.agent().is_some_and(|process| forge_agents::screen::keys(process.agent).is_some());
    has_known_keys || pane.occupant == Occupant::RunLoop
}

/// What the page shows until the stream brings the screen in colour.
pub async fn plain_screen(session: &Session, id: WorkerId) -> String {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let pane = snapshot.worker(&id).and_then(|worker| worker.pane_among(&snapshot.fleet.panes));
    pane.and_then(|pane| pane.text.as_deref()).unwrap_or_default().into()
}

pub async fn spawn_choices(session: &Session) -> Result<SpawnChoices, Refusal> {
    session.settled(Topic::Workers, PAGE_WAIT).await;
    session.hub.node.spawn_choices().await
}
