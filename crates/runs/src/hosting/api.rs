//! The requests that are the same on each kind of server.

use std::collections::{BTreeMap, HashSet};

use forge_model::ids::CommitId;
use forge_model::run::{Check, PullRequestState, Remote, ServerKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fault::Fault;
use super::records::{Branch, Comment, Listed, Pull, Repository, Review, Statuses};
use super::transport::{Reply, Transport};

/// A server whose lists never end must not hold the poller for ever.
const MOST_PAGES: usize = 200;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

pub(super) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, IN_A_PATH).to_string()
}

/// One repository's part of a server's API.
pub(crate) struct Api {
    pub(super) remote: Remote,
    pub(super) transport: Transport,
}

impl Api {
    pub(super) fn is_github(&self) -> bool {
        self.remote.kind == ServerKind::GitHub
    }

    fn path_of(&self, rest: &str) -> String {
        let root = if self.is_github() { "" } else { "api/v1/" };
        format!("{root}repos/{}{rest}", self.remote.repository)
    }

    /// `rest` follows the repository's own path.
    pub(super) async fn fetch(&self, rest: &str) -> Result<Reply, Fault> {
        self.transport.send(Method::GET, &self.path_of(rest), None).await
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, rest: &str, doing: &str) -> Result<T, Fault> {
        self.transport.read(&self.fetch(rest).await?, doing)
    }

    pub(super) async fn send(&self, method: Method, rest: &str, body: &impl Serialize) -> Result<Reply, Fault> {
        self.transport.send(method, &self.path_of(rest), serde_json::to_vec(body).ok()).await
    }

    fn page_size(&self) -> (&'static str, usize) {
        if self.is_github() { ("per_page", 100) } else { ("limit", 50) }
    }

    /// Every page of a list, which `items_in` finds in each answer.
    pub(super) async fn all_in<P: DeserializeOwned, T: Listed>(
        &self,
        rest: &str,
        doing: &str,
        items_in: impl Fn(P) -> Vec<T>,
    ) -> Result<Vec<T>, Fault> {
        let (parameter, size) = self.page_size();
        let joint = if rest.contains('?') { '&' } else { '?' };
        let mut ids = HashSet::new();
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut items = items_in(self.get(&format!("{rest}{joint}{parameter}={size}&page={page}"), doing).await?);
            // A Gitea may have a smaller limit, and gives some lists whole for each page that is asked for.
            let is_the_last = self.is_github() && items.len() < size;
            items.retain(|item| ids.insert(item.id()));
            let has_ended = is_the_last || items.is_empty();
            all.extend(items);
            if has_ended {
                return Ok(all);
            }
        }
        Err(Fault::Final(format!("FORGE cannot {doing}: they fill more than {MOST_PAGES} pages")))
    }

    pub(super) async fn all<T: DeserializeOwned + Listed>(&self, rest: &str, doing: &str) -> Result<Vec<T>, Fault> {
        self.all_in(rest, doing, |page: Option<Vec<T>>| page.unwrap_or_default()).await
    }

    pub(super) async fn repository(&self) -> Result<Repository, Fault> {
        self.get("", &format!("see {}", self.remote.repository)).await
    }

    /// `None` if the server has no such branch.
    pub(super) async fn base(&self) -> Result<Option<Branch>, Fault> {
        let reply = self.fetch(&format!("/branches/{}", escaped(&self.remote.base))).await?;
        (reply.status != StatusCode::NOT_FOUND)
            .then(|| self.transport.read(&reply, "read the base's rules"))
            .transpose()
    }

    pub(super) async fn pull(&self, number: u64) -> Result<Pull, Fault> {
        self.get(&format!("/pulls/{number}"), &format!("read pull request #{number}")).await
    }

    pub(super) async fn reviews(&self, number: u64) -> Result<Vec<Review>, Fault> {
        self.all(&format!("/pulls/{number}/reviews"), "read the reviews").await
    }

    pub(super) async fn conversation(&self, number: u64) -> Result<Vec<Comment>, Fault> {
        self.all(&format!("/issues/{number}/comments"), "read the comments").await
    }

    pub(super) async fn statuses(&self, head: &CommitId) -> Result<Vec<Check>, Fault> {
        let items_in = |page: Statuses| page.statuses.unwrap_or_default();
        let statuses = self.all_in(&format!("/commits/{head}/status"), "read the checks", items_in).await?;
        Ok(statuses.into_iter().map(Check::from).collect())
    }

    /// One page of those that have changed last.
    async fn recent(&self) -> Result<Vec<Pull>, Fault> {
        let order = if self.is_github() { "updated&direction=desc" } else { "recentupdate" };
        let (parameter, size) = self.page_size();
        self.get(&format!("/pulls?state=all&sort={order}&{parameter}={size}"), "list the pull requests").await
    }

    /// For each pull request that has changed lately, something that differs when it changes again.
    pub async fn marks(&self) -> Result<BTreeMap<u64, String>, Fault> {
        Ok(self.recent().await?.iter().map(|pull| (pull.number, pull.mark())).collect())
    }

    pub async fn is_open(&self, number: u64) -> Result<bool, Fault> {
        Ok(self.pull(number).await?.state() == PullRequestState::Open)
    }

    fn is_own(&self, pull: &Pull) -> bool {
        pull.is_from_the_repository() && pull.base.branch == self.remote.base
    }

    /// The one that is open for this branch.
    pub async fn open_for(&self, branch: &str) -> Result<Option<u64>, Fault> {
        let owner = self.remote.repository.split('/').next().unwrap_or_default();
        let filter = if self.is_github() { format!("&head={owner}%3A{}", escaped(branch)) } else { String::new() };
        let open: Vec<Pull> = self.all(&format!("/pulls?state=open{filter}"), "list the pull requests").await?;
        Ok(open.iter().find(|pull| self.is_own(pull) && pull.head.branch == branch).map(|pull| pull.number))
    }

    /// The latest that has this head, in any state.
    pub async fn latest_for(&self, head: &CommitId) -> Result<Option<u64>, Fault> {
        let recent = self.recent().await?;
        Ok(recent.iter().filter(|pull| self.is_own(pull) && pull.head.sha.0 == *head).map(|pull| pull.number).max())
    }

    pub async fn open(&self, branch: &str, title: &str, body: &str) -> Result<u64, Fault> {
        #[derive(Serialize)]
        struct NewPull<'a> {
            head: &'a str,
            base: &'a str,
            title: &'a str,
            body: &'a str,
        }
        let reply =
            self.send(Method::POST, "/pulls", &NewPull { head: branch, base: &self.remote.base, title, body }).await?;
        // A killed loop's request has got there first, and the next try finds what it made.
        if !reply.status.is_success() && reply.message().contains("already exists") {
            return Err(Fault::passing(reply.message()));
        }
        Ok(self.transport.read::<Pull>(&reply, "open a pull request")?.number)
    }
}
