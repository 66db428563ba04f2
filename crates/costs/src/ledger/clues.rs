//! Finds, as a log is imported, what it says of the beads that were worked on.

use std::borrow::Cow;
use std::collections::VecDeque;

use forge_agents::log::{self, LogEvent};
use forge_agents::programs;
use forge_agents::usage::Line;
use forge_agents::words::Told;
use forge_model::Timestamp;
use forge_model::conversation::{Clue, Log, Thread, names_in};
use forge_model::ids::ConversationId;
use forge_model::spend::{Call, Finding};
use forge_model::worker::claims::{self, Outcome, Step};
use forge_model::worker::{Agent, git};
use serde::{Deserialize, Serialize};

/// An end can be missing from a log.
const MOST_OPEN_COMMANDS: usize = 16;
/// A log may have no call at all.
const MOST_EARLY_CLUES: usize = 64;

/// The log that is being followed.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    pub agent: Agent,
    pub file: &'a str,
    pub revision: i64,
    pub forked_from: Option<&'a ConversationId>,
}

/// Follows one thread. Only its calls say which that is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ClueFinder {
    thread: Option<Thread>,
    /// As its calls last had it.
    branch: Option<String>,
    /// It counts once a call answers it.
    prompt: Option<(Timestamp, Clue)>,
    /// What its commands told before its first call.
    early: Vec<(Timestamp, Clue)>,
    latest_key: String,
    latest_call: Option<CallPlace>,
    /// The last call of the series that has used the tracker, and when that series began.
    run: Option<(u64, Timestamp)>,
    /// The commands that may give a clue, and have yet to end.
    open: VecDeque<OpenCommand>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct CallPlace {
    number: u64,
    at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct OpenCommand {
    id: String,
    command: String,
    started_at: Timestamp,
    /// The one that asked for it. Some agents log that after the command's start, and older ones after its end.
    call: Option<CallPlace>,
}

/// A key or a password can have the form of an id. Masking is slow, and needless where nothing has that form.
fn without_secrets(text: &str) -> Cow<'_, str> {
    if names_in(text).is_empty() { text.into() } else { forge_secrets::mask(text).into() }
}

impl ClueFinder {
    /// Adds to what was `found` in one record.
    pub fn follow(&mut self, origin: Origin<'_>, line: Line<'_>, found: &mut Vec<Finding>) {
        let has_a_call = self.note_call(origin, found);
        // A call is no prompt.
        if has_a_call && self.open.is_empty() && !log::may_use_a_tracker_or_git(line.text) {
            return;
        }
        let program = programs::of(origin.agent);
        // Most of a log is tools' output, which is not worth searching.
        let is_a_result = program.is_a_tools_result(line.text);
        if is_a_result && self.open.is_empty() {
            return;
        }
        let text = &log::readable(line.text);
        let may_start_a_command = if is_a_result {
            false
        } else if let Some(Told::Prompt(words)) = program.told(text, line.undated) {
            self.prompt = Some((words.at, Clue::of_a_prompt(&without_secrets(&words.text))));
            self.run = None;
            return;
        } else {
            log::may_use_a_tracker_or_git(text)
        };
        if !may_start_a_command && self.open.is_empty() {
            return;
        }
        for event in program.events(text, line.undated).unwrap_or_default() {
            match event {
                LogEvent::ToolStarted { id, at, name, input, arguments, was_answered } => {
                    let Some(command) = log::command_of(&name, &input, &arguments) else { continue };
                    let call = self.latest_call.filter(|_| has_a_call || was_answered);
                    self.start(OpenCommand { id, command, started_at: at, call });
                }
                LogEvent::ToolEnded { id, failed, output, .. } => found.extend(self.end(&id, failed, &output)),
                LogEvent::Model(_) => {}
            }
        }
    }

    /// Says whether there is one among `found`.
    fn note_call(&mut self, origin: Origin<'_>, found: &mut Vec<Finding>) -> bool {
        let mut calls = found.iter().filter_map(|one| if let Finding::Call(call) = one { Some(call) } else { None });
        // The call after a withdrawn estimate is the same one, under a new key.
        let is_a_correction = calls.clone().any(|call| call.is_top_up);
        let Some(call) = calls.find(|call| !call.is_top_up) else { return false };
        if call.key != self.latest_key {
            let number = self.latest_call.map_or(0, |latest| latest.number) + u64::from(!is_a_correction);
            let first_seen = self.latest_call.filter(|_| is_a_correction).map_or(call.at, |latest| latest.at);
            self.latest_key.clone_from(&call.key);
            self.latest_call = Some(CallPlace { number, at: first_seen });
            for open in self.open.iter_mut().filter(|open| open.call.is_none()) {
                open.call = self.latest_call;
            }
            let news = self.news_in(origin, call);
            found.extend(news);
        }
        true
    }

    /// What a new call tells of its thread.
    fn news_in(&mut self, origin: Origin<'_>, call: &Call) -> Vec<Finding> {
        let Some(conversation) = call.conversation.clone() else { return Vec::new() };
        let thread = Thread { conversation, subagent: call.subagent.clone() };
        let prompt = self.prompt.take();
        let started_at = prompt.as_ref().map_or(call.at, |(at, _)| call.at.min(*at));
        let mut news = Vec::new();
        let mut clues = Vec::new();
        if self.thread.as_ref() != Some(&thread) {
            let earlier = self.thread.replace(thread.clone()).map(|earlier| earlier.conversation);
            let parent = earlier.or(origin.forked_from.cloned()).filter(|parent| *parent != thread.conversation);
            clues.extend(parent.filter(|_| thread.subagent.is_none()).map(|of| (started_at, Clue::Fork { of })));
            let Origin { agent, file, revision, .. } = origin;
            let folder = call.folder.clone();
            news.push(Finding::Log(Log {
                thread: thread.clone(),
                agent,
                file: file.into(),
                folder,
                started_at,
                revision,
            }));
        }
        clues.extend(prompt.map(|(_, prompt)| (started_at, prompt)));
        clues.append(&mut self.early);
        if let Some(name) = call.branch.as_ref().filter(|_| call.branch != self.branch) {
            clues.push((call.at, Clue::Branch { name: name.clone() }));
            self.branch = Some(name.clone());
        }
        news.extend(clues.into_iter().map(|(at, clue)| Finding::Clue(thread.clone(), at, clue)));
        news
    }

    fn start(&mut self, command: OpenCommand) {
        if claims::uses_a_tracker(&command.command) || git::may_commit_or_switch(&command.command) {
            self.open.retain(|known| known.id != command.id);
            self.open.truncate(MOST_OPEN_COMMANDS);
            self.open.push_front(command);
        }
    }

    fn end(&mut self, id: &str, failed: bool, output: &str) -> Vec<Finding> {
        let place = self.open.iter().position(|open| open.id == id);
        let Some(open) = place.and_then(|place| self.open.remove(place)) else { return Vec::new() };
        let next_number = self.latest_call.map_or(0, |latest| latest.number) + 1;
        let CallPlace { number, at } = open.call.unwrap_or(CallPlace { number: next_number, at: open.started_at });
        let run = self.run.filter(|(last, _)| last + 1 >= number).map_or(at, |(_, start)| start);
        if claims::uses_a_tracker(&open.command) {
            self.run = Some((number, run));
        }
        let mut clues: Vec<Clue> =
            git::branch_in(output).map(|name| Clue::Branch { name: name.into() }).into_iter().collect();
        for message in git::commit_messages(&open.command, output, failed) {
            clues.push(Clue::Commit { names: names_in(&without_secrets(&message)) });
        }
        for step in claims::tried_steps(&open.command, output, failed) {
            let in_full = |bead| claims::in_full(bead, output);
            clues.push(match step {
                (Step::Took(bead), Outcome::Worked) => Clue::Claim { bead: in_full(bead), run },
                (Step::Took(bead), Outcome::Refused) => Clue::RefusedClaim { bead: in_full(bead) },
                (Step::Closed(bead), Outcome::Worked) => Clue::Close { bead: in_full(bead), run },
                (Step::GaveUp(bead), Outcome::Worked) => Clue::Release { bead: in_full(bead) },
                (Step::Closed(_) | Step::GaveUp(_), Outcome::Refused) | (_, Outcome::Unclear) => continue,
            });
        }
        let Some(thread) = &self.thread else {
            self.early.extend(clues.into_iter().map(|clue| (at, clue)));
            self.early.truncate(MOST_EARLY_CLUES);
            return Vec::new();
        };
        clues.into_iter().map(|clue| Finding::Clue(thread.clone(), at, clue)).collect()
    }
}
