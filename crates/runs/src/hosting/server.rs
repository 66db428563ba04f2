//! A repository on its server, with the credentials to read it, push to it and merge in it.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::{Check, PullRequestSettings, PullRequestState, Remote, ReviewComment, ServerKind, Sighting};
use regex::Regex;

use super::address::Address;
use super::api::Api;
use super::fault::Fault;
use super::records::{MergeAnswer, Review, Verdicts};
use super::tokens::{self, Credential};
use super::transfer::Route;
use super::transport::Transport;
use super::{gitea, github};
use crate::git::Git;

/// In bytes. More than any prompt takes, so that a secret at the cut is still whole when it is masked.
const LOG_TAIL: usize = 64_000;

pub(crate) struct Server {
    pub api: Api,
    /// Where its token was found, as in "with the token in …". `None` if that is for `gh` to know.
    pub token_source: Option<String>,
    credential: Option<Credential>,
    fetching: Route,
    pushing: Route,
    settings: PullRequestSettings,
}

impl Server {
    /// It makes no request. `git` is in the user's checkout, and has the tokens in its variables.
    pub async fn of(git: &Git, remote: &Remote, settings: &PullRequestSettings) -> Result<Self, Refusal> {
        let Remote { name, server, repository, .. } = remote;
        let for_fetch = Address::of(git, name, false, &settings.servers).await?;
        let for_push = Address::of(git, name, true, &settings.servers).await?;
        // Any worktree can change a remote, and a person has confirmed only this one.
        if let Some(other) = [&for_fetch, &for_push].into_iter().find(|one| !one.is_the_same_as(server, repository)) {
            refuse!(
                "The remote {name} leads to {}/{}, and not only to {server}/{repository}",
                other.server,
                other.repository
            );
        }
        let in_the_url = for_fetch.credential.clone().or(for_push.credential.clone());
        let (transport, token, token_source) = if remote.kind == ServerKind::GitHub {
            (Transport::through_gh(server, &git.variables), None, None)
        } else {
            let setting = settings.servers.iter().find(|listed| listed.url == *server);
            let (token, source) = tokens::for_gitea(server, setting, in_the_url.clone(), &git.variables)?;
            (Transport::over_http(server, Some(token.clone()))?, Some(token), Some(source))
        };
        Ok(Self {
            api: Api { remote: remote.clone(), transport },
            token_source,
            fetching: Route::to(git, remote, &for_fetch, token.as_ref()).await,
            pushing: Route::to(git, remote, &for_push, token.as_ref()).await,
            credential: token.or(in_the_url),
            settings: settings.clone(),
        })
    }

    pub fn secret(&self) -> Option<&str> {
        self.credential.as_ref().map(|credential| credential.secret.as_str())
    }

    pub async fn fetch_base(&self) -> Result<CommitId, Fault> {
        let remote = &self.api.remote;
        let tip = self.fetching.fetch(&remote.base, &remote.base_reference()).await?;
        tip.ok_or_else(|| Fault::Final(format!("{remote} has no branch {}", remote.base)))
    }

    /// `None` if the remote has no such branch.
    pub async fn fetch_branch(&self, branch: &str) -> Result<Option<CommitId>, Fault> {
        self.fetching.fetch(branch, &format!("refs/remotes/{}/{branch}", self.api.remote.name)).await
    }

    /// It says false if the branch has a commit that this one lacks.
    pub async fn push(&self, commit: &CommitId, branch: &str) -> Result<bool, Fault> {
        self.pushing.push(commit, branch).await
    }

    /// `may_merge` asks for what only a merge needs, too.
    pub async fn sight(&self, number: u64, may_merge: bool) -> Result<Sighting, Fault> {
        let api = &self.api;
        let mut pull = api.pull(number).await?;
        let mut seen = pull.sighting(&api.remote.base);
        if seen.state != PullRequestState::Open {
            return Ok(seen);
        }
        let base = api.base().await?.unwrap_or_default();
        let reviews = api.reviews(number).await?;
        let verdicts = Verdicts::of(&reviews);
        seen.lacks_approval = base.required_approvals > Some(verdicts.approvals);
        seen.objectors = verdicts.objectors;
        seen.required_checks = base.required_checks();
        seen.checks = api.statuses(&seen.head).await?;
        (seen.comments, seen.untrusted) = self.by_trust(self.comments(number, &reviews).await?).await?;
        if api.is_github() {
            seen.checks.extend(github::check_runs(api, &seen.head).await?);
        }
        if api.is_github() && may_merge {
            github::add_merge_facts(api, &pull, &mut seen).await?;
            // The queue may have merged it since it was read, which must not look like its being thrown out.
            pull = api.pull(number).await?;
            if pull.state() != PullRequestState::Open {
                return Ok(pull.sighting(&api.remote.base));
            }
        }
        Ok(seen)
    }

    async fn comments(&self, number: u64, reviews: &[Review]) -> Result<Vec<ReviewComment>, Fault> {
        let mut all: Vec<ReviewComment> = reviews.iter().filter_map(Review::remark).collect();
        all.extend(match self.api.is_github() {
            true => github::line_comments(&self.api, number, reviews).await?,
            false => gitea::line_comments(&self.api, number, reviews).await?,
        });
        all.extend(self.api.conversation(number).await?.into_iter().map(|comment| comment.remark(false)));
        all.retain(|comment| !comment.text.trim().is_empty());
        Ok(all)
    }

    /// Gives the trusted authors' comments, and only the names of the others.
    async fn by_trust(&self, mut comments: Vec<ReviewComment>) -> Result<(Vec<ReviewComment>, Vec<String>), Fault> {
        let authors = comments.iter().map(|comment| comment.author.clone());
        let mut untrusted: BTreeSet<String> = authors.filter(|login| !self.settings.trusts(login)).collect();
        let mut team = HashSet::new();
        if self.api.is_github() {
            for login in untrusted.iter().filter(|login| !login.ends_with("[bot]")) {
                if github::may_write(&self.api, login).await? {
                    team.insert(login.clone());
                }
            }
        } else if !untrusted.is_empty() {
            team.extend(gitea::team(&self.api).await?);
        }
        untrusted.retain(|login| !team.contains(login));
        comments.retain(|comment| !untrusted.contains(&comment.author));
        Ok((comments, untrusted.into_iter().collect()))
    }

    /// The end of a failed check's log. It is empty if the server has none to give.
    pub async fn log_of(&self, check: &Check, head: &CommitId) -> String {
        let log = match self.api.is_github() {
            true => github::log_of(&self.api, check).await,
            false => gitea::log_of(&self.api, check, head).await,
        };
        end_of(&files::decode(log.unwrap_or_default()))
    }

    /// The server merges nothing if the pull request has another head by now.
    pub async fn merge(&self, number: u64, head: &CommitId) -> Result<MergeAnswer, Fault> {
        match self.api.is_github() {
            true => github::merge(&self.api, number, head).await,
            false => gitea::merge(&self.api, number, head).await,
        }
    }
}

/// Without its times and colours, and without the tidying up that follows a failure.
fn end_of(log: &str) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ").expect("it is a literal"));
    let last_error = log.rfind("##[error]").and_then(|start| Some(start + log[start..].find('\n')?));
    let log = &log[..last_error.unwrap_or(log.len())];
    let tail = &log[log.ceil_char_boundary(log.len().saturating_sub(LOG_TAIL))..];
    forge_agents::screen::plain(&TIME.replace_all(tail, ""))
}
