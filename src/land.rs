//! `forge land`

use anyhow::bail;
use forge_model::action::{Action, Landing};
use forge_model::live::Topic;
use forge_model::run::Land;

use crate::Folders;
use crate::output::Format;
use crate::run::confirm_and_wait;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A worker, whose branch is meant, or a branch of the repository here
    #[arg(value_name = "WORKER|BRANCH")]
    subject: String,
    /// A shell command that must pass, such as the tests; empty for none [default: the settings']
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// A shell command that installs dependencies in a fresh tree; empty for none [default: the settings']
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Merge it if it passes, with no review
    #[arg(long)]
    approve: bool,
    /// merge, or pull-request to push the work and open one [default: the settings', or merge]
    #[arg(long, value_name = "WAY")]
    land: Option<Land>,
    /// Start without asking
    #[arg(long, short)]
    yes: bool,
    /// For a branch, a workspace's name or a folder [default: here]
    #[arg(long, value_name = "NAME|DIR")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// It waits until the work is merged or in review, so that its status says which.
pub async fn run(
    Arguments { subject, check, setup, approve, land, yes, workspace, format }: Arguments,
) -> anyhow::Result<()> {
    let mut session = Folders::default().options()?.look(&[Topic::Workers]).await?;
    let snapshot = session.snapshot();
    let (workspace, branch) = match snapshot.choose_worker(&subject)?.filter(|worker| worker.run.is_none()) {
        Some(worker) if !worker.host.is_local() => {
            let board = worker.workspace.as_ref().and_then(|name| snapshot.board(name));
            let home = board.map(|board| &board.workspace).filter(|workspace| workspace.host() == worker.host);
            match home.zip(worker.branch.clone()) {
                Some((workspace, branch)) => (workspace.name.to_string(), branch),
                None => bail!(
                    "{}'s branch is not in its project's home; fetch it there, and land it by its name",
                    worker.full_name()
                ),
            }
        }
        Some(worker) => match worker.folder.clone().zip(worker.branch.clone()) {
            Some(its_own) => its_own,
            None => bail!("{} is on no git branch", worker.name),
        },
        None => (workspace.unwrap_or(".".into()), subject),
    };
    // The branch's own workspace is read, wherever this is typed.
    let folders = Folders {
        folders: Vec::from_iter(std::path::Path::new(&workspace).is_dir().then(|| workspace.as_str().into())),
    };
    session.close().await;
    session = folders.options()?.look(&Topic::ALL).await?;
    let landing = Landing { workspace, branch, check, setup, approves: approve, land };
    confirm_and_wait(&session, Action::Land(landing), yes, format).await
}
