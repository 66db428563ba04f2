//! Follows one log: pairs each tool's start with its end, and keeps what the agent has claimed.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use forge_agents::log::{self, LogEvent, ToolInput};
use forge_agents::words::Told;
use forge_agents::{Program, edit};
use forge_model::Timestamp;
use forge_model::activity::{Happened, TEXT_LENGTH};
use forge_model::format::shorten;
use forge_model::worker::claims::{self, Step};
use forge_model::worker::{Claim, FileEdit, Request, ToolCall};

use crate::turns::Turns;

/// Of a long history, only the latest this many starts and ends go to the feed.
const MOST_NEWS: usize = 400;
/// An end can be missing from a log.
const MOST_OPEN_CALLS: usize = 64;
const MOST_CLAIMS: usize = 500;
const MOST_EDITS: usize = 50;

#[derive(Debug, Default)]
pub struct Trail {
    pub model: Option<String>,
    pub claims: Vec<Claim>,
    /// The latest last.
    pub edits: Vec<FileEdit>,
    pub turns: Turns,
    is_a_subagents: bool,
    open: VecDeque<Open>,
    /// Hashes of the calls that have started, since some agents log a call again each time that it changes.
    seen: HashSet<u64>,
    /// The latest event was an end, so the next start is of a new batch.
    is_between_batches: bool,
    news: VecDeque<Happened>,
}

#[derive(Debug)]
struct Open {
    call: ToolCall,
    request: Request,
    command: Option<String>,
    edited: Vec<String>,
    /// The agent has moved on without logging an end.
    is_left_over: bool,
}

impl Trail {
    pub fn of_a_subagent() -> Self {
        Self { is_a_subagents: true, ..Self::default() }
    }

    pub fn running(&self) -> impl Iterator<Item = &ToolCall> {
        self.open.iter().filter(|open| !open.is_left_over).map(|open| &open.call)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.open.iter().filter(|open| !open.is_left_over).map(|open| &open.request)
    }

    pub fn take_news(&mut self) -> impl Iterator<Item = Happened> + use<> {
        std::mem::take(&mut self.news).into_iter()
    }

    /// Takes in one record of an agent's own log.
    pub fn read(&mut self, program: &dyn Program, record: &[u8], undated: Timestamp) {
        let record = &*log::readable(record);
        self.turns.goes_by_time = program.database().is_some();
        if !self.is_a_subagents && !program.is_a_tools_result(record) {
            match program.told(record, undated) {
                Some(Told::Prompt(words)) => self.turns.prompted(&words),
                Some(Told::Notice(_)) => self.turns.notified(),
                None => program.said(record, undated).into_iter().for_each(|words| self.turns.answered(words)),
            }
        }
        for event in program.events(record, undated).unwrap_or_default() {
            match &event {
                LogEvent::ToolStarted { at, .. } => self.turns.went_on(*at),
                LogEvent::ToolEnded { id, at, failed: false, output } => {
                    let open = self.open.iter().rfind(|open| open.call.id == *id);
                    if let Some(waking) =
                        open.and_then(|open| program.waking(&open.call.name, &open.request.arguments, output))
                    {
                        self.turns.will_wake(waking, *at);
                    }
                }
                LogEvent::ToolEnded { .. } | LogEvent::Model(_) => {}
            }
            self.take(event);
        }
    }

    pub fn take(&mut self, event: LogEvent) {
        match event {
            LogEvent::Model(model) => self.model = Some(model),
            LogEvent::ToolStarted { id, at, name, input, arguments, was_answered } => {
                self.start(id, at, name, &input, &arguments, was_answered);
            }
            LogEvent::ToolEnded { id, at, failed, output } => self.end(&id, at, failed, &output),
        }
    }

    fn start(
        &mut self,
        id: String,
        at: Timestamp,
        name: String,
        input: &ToolInput,
        arguments: &str,
        was_answered: bool,
    ) {
        if !self.seen.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one((&id, at))) {
            return;
        }
        if std::mem::take(&mut self.is_between_batches) {
            self.open.iter_mut().for_each(|open| open.is_left_over = true);
        }
        // Such a call is not the one that a prompt is about.
        let request = Request { tool: name.clone(), arguments: if was_answered { "" } else { arguments }.into() };
        let command = log::command_of(&name, input, arguments);
        let edited = edit::edits(arguments).into_iter().map(|edit| edit.path).collect();
        let argument = shorten(input.text(), TEXT_LENGTH);
        let call = ToolCall { id, name, argument, started_at: at, ended_at: None, failed: false };
        self.tell(call.clone());
        self.open.drain(..self.open.len().saturating_sub(MOST_OPEN_CALLS));
        self.open.push_back(Open { call, request, command, edited, is_left_over: false });
    }

    fn end(&mut self, id: &str, at: Timestamp, failed: bool, output: &str) {
        let place = self.open.iter().rposition(|open| open.call.id == id);
        let Some(Open { call, command, edited, .. }) = place.and_then(|place| self.open.remove(place)) else { return };
        self.is_between_batches = true;
        for path in edited.into_iter().filter(|_| !failed) {
            self.edits.retain(|known| known.path != path);
            self.edits.drain(..self.edits.len().saturating_sub(MOST_EDITS));
            self.edits.push(FileEdit { path, at });
        }
        for step in command.iter().flat_map(|command| claims::steps(command, output, failed)) {
            let held = self.claims.last_mut().filter(|claim| claim.until.is_none());
            match (step, held) {
                (Step::Took(bead), Some(held)) if held.bead == bead => {}
                (Step::Took(bead), held) => {
                    held.into_iter().for_each(|held| held.until = Some(call.started_at));
                    self.claims.drain(..self.claims.len().saturating_sub(MOST_CLAIMS));
                    self.claims.push(Claim { bead, at: call.started_at, until: None, was_given_up: false });
                }
                (Step::Closed(bead) | Step::GaveUp(bead), _) => {
                    for claim in self.claims.iter_mut().filter(|claim| claims::is_same(&bead, &claim.bead)) {
                        claim.until = claim.until.or(Some(at));
                        claim.was_given_up = true;
                    }
                }
            }
        }
        self.tell(ToolCall { ended_at: Some(at.max(call.started_at)), failed, ..call });
    }

    fn tell(&mut self, call: ToolCall) {
        let claim = self
            .claims
            .last()
            .filter(|claim| claim.at <= call.started_at && claim.until.is_none_or(|until| call.started_at < until));
        let claim = claim.map(|claim| claim.bead.clone());
        self.news.drain(..self.news.len().saturating_sub(MOST_NEWS));
        self.news.push_back(Happened::Tool { call, claim, by_subagent: self.is_a_subagents });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One event a second: `ID COMMAND` starts a call, `ID` ends it, and `ID!` fails it.
    fn after(events: &[&str]) -> Trail {
        let mut trail = Trail::default();
        for (second, event) in (0..).zip(events) {
            let at = Timestamp::from_second(second).unwrap();
            trail.take(match event.split_once(' ') {
                Some((id, command)) => LogEvent::ToolStarted {
                    id: id.into(),
                    at,
                    name: "Bash".into(),
                    input: ToolInput::Command(command.into()),
                    arguments: String::new(),
                    was_answered: false,
                },
                None => LogEvent::ToolEnded {
                    id: event.trim_end_matches('!').into(),
                    at,
                    failed: event.ends_with('!'),
                    output: String::new(),
                },
            });
        }
        trail
    }

    #[test]
    fn parallel_calls_end_in_any_order_and_one_with_no_end_is_left_behind() {
        let running = |events| after(events).running().map(|call| call.id.clone()).collect::<Vec<_>>();
        assert_eq!(running(&["a ls", "b ls", "c ls", "c", "a"]), ["b"]);
        assert_eq!(running(&["a ls", "b ls", "b", "c ls"]), ["c"]);
    }

    #[test]
    fn only_a_claim_that_worked_counts_and_it_lasts_until_the_next_or_its_close() {
        let claim = |id: &str, bead: &str| format!("{id} bd update {bead} --claim");
        let [refused, first, second, asked] =
            [("a", "t-0"), ("b", "t-1"), ("c", "t-2"), ("e", "t-3")].map(|(id, bead)| claim(id, bead));
        let trail = after(&[&refused, "a!", &first, "b", &second, "c", "d bd close 2", "d", &asked]);
        let spans = trail
            .claims
            .iter()
            .map(|claim| (claim.bead.as_str(), claim.at.as_second(), claim.until.unwrap().as_second()));
        assert_eq!(spans.collect::<Vec<_>>(), [("t-1", 2, 4), ("t-2", 4, 7)]);
    }

    /// Each agent ran a command and said "Done.". Those with a database are tested with the real program.
    #[test]
    fn each_agents_recorded_conversation_ends_with_words_that_ask_nothing() {
        let has_log_files = |program: &dyn Program| program.home().is_some() && program.database().is_none();
        for (agent, program) in forge_agents::programs::all().filter(|(_, program)| has_log_files(*program)) {
            let home = format!("../agents/src/programs/{}/samples/home", program.command_line().command);
            let mut files = walkdir::WalkDir::new(home).into_iter().map(|entry| entry.unwrap().into_path());
            let log = files.find(|file| file.extension().is_some_and(|end| end == "jsonl")).unwrap();
            let mut trail = Trail::default();
            for line in std::fs::read_to_string(log).unwrap().lines() {
                trail.read(program, line.as_bytes(), Timestamp::UNIX_EPOCH);
            }
            let last = trail.turns.last_words(None).unwrap();
            assert_eq!(
                (last.text.as_deref(), last.asks_something, last.restarts_at),
                (Some("Done."), false, None),
                "{agent}"
            );
        }
    }

    #[test]
    fn fuzz_a_command() {
        let good = [
            "cd a && bd update bd-1 --claim --json | jq .",
            "sh -c 'br update \"b\" --status=in_progress'; bd close a b",
        ];
        forge_testkit::fuzz_text(&good, |command| drop(claims::steps(command, command, false)));
    }
}
