//! Tells whether two workspaces on two machines are one project.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, Variables};
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::task::{Board, TaskSet};
use serde::{Deserialize, Serialize};

const GIT_LIMITS: Limits = Limits { deadline: Duration::from_secs(20), output_bytes: MIB };
/// Some of a project's oldest tasks may have been deleted in one clone.
const FIRST_TASKS: usize = 16;
/// A folder can become a repository, or get its first commit.
const RETRY: Duration = Duration::from_mins(1);

/// What a project's clones have in common.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    folder_name: String,
    repository: Option<Repository>,
    first_tasks: Vec<(TaskId, Option<Timestamp>)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Repository {
    first_commit: String,
    /// A shallow clone has no first commit of the project's.
    origin: Option<String>,
    /// The workspace's folder, from the top.
    subfolder: String,
}

impl Project {
    /// Two projects that began from one template have one first commit, and no task in common.
    pub fn is_the_same_as(&self, other: &Self) -> bool {
        let share_a_task = self.first_tasks.iter().take(FIRST_TASKS).any(|task| other.first_tasks.contains(task));
        let (Some(own), Some(others)) = (&self.repository, &other.repository) else {
            return share_a_task && self.folder_name == other.folder_name;
        };
        let share_an_origin = own.origin.is_some() && own.origin == others.origin;
        let is_one_repository = share_an_origin || own.first_commit == others.first_commit;
        let one_has_no_tasks = self.first_tasks.is_empty() || other.first_tasks.is_empty();
        is_one_repository && own.subfolder == others.subfolder && (share_a_task || share_an_origin || one_has_no_tasks)
    }
}

/// Works out the projects of this machine's workspaces, and remembers them.
#[derive(Debug, Default)]
pub struct Projects {
    known: HashMap<String, Known>,
}

#[derive(Debug)]
struct Known {
    project: Project,
    tasks: Weak<TaskSet>,
    asked_git_at: Instant,
}

impl Projects {
    pub async fn of(&mut self, board: &Board, variables: &Variables) -> Project {
        let folder = &board.workspace.path;
        let mut known = match self.known.remove(folder) {
            Some(known) if known.project.repository.is_some() || known.asked_git_at.elapsed() < RETRY => known,
            _ => {
                let folder_name = Path::new(folder).file_name().unwrap_or_default().display().to_string();
                let project =
                    Project { folder_name, repository: repository(folder, variables).await, first_tasks: Vec::new() };
                Known { project, tasks: Weak::new(), asked_git_at: Instant::now() }
            }
        };
        if known.tasks.as_ptr() != Arc::as_ptr(board.set()) {
            known.tasks = Arc::downgrade(board.set());
            known.project.first_tasks = first_tasks(board.set());
        }
        let project = known.project.clone();
        self.known.insert(folder.clone(), known);
        project
    }
}

fn first_tasks(set: &TaskSet) -> Vec<(TaskId, Option<Timestamp>)> {
    // Trackers round a time differently in their databases and in their files.
    let to_the_second = |at: Timestamp| Timestamp::from_second(at.as_second()).ok();
    let mut all: Vec<_> = set.tasks.iter().map(|task| (task.created_at.and_then(to_the_second), &task.id)).collect();
    all.sort_unstable();
    all.into_iter().take(FIRST_TASKS).map(|(at, id)| (id.clone(), at)).collect()
}

async fn repository(folder: &str, variables: &Variables) -> Option<Repository> {
    let ask = async |words: &[&str]| {
        let mut git = variables.without(&["GIT_DIR", "GIT_WORK_TREE"]).command("git").ok()?;
        let output = process::run(git.arg("-C").arg(folder).args(words), GIT_LIMITS).await.ok()?;
        output.status.success().then(|| files::decode(output.stdout).trim().to_owned())
    };
    let (first_commit, origin, subfolder) = tokio::join!(
        ask(&["rev-list", "--max-parents=0", "--first-parent", "HEAD"]),
        ask(&["config", "--get", "remote.origin.url"]),
        ask(&["rev-parse", "--show-prefix"]),
    );
    Some(Repository {
        first_commit: first_commit?,
        origin: origin.as_deref().and_then(plain_address),
        subfolder: subfolder?,
    })
}

/// A remote's server and path, with no scheme and no password. A folder is no address, since each machine has its own.
fn plain_address(url: &str) -> Option<String> {
    if url.starts_with(['/', '.']) || url.starts_with("file:") {
        return None;
    }
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    Some(rest.trim_end_matches('/').trim_end_matches(".git").replacen(':', "/", 1).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(commit: Option<&str>, origin: &str, tasks: &[&str]) -> Project {
        let repository = commit.map(|commit| Repository {
            first_commit: commit.into(),
            origin: plain_address(origin),
            subfolder: String::new(),
        });
        Project {
            folder_name: "shop".into(),
            repository,
            first_tasks: tasks.iter().map(|&id| (id.into(), None)).collect(),
        }
    }

    #[test]
    fn clones_are_one_project_and_offspring_of_a_template_are_not() {
        let home = project(Some("1"), "git@example.com:Team/shop.git", &["a", "b"]);
        let cases = [
            (project(Some("1"), "/srv/shop.git", &["b", "c"]), true),
            (project(Some("1"), "/srv/shop.git", &[]), true),
            (project(Some("shallow"), "https://me:secret@example.com/team/shop", &["a"]), true),
            (project(None, "", &["a"]), true),
            (project(Some("1"), "git@example.com:team/blog.git", &["x"]), false),
            (project(Some("2"), "/srv/shop.git", &["a"]), false),
            (project(None, "", &[]), false),
        ];
        for (other, expected) in cases {
            assert_eq!(home.is_the_same_as(&other), expected, "{other:?}");
            assert!(!format!("{other:?}").contains("secret"));
        }
    }
}
