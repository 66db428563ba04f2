//! Answers the Plan page. A goal is a prompt, so the snapshot of a viewer has no plannings.

use forge_model::graph::{Arrow, Drawing, Group, Look, Node, NodeKind, Scene, touched_by_arrows};
use forge_model::ids::{PlanningId, TaskKey, WorkspaceName};
use forge_model::live::Topic;
use forge_model::planning::{Breakdown, Planning, PlanningDetail, PlanningRow, PlanningsView, Proposal, Subject};
use forge_model::worker::Agent;
use forge_render::{layout, markdown};

use crate::session::{PAGE_WAIT, Session};
use crate::snapshot::Snapshot;

pub async fn plannings_view(session: &Session) -> PlanningsView {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let writable = snapshot.boards.iter().map(|board| &board.workspace).filter(|known| known.writer.can_write());
    let launchers = session.hub.node.spawn_choices().await.map(|choices| choices.launchers).unwrap_or_default();
    let mut agents: Vec<Agent> = launchers.iter().filter_map(|launcher| launcher.name.parse().ok()).collect();
    agents.sort_by_key(|&agent| Some(agent) != snapshot.config.running.agent);
    PlanningsView {
        rows: snapshot.runs.plannings.iter().rev().filter_map(|planning| row(&snapshot, planning)).collect(),
        workspaces: writable.map(|known| known.name.clone()).collect(),
        agents,
    }
}

pub async fn planning_detail(session: &Session, id: PlanningId) -> Option<PlanningDetail> {
    let snapshot = session.settled(Topic::Workers, PAGE_WAIT).await;
    let planning = Planning::clone(snapshot.runs.plannings.iter().find(|planning| planning.id == id)?);
    let row = row(&snapshot, &planning)?;
    let layouts = session.hub.layouts.clone();
    Some(forge_host::blocking(move || detail(planning, row, &layouts)).await)
}

/// `None` if its workspace is not shown.
fn row(snapshot: &Snapshot, planning: &Planning) -> Option<PlanningRow> {
    let board = snapshot.boards.iter().find(|board| board.workspace.path == planning.workspace_folder)?;
    Some(PlanningRow {
        id: planning.id.clone(),
        workspace: board.workspace.name.clone(),
        title: planning.title(),
        state: planning.state.clone(),
        since: planning.since,
        has_a_proposal: planning.proposal.is_some(),
        was_stopped: planning.was_stopped,
        cost: (planning.totals.calls > 0).then(|| planning.totals.cost_text()),
    })
}

fn detail(planning: Planning, row: PlanningRow, layouts: &layout::Cache) -> PlanningDetail {
    let (descriptions, drawing) = match &planning.proposal {
        Some(Proposal::Breakdown(breakdown)) => {
            let texts =
                [&breakdown.epic.description].into_iter().chain(breakdown.tasks.iter().map(|task| &task.description));
            (
                texts.map(|text| markdown::render(text)).collect(),
                layout::draw(scene(breakdown, &row.workspace), layouts),
            )
        }
        Some(Proposal::Enrichment(enrichment)) => {
            (vec![markdown::render(&enrichment.whole_description())], Drawing::default())
        }
        None => (Vec::new(), Drawing::default()),
    };
    let model = planning.settings.model.map(|model| format!(", with {model}")).unwrap_or_default();
    PlanningDetail {
        goal: match planning.subject {
            Subject::Goal(goal) if goal != row.title => Some(goal),
            _ => None,
        },
        row,
        planner: format!("{}{model}", planning.settings.driver),
        budget_usd: planning.settings.budget_usd,
        notes: planning.notes,
        problem: planning.problem,
        steps: planning.steps,
        proposal: planning.proposal,
        revision: planning.revision,
        before: planning.before,
        descriptions,
        drawing,
    }
}

fn scene(breakdown: &Breakdown, workspace: &WorkspaceName) -> Scene {
    let mut scene = Scene::default();
    for (to, task) in breakdown.tasks.iter().enumerate() {
        scene.nodes.push(Node {
            key: TaskKey { workspace: workspace.clone(), id: task.key.0.as_str().into() },
            title: task.title.clone(),
            // No store has it yet.
            kind: NodeKind::Missing,
            hidden: None,
            is_critical: false,
            in_cycle: false,
            is_match: false,
            is_outside: false,
        });
        let arrow = |from| Arrow { from, to, look: Look::Waiting, is_across: false };
        scene.arrows.extend(breakdown.blockers_of(to).into_iter().map(arrow));
    }
    let has_arrow = touched_by_arrows(scene.nodes.len(), &scene.arrows);
    let alone: Vec<usize> = (0..scene.nodes.len()).filter(|&place| !has_arrow[place]).collect();
    if !alone.is_empty() {
        scene.groups.push(Group { heading: None, nodes: alone });
    }
    scene
}
