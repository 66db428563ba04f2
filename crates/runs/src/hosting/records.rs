//! The parts of the servers' JSON that FORGE reads. Gitea's API follows GitHub's, so most types serve both.

use std::collections::BTreeMap;

use forge_model::ids::CommitId;
use forge_model::run::{Check, CheckResult, PullRequestState, ReviewComment, Sighting};
use serde::{Deserialize, Deserializer, de};

/// A commit's id, which is checked since it goes into git's arguments.
#[derive(Debug, Clone)]
pub(super) struct Sha(pub CommitId);

impl<'de> Deserialize<'de> for Sha {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let is_an_id = text.chars().all(|c| c.is_ascii_hexdigit());
        is_an_id.then(|| Self(text.into())).ok_or_else(|| de::Error::custom("it is not a commit's id"))
    }
}

impl Sha {
    /// Gitea has an empty one where it knows none.
    pub fn known(this: Option<Self>) -> Option<CommitId> {
        this.map(|Self(commit)| commit).filter(|commit| !commit.as_str().is_empty())
    }
}

/// An item of a list that comes in pages.
pub(super) trait Listed {
    fn id(&self) -> u64;
}

macro_rules! listed {
    ($($name:ident),*) => {
        $(impl Listed for $name {
            fn id(&self) -> u64 {
                self.id
            }
        })*
    };
}
listed!(Pull, Review, Comment, Status, CheckRun);

#[derive(Debug, Deserialize)]
pub(super) struct User {
    pub login: String,
}

/// A deleted account has none.
fn login_of(user: Option<&User>) -> String {
    user.map_or("ghost".into(), |user| one_line(&user.login))
}

/// For a name that goes into a sentence.
fn one_line(text: &str) -> String {
    forge_model::format::shorten(text.replace(char::is_control, " ").trim(), 200)
}

#[derive(Debug, Deserialize)]
pub(super) struct Repository {
    pub permissions: Option<Permissions>,
    pub allow_squash_merge: Option<bool>,
    pub allow_merge_commit: Option<bool>,
    pub default_merge_style: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Permissions {
    pub push: bool,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Branch {
    pub required_approvals: Option<usize>,
    enable_status_check: Option<bool>,
    status_check_contexts: Option<Vec<String>>,
    protection: Option<Protection>,
}

#[derive(Debug, Deserialize)]
struct Protection {
    required_status_checks: Option<Contexts>,
}

#[derive(Debug, Deserialize)]
struct Contexts {
    contexts: Option<Vec<String>>,
}

impl Branch {
    pub fn required_checks(self) -> Vec<String> {
        let of_gitea = self.status_check_contexts.filter(|_| self.enable_status_check == Some(true));
        let of_github = self.protection.and_then(|rules| rules.required_status_checks?.contexts);
        of_gitea.or(of_github).unwrap_or_default()
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Pull {
    id: u64,
    pub number: u64,
    state: String,
    merged_at: Option<String>,
    merge_commit_sha: Option<Sha>,
    updated_at: Option<String>,
    draft: Option<bool>,
    mergeable: Option<bool>,
    pub mergeable_state: Option<String>,
    requested_reviewers: Option<Vec<Option<User>>>,
    pub head: End,
    pub base: End,
}

#[derive(Debug, Deserialize)]
pub(super) struct End {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: Sha,
    repo: Option<Identity>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Identity {
    id: u64,
}

impl Pull {
    pub fn state(&self) -> PullRequestState {
        match self.state.as_str() {
            "open" => PullRequestState::Open,
            _ if self.merged_at.is_some() => PullRequestState::Merged,
            _ => PullRequestState::Closed,
        }
    }

    /// Anyone can open one from a fork, with a branch of any name.
    pub fn is_from_the_repository(&self) -> bool {
        self.head.repo.is_some() && self.head.repo == self.base.repo
    }

    /// It differs once something has happened to it.
    pub fn mark(&self) -> String {
        format!("{} {} {:?} {:?}", self.state, self.head.sha.0, self.updated_at, self.mergeable)
    }

    /// All that it says by itself. `base` is the branch that it was opened against.
    pub fn sighting(&self, base: &str) -> Sighting {
        let is_retargeted = self.base.branch != base;
        let hindrance = match self.draft {
            Some(true) => Some("it is a draft".into()),
            _ => is_retargeted.then(|| format!("its base is no longer {base}")),
        };
        let reviewers = self.requested_reviewers.iter().flatten().flatten();
        let state = match self.state() {
            // Its work is then not on the base, where other tasks would look for it.
            PullRequestState::Merged if is_retargeted => PullRequestState::Closed,
            state => state,
        };
        Sighting {
            merge_commit: Sha::known(self.merge_commit_sha.clone()),
            may_conflict: self.mergeable == Some(false) && !is_retargeted,
            is_behind: self.mergeable_state.as_deref() == Some("behind"),
            hindrance,
            reviewers: reviewers.map(|user| login_of(Some(user))).collect(),
            ..Sighting::bare(state, self.head.sha.0.clone())
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Review {
    pub id: u64,
    user: Option<User>,
    state: String,
    body: Option<String>,
    commit_id: Option<Sha>,
    dismissed: Option<bool>,
    pub comments_count: Option<usize>,
}

impl Review {
    /// Its author has not sent it yet.
    pub fn is_a_draft(&self) -> bool {
        self.state == "PENDING"
    }

    fn is_dismissed(&self) -> bool {
        self.state == "DISMISSED" || self.dismissed == Some(true)
    }

    fn approves(&self) -> bool {
        self.state == "APPROVED"
    }

    fn objects(&self) -> bool {
        matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES")
    }

    /// The words of an approval ask for nothing.
    pub fn remark(&self) -> Option<ReviewComment> {
        (!self.is_a_draft() && !self.is_dismissed() && !self.approves()).then(|| ReviewComment {
            key: format!("review:{}", self.id),
            author: login_of(self.user.as_ref()),
            place: None,
            commit: Sha::known(self.commit_id.clone()),
            text: self.body.clone().unwrap_or_default(),
        })
    }
}

/// Each reviewer's latest verdict. A mere comment leaves it standing.
pub(super) struct Verdicts {
    pub objectors: Vec<String>,
    pub approvals: usize,
}

impl Verdicts {
    pub fn of(reviews: &[Review]) -> Self {
        let mut verdicts: Vec<&Review> = reviews
            .iter()
            .filter(|review| review.approves() || review.objects() || review.state == "DISMISSED")
            .collect();
        verdicts.sort_by_key(|review| review.id);
        let mut latest: BTreeMap<String, &Review> =
            verdicts.into_iter().map(|review| (login_of(review.user.as_ref()), review)).collect();
        latest.retain(|_, review| !review.is_dismissed());
        let approvals = latest.values().filter(|review| review.approves()).count();
        latest.retain(|_, review| review.objects());
        Self { objectors: latest.into_keys().collect(), approvals }
    }
}

/// In the conversation, or on a line.
#[derive(Debug, Deserialize)]
pub(super) struct Comment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    pub pull_request_review_id: Option<u64>,
    path: Option<String>,
    /// On GitHub.
    original_line: Option<u64>,
    original_commit_id: Option<Sha>,
    /// On Gitea this is the line. GitHub counts within the diff.
    position: Option<u64>,
    commit_id: Option<Sha>,
    pub resolver: Option<User>,
}

impl Comment {
    pub fn remark(self, is_position_a_line: bool) -> ReviewComment {
        let line = self.original_line.or(self.position.filter(|&line| is_position_a_line && line > 0));
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        ReviewComment {
            key: format!("{}:{}", if self.path.is_some() { "line" } else { "comment" }, self.id),
            author: login_of(self.user.as_ref()),
            place: self.path.map(|path| one_line(&path) + &line),
            commit: Sha::known(self.original_commit_id).or(Sha::known(self.commit_id)),
            text: self.body.unwrap_or_default(),
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Statuses {
    pub statuses: Option<Vec<Status>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Status {
    id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let result = match status.state.as_str() {
            "success" | "skipped" | "warning" => CheckResult::Passed,
            "failure" | "error" => CheckResult::Failed,
            _ => CheckResult::Pending,
        };
        Self {
            name: one_line(&status.context),
            result,
            summary: status.description.unwrap_or_default(),
            link: status.target_url.unwrap_or_default(),
            job: None,
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Debug, Deserialize)]
pub(super) struct CheckRun {
    pub id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<CheckOutput>,
    app: Option<App>,
}

#[derive(Debug, Default, Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Debug, Deserialize)]
struct App {
    slug: Option<String>,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Self {
        let result = match run.conclusion.as_deref() {
            Some("success" | "neutral" | "skipped") => CheckResult::Passed,
            Some("failure" | "timed_out" | "startup_failure") => CheckResult::Failed,
            Some(_) => CheckResult::Halted,
            None => CheckResult::Pending,
        };
        let CheckOutput { title, summary, text } = run.output.unwrap_or_default();
        let is_a_job = run.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        Self {
            name: one_line(&run.name),
            result,
            summary: [title, summary, text].into_iter().flatten().collect::<Vec<_>>().join("\n"),
            link: run.html_url.unwrap_or_default(),
            job: is_a_job.then_some(run.id),
        }
    }
}

/// What a server says when it is asked to merge.
#[derive(Debug)]
pub(crate) enum MergeAnswer {
    /// It is merged, or in the merge queue.
    Accepted,
    /// It has yet to work out whether it can.
    NotYet,
    /// The branch must have all of the base first.
    Behind,
    Refused(String),
}
