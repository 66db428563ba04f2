//! Where a run that lands by pull request will push, for its plan.

use forge_model::action::Refusal;
use forge_model::format::counted;
use forge_model::run::{Land, RunSpec};
use forge_runs::{Destination, Git, find_destination};
use forge_settings::{Config, Environment};

/// What a plan says of a run's pull requests.
#[derive(Debug, Default)]
pub struct Publishing {
    /// They stand in place of the step about review and merging.
    pub steps: Vec<String>,
    pub cautions: Vec<String>,
}

/// Fills in the remote of a run that lands by pull request, once its server has taken the token. Its base must be known.
pub async fn choose_remote(
    environment: &Environment,
    config: &Config,
    spec: &mut RunSpec,
) -> Result<Option<Publishing>, Refusal> {
    if spec.settings.land != Land::PullRequest {
        return Ok(None);
    }
    let git = Git::at(&environment.variables, &spec.workspace_folder);
    let Destination { remote, access, unpushed } = find_destination(&git, &spec.base, &config.pull_requests).await?;
    let what = if spec.workplace.is_some() { "what passes" } else { "each task's work" };
    let push = format!("Push {what} to {remote}, and open a pull request into {}, {access}", remote.base);
    let merge = match spec.settings.approves {
        true => "Merge it once the server's checks pass, unless someone asks for changes",
        false => "Leave it to a person to merge",
    };
    let caution = (unpushed > 0).then(|| {
        let commits = counted(unpushed, "commit");
        format!(
            "Your {} has {commits} that {} lacks. The work is neither built on that nor pushed with it",
            spec.base, remote.name
        )
    });
    spec.settings.remote = Some(remote);
    Ok(Some(Publishing { steps: vec![push, merge.into()], cautions: Vec::from_iter(caution) }))
}
