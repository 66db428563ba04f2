//! Ties each agent to its conversation, and follows that conversation's log.

mod catalogue;
mod database;
pub mod ended;
mod exact;
mod logs;
mod reader;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use forge_agents::{Homes, programs};
use forge_model::Timestamp;
use forge_model::activity::{Happened, Origin};
use forge_model::health::{Source, Warning};
use forge_model::ids::{ConversationId, WorkerId};
use forge_model::worker::pairing::{self, Seeker};
use forge_model::worker::{
    AgentProcess, Candidate, Certainty, Conversation, Evidence, Job, Note, Occupant, Pane, PaneId,
};

use crate::hook;
use crate::processes::Processes;
use catalogue::{Catalogue, Sought};
use logs::{Listed, Log};
use reader::Reader;

/// While agents print, who has which conversation is worked out again this often.
const SEARCH_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct Conversations {
    homes: Homes,
    hooks: PathBuf,
    catalogue: Catalogue,
    /// When the last search was, and what it went by.
    searched: Option<(Instant, Vec<Basis>)>,
    found: HashMap<PaneId, Found>,
    /// Who last had each conversation, and when, so that no guess hands it to a neighbour once they have left.
    owners: HashMap<ConversationId, (PaneId, Timestamp)>,
    readers: HashMap<PaneId, Reader>,
    jobs_readers: HashMap<WorkerId, Reader>,
    search_problem: Option<Warning>,
}

/// A pane, its agent's process, the conversation in its state file, and the one that a person chose.
type Basis = (PaneId, u32, Option<ConversationId>, Option<ConversationId>);

#[derive(Debug, Default)]
struct Found {
    own: Option<(Log, Evidence)>,
    candidates: Vec<Candidate>,
}

impl Conversations {
    pub fn new(hooks: PathBuf) -> Self {
        Self { hooks, ..Self::default() }
    }

    pub fn set_homes(&mut self, homes: &Homes) {
        if self.homes != *homes {
            self.homes = homes.clone();
            self.searched = None;
        }
    }

    /// Fills in each agent's conversation, and gives what is new in them. A long log is read on after `deadline`.
    pub fn follow(
        &mut self,
        panes: &mut [Pane],
        processes: &Processes,
        notes: &HashMap<WorkerId, Note>,
        deadline: Option<Instant>,
    ) -> Vec<(Origin, Happened)> {
        let now = Timestamp::now();
        let agents: Vec<(&Pane, &AgentProcess)> = panes.iter().filter_map(|pane| Some((pane, pane.agent()?))).collect();
        let basis = |&(pane, process): &(&Pane, &AgentProcess)| {
            let reported = process.report.as_ref().and_then(|report| report.conversation.clone());
            (pane.id, process.pid, reported, notes.get(&pane.id.worker()).and_then(|note| note.conversation.clone()))
        };
        let basis: Vec<Basis> = agents.iter().map(basis).collect();
        let is_current = self.searched.as_ref().is_some_and(|(at, earlier)| {
            *earlier == basis && (at.elapsed() < SEARCH_PAUSE || !agents.iter().any(|(pane, _)| pane.stirs(now)))
        });
        if !is_current {
            self.search(&agents, &basis, processes);
            self.searched = Some((Instant::now(), basis));
        }

        let mut earlier = std::mem::take(&mut self.readers);
        let mut news = Vec::new();
        for pane in panes {
            let stirs = pane.stirs(now);
            let (Occupant::Agent(process), Some(found)) = (&mut pane.occupant, self.found.get(&pane.id)) else {
                continue;
            };
            process.candidates = found.candidates.clone();
            let Some((log, evidence)) = &found.own else { continue };
            let reader = earlier.remove(&pane.id).filter(|reader| reader.log == *log);
            let mut reader = reader.unwrap_or_else(|| Reader::new(process.agent, log.clone()));
            let mut conversation = Conversation::new(log.id.clone(), evidence.clone());
            let happened = reader.read_on(stirs, process, deadline, &mut conversation);
            news.extend(happened.into_iter().map(|happened| (Origin::Worker(pane.id.worker()), happened)));
            conversation.context_percent = hook::status(&self.hooks, &log.id).and_then(|status| status.context_percent);
            process.conversation = Some(conversation);
            self.readers.insert(pane.id, reader);
        }
        news
    }

    /// The same for jobs, whose state files always name their conversations.
    pub fn follow_jobs(
        &mut self,
        jobs: &mut [Job],
        processes: &Processes,
        deadline: Option<Instant>,
    ) -> Vec<(Origin, Happened)> {
        let mut earlier = std::mem::take(&mut self.jobs_readers);
        let mut news = Vec::new();
        for job in jobs {
            let id = job.worker();
            let process = &mut job.process;
            let reader = earlier.remove(&id);
            let known = reader.as_ref().map(|reader| &reader.log);
            let Some((log, evidence)) = exact::find(process, processes, &self.homes, &self.hooks, known) else {
                continue;
            };
            let mut conversation = Conversation::new(log.id.clone(), evidence);
            let mut reader =
                reader.filter(|reader| reader.log == log).unwrap_or_else(|| Reader::new(process.agent, log));
            let stirs = process.report.as_ref().is_some_and(|report| report.is_in_a_turn);
            let happened = reader.read_on(stirs, process, deadline, &mut conversation);
            news.extend(happened.into_iter().map(|happened| (Origin::Worker(id.clone()), happened)));
            process.conversation = Some(conversation);
            self.jobs_readers.insert(id, reader);
        }
        news
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let mut of_logs: Vec<&Warning> = self
            .readers
            .values()
            .chain(self.jobs_readers.values())
            .filter_map(|reader| reader.problem.as_ref())
            .collect();
        of_logs.sort_by_key(|warning| &warning.file);
        self.search_problem.iter().chain(of_logs).cloned()
    }

    fn search(&mut self, agents: &[(&Pane, &AgentProcess)], basis: &[Basis], processes: &Processes) {
        let earlier = std::mem::take(&mut self.found);
        let exact = |(pane, process): &(&Pane, &AgentProcess)| {
            let known = earlier.get(&pane.id).and_then(|found| found.own.as_ref()).map(|(log, _)| log);
            exact::find(process, processes, &self.homes, &self.hooks, known)
        };
        let mut own: Vec<Option<(Log, Evidence)>> = agents.iter().map(exact).collect();
        let unsure = agents.iter().zip(&own).filter(|(_, own)| own.is_none()).map(|(agent, _)| *agent);
        let unsure = unsure.map(|(pane, process)| Sought {
            agent: process.agent,
            folder: pane.folder.as_deref(),
            since: process.started_at,
        });
        let (listed, problem) = self.catalogue.list(&self.homes, &unsure.collect::<Vec<_>>());
        self.search_problem = problem.map(|message| Warning::new(Source::Workers, message));
        let log_of = |id: &ConversationId| listed.iter().find(|one| one.candidate.id == *id).map(Listed::log);

        let taken: HashSet<ConversationId> = own.iter().flatten().map(|(log, _)| log.id.clone()).collect();
        let choices = |((pane, process), own): (&(&Pane, &AgentProcess), &Option<_>)| {
            let fits = listed.iter().filter(|one| own.is_none() && one.could_be_of(pane, process, processes));
            fits.map(|one| one.candidate.clone()).filter(|one| !taken.contains(&one.id)).collect::<Vec<_>>()
        };
        let choices: Vec<Vec<Candidate>> = agents.iter().zip(&own).map(choices).collect();
        for (index, (.., chosen)) in basis.iter().enumerate() {
            if let Some(id) = chosen.as_ref().filter(|&id| choices[index].iter().any(|one| one.id == *id)) {
                own[index] = log_of(id).map(|log| (log, Certainty::Exact.because("A person chose this conversation")));
            }
        }

        let is_free_for = |pane: &Pane, one: &Candidate| {
            let is_left_by_another = |(owner, last_seen): &(PaneId, Timestamp)| {
                let is_written_since =
                    listed.iter().any(|log| log.candidate.id == one.id && log.written_at > *last_seen + Pane::STIR);
                *owner != pane.id && agents.iter().all(|(other, _)| other.id != *owner) && !is_written_since
            };
            own.iter().flatten().all(|(log, _)| log.id != one.id)
                && !self.owners.get(&one.id).is_some_and(is_left_by_another)
        };
        let to_guess = |(index, (pane, _)): (usize, &(&Pane, _))| {
            let free = choices[index].iter().filter(|one| own[index].is_none() && is_free_for(pane, one));
            free.cloned().collect::<Vec<_>>()
        };
        let to_guess: Vec<Vec<Candidate>> = agents.iter().enumerate().map(to_guess).collect();
        let seekers = agents.iter().zip(&to_guess).map(|((pane, process), candidates)| Seeker {
            agent: process.agent,
            opens_at_start: programs::of(process.agent).opens_a_conversation_at_start(),
            folder: pane.folder.as_deref().unwrap_or("".as_ref()),
            started_at: process.started_at.unwrap_or_default(),
            pane_title: &pane.title,
            arguments: processes.arguments(process.pid),
            resumed: process.resumed.as_ref(),
            candidates,
        });
        let guesses = pairing::pair(&seekers.collect::<Vec<_>>());

        for ((((pane, _), own), guess), candidates) in agents.iter().zip(own).zip(guesses).zip(choices) {
            let own = own.or_else(|| guess.and_then(|(one, evidence)| Some((log_of(&one.id)?, evidence))));
            self.owners.extend(own.iter().map(|(log, _)| (log.id.clone(), (pane.id, Timestamp::now()))));
            self.found.insert(pane.id, Found { own, candidates });
        }
    }
}
