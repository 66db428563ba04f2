//! What an earlier day has left in the demo: a worker that was lost, and a closed task whose branch is not merged.

use std::fs;
use std::path::Path;

use anyhow::Result;
use forge_model::worker::{Agent, Fate, PaneId, Remembered, Restraints};
use forge_settings::Environment;
use forge_store::Store;
use jiff::{SignedDuration, Timestamp};

use super::cast::Project;
use super::runs::git;

const TASK: &str = "shop-s9.1";

pub async fn lose_a_worker(root: &Path, environment: &Environment) -> Result<()> {
    let lost = Remembered {
        pane: PaneId { server_pid: 1, server_started: 1, number: 1 },
        name: "sonnet-india".into(),
        agent: Agent::ClaudeCode,
        started_at: None,
        folder: Project::Storefront.folder(root),
        model: Some("sonnet".into()),
        account: None,
        conversation: None,
        has_spoken: false,
        task: None,
        restraints: Restraints::default(),
        fate: Fate::Lost(Timestamp::now() - SignedDuration::from_mins(12)),
    };
    let store = Store::at(environment.database_file());
    Ok(store.change_roster(&forge_node::machine::tmux_server_name(environment), &[], &[lost]).await?)
}

pub async fn leave_a_branch(root: &Path, environment: &Environment) -> Result<()> {
    let worktree = root.join("trigrams");
    let add = ["worktree", "add", "--quiet", "-b", &format!("search/{TASK}"), &worktree.to_string_lossy()];
    git(environment, &Project::Storefront.folder(root), &add).await?;
    fs::write(
        worktree.join("src/search.sql"),
        "CREATE INDEX products_by_name ON products USING gin (name gin_trgm_ops);\n",
    )?;
    git(environment, &worktree, &["add", "src"]).await?;
    // Before its task was closed.
    let written = format!("--date={}", Timestamp::now() - SignedDuration::from_hours(198));
    git(environment, &worktree, &["commit", "--quiet", "--message=Index the products' names", &written]).await
}
