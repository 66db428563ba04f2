//! The requests that only GitHub has.

use forge_model::ids::CommitId;
use forge_model::run::{Check, ReviewComment, Sighting};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::api::{Api, escaped};
use super::fault::Fault;
use super::records::{CheckRuns, Comment, MergeAnswer, Pull, Review};
use super::transport::Reply;

const QUEUE: &str = "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { \
    pullRequest(number: $number) { id isMergeQueueEnabled isInMergeQueue } } }";
/// Unlike `gh pr merge`, this never turns on auto-merge, which would also take a later commit.
const ENQUEUE: &str = "mutation($id: ID!, $head: GitObjectID!) { \
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Queue {
    id: String,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Queue { owner: &'a str, name: &'a str, number: u64 },
    Enqueue { id: &'a str, head: &'a CommitId },
}

async fn graphql(api: &Api, query: &str, variables: Arguments<'_>) -> Result<Reply, Fault> {
    #[derive(Serialize)]
    struct Request<'a> {
        query: &'a str,
        variables: Arguments<'a>,
    }
    api.transport.send(Method::POST, "graphql", serde_json::to_vec(&Request { query, variables }).ok()).await
}

/// `None` if the base has no merge queue, as on a server that is too old to know the question.
async fn queue_of(api: &Api, number: u64) -> Result<Option<Queue>, Fault> {
    #[derive(Deserialize)]
    struct Answer {
        data: Option<Data>,
    }
    #[derive(Deserialize)]
    struct Data {
        repository: Option<Repository>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Repository {
        pull_request: Option<Queue>,
    }
    let (owner, name) = api.remote.repository.split_once('/').unwrap_or_default();
    let reply = graphql(api, QUEUE, Arguments::Queue { owner, name, number }).await?;
    let answer: Answer = api.transport.read(&reply, "look for a merge queue")?;
    Ok(answer.data.and_then(|data| data.repository?.pull_request).filter(|queue| queue.is_merge_queue_enabled))
}

/// An administrator's token would get past the base's rules, so FORGE goes by what GitHub says of them.
fn is_held_by_the_rules(pull: &Pull) -> bool {
    pull.mergeable_state.as_deref() == Some("blocked")
}

pub(super) async fn add_merge_facts(api: &Api, pull: &Pull, seen: &mut Sighting) -> Result<(), Fault> {
    let queue = queue_of(api, pull.number).await?;
    seen.lacks_approval = queue.is_none() && is_held_by_the_rules(pull);
    seen.is_behind &= queue.is_none();
    seen.is_in_merge_queue = queue.is_some_and(|queue| queue.is_in_merge_queue);
    Ok(())
}

pub(super) async fn check_runs(api: &Api, head: &CommitId) -> Result<Vec<Check>, Fault> {
    let path = format!("/commits/{head}/check-runs");
    let mut runs = api.all_in(&path, "read the checks", |page: CheckRuns| page.check_runs).await?;
    runs.sort_by_key(|run| run.id);
    Ok(runs.into_iter().map(Check::from).collect())
}

pub(super) async fn line_comments(api: &Api, number: u64, reviews: &[Review]) -> Result<Vec<ReviewComment>, Fault> {
    let mut comments: Vec<Comment> = api.all(&format!("/pulls/{number}/comments"), "read the comments").await?;
    let is_a_draft = |id| reviews.iter().any(|review| review.id == id && review.is_a_draft());
    comments.retain(|comment| !comment.pull_request_review_id.is_some_and(is_a_draft));
    Ok(comments.into_iter().map(|comment| comment.remark(false)).collect())
}

pub(super) async fn may_write(api: &Api, login: &str) -> Result<bool, Fault> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
    }
    let reply = api.fetch(&format!("/collaborators/{}/permission", escaped(login))).await?;
    if reply.status == StatusCode::NOT_FOUND {
        return Ok(false);
    }
    let access: Access = api.transport.read(&reply, "see who may write to the repository")?;
    Ok(matches!(access.permission.as_str(), "admin" | "maintain" | "write"))
}

pub(super) async fn log_of(api: &Api, check: &Check) -> Option<Vec<u8>> {
    let reply = api.fetch(&format!("/actions/jobs/{}/logs", check.job?)).await.ok()?;
    reply.status.is_success().then_some(reply.body)
}

pub(super) async fn merge(api: &Api, number: u64, head: &CommitId) -> Result<MergeAnswer, Fault> {
    #[derive(Serialize)]
    struct Merge<'a> {
        sha: &'a CommitId,
        merge_method: &'a str,
    }
    if let Some(queue) = queue_of(api, number).await? {
        return enqueue(api, &queue, head).await;
    }
    if !matches!(api.pull(number).await?.mergeable_state.as_deref(), Some("clean" | "has_hooks" | "unstable")) {
        return Ok(MergeAnswer::NotYet);
    }
    let repository = api.repository().await?;
    let merge_method = match (repository.allow_squash_merge, repository.allow_merge_commit) {
        (Some(false), Some(false)) => "rebase",
        (Some(false), _) => "merge",
        _ => "squash",
    };
    let reply = api.send(Method::PUT, &format!("/pulls/{number}/merge"), &Merge { sha: head, merge_method }).await?;
    Ok(match reply.status {
        status if status.is_success() => MergeAnswer::Accepted,
        StatusCode::CONFLICT => MergeAnswer::NotYet,
        _ => MergeAnswer::Refused(reply.message()),
    })
}

async fn enqueue(api: &Api, queue: &Queue, head: &CommitId) -> Result<MergeAnswer, Fault> {
    #[derive(Deserialize)]
    struct Answer {
        errors: Option<Vec<serde::de::IgnoredAny>>,
    }
    let reply = graphql(api, ENQUEUE, Arguments::Enqueue { id: &queue.id, head }).await?;
    let answer: Answer = api.transport.read(&reply, "join the merge queue")?;
    Ok(if answer.errors.is_none() { MergeAnswer::Accepted } else { MergeAnswer::Refused(reply.message()) })
}
