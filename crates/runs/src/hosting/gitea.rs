//! The requests that only Gitea and Forgejo have.

use forge_model::ids::CommitId;
use forge_model::run::{Check, ReviewComment};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::fault::Fault;
use super::records::{Comment, MergeAnswer, Review, User};
use super::transport::Transport;

/// It asks with no token, since that is for no other kind of server.
pub(super) async fn is_one(server: &str) -> Result<bool, Fault> {
    #[derive(Deserialize)]
    struct Version {
        version: Option<String>,
        message: Option<String>,
    }
    let reply = match Transport::over_http(server, None)?.send(Method::GET, "api/v1/version", None).await {
        Err(Fault::Final(_)) => return Ok(false),
        sent => sent?,
    };
    let is_its_answer = |said: Version| {
        said.version.is_some() || said.message.is_some_and(|words| words.starts_with("Only signed in user"))
    };
    Ok(serde_json::from_slice(&reply.body).is_ok_and(is_its_answer))
}

pub(super) async fn line_comments(api: &Api, number: u64, reviews: &[Review]) -> Result<Vec<ReviewComment>, Fault> {
    let mut all = Vec::new();
    for review in reviews.iter().filter(|review| !review.is_a_draft() && review.comments_count != Some(0)) {
        let path = format!("/pulls/{number}/reviews/{}/comments", review.id);
        let comments: Option<Vec<Comment>> = api.get(&path, "read the comments").await?;
        let unresolved = comments.into_iter().flatten().filter(|comment| comment.resolver.is_none());
        all.extend(unresolved.map(|comment| comment.remark(true)));
    }
    Ok(all)
}

/// Those who may write, and the members of the owner's teams. Only an administrator may ask for another's rights.
pub(super) async fn team(api: &Api) -> Result<Vec<String>, Fault> {
    let users: Vec<User> = api.get("/assignees", "see who may write to the repository").await?;
    Ok(users.into_iter().map(|user| user.login).collect())
}

/// Of a job of the server's own Actions. No other link is followed.
pub(super) async fn log_of(api: &Api, check: &Check, head: &CommitId) -> Option<Vec<u8>> {
    let page = check.link.split_once(&format!("/{}/actions/runs/", api.remote.repository))?.1;
    let (run, job) = page.split_once("/jobs/")?;
    let run: u64 = run.parse().ok()?;
    let job: u64 = job.parse().ok()?;
    let page = format!("{}/actions/runs/{run}/jobs/{job}", api.remote.repository);
    let reply = match job_with_the_page(api, &page, run, head).await {
        Some(id) => api.fetch(&format!("/actions/jobs/{id}/logs")).await,
        // This takes no token, and so serves only a public repository.
        None => api.transport.send(Method::GET, &format!("{page}/logs"), None).await,
    };
    reply.ok().filter(|reply| reply.status.is_success()).map(|reply| reply.body)
}

/// A page's address can count a repository's own runs, where the API wants ids. Only an administrator may list those.
async fn job_with_the_page(api: &Api, page: &str, run: u64, head: &CommitId) -> Option<u64> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Listing {
        workflow_runs: Vec<Entry>,
        jobs: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        id: u64,
        html_url: String,
    }
    let listing = async |path: String| api.get::<Listing>(&path, "read a log").await.unwrap_or_default();
    let runs = listing(format!("/actions/runs?head_sha={head}")).await.workflow_runs;
    for id in runs.iter().map(|one| one.id).chain([run]) {
        let jobs = listing(format!("/actions/runs/{id}/jobs?status=failure")).await.jobs;
        if let Some(job) = jobs.iter().find(|job| job.html_url.ends_with(page)) {
            return Some(job.id);
        }
    }
    None
}

pub(super) async fn merge(api: &Api, number: u64, head: &CommitId) -> Result<MergeAnswer, Fault> {
    #[derive(Serialize)]
    struct Merge<'a> {
        #[serde(rename = "Do")]
        style: &'a str,
        head_commit_id: &'a CommitId,
    }
    let style = api.repository().await?.default_merge_style.unwrap_or_else(|| "merge".into());
    let merge = Merge { style: &style, head_commit_id: head };
    let reply = api.send(Method::POST, &format!("/pulls/{number}/merge"), &merge).await?;
    let message = reply.message();
    Ok(match reply.status {
        status if status.is_success() => MergeAnswer::Accepted,
        StatusCode::METHOD_NOT_ALLOWED if message.contains("try again later") => MergeAnswer::NotYet,
        StatusCode::METHOD_NOT_ALLOWED if message.contains("behind the base") => MergeAnswer::Behind,
        StatusCode::CONFLICT if message.contains("out of date") => MergeAnswer::NotYet,
        _ => MergeAnswer::Refused(message),
    })
}
