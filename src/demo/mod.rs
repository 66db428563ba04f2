//! `forge demo`: scripted workers in a private tmux server, seen through the same readers as real ones.

mod backlog;
mod cards;
mod cast;
mod host;
mod job;
mod logs;
mod past;
mod runs;
mod scratch;
mod stories;
mod terminal;
mod tracker;
mod transcript;
mod worker;
mod yesterday;

use std::ffi::OsString;
use std::path::Path;

use anyhow::anyhow;

use cards::Cards;
use cast::{CAST, Project};
pub use scratch::Scratch;
use tracker::Tracker;
pub use worker::{Arguments as WorkerArguments, work};

use crate::serve::{self, Listening};
use crate::start::Options;

pub async fn run(scratch: &Scratch, listening: Listening) -> anyhow::Result<()> {
    let environment = scratch.environment()?;
    Cards::of(scratch.root(), Project::Storefront, "planner")?
        .seed(&past::beads(scratch.root(), Project::Storefront)?)
        .await?;
    host::add(scratch.root(), &environment)?;
    for project in [Project::Payments, Project::Search] {
        let root = project.machine(scratch.root());
        Tracker::of(&root, project).seed(&past::beads(&root, project)?)?;
    }
    past::write_settings(&environment.forge_home)?;
    for machine in [scratch.root(), &host::root(scratch.root())] {
        start_workers(scratch.root(), machine).await?;
    }
    job::write(scratch.root())?;
    // So that a visitor can start more scripted workers.
    scratch::write_script(&environment.forge_home.join("launchers/scripted"), include_str!("launcher.sh"))?;
    scratch::write_script(&scratch.root().join("bin/claude"), include_str!("claude.sh"))?;
    scratch::write_script(&scratch.root().join("bin/scripted-planner"), include_str!("planner.sh"))?;
    yesterday::lose_a_worker(scratch.root(), &environment).await?;
    runs::forget_earlier(&environment);
    // The page need not wait for these.
    let starting = runs::start(scratch.root().into());
    tokio::spawn(async {
        if let Err(cause) = starting.await {
            crate::output::tell("warning", &format!("The demo has no runs: {cause}"));
        }
    });
    serve::serve(Options { is_demo: true, ..Options::new(environment, Vec::new()) }, listening).await
}

async fn start_workers(demos_root: &Path, root: &Path) -> anyhow::Result<()> {
    let mut script: Vec<OsString> =
        ["-f", "/dev/null", "start-server", ";", "set", "-g", "remain-on-exit", "on"].map(Into::into).into();
    for part in CAST.iter().filter(|part| part.project.machine(demos_root) == root) {
        script.extend([";", "new-session", "-d", "-x", "110", "-y", "32", "-s", part.name].map(Into::into));
        let account = scratch::home(root).join(part.account());
        script.extend(["-e", &format!("CLAUDE_CONFIG_DIR={}", account.display()), "-c"].map(Into::into));
        // This binary, under the agent's name.
        script.extend([part.project.folder(root), scratch::link_to_this_program(root, part.program)?].map(Into::into));
        script.extend(["demo-worker", "--name", part.name, "--model", part.model, "--root"].map(Into::into));
        script.push(root.into());
    }
    forge_node::machine::tmux(&scratch::environment(root, "you")?)
        .run(script)
        .await
        .map_err(|cause| anyhow!("the demo runs its workers in tmux, and {cause}"))?;
    Ok(())
}
