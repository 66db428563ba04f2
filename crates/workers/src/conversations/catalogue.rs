//! Lists the conversations that agents with no exact sign could be in.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_agents::log::Head;
use forge_agents::{Homes, codex, gemini};
use forge_host::files::{self, MIB, Stamp};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, AgentProcess, Candidate, Pane, pairing};
use walkdir::WalkDir;

use super::{Log, opencode};
use crate::processes::Processes;

#[derive(Debug, Clone)]
pub struct Listed {
    pub agent: Agent,
    pub candidate: Candidate,
    pub folder: PathBuf,
    pub file: PathBuf,
    pub written_at: Timestamp,
}

impl Listed {
    pub(super) fn log(&self) -> Log {
        Log { id: self.candidate.id.clone(), file: Some(self.file.clone()) }
    }

    pub fn could_be_of(&self, pane: &Pane, process: &AgentProcess, processes: &Processes) -> bool {
        let started_at = process.started_at.unwrap_or_default();
        // As it starts, Gemini CLI writes a summary into the conversation before its own.
        let is_in_its_time =
            self.candidate.started_at >= started_at || self.written_at > started_at + pairing::START_UP;
        (self.agent, Some(&self.folder)) == (process.agent, pane.folder.as_ref())
            && (is_in_its_time || pairing::names(processes.arguments(process.pid), &self.candidate))
    }
}

#[derive(Debug, Default)]
pub struct Catalogue {
    /// The first lines that the last listing needed.
    heads: HashMap<PathBuf, Head>,
    codex_titles: (Position, HashMap<ConversationId, String>),
}

impl Catalogue {
    /// Those written to since the earliest of these agents started, latest first; and what kept some from being listed.
    pub fn list(&mut self, homes: &Homes, agents: &[(&Pane, &AgentProcess)]) -> (Vec<Listed>, Option<String>) {
        let of = |agent| agents.iter().filter(move |(_, process)| process.agent == agent);
        let since = |agent| of(agent).filter_map(|(_, process)| process.started_at).min();
        let folders = |agent| of(agent).filter_map(|(pane, _)| pane.folder.as_deref());
        let mut files: Vec<(Agent, PathBuf, Option<PathBuf>)> = Vec::new();
        for (folder, home) in
            folders(Agent::ClaudeCode).flat_map(|folder| homes.claude.iter().map(move |home| (folder, home)))
        {
            files.extend(
                entries(&home.transcripts_of(folder)).map(|file| (Agent::ClaudeCode, file, Some(folder.into()))),
            );
        }
        if since(Agent::Codex).is_some() {
            self.read_codex_titles(&homes.codex.join(codex::TITLES));
            let tree = WalkDir::new(homes.codex.join(codex::SESSIONS)).into_iter().flatten();
            files.extend(tree.map(|entry| (Agent::Codex, entry.into_path(), None)));
        }
        for project in since(Agent::Gemini).into_iter().flat_map(|_| entries(&homes.gemini.join(gemini::PROJECTS))) {
            let root =
                PathBuf::from(files::read_text(&project.join(gemini::PROJECT_ROOT), MIB).unwrap_or_default().trim());
            let chats = entries(&project.join(gemini::CHATS))
                .take_while(|_| folders(Agent::Gemini).any(|folder| folder == root));
            files.extend(chats.map(|file| (Agent::Gemini, file, Some(root.clone()))));
        }
        files.retain(|(_, file, _)| file.extension().is_some_and(|end| end == "jsonl"));
        files.sort_by(|a, b| a.1.cmp(&b.1));
        files.dedup();

        let mut earlier = std::mem::take(&mut self.heads);
        let describe = |(agent, file, folder): (Agent, PathBuf, Option<PathBuf>)| {
            let written_at =
                Timestamp::try_from(Stamp::of(&file)?.modified).ok().filter(|&at| Some(at) >= since(agent))?;
            let head = earlier.remove(&file).or_else(|| head(agent, &file))?;
            self.heads.insert(file.clone(), head.clone());
            let title = self.codex_titles.1.get(&head.id).cloned();
            let folder = folder.or(head.folder.map(PathBuf::from))?;
            Some(Listed {
                agent,
                candidate: Candidate { id: head.id, title, started_at: head.started_at },
                folder,
                file,
                written_at,
            })
        };
        let mut listed: Vec<Listed> = files.into_iter().filter_map(describe).collect();
        let database = homes.opencode.join(forge_agents::opencode::DATABASE);
        let in_database =
            since(Agent::Opencode).filter(|_| database.exists()).map(|since| opencode::sessions(&database, since));
        let problem = in_database.and_then(|found| found.map(|found| listed.extend(found)).err());
        listed.iter_mut().for_each(|one| one.folder = one.folder.canonicalize().unwrap_or_else(|_| one.folder.clone()));
        listed.sort_by_key(|one| std::cmp::Reverse(one.written_at));
        (listed, problem.map(|cause| format!("OpenCode's conversations cannot be listed: {cause}")))
    }

    /// Titles only help a guess, so a file that cannot be read is no problem.
    fn read_codex_titles(&mut self, file: &Path) -> Option<()> {
        let (position, titles) = &mut self.codex_titles;
        let mut follower = Follower::open(file, *position).ok()?;
        while let Some((_, line)) = follower.next_line().ok()? {
            if let Line::Whole(text) = line {
                titles.extend(codex::title(text));
            }
        }
        *position = follower.position().ok()?;
        Some(())
    }
}

fn head(agent: Agent, file: &Path) -> Option<Head> {
    match agent {
        Agent::Codex => codex::head(&first_line(file)?),
        Agent::Gemini => gemini::head(&first_line(file)?),
        _ => {
            let metadata = file.metadata().ok()?;
            let started_at = metadata.created().or(metadata.modified()).ok()?.try_into().ok()?;
            Some(Head { id: file.file_stem()?.to_str()?.into(), folder: None, started_at })
        }
    }
}

pub fn first_line(file: &Path) -> Option<Vec<u8>> {
    let mut follower = Follower::open(file, Position::default()).ok()?;
    loop {
        match follower.next_line().ok()??.1 {
            Line::Whole([]) => {}
            Line::Whole(text) | Line::Unfinished(text) => return Some(text.into()),
            Line::TooLong => return None,
        }
    }
}

/// A folder that is not there has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
