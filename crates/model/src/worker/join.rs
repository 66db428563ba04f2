//! Joins panes, status files, tasks and spend into one row for each worker.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Certainty::Ambiguous;
use super::bead::{Assigned, Clues};
use super::names::{self, Naming};
use super::{
    AgentProcess, Evidence, Fleet, Holding, Job, Liveness, NamePattern, Note, Occupant, Pane, StatusFile, StatusWord,
    Tier, Worker, WorkerState, runner, state, turn,
};
use crate::format::counted;
use crate::ids::{ConversationId, HostName, WorkerId};
use crate::run::Run;
use crate::spend::ConversationSpend;
use crate::task::Board;
use crate::workspace::FolderMap;

/// All that the join needs besides the fleet itself.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub patterns: &'a [NamePattern],
    pub boards: &'a [Arc<Board>],
    pub folders: &'a FolderMap,
    /// Today's spend by conversation, if the ledger has been read.
    pub spend: Option<&'a HashMap<ConversationId, ConversationSpend>>,
    pub runs: &'a [Run],
    pub notes: &'a HashMap<WorkerId, Note>,
    pub holdings: &'a [Holding],
    pub now: Timestamp,
}

/// The fleet's workers, in the order of a list.
pub fn join(fleet: &Fleet, around: Surroundings<'_>) -> Vec<Worker> {
    let sightings = sightings(fleet, around.patterns);
    let assigned = Assigned::new(around.boards);
    let names = names::unique(&sightings.iter().map(|seen| seen.naming(around)).collect::<Vec<_>>());
    let mut workers = Vec::new();
    for (seen, name) in sightings.iter().zip(&names) {
        let shares_session = sightings.iter().filter(|other| other.session() == seen.session()).count() > 1;
        workers.push(seen.describe(name, around, &assigned, shares_session));
    }
    for pane in fleet.panes.iter().filter(|pane| pane.occupant == Occupant::RunLoop) {
        let is_its =
            |run: &&Run| run.has_an_agent() && !run.has_ended() && run.pid.is_some_and(|pid| pane.pids.contains(&pid));
        let seen = || Sighting::InPane(pane, None).describe(&pane.session, around, &assigned, false);
        workers.extend(around.runs.iter().find(is_its).map(|run| runner::describe(seen(), run, around)));
    }
    workers.sort_by(Worker::list_order);
    workers
}

/// The status file of the worker with this id.
pub fn status_file_of<'a>(fleet: &'a Fleet, id: &WorkerId) -> Option<&'a StatusFile> {
    sightings(fleet, &[]).into_iter().find(|seen| seen.id() == *id)?.parts().1
}

/// One worker's pane, its status file, or both; or else its job.
#[derive(Debug, Clone, Copy)]
enum Sighting<'a> {
    InPane(&'a Pane, Option<&'a StatusFile>),
    FileOnly(&'a StatusFile),
    InTheBackground(&'a Job),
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
            && siblings().find(|&other| !matches!(fleet.panes[other].occupant, Occupant::Person | Occupant::RunLoop))
                == Some(index)
    };
    let in_panes = (0..fleet.panes.len()).filter(|&index| is_certain(index) || stands_for_its_session(index));
    let in_panes = in_panes.map(|index| Sighting::InPane(&fleet.panes[index], files[index]));
    in_panes.chain(file_only).chain(fleet.jobs.iter().map(Sighting::InTheBackground)).collect()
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
            Self::InTheBackground(_) => (None, None),
        }
    }

    /// With no pane, what stands for one.
    fn session(self) -> &'a str {
        match self {
            Self::InPane(pane, _) => &pane.session,
            Self::FileOnly(file) => &file.worker_id,
            Self::InTheBackground(job) => &job.name,
        }
    }

    fn naming(self, around: Surroundings<'a>) -> Naming<'a> {
        let (pane, file) = self.parts();
        let chosen = around.notes.get(&self.id()).and_then(|note| note.name.as_deref());
        // Its launcher knows it by that name.
        let of_its_file = file.map(|file| file.worker_id.as_str()).filter(|&name| name == self.session());
        Naming { given: chosen.or(of_its_file), session: self.session(), pane }
    }

    fn job(self) -> Option<&'a Job> {
        if let Self::InTheBackground(job) = self { Some(job) } else { None }
    }

    fn process(self) -> Option<&'a AgentProcess> {
        self.job().map(|job| &job.process).or_else(|| self.parts().0?.agent())
    }

    fn id(self) -> WorkerId {
        match self {
            Self::InPane(pane, _) => pane.id.worker(),
            Self::FileOnly(file) => file.worker(),
            Self::InTheBackground(job) => job.worker(),
        }
    }

    fn describe(self, name: &str, around: Surroundings<'_>, assigned: &Assigned<'_>, shares_session: bool) -> Worker {
        let (pane, file) = self.parts();
        let process = self.process();
        let id = self.id();
        let note = around.notes.get(&id);
        let pattern = around.patterns.iter().find(|pattern| pattern.matches(self.session()));
        let conversation = process.and_then(|process| process.conversation.as_ref());
        let spend = conversation.zip(around.spend).map(|(own, all)| all.get(&own.id).cloned().unwrap_or_default());
        let model = (spend.as_ref().and_then(|spend| spend.model.clone()))
            .or_else(|| conversation?.model.clone())
            .or_else(|| process?.model.clone())
            .or_else(|| file?.model.clone())
            .or_else(|| pattern?.model.clone());
        let folders = [
            file.and_then(|file| file.folder.as_deref()),
            pane.and_then(|pane| pane.folder.as_deref()),
            self.job().map(|job| job.folder.as_path()),
        ];
        let workspace = folders.into_iter().flatten().find_map(|folder| around.folders.workspace_of(folder));
        let pause = note.and_then(|note| note.pause);
        let verdict = self.job().map_or_else(|| state::verdict(pane, file, pause, around.now), state::of_a_job);
        let correction = note.and_then(|note| note.correction.as_ref());
        let holdings: Vec<&Holding> = around.holdings.iter().filter(|held| held.worker_id == id).collect();
        let boards = around.boards;
        let clues = Clues {
            name,
            session: self.session(),
            shares_session,
            pane,
            process,
            file,
            correction,
            holdings: &holdings,
            workspace,
            verdict: &verdict,
            boards,
            assigned,
        };
        let matched = clues.best_match();
        let unassociated_since = clues.standing_correction().filter(|made| made.task.is_none()).map(|made| made.since);
        let task = matched.as_ref().and_then(|matched| matched.task);
        let seen = pane.and_then(|pane| pane.screen.as_ref());
        let is_limited = verdict.state == WorkerState::Limited;
        let is_stopped = is_limited || verdict.state == WorkerState::Waiting;
        // A headless agent has no input box. It ends with its turn, and nobody can reply to it.
        let takes_replies = self.job().is_some() || seen.is_some_and(|seen| seen.screen.input.is_some());
        let idle_agent = process.filter(|_| verdict.state == WorkerState::Idle && takes_replies);
        let ended_turn =
            idle_agent.and_then(|process| turn::ended_turn(process, verdict.since, matched.as_ref(), note, around.now));
        let paused_file = file.filter(|file| file.status == StatusWord::Paused);
        let exited =
            pane.and_then(|pane| if let Occupant::Exited { agent, .. } = pane.occupant { agent } else { None });
        Worker {
            host: HostName::local(),
            stale_since: None,
            record: None,
            is_a_job: self.job().is_some(),
            run: None,
            last_commit_at: pane.and_then(|pane| pane.last_commit_at),
            id,
            name: name.into(),
            session: pane.map(|pane| pane.session.clone()),
            next_up: note.iter().flat_map(|note| &note.next_up).map(|next| next.task.clone()).collect(),
            branch: pane.and_then(|pane| pane.branch.clone()),
            last_prompt: conversation.and_then(|own| own.last_prompt.as_deref()).map(Into::into),
            context_percent: conversation.and_then(|own| own.context_percent),
            agent: process.map(|process| process.agent).or(exited).or_else(|| pattern?.agent),
            account: process.and_then(|process| process.account.clone()),
            tier: pattern.and_then(|pattern| pattern.tier).or_else(|| Tier::of_model(model.as_ref()?)),
            model,
            state: verdict.state,
            state_evidence: verdict.evidence.clone(),
            state_since: verdict.since,
            prompt: if is_stopped { seen.and_then(|seen| seen.screen.stopped_at()) } else { None },
            ended_turn,
            input_text: seen.map(|seen| seen.screen.typed.clone()).filter(|typed| !typed.is_empty()),
            limit_ends_at: if is_limited { seen.and_then(|seen| seen.limit_ends_at) } else { None },
            paused_at: pause.map(|pause| pause.at).or_else(|| paused_file?.paused_at),
            tool: if verdict.state.is_busy() { conversation.and_then(|own| own.running.last().cloned()) } else { None },
            bead: matched.as_ref().map(|matched| matched.bead.clone()),
            bead_title: task.map(|task| task.record().title.clone()),
            bead_workspace: task.map(|task| task.board().workspace.name.clone()),
            bead_source: matched.as_ref().map(|matched| matched.source),
            bead_since: matched.as_ref().map_or(unassociated_since, |matched| matched.since),
            bead_evidence: matched.map(|matched| matched.evidence),
            workspace: workspace.cloned(),
            folder: folders.into_iter().flatten().next().map(|folder| folder.display().to_string()),
            pane: pane.map(|pane| pane.id.target()),
            conversation: conversation.map(|own| own.id.clone()),
            conversation_evidence: conversation.map(|own| own.evidence.clone()).or_else(|| doubt(process?)),
            today: spend.map(|spend| spend.totals),
            last_activity: state::last_activity(pane, file).or_else(|| self.job()?.process.report.as_ref()?.since),
        }
    }
}

fn doubt(process: &AgentProcess) -> Option<Evidence> {
    let choices = counted(process.candidates.len(), "conversation");
    let reason = format!("Another {} shares its folder, and {choices} there could be either's", process.agent.title());
    (!process.candidates.is_empty()).then(|| Ambiguous.because(reason))
}

#[cfg(test)]
mod tests;
