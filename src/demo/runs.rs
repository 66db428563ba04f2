//! The demo's runs. They use the real loop and real git, with a script for an agent.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use forge_hub::actions;
use forge_model::action::Action;
use forge_model::live::Topic;
use forge_model::run::{Driver, ReadyRules, ReviewerChoice, RunRequest};
use forge_settings::Environment;

use super::cast::Project;
use super::scratch::{self, FOLDER_PREFIX};
use super::yesterday;
use crate::start::Options;

const AGENT: &str = "scripted-agent";
/// For the server's first reading of the logs, which each run's loop would otherwise do beside it.
const HEAD_START: Duration = Duration::from_secs(10);
/// The ready tasks that have this land with no review. One is soon done, and one takes most of an hour.
const LABEL: &str = "overnight";
/// Each task that waits for review, and whether a second agent has looked at it. The first has a file that is held back.
const TASKS: [(&str, bool); 2] = [("shop-r2", false), ("shop-r3", true)];
const FILES: [(&str, &str); 4] = [
    (".gitignore", "*.log\n"),
    // Slow enough for a visitor to see the landing queue.
    ("check.sh", "sleep 6\necho '48 tests passed'\n"),
    (
        "src/cart.js",
        "export function total(cart) {\n  return cart.lines.reduce((sum, line) => sum + line.price, 0);\n}\n",
    ),
    ("src/robots.txt", "User-agent: *\n"),
];

/// Without git the demo has no runs.
pub async fn start(root: PathBuf) -> Result<()> {
    let environment = scratch::environment(&root, "you")?;
    if environment.variables.find("git").is_none() {
        return Ok(());
    }
    let folder = Project::Storefront.folder(&root);
    make_repository(&environment, &folder).await?;
    yesterday::leave_a_branch(&root, &environment).await?;
    scratch::write_script(&root.join("bin").join(AGENT), include_str!("agent.sh"))?;

    tokio::time::sleep(HEAD_START).await;
    let usual = RunRequest { driver: Some(Driver::Command(AGENT.into())), ..RunRequest::default() };
    let look = || Options::new(environment.clone(), vec![folder.clone()]).look(&[Topic::Tasks]);
    let session = look().await?;
    let workspace = session.snapshot().choose_workspace(Some("storefront"))?;
    let rules = ReadyRules { label: Some(LABEL.into()), ..ReadyRules::default() };
    // A refusal, here or below, means that a visitor was quicker.
    let request = Box::new(RunRequest { approves: true, ..usual.clone() });
    actions::act(&session, Action::RunReady { workspace, rules, request }).await;
    session.close().await;
    for (id, has_a_reviewer) in TASKS {
        let session = look().await?;
        let task = session.snapshot().choose_task(id, None)?.key();
        let mut request = Box::new(usual.clone());
        if has_a_reviewer {
            request.reviewer = ReviewerChoice::Given(Driver::Command(format!("{AGENT} reviewer")));
        }
        actions::act(&session, Action::Run { task, request }).await;
        session.close().await;
    }
    Ok(())
}

async fn make_repository(environment: &Environment, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    for (name, text) in FILES {
        fs::write(folder.join(name), text)?;
    }
    git(environment, folder, &["init", "--quiet", "--initial-branch=main"]).await?;
    git(environment, folder, &["add", "--", ".gitignore", "check.sh", "src"]).await?;
    git(environment, folder, &["commit", "--quiet", "--message=Open the shop"]).await
}

pub async fn git(environment: &Environment, folder: &Path, words: &[&str]) -> Result<()> {
    let mut git = environment.variables.command("git")?;
    git.args(["-c", "user.name=Demo", "-c", "user.email=demo@example.com"]).args(words).current_dir(folder);
    let output = git.output().await?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// A home that is kept between demos has the runs of earlier ones, whose projects have gone.
pub fn forget_earlier(environment: &Environment) {
    let (runs, _) = forge_node::machine::journals(environment).read();
    for spec in runs.into_iter().map(|run| run.spec) {
        let is_a_demos = spec.workspace_folder.contains(&format!("/{FOLDER_PREFIX}"));
        if is_a_demos && !Path::new(&spec.workspace_folder).exists() {
            let journal = environment.forge_home.join("runs").join(spec.id.as_str());
            for folder in spec.workplace.map(|place| place.worktree.into()).into_iter().chain([journal]) {
                // A merged run's worktree has gone already.
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}
