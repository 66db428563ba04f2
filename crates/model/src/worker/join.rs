//! Joins panes, status files, tasks and spend into one row for each worker.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Certainty::{Ambiguous, Exact, Inferred};
use super::{
    AgentProcess, Evidence, Fleet, Liveness, NamePattern, Occupant, Pane, StatusFile, Tier, Worker, WorkerState, state,
};
use crate::ids::{ConversationId, TaskId, WorkspaceName};
use crate::spend::ConversationSpend;
use crate::task::{Board, BoardTask};
use crate::workspace::FolderMap;

/// All that the join needs besides the fleet itself.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub patterns: &'a [NamePattern],
    pub boards: &'a [Arc<Board>],
    pub folders: &'a FolderMap,
    /// Today's spend by conversation, if the ledger has been read.
    pub spend: Option<&'a HashMap<ConversationId, ConversationSpend>>,
    pub now: Timestamp,
}

/// The fleet's workers, those that need a person first and otherwise by name.
pub fn join(fleet: &Fleet, around: Surroundings<'_>) -> Vec<Worker> {
    let sightings = sightings(fleet, around.patterns);
    let claims = Claims::new(around.boards);
    let shares_name = |seen: &Sighting<'_>| sightings.iter().filter(|other| other.name() == seen.name()).count() > 1;
    let mut workers: Vec<Worker> =
        sightings.iter().map(|seen| seen.describe(around, &claims, shares_name(seen))).collect();
    let rank =
        |worker: &Worker| (!worker.state.needs_a_person(), worker.state.needs_a_person().then_some(worker.state));
    workers.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| (&a.name, &a.id).cmp(&(&b.name, &b.id))));
    workers
}

/// One worker's pane, its status file, or both.
#[derive(Debug, Clone, Copy)]
enum Sighting<'a> {
    InPane(&'a Pane, Option<&'a StatusFile>),
    FileOnly(&'a StatusFile),
}

fn sightings<'a>(fleet: &'a Fleet, patterns: &[NamePattern]) -> Vec<Sighting<'a>> {
    let mut files: Vec<Option<&StatusFile>> = vec![None; fleet.panes.len()];
    let mut file_only = Vec::new();
    // Files that name a live process choose first: theirs is the surer claim to a pane.
    let (with_process, without): (Vec<_>, Vec<_>) =
        fleet.status_files.iter().partition(|file| matches!(file.process, Liveness::Alive(_)));
    for file in with_process.into_iter().chain(without) {
        let free = fleet.panes.iter().enumerate().filter(|&(index, _)| files[index].is_none());
        match free.filter_map(|(index, pane)| Some((fit(file, pane)?, index))).min() {
            Some((_, index)) => files[index] = Some(file),
            None => file_only.push(Sighting::FileOnly(file)),
        }
    }

    let is_certain = |index: usize| {
        files[index].is_some()
            || matches!(fleet.panes[index].occupant, Occupant::Agent(_) | Occupant::Exited { agent: Some(_), .. })
    };
    // A session that is named like a worker is one worker, however many helper panes it has.
    let stands_for_its_session = |index: usize| {
        let session = &fleet.panes[index].session;
        let siblings = || (0..fleet.panes.len()).filter(|&other| fleet.panes[other].session == *session);
        patterns.iter().any(|pattern| pattern.matches(session))
            && !siblings().any(is_certain)
            && siblings().find(|&other| fleet.panes[other].occupant != Occupant::Person) == Some(index)
    };
    let in_panes = (0..fleet.panes.len()).filter(|&index| is_certain(index) || stands_for_its_session(index));
    in_panes.map(|index| Sighting::InPane(&fleet.panes[index], files[index])).chain(file_only).collect()
}

/// How well a status file fits a pane, lowest best, or `None` if it is not that pane's.
fn fit(file: &StatusFile, pane: &Pane) -> Option<u8> {
    let holds_process = matches!(file.process, Liveness::Alive(pid) if pane.pids.contains(&pid));
    match (file.worker_id == pane.session, &pane.occupant) {
        (true, _) if holds_process => Some(0),
        (true, Occupant::Agent(_)) => Some(1),
        (true, Occupant::Program) => Some(2),
        (true, _) => Some(3),
        (false, _) => holds_process.then_some(4),
    }
}

impl<'a> Sighting<'a> {
    fn parts(self) -> (Option<&'a Pane>, Option<&'a StatusFile>) {
        match self {
            Self::InPane(pane, file) => (Some(pane), file),
            Self::FileOnly(file) => (None, Some(file)),
        }
    }

    fn name(self) -> &'a str {
        match self {
            Self::InPane(pane, _) => &pane.session,
            Self::FileOnly(file) => &file.worker_id,
        }
    }

    fn process(self) -> Option<&'a AgentProcess> {
        self.parts().0?.agent()
    }

    fn describe(self, around: Surroundings<'_>, claims: &Claims<'_>, shares_name: bool) -> Worker {
        let (pane, file) = self.parts();
        let process = self.process();
        let pattern = around.patterns.iter().find(|pattern| pattern.matches(self.name()));
        let conversation = process.and_then(|process| process.report.as_ref()?.conversation.clone());
        let spend = conversation.as_ref().zip(around.spend).map(|(id, all)| all.get(id).cloned().unwrap_or_default());
        let model = (spend.as_ref().and_then(|spend| spend.model.clone()))
            .or_else(|| process?.model.clone())
            .or_else(|| file?.model.clone())
            .or_else(|| pattern?.model.clone());
        let folders = [file.and_then(|file| file.folder.as_deref()), pane.and_then(|pane| pane.folder.as_deref())];
        let workspace = folders.into_iter().flatten().find_map(|folder| around.folders.workspace_of(folder));
        let link = self.stated_bead().or_else(|| claims.of(self.name(), shares_name));
        let task = link.as_ref().and_then(|link| link.locate(around.boards, workspace));
        let verdict = state::verdict(pane, file, around.now);
        Worker {
            id: pane.map_or_else(|| format!("status-{}", self.name()), |pane| pane.id.to_string()).into(),
            name: self.name().into(),
            agent: process.map(|process| process.agent).or_else(|| pattern?.agent),
            tier: pattern.and_then(|pattern| pattern.tier).or_else(|| Tier::of_model(model.as_ref()?)),
            model,
            prompt: pane
                .filter(|_| verdict.state == WorkerState::Waiting)
                .and_then(|pane| pane.screen.as_ref()?.screen.prompt.clone()),
            state: verdict.state,
            state_evidence: verdict.evidence,
            state_since: verdict.since,
            bead: link.as_ref().map(|link| link.bead.clone()),
            bead_title: task.map(|task| task.record().title.clone()),
            bead_workspace: task.map(|task| task.board().workspace.name.clone()),
            bead_evidence: link.map(|link| link.evidence),
            workspace: workspace.cloned(),
            folder: folders.into_iter().flatten().next().map(|folder| folder.display().to_string()),
            pane: pane.map(|pane| pane.id.target()),
            conversation,
            today: spend.map(|spend| spend.totals),
            last_activity: state::last_activity(pane, file),
        }
    }

    /// The bead that the worker's pane, status file or command line names.
    fn stated_bead(self) -> Option<BeadLink> {
        let (pane, file) = self.parts();
        let sources = [
            (pane.and_then(|pane| pane.bead_tag.as_ref()), "Its pane is tagged with this bead"),
            (file.and_then(|file| file.bead.as_ref()), "Its status file names this bead"),
            (self.process().and_then(|process| process.bead_argument.as_ref()), "It was launched on this bead"),
        ];
        sources.into_iter().find_map(|(bead, reason)| {
            Some(BeadLink { bead: bead?.clone(), workspace: None, evidence: Exact.because(reason) })
        })
    }
}

struct BeadLink {
    bead: TaskId,
    workspace: Option<WorkspaceName>,
    evidence: Evidence,
}

impl BeadLink {
    /// The task in the worker's own workspace, or else in the only workspace that has the id.
    fn locate<'a>(&self, boards: &'a [Arc<Board>], own: Option<&WorkspaceName>) -> Option<BoardTask<'a>> {
        let found: Vec<BoardTask<'a>> = boards.iter().filter_map(|board| board.get(self.bead.as_str())).collect();
        let preferred = self.workspace.as_ref().or(own);
        match found[..] {
            [only] => Some(only),
            _ => found.into_iter().find(|task| Some(&task.board().workspace.name) == preferred),
        }
    }
}

/// Tasks in progress, by assignee.
struct Claims<'a>(HashMap<&'a str, Vec<BoardTask<'a>>>);

impl<'a> Claims<'a> {
    fn new(boards: &'a [Arc<Board>]) -> Self {
        let mut claims: HashMap<&str, Vec<_>> = HashMap::new();
        for task in boards.iter().flat_map(|board| board.active()) {
            if let Some(assignee) = &task.record().assignee {
                claims.entry(assignee).or_default().push(task);
            }
        }
        Self(claims)
    }

    fn of(&self, name: &str, shares_name: bool) -> Option<BeadLink> {
        let tasks = self.0.get(name)?;
        let latest = tasks.iter().max_by_key(|task| task.record().updated_at)?;
        let evidence = match tasks.len() {
            _ if shares_name => Ambiguous.because("Assigned to this session, which holds several workers"),
            1 => Inferred.because("Assigned to this session's name"),
            count => Ambiguous.because(format!("The latest of {count} tasks assigned to this session's name")),
        };
        let key = latest.key();
        Some(BeadLink { bead: key.id, workspace: Some(key.workspace), evidence })
    }
}

#[cfg(test)]
mod tests;
