//! The server functions. They are internal to the page and may change with any build.
//!
//! Their results are also written into the HTML, so anything that a role must not see is left out before they return.

use forge_model::Timestamp;
use forge_model::action::{Action, Refusal, Reply, Report};
use forge_model::activity::{Digest, FeedQuery};
use forge_model::chat::{ChatView, Sent};
use forge_model::graph::GraphQuery;
use forge_model::ids::{ChatId, PlanId, RunId, TaskKey, WorkerId};
use forge_model::metrics::{MetricsQuestion, MetricsView};
use forge_model::run::{Changes, Replay, RunChoices, RunDetail, RunsView};
use forge_model::spend::{CostsQuestion, CostsView};
use forge_model::views::{
    FeedView, Frame, GraphView, Overview, SpawnChoices, TaskDetail, TasksQuestion, TasksView, WorkerDetail, WorkersView,
};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

#[cfg(feature = "ssr")]
use crate::document::Visit;

#[server(name = LoadFrame, prefix = "/_page", endpoint = "frame", input = Json)]
pub async fn frame() -> Result<Frame, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.frame(who).await)
}

#[server(name = LoadOverview, prefix = "/_page", endpoint = "overview", input = Json)]
pub async fn overview() -> Result<Overview, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.overview(who).await)
}

#[server(name = LoadWorkers, prefix = "/_page", endpoint = "workers", input = Json)]
pub async fn workers() -> Result<WorkersView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.workers_view(who).await)
}

#[server(name = LoadWorker, prefix = "/_page", endpoint = "worker", input = Json)]
pub async fn worker(id: WorkerId) -> Result<WorkerDetail, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.worker_detail(who, id).await)
}

#[server(name = LoadScreen, prefix = "/_page", endpoint = "screen", input = Json)]
pub async fn screen(id: WorkerId) -> Result<String, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.plain_screen(who, id).await)
}

#[server(name = LoadFeed, prefix = "/_page", endpoint = "feed", input = Json)]
pub async fn feed(query: FeedQuery) -> Result<FeedView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.feed_view(who, query).await)
}

#[server(name = LoadDigest, prefix = "/_page", endpoint = "digest", input = Json)]
pub async fn digest(since: Timestamp) -> Result<Digest, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.digest(who, since).await)
}

#[server(name = LoadSpawnChoices, prefix = "/_page", endpoint = "spawn_choices", input = Json)]
pub async fn spawn_choices() -> Result<SpawnChoices, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.spawn_choices(who).await)
}

#[server(name = LoadTasks, prefix = "/_page", endpoint = "tasks", input = Json)]
pub async fn tasks(question: TasksQuestion) -> Result<TasksView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.tasks_view(who, question).await)
}

#[server(name = LoadTask, prefix = "/_page", endpoint = "task", input = Json)]
pub async fn task(key: TaskKey) -> Result<Option<TaskDetail>, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.task_detail(who, &key).await)
}

#[server(name = LoadGraph, prefix = "/_page", endpoint = "graph", input = Json)]
pub async fn graph(query: GraphQuery) -> Result<GraphView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.graph_view(who, query).await)
}

#[server(name = LoadCosts, prefix = "/_page", endpoint = "costs", input = Json)]
pub async fn costs(question: CostsQuestion) -> Result<CostsView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.costs_view(who, question).await)
}

#[server(name = LoadMetrics, prefix = "/_page", endpoint = "metrics", input = Json)]
pub async fn metrics(question: MetricsQuestion) -> Result<MetricsView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.metrics_view(who, question).await)
}

#[server(name = LoadRuns, prefix = "/_page", endpoint = "runs", input = Json)]
pub async fn runs() -> Result<RunsView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.runs_view(who).await)
}

#[server(name = LoadRun, prefix = "/_page", endpoint = "run", input = Json)]
pub async fn run(id: RunId) -> Result<Option<RunDetail>, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.run_detail(who, id).await)
}

#[server(name = LoadChanges, prefix = "/_page", endpoint = "changes", input = Json)]
pub async fn changes(id: RunId) -> Result<Result<Changes, Refusal>, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.run_changes(who, id).await)
}

#[server(name = LoadReplay, prefix = "/_page", endpoint = "replay", input = Json)]
pub async fn replay(id: RunId, attempt: usize) -> Result<Result<Replay, Refusal>, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.run_replay(who, id, attempt).await)
}

#[server(name = LoadRunChoices, prefix = "/_page", endpoint = "run_choices", input = Json)]
pub async fn run_choices(task: TaskKey) -> Result<RunChoices, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.run_choices(who, task).await)
}

#[server(name = SubmitAction, prefix = "/_page", endpoint = "submit", input = Json)]
pub async fn submit(action: Action) -> Result<Reply, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.submit(who, action).await)
}

#[server(name = ConfirmPlan, prefix = "/_page", endpoint = "confirm", input = Json)]
pub async fn confirm(plan: PlanId) -> Result<Report, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.confirm_from_page(who, plan).await)
}

#[server(name = CancelPlan, prefix = "/_page", endpoint = "cancel", input = Json)]
pub async fn cancel(plan: PlanId) -> Result<(), ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    engine.cancel(who, &plan).await;
    Ok(())
}

#[server(name = LoadChat, prefix = "/_page", endpoint = "chat", input = Json)]
pub async fn chat(id: Option<ChatId>) -> Result<ChatView, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.chat_view(who, id).await)
}

#[server(name = SendToChat, prefix = "/_page", endpoint = "send_to_chat", input = Json)]
pub async fn send_to_chat(chat: Option<ChatId>, text: Option<String>) -> Result<Sent, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.send_to_chat(who, forge_model::action::Via::Page, chat, text).await)
}

#[server(name = StopAnswer, prefix = "/_page", endpoint = "stop_answer", input = Json)]
pub async fn stop_answer() -> Result<(), ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    engine.stop_answer(who);
    Ok(())
}

#[server(name = LoadCompletions, prefix = "/_page", endpoint = "completions", input = Json)]
pub async fn completions(typed: String) -> Result<Vec<(String, String)>, ServerFnError> {
    let Visit { engine, who, .. } = Visit::current()?;
    Ok(engine.completions(who, &typed))
}
