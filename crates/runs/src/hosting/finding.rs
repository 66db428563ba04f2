//! Works out where a branch's pull requests go, and makes sure beforehand that they can.

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::{PullRequestSettings, Remote, ServerKind};

use super::address::{Address, host_of};
use super::gitea;
use super::server::Server;
use crate::git::Git;

/// A remote that has been seen to take the token.
#[derive(Debug)]
pub struct Destination {
    pub remote: Remote,
    /// As in "through gh".
    pub access: String,
    /// How many commits the local base has that the remote lacked when it was last fetched.
    pub unpushed: usize,
}

/// `base` is a local branch. It changes nothing, here or on the server.
pub async fn find_destination(git: &Git, base: &str, settings: &PullRequestSettings) -> Result<Destination, Refusal> {
    let (name, base_there) = upstream_of(git, base).await?;
    let Address { server, repository, .. } = Address::of(git, &name, false, &settings.servers).await?;
    let kind = kind_of(git, &server, settings).await?;
    let remote = Remote { name, base: base_there, kind, server, repository };
    let reached = Server::of(git, &remote, settings).await?;
    if reached.api.repository().await?.permissions.is_some_and(|may| !may.push) {
        refuse!("The token's user may not push to {remote}");
    }
    if reached.api.base().await?.is_none() {
        refuse!("{remote} has no branch {}; push that first, or check out the one that work lands on", remote.base);
    }
    let range = format!("{}..refs/heads/{base}", remote.base_reference());
    let unpushed = git.ask(&["rev-list", "--count", &range, "--"]).await.unwrap_or_default();
    Ok(Destination {
        access: reached.token_source.map_or("through gh".into(), |source| format!("with the token in {source}")),
        unpushed: unpushed.parse().unwrap_or_default(),
        remote,
    })
}

/// A remote, and the branch's name there.
async fn upstream_of(git: &Git, branch: &str) -> Result<(String, String), Refusal> {
    let setting = async |key| git.ask(&["config", "--get", &format!("branch.{branch}.{key}")]).await.ok();
    let remotes = git.lines(&["remote"]).await?;
    if let Some(name) = setting("remote").await.filter(|name| remotes.contains(name)) {
        let followed = setting("merge").await.unwrap_or_default();
        return Ok((name, followed.strip_prefix("refs/heads/").unwrap_or(branch).into()));
    }
    match &remotes[..] {
        [] => refuse!("{} has no remote to open a pull request on", git.folder.display()),
        [only] => Ok((only.clone(), branch.into())),
        several if several.iter().any(|name| name == "origin") => Ok(("origin".into(), branch.into())),
        _ => refuse!("{branch} follows none of the remotes; choose one with `git branch --set-upstream-to`"),
    }
}

async fn kind_of(git: &Git, server: &str, settings: &PullRequestSettings) -> Result<ServerKind, Refusal> {
    if let Some(listed) = settings.servers.iter().find(|listed| listed.url == server) {
        return Ok(listed.kind);
    }
    let host = host_of(server);
    let is_that_of_gh = git.variables.get("GH_HOST").is_some_and(|own| own.eq_ignore_ascii_case(&host));
    if host == "github.com" || host.ends_with(".ghe.com") || is_that_of_gh {
        return Ok(ServerKind::GitHub);
    }
    let remedy = "if it is one, list it under `pull_requests.servers` in config.yaml";
    match gitea::is_one(server).await.map_err(Refusal::from) {
        Ok(true) => Ok(ServerKind::Gitea),
        Ok(false) => refuse!("{server} does not look like GitHub, Gitea or Forgejo; {remedy}"),
        Err(cause) => {
            refuse!("{cause}. If its pages are elsewhere, list it under `pull_requests.servers` in config.yaml")
        }
    }
}
