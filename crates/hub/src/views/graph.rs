//! Answers the Graph page.

use forge_model::graph::{self, GraphQuery};
use forge_model::live::Topic;
use forge_model::task::Kind;
use forge_model::views::GraphView;
use forge_model::worker::Crew;
use forge_render::layout;

use crate::session::{PAGE_WAIT, Session};

const MOST_EPICS: usize = 200;

pub async fn graph_view(session: &Session, query: GraphQuery) -> GraphView {
    let snapshot = session.settled(Topic::Tasks, PAGE_WAIT).await;
    let layouts = session.hub.layouts.clone();
    forge_host::blocking(move || {
        let scene = graph::scene(&snapshot.boards, &Crew::new(&snapshot.workers), &query);
        let boards = snapshot.boards.iter();
        let in_scope = boards.filter(|board| query.scope.workspace().is_none_or(|name| *name == board.workspace.name));
        let epics = in_scope.flat_map(|board| board.tasks()).filter(|task| task.record().kind == Kind::Epic);
        let epics = epics.filter(|epic| query.with_done || !epic.is_finished()).take(MOST_EPICS);
        let mut epics: Vec<_> = epics.map(|epic| (epic.key(), epic.record().title.clone())).collect();
        epics.sort_by(|(_, a), (_, b)| a.cmp(b));
        let workspaces = snapshot.boards.iter().map(|board| board.workspace.clone()).collect();
        GraphView { drawing: layout::draw(scene, &layouts), workspaces, epics, query }
    })
    .await
}
