//! Fetches and pushes. A push is never forced, so it cannot lose a commit that someone else has put on the branch.

use forge_host::process::Output;
use forge_model::format::shorten;
use forge_model::ids::CommitId;
use forge_model::run::{Remote, ServerKind};

use super::address::Address;
use super::fault::Fault;
use super::tokens::{Credential, OWN_TOKEN_VARIABLE};
use crate::git::{Git, all_it_said};

const USER_VARIABLE: &str = "FORGE_SERVER_USER";
const NO_SUCH_BRANCH: &str = "couldn't find remote ref";
/// What git says, in lower case, when trying again will not help.
const FINAL_WORDS: [&str; 9] = [
    "authentication failed",
    "could not read username",
    "could not read password",
    "permission denied",
    "returned error: 40",
    "host key verification failed",
    "[remote rejected]",
    "not found",
    "does not appear to be a git repository",
];

/// One way to a remote.
pub(super) struct Route {
    git: Git,
    /// The remote's name, or its URL if that has to be given without its credentials.
    target: String,
}

impl Route {
    /// `git` has the tokens in its variables, so it runs no hook.
    pub async fn to(git: &Git, remote: &Remote, address: &Address, token: Option<&Credential>) -> Self {
        let mut git = git.without_hooks().with("http.lowSpeedLimit=1").with("http.lowSpeedTime=60");
        git.variables = git.variables.with("LC_ALL", "C").without(&["GIT_TRACE_CURL", "GIT_CURL_VERBOSE"]);
        // Or ssh would ask on a terminal that nobody is at.
        if git.variables.get("SSH_ASKPASS").is_none() {
            git.variables = git.variables.with("SSH_ASKPASS", "false").with("SSH_ASKPASS_REQUIRE", "force");
        }
        let Some(url) = &address.over_http else { return Self { git, target: remote.name.clone() } };
        let helper = format!("credential.{}.helper", address.server);
        if let Some(Credential { user, secret }) = address.credential.as_ref().or(token) {
            let answer = format!(r#"printf 'username=%s\npassword=%s\n' "${USER_VARIABLE}" "${OWN_TOKEN_VARIABLE}""#);
            // The empty one sets the user's own helpers aside, which would store the token.
            git = git.with("credential.helper=").with(&format!("{helper}=!f() {{ {answer}; }}; f"));
            git.variables = git.variables.with(USER_VARIABLE, user.as_deref().unwrap_or("token"));
            git.variables = git.variables.with(OWN_TOKEN_VARIABLE, secret);
        } else if remote.kind == ServerKind::GitHub
            && git.ask(&["config", "--get-urlmatch", "credential.helper", url]).await.is_err()
        {
            git = git.with(&format!("{helper}=!gh auth git-credential"));
        }
        // Git would pass the remote's own URL on in the arguments of its helper for HTTP.
        let target = if address.credential.is_some() { url.clone() } else { remote.name.clone() };
        Self { git, target }
    }

    /// `None` if the remote has no such branch.
    pub async fn fetch(&self, branch: &str, into: &str) -> Result<Option<CommitId>, Fault> {
        let mapping = format!("+refs/heads/{branch}:{into}");
        let plain =
            ["--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap="];
        let output = self.run(&[&["fetch"], &plain[..], &["--", &self.target, &mapping]].concat()).await?;
        match output.status.success() {
            true => Ok(self.git.commit_of(into).await),
            false if output.stderr.contains(NO_SUCH_BRANCH) => Ok(None),
            false => Err(fault_in("git fetch", output)),
        }
    }

    /// It says false if the branch has a commit that this one lacks.
    pub async fn push(&self, commit: &CommitId, branch: &str) -> Result<bool, Fault> {
        let mapping = format!("{commit}:refs/heads/{branch}");
        let plain = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"];
        let output = self.run(&[&["push"], &plain[..], &["--", &self.target, &mapping]].concat()).await?;
        match output.status.success() {
            true => Ok(true),
            false if ["(fetch first)", "(non-fast-forward)"].iter().any(|why| output.stderr.contains(why)) => Ok(false),
            false => Err(fault_in("git push", output)),
        }
    }

    async fn run(&self, words: &[&str]) -> Result<Output, Fault> {
        self.git.try_to(words).await.map_err(Fault::passing)
    }
}

fn fault_in(command: &str, output: Output) -> Fault {
    let said = all_it_said(output).split_whitespace().collect::<Vec<_>>().join(" ");
    let is_final = FINAL_WORDS.iter().any(|words| said.to_lowercase().contains(words));
    let cause = format!("{command} failed: {}", shorten(&said, 600));
    if is_final { Fault::Final(cause) } else { Fault::passing(cause) }
}
