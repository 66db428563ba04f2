//! Lists the conversations that agents with no exact sign could be in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use forge_agents::log::{Head, LogFolder, Titles};
use forge_agents::{Homes, programs};
use forge_host::files::{self, Stamp};
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::{Agent, Candidate};
use walkdir::WalkDir;

use super::database;
use super::logs::{FILES, Listed, head};

/// An agent whose conversation is looked for.
pub struct Sought<'a> {
    pub agent: Agent,
    pub folder: Option<&'a Path>,
    /// When it started.
    pub since: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Catalogue {
    /// The first lines that the last listing needed.
    heads: HashMap<PathBuf, Head>,
    titles: HashMap<ConversationId, String>,
    /// How far each file of titles has been read.
    title_files: HashMap<PathBuf, Position>,
}

impl Catalogue {
    /// Those written to since the earliest of these agents started, latest first; and what kept some from being listed.
    pub fn list(&mut self, homes: &Homes, agents: &[Sought<'_>]) -> (Vec<Listed>, Option<String>) {
        let mut earlier = std::mem::take(&mut self.heads);
        let mut listed = Vec::new();
        let mut problem = None;
        for &(agent, ref home) in &homes.0 {
            let running = || agents.iter().filter(|one| one.agent == agent);
            if running().next().is_none() {
                continue;
            }
            let program = programs::of(agent);
            let since = running().filter_map(|one| one.since).min().unwrap_or_default();
            let projects: Vec<&Path> = running().filter_map(|one| one.folder).collect();
            if let Some(titles) = program.titles() {
                self.read_titles(home, titles);
            }
            for (file, project) in log_files(program.log_folders(home, &projects, FILES)) {
                listed.extend(self.describe(agent, file, project, since, &mut earlier));
            }
            if let Some(queries) = program.database().filter(|queries| home.join(queries.file).exists()) {
                match database::conversations(agent, queries, &home.join(queries.file), since) {
                    Ok(found) => listed.extend(found),
                    Err(cause) => {
                        problem = Some(format!("{}'s conversations cannot be listed: {cause}", agent.title()))
                    }
                }
            }
        }
        listed.iter_mut().for_each(|one| one.folder = one.folder.canonicalize().unwrap_or_else(|_| one.folder.clone()));
        listed.sort_by_key(|one| std::cmp::Reverse(one.written_at));
        (listed, problem)
    }

    fn describe(
        &mut self,
        agent: Agent,
        file: PathBuf,
        project: Option<PathBuf>,
        since: Timestamp,
        earlier_heads: &mut HashMap<PathBuf, Head>,
    ) -> Option<Listed> {
        let written_at = Timestamp::try_from(Stamp::of(&file)?.modified).ok().filter(|&at| at >= since)?;
        let head = earlier_heads.remove(&file).or_else(|| head(agent, &file))?;
        self.heads.insert(file.clone(), head.clone());
        let title = self.titles.get(&head.id).cloned();
        let folder = project.or(head.folder.map(PathBuf::from))?;
        let candidate = Candidate { id: head.id, title, started_at: head.started_at };
        Some(Listed { agent, candidate, folder, file, written_at })
    }

    /// Titles only help a guess, so a file that cannot be read is no problem.
    fn read_titles(&mut self, home: &Path, titles: Titles) -> Option<()> {
        let file = home.join(titles.file);
        let position = self.title_files.entry(file.clone()).or_default();
        let mut follower = Follower::open(&file, *position).ok()?;
        while let Some((_, line)) = follower.next_line().ok()? {
            if let Line::Whole(text) = line {
                self.titles.extend((titles.read)(text));
            }
        }
        *position = follower.position().ok()?;
        Some(())
    }
}

/// Each with its project, if its folder tells that.
fn log_files(folders: Vec<LogFolder>) -> Vec<(PathBuf, Option<PathBuf>)> {
    let mut logs = Vec::new();
    for folder in folders {
        match folder {
            LogFolder::OfProject { folder, project } => {
                logs.extend(files::list(&folder).into_iter().map(|file| (file, Some(project.clone()))));
            }
            LogFolder::Tree(folder) => {
                logs.extend(WalkDir::new(folder).into_iter().flatten().map(|entry| (entry.into_path(), None)));
            }
        }
    }
    logs.retain(|(file, _)| file.extension().is_some_and(|end| end == "jsonl"));
    logs.sort();
    logs.dedup();
    logs
}
