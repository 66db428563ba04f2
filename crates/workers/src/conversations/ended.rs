//! What can still be learned of an agent that has gone, which may have worked on for long after FORGE last looked.

use forge_agents::command_line::Role;
use forge_agents::{Files, Homes, programs};
use forge_host::files::{self, MIB};
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, AgentProcess, Certainty, Conversation, Remembered};

use super::catalogue::{Catalogue, Sought};
use super::logs::Listed;
use super::reader::Reader;
use crate::processes::Processes;

/// The first process, from which all others descend.
const INIT: u32 = 1;

/// The conversation to resume, if anything was said in it. It `was_alone` if no agent of its kind shared its folder.
pub fn last_conversation(one: &Remembered, was_alone: bool, homes: &Homes) -> Option<ConversationId> {
    if one.has_spoken {
        return one.conversation.clone();
    }
    let sought = Sought { agent: one.agent, folder: Some(&one.folder), since: one.started_at };
    let (listed, _) = Catalogue::default().list(homes, &[sought]);
    let is_its_own = |log: &&Listed| match &one.conversation {
        Some(id) => log.candidate.id == *id,
        None => was_alone && log.folder == one.folder && Some(log.candidate.started_at) >= one.started_at,
    };
    listed.iter().filter(is_its_own).find(|log| has_words(log)).map(|log| log.candidate.id.clone())
}

fn has_words(log: &Listed) -> bool {
    let mut conversation = Conversation::new(log.candidate.id.clone(), Certainty::Inferred.because(""));
    Reader::new(log.agent, log.log()).read_on(true, &AgentProcess::new(log.agent, 0), None, &mut conversation);
    conversation.last_words.is_some()
}

/// Whether a person told it to quit.
pub fn was_quit(one: &Remembered, homes: &Homes) -> bool {
    let Some(conversation) = &one.conversation else { return false };
    let files = Files { read: &|file| files::read_text(file, 256 * MIB).ok(), list: &files::list };
    let mut times = homes.of(one.agent).filter_map(|home| programs::of(one.agent).quit_at(home, conversation, files));
    times.any(|at| Some(at) >= one.started_at)
}

/// The process that is in this conversation, in tmux or outside it.
pub fn process_in(agent: Agent, conversation: &ConversationId, homes: &Homes) -> Option<u32> {
    let processes = Processes::scan(&[INIT]);
    let program = programs::of(agent);
    let is_in_it = |&pid: &u32| {
        let state_files = homes.of(agent).filter_map(|home| program.state_file(home, pid));
        let mut reports = state_files.filter_map(|file| program.report(&files::read_text(&file, MIB).ok()?));
        let names_it = |word: &String| word.rsplit('=').next() == Some(conversation.as_str());
        match reports.find_map(|report| report.conversation) {
            Some(own) => own == *conversation,
            None => processes.arguments(pid).iter().any(names_it),
        }
    };
    processes.family(INIT).into_iter().filter(|&pid| processes.role(pid) == Role::Agent(agent)).find(is_in_it)
}
