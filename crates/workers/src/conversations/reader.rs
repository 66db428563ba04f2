//! Reads on in one conversation's logs: its own, and its subagents'.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use forge_agents::{Database, programs};
use forge_host::files::{self, Stamp};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::activity::Happened;
use forge_model::health::{Source, Warning};
use forge_model::worker::{Agent, AgentProcess, Conversation};

use super::database;
use super::logs::Log;
use crate::trail::Trail;

#[derive(Debug)]
pub struct Reader {
    pub(super) log: Log,
    pub problem: Option<Warning>,
    agent: Agent,
    own: Trail,
    /// By file, or by session in a database.
    subagents: BTreeMap<PathBuf, Trail>,
    /// How far each file has been read, and how it stood if that was to its end.
    places: BTreeMap<PathBuf, (Position, Option<Stamp>)>,
    database_cursor: i64,
    /// Until all of the past has been read, its latest claim may be an old one.
    has_caught_up: bool,
    is_behind: bool,
}

impl Reader {
    pub(super) fn new(agent: Agent, log: Log) -> Self {
        Self {
            log,
            problem: None,
            agent,
            own: Trail::default(),
            subagents: BTreeMap::new(),
            places: BTreeMap::new(),
            database_cursor: 0,
            has_caught_up: false,
            is_behind: true,
        }
    }

    /// Fills in `conversation`, and gives what is new. For an agent that does not stir, only its own file is looked at.
    pub fn read_on(
        &mut self,
        stirs: bool,
        process: &AgentProcess,
        deadline: Option<Instant>,
        conversation: &mut Conversation,
    ) -> Vec<Happened> {
        let Some(file) = self.log.file.clone() else { return Vec::new() };
        let in_full = stirs || self.is_behind || self.problem.is_some();
        self.is_behind = false;
        let outcome = match programs::of(self.agent).database() {
            Some(queries) if in_full => self.read_database(queries, &file),
            Some(_) => Ok(()),
            None => self.read_files(&file, in_full, deadline).map_err(|error| files::describe(&error)),
        };
        let warning =
            |cause| format!("A worker's tool calls and claims are not seen, because this cannot be read: {cause}");
        self.problem = outcome.err().map(|cause| Warning::new(Source::Workers, warning(cause)).in_file(&file));
        self.has_caught_up |= !self.is_behind;
        if !self.has_caught_up {
            return Vec::new();
        }
        conversation.last_words = self.own.turns.last_words(process.started_at);
        conversation.last_prompt = self.own.turns.last_prompt();
        conversation.latest_answer = self.own.turns.latest_answer();
        let all = || self.subagents.values().chain([&self.own]);
        conversation.model = self.own.model.clone();
        conversation.running = all().flat_map(Trail::running).cloned().collect();
        conversation.running.sort_by_key(|call| call.started_at);
        conversation.requests = all().flat_map(Trail::requests).cloned().collect();
        conversation.edits = all().flat_map(|trail| &trail.edits).cloned().collect();
        // A subagent's claim is the worker's only if the worker had no bead of its own then.
        let has_launch_ended = |at| process.bead_argument.is_none() || self.own.claims.iter().any(|own| own.at <= at);
        let is_free = |at| !self.own.claims.iter().any(|own| own.at <= at && own.until.is_none_or(|until| at < until));
        let delegated = self.subagents.values().flat_map(|trail| &trail.claims);
        let delegated = delegated.filter(|claim| has_launch_ended(claim.at) && is_free(claim.at));
        conversation.claims = self.own.claims.iter().chain(delegated).cloned().collect();
        conversation.claims.sort_by_key(|claim| claim.at);
        self.subagents.values_mut().chain([&mut self.own]).flat_map(Trail::take_news).collect()
    }

    fn read_database(&mut self, queries: &Database, file: &Path) -> Result<(), String> {
        for row in database::changes(queries, file, &self.log.id, &mut self.database_cursor)? {
            let trail = if row.session == self.log.id.as_str() {
                &mut self.own
            } else {
                self.subagents.entry(row.session.into()).or_insert_with(Trail::of_a_subagent)
            };
            trail.read(programs::of(self.agent), row.data.as_bytes(), row.created);
        }
        Ok(())
    }

    fn read_files(&mut self, own: &Path, with_subagents: bool, deadline: Option<Instant>) -> io::Result<()> {
        let program = programs::of(self.agent);
        let folder = if with_subagents { program.subagent_logs(own) } else { None };
        let others = folder
            .iter()
            .flat_map(|folder| files::list(folder))
            .filter(|file| file.extension().is_some_and(|end| end == "jsonl"));
        for file in [own.to_owned()].into_iter().chain(others) {
            let (position, read_at) = self.places.entry(file.clone()).or_default();
            let Some(stamp) = Stamp::of(&file).filter(|stamp| Some(stamp) != read_at.as_ref()) else { continue };
            let mut follower = Follower::open(&file, *position)?;
            let trail = if file == own {
                &mut self.own
            } else {
                self.subagents.entry(file).or_insert_with(Trail::of_a_subagent)
            };
            let undated = Timestamp::try_from(stamp.modified).unwrap_or_default();
            *read_at = Some(stamp);
            // The deadline is for long histories. Each log gets a share, so that one of those holds up no other's news.
            let mut share = 0..LINES_AT_LEAST;
            while let Some((_, line)) = follower.next_line()? {
                if let Line::Whole(text) = line {
                    trail.read(program, text, undated);
                }
                if share.next().is_none() && deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    *read_at = None;
                    self.is_behind = true;
                    break;
                }
            }
            *position = follower.position()?;
        }
        Ok(())
    }
}

const LINES_AT_LEAST: usize = 100;
