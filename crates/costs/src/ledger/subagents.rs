//! Gives a subagent's calls to the bead that it has claimed itself. Its log says so, whether or not FORGE saw it at work.

use std::collections::VecDeque;

use forge_agents::log::{self, LogEvent, ToolInput};
use forge_agents::programs;
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::spend::Finding;
use forge_model::worker::Agent;
use forge_model::worker::claims::{self, Step};
use serde::{Deserialize, Serialize};

/// An end can be missing from a log.
const MOST_OPEN_COMMANDS: usize = 16;

/// The claims so far in one subagent's log.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Subagent {
    bead: Option<TaskId>,
    /// The key of its latest call.
    latest_call: Option<String>,
    /// The bead that it held during that call, which may have closed it since.
    latest_calls_bead: Option<TaskId>,
    /// The tracker's commands that have yet to end, by their ids.
    open: VecDeque<(String, String)>,
}

impl Subagent {
    /// Adds to what was `found` in one line of its log.
    pub fn follow_line(&mut self, agent: Agent, line: &[u8], found: &mut Vec<Finding>) {
        let may_matter = self.bead.is_some() || !self.open.is_empty() || log::mentions(line, &claims::SIGNS);
        let events = if may_matter { programs::of(agent).events(line, Timestamp::UNIX_EPOCH) } else { None };
        self.follow(events.unwrap_or_default(), found);
    }

    /// The call that makes a claim is on that bead, and so is the one that closes it.
    pub fn follow(&mut self, events: Vec<LogEvent>, found: &mut Vec<Finding>) {
        let mut claimed = Vec::new();
        let mut is_a_correction = false;
        for finding in found.iter() {
            let Finding::Call(call) = finding else { continue };
            // The call after a withdrawn estimate is the same one, under a new key.
            if call.is_top_up {
                is_a_correction = true;
                continue;
            }
            if !is_a_correction && self.latest_call.as_ref() != Some(&call.key) {
                self.latest_calls_bead = self.bead.clone();
            }
            self.latest_call = Some(call.key.clone());
            claimed.extend(self.claimed());
        }
        for event in events {
            match event {
                LogEvent::ToolStarted { id, input: ToolInput::Command(command), .. } => self.start(id, command),
                LogEvent::ToolEnded { id, failed, output, .. } => claimed.extend(self.end(&id, failed, &output)),
                _ => {}
            }
        }
        found.extend(claimed);
    }

    fn claimed(&self) -> Option<Finding> {
        Some(Finding::Claimed { bead: self.latest_calls_bead.clone()?, key: self.latest_call.clone()? })
    }

    fn start(&mut self, id: String, command: String) {
        if claims::may_have_steps(&command) {
            self.open.retain(|(known, _)| *known != id);
            self.open.truncate(MOST_OPEN_COMMANDS);
            self.open.push_front((id, command));
        }
    }

    fn end(&mut self, id: &str, failed: bool, output: &str) -> Option<Finding> {
        let place = self.open.iter().position(|(known, _)| known == id)?;
        let (_, command) = self.open.remove(place)?;
        for step in claims::steps(&command, output, failed) {
            match step {
                Step::Took(bead) => {
                    self.bead = Some(claims::in_full(bead, output));
                    self.latest_calls_bead = self.bead.clone();
                }
                Step::GaveUp(bead) => drop(self.bead.take_if(|held| claims::is_same(held, &bead))),
            }
        }
        self.claimed()
    }
}
