//! Reads one log's lines. What it remembers of them is stored with the read position.

use std::collections::BTreeMap;
use std::path::Path;

use forge_agents::Files;
use forge_agents::usage::{BadRecord, Line, Lineage, Reader, UsageLogs};
use forge_host::files::{self, MIB};
use forge_model::spend::Finding;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::clues::{ClueFinder, Origin};
use super::sources::Log;

pub const FILES: Files<'_> = Files { read: &|file| files::read_text(file, 16 * MIB).ok(), list: &files::list };

pub struct LogReader {
    pub usage: Box<dyn Reader>,
    clues: ClueFinder,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// One reader's memory, under its name.
    usage: BTreeMap<String, Box<RawValue>>,
    clues: ClueFinder,
}

impl LogReader {
    pub fn new(kind: &UsageLogs, log: &Path) -> Self {
        Self { usage: (kind.reader)(log, FILES), clues: ClueFinder::default() }
    }

    /// `None` if another version or another kind of reader stored it.
    pub fn restore(kind: &UsageLogs, log: &Path, json: &str) -> Option<Self> {
        let stored: Stored = serde_json::from_str(json).ok()?;
        let mut usage = (kind.reader)(log, FILES);
        usage.recall(stored.usage.get(usage.name())?).ok()?;
        Some(Self { usage, clues: stored.clues })
    }

    pub fn to_json(&self) -> Option<String> {
        let usage = [(self.usage.name().into(), self.usage.memory().ok()?)].into();
        serde_json::to_string(&Stored { usage, clues: self.clues.clone() }).ok()
    }

    pub fn read(&mut self, log: &Log, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let mut found = self.usage.read(line, lineage)?;
        let Some(agent) = log.agent else { return Ok(found) };
        for finding in &mut found {
            if let Finding::Call(call) = finding
                && self.usage.is_a_subagents(&log.path)
            {
                call.subagent = log.path.file_stem().map(|name| name.to_string_lossy().as_ref().into());
            }
        }
        let origin = Origin { agent, file: &log.name, revision: 0, forked_from: self.usage.forked_from() };
        self.clues.follow(origin, line, &mut found);
        Ok(found)
    }
}

impl Clone for LogReader {
    fn clone(&self) -> Self {
        Self { usage: self.usage.copy(), clues: self.clues.clone() }
    }
}
