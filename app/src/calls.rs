//! The server functions. They are internal to the page and may change with any build.
//!
//! Their results are also written into the HTML, so each uses the visitor's own session, which leaves out what they may not see.

use forge_model::Timestamp;
use forge_model::access::SharesView;
use forge_model::action::{Action, AuditEntry, InterimReply, Refusal};
use forge_model::activity::{Digest, Entry, FeedQuery};
use forge_model::alerts::{AlertReply, AlertRequest, AlertsView, TabNews};
use forge_model::chat::{ChatView, Sent};
use forge_model::conversation::{ConversationQuery, ConversationsView, Details, Reading, TranscriptView};
use forge_model::graph::GraphQuery;
use forge_model::health::Check;
use forge_model::ids::{
    CauseId, ChatId, ConversationId, DeviceId, PlanId, PlanningId, RunId, TaskKey, ViewName, WorkerId, WorkspaceName,
};
use forge_model::metrics::{MetricsQuestion, MetricsView};
use forge_model::own_views::{DrawnWidget, ViewOutline};
use forge_model::planning::{PlanningDetail, PlanningsView};
use forge_model::report::{ReportQuestion, ReportView};
use forge_model::run::{ChangesOf, FileDiff, Outline, Replay, RunChoices, RunDetail, RunsView};
use forge_model::settings::{FoundProject, Section, SectionView};
use forge_model::spend::{CostsQuestion, CostsView};
use forge_model::views::{
    FeedView, Frame, GraphView, Hit, Overview, SpawnChoices, TaskDetail, TasksQuestion, TasksView, WorkerDetail,
    WorkersView,
};
use leptos::server_fn::codec::Json;

#[cfg(feature = "ssr")]
use crate::document::Visit;
#[cfg(feature = "ssr")]
use forge_hub::{actions, alerts, chat, listings, own_views, settings_page, views};

use crate::page_key::Keyed;
use crate::prelude::*;
pub use crate::requests::{confirm, submit};

#[server(name = LoadFrame, prefix = "/_page", endpoint = "frame", input = Json, client = Keyed)]
pub async fn frame() -> Result<Frame, ServerFnError> {
    Ok(views::frame(&Visit::current()?.session).await)
}

#[server(name = LoadOverview, prefix = "/_page", endpoint = "overview", input = Json, client = Keyed)]
pub async fn overview(zone: Option<String>) -> Result<Overview, ServerFnError> {
    Ok(views::overview(&Visit::current()?.session.in_zone(zone)).await)
}

#[server(name = LoadWorkers, prefix = "/_page", endpoint = "workers", input = Json, client = Keyed)]
pub async fn workers(zone: Option<String>) -> Result<WorkersView, ServerFnError> {
    Ok(views::workers_view(&Visit::current()?.session.in_zone(zone)).await)
}

#[server(name = LoadWorker, prefix = "/_page", endpoint = "worker", input = Json, client = Keyed)]
pub async fn worker(id: WorkerId, zone: Option<String>) -> Result<WorkerDetail, ServerFnError> {
    Ok(views::worker_detail(&Visit::current()?.session.in_zone(zone), id).await)
}

#[server(name = LoadScreen, prefix = "/_page", endpoint = "screen", input = Json, client = Keyed)]
pub async fn screen(id: WorkerId) -> Result<String, ServerFnError> {
    Ok(views::plain_screen(&Visit::with_page_key()?.session, id).await)
}

#[server(name = LoadFeed, prefix = "/_page", endpoint = "feed", input = Json, client = Keyed)]
pub async fn feed(query: FeedQuery) -> Result<FeedView, ServerFnError> {
    Ok(views::feed_view(&Visit::current()?.session, query).await)
}

#[server(name = LoadDigest, prefix = "/_page", endpoint = "digest", input = Json, client = Keyed)]
pub async fn digest(since: Timestamp) -> Result<Digest, ServerFnError> {
    Ok(views::digest(&Visit::current()?.session, since).await)
}

#[server(name = LoadSpawnChoices, prefix = "/_page", endpoint = "spawn_choices", input = Json, client = Keyed)]
pub async fn spawn_choices() -> Result<SpawnChoices, ServerFnError> {
    Ok(views::spawn_choices(&Visit::current()?.session).await?)
}

#[server(name = LoadTasks, prefix = "/_page", endpoint = "tasks", input = Json, client = Keyed)]
pub async fn tasks(question: TasksQuestion) -> Result<TasksView, ServerFnError> {
    Ok(views::tasks_view(&Visit::current()?.session, question).await)
}

#[server(name = LoadTask, prefix = "/_page", endpoint = "task", input = Json, client = Keyed)]
pub async fn task(key: TaskKey, zone: Option<String>) -> Result<Option<TaskDetail>, ServerFnError> {
    Ok(views::task_detail(&Visit::current()?.session.in_zone(zone), &key).await)
}

#[server(name = LoadGraph, prefix = "/_page", endpoint = "graph", input = Json, client = Keyed)]
pub async fn graph(query: GraphQuery) -> Result<GraphView, ServerFnError> {
    Ok(views::graph_view(&Visit::current()?.session, query).await)
}

#[server(name = LoadCosts, prefix = "/_page", endpoint = "costs", input = Json, client = Keyed)]
pub async fn costs(question: CostsQuestion) -> Result<CostsView, ServerFnError> {
    Ok(views::costs_view(&Visit::current()?.session, question).await)
}

#[server(name = LoadReport, prefix = "/_page", endpoint = "report", input = Json, client = Keyed)]
pub async fn report(question: ReportQuestion) -> Result<ReportView, ServerFnError> {
    Ok(views::report_view(&Visit::current()?.session, question).await)
}

#[server(name = LoadMetrics, prefix = "/_page", endpoint = "metrics", input = Json, client = Keyed)]
pub async fn metrics(question: MetricsQuestion) -> Result<MetricsView, ServerFnError> {
    Ok(views::metrics_view(&Visit::current()?.session, question).await)
}

#[server(name = LoadConversations, prefix = "/_page", endpoint = "conversations", input = Json, client = Keyed)]
pub async fn conversations(
    query: ConversationQuery,
    zone: Option<String>,
) -> Result<Result<ConversationsView, Refusal>, ServerFnError> {
    Ok(views::conversations_view(&Visit::with_page_key()?.session.in_zone(zone), query).await)
}

#[server(name = LoadConversation, prefix = "/_page", endpoint = "conversation", input = Json, client = Keyed)]
pub async fn conversation(id: ConversationId) -> Result<Result<Details, Refusal>, ServerFnError> {
    Ok(views::conversation_details(&Visit::with_page_key()?.session, id).await)
}

#[server(name = LoadTranscript, prefix = "/_page", endpoint = "transcript", input = Json, client = Keyed)]
pub async fn transcript(reading: Reading) -> Result<Result<TranscriptView, Refusal>, ServerFnError> {
    Ok(views::transcript_view(&Visit::with_page_key()?.session, reading).await)
}

#[server(name = LoadRuns, prefix = "/_page", endpoint = "runs", input = Json, client = Keyed)]
pub async fn runs() -> Result<RunsView, ServerFnError> {
    Ok(views::runs_view(&Visit::current()?.session).await)
}

#[server(name = LoadRun, prefix = "/_page", endpoint = "run", input = Json, client = Keyed)]
pub async fn run(id: RunId) -> Result<Option<RunDetail>, ServerFnError> {
    Ok(views::run_detail(&Visit::current()?.session, id).await)
}

#[server(name = LoadChanges, prefix = "/_page", endpoint = "changes", input = Json, client = Keyed)]
pub async fn changes(of: ChangesOf) -> Result<Result<Outline, Refusal>, ServerFnError> {
    Ok(views::changes(&Visit::with_page_key()?.session, of).await)
}

#[server(name = LoadFile, prefix = "/_page", endpoint = "file", input = Json, client = Keyed)]
pub async fn file(of: ChangesOf, path: String) -> Result<Result<FileDiff, Refusal>, ServerFnError> {
    Ok(views::changed_file(&Visit::with_page_key()?.session, of, path).await)
}

#[server(name = LoadReplay, prefix = "/_page", endpoint = "replay", input = Json, client = Keyed)]
pub async fn replay(id: RunId, attempt: usize) -> Result<Result<Replay, Refusal>, ServerFnError> {
    Ok(views::run_replay(&Visit::with_page_key()?.session, id, attempt).await)
}

#[server(name = LoadRunChoices, prefix = "/_page", endpoint = "run_choices", input = Json, client = Keyed)]
pub async fn run_choices(workspace: WorkspaceName) -> Result<RunChoices, ServerFnError> {
    Ok(views::run_choices(&Visit::current()?.session, workspace).await?)
}

#[server(name = LoadPlannings, prefix = "/_page", endpoint = "plannings", input = Json, client = Keyed)]
pub async fn plannings() -> Result<PlanningsView, ServerFnError> {
    Ok(views::plannings_view(&Visit::with_page_key()?.session).await)
}

#[server(name = LoadPlanning, prefix = "/_page", endpoint = "planning", input = Json, client = Keyed)]
pub async fn planning(id: PlanningId) -> Result<Option<PlanningDetail>, ServerFnError> {
    Ok(views::planning_detail(&Visit::with_page_key()?.session, id).await)
}

#[server(name = SubmitAction, prefix = "/_page", endpoint = "submit", input = Json, client = Keyed)]
pub async fn submit_once(action: Action, zone: Option<String>) -> Result<InterimReply, ServerFnError> {
    Ok(actions::submit(&Visit::current()?.session.in_zone(zone), action).await)
}

#[server(name = ConfirmPlan, prefix = "/_page", endpoint = "confirm", input = Json, client = Keyed)]
pub async fn confirm_once(plan: PlanId, zone: Option<String>) -> Result<InterimReply, ServerFnError> {
    Ok(actions::confirm_from_page(&Visit::current()?.session.in_zone(zone), plan).await)
}

#[server(name = CancelPlan, prefix = "/_page", endpoint = "cancel", input = Json, client = Keyed)]
pub async fn cancel(plan: PlanId) -> Result<(), ServerFnError> {
    actions::cancel(&Visit::current()?.session, &plan).await;
    Ok(())
}

#[server(name = LoadChat, prefix = "/_page", endpoint = "chat", input = Json, client = Keyed)]
pub async fn chat(id: Option<ChatId>) -> Result<ChatView, ServerFnError> {
    Ok(chat::chat_view(&Visit::with_page_key()?.session, id).await)
}

#[server(name = SendToChat, prefix = "/_page", endpoint = "send_to_chat", input = Json, client = Keyed)]
pub async fn send_to_chat(
    chat: Option<ChatId>,
    text: Option<String>,
    zone: Option<String>,
) -> Result<Sent, ServerFnError> {
    Ok(chat::send_to_chat(&Visit::current()?.session.in_zone(zone), forge_model::action::Via::Page, chat, text).await)
}

#[server(name = StopAnswer, prefix = "/_page", endpoint = "stop_answer", input = Json, client = Keyed)]
pub async fn stop_answer() -> Result<(), ServerFnError> {
    chat::stop_answer(&Visit::current()?.session);
    Ok(())
}

#[server(name = LoadCompletions, prefix = "/_page", endpoint = "completions", input = Json, client = Keyed)]
pub async fn completions(typed: String) -> Result<Vec<(String, String)>, ServerFnError> {
    Ok(chat::completions(&Visit::current()?.session, &typed))
}

#[server(name = LoadRecent, prefix = "/_page", endpoint = "recent", input = Json, client = Keyed)]
pub async fn recent() -> Result<Vec<Entry>, ServerFnError> {
    Ok(views::recent(&Visit::current()?.session).await)
}

#[server(name = LoadAudit, prefix = "/_page", endpoint = "audit", input = Json, client = Keyed)]
pub async fn audit() -> Result<Result<Vec<AuditEntry>, Refusal>, ServerFnError> {
    Ok(listings::audit_listing(&Visit::with_page_key()?.session, Some(200)).await.map(|listing| listing.actions))
}

#[server(name = LoadShares, prefix = "/_page", endpoint = "shares", input = Json, client = Keyed)]
pub async fn shares() -> Result<SharesView, ServerFnError> {
    Ok(views::shares_view(&Visit::with_page_key()?.session).await)
}

#[server(name = Search, prefix = "/_page", endpoint = "search", input = Json, client = Keyed)]
pub async fn search(words: String) -> Result<Vec<Hit>, ServerFnError> {
    Ok(views::search(&Visit::current()?.session, &words))
}

#[server(name = LoadSettings, prefix = "/_page", endpoint = "settings", input = Json, client = Keyed)]
pub async fn settings(section: Section) -> Result<Result<SectionView, Refusal>, ServerFnError> {
    Ok(settings_page::settings_section(&Visit::with_page_key()?.session, section).await)
}

#[server(name = LoadFindings, prefix = "/_page", endpoint = "findings", input = Json, client = Keyed)]
pub async fn findings(section: Section) -> Result<Result<Vec<Check>, Refusal>, ServerFnError> {
    Ok(settings_page::findings(&Visit::with_page_key()?.session, section).await)
}

#[server(name = LoadFoundProjects, prefix = "/_page", endpoint = "found_projects", input = Json, client = Keyed)]
pub async fn found_projects() -> Result<Result<Vec<FoundProject>, Refusal>, ServerFnError> {
    Ok(settings_page::found_projects(&Visit::with_page_key()?.session).await)
}

#[server(name = LoadView, prefix = "/_page", endpoint = "view", input = Json, client = Keyed)]
pub async fn view(name: ViewName) -> Result<Option<ViewOutline>, ServerFnError> {
    Ok(own_views::view_outline(&Visit::current()?.session, &name))
}

#[server(name = LoadWidget, prefix = "/_page", endpoint = "widget", input = Json, client = Keyed)]
pub async fn widget(name: ViewName, index: usize, zone: Option<String>) -> Result<Option<DrawnWidget>, ServerFnError> {
    Ok(own_views::widget(&Visit::current()?.session.in_zone(zone), &name, index).await)
}

#[server(name = LoadAlerts, prefix = "/_page", endpoint = "alerts", input = Json, client = Keyed)]
pub async fn alerts() -> Result<Result<AlertsView, Refusal>, ServerFnError> {
    Ok(alerts::alerts_view(&Visit::with_page_key()?.session).await)
}

#[server(name = ChangeAlerts, prefix = "/_page", endpoint = "change_alerts", input = Json, client = Keyed)]
pub async fn change_alerts(request: AlertRequest) -> Result<AlertReply, ServerFnError> {
    Ok(alerts::change_alerts(&Visit::with_page_key()?.session, request).await)
}

/// For `notify.js`.
#[server(name = LoadTabNews, prefix = "/_page", endpoint = "tab_news", input = Json, client = Keyed)]
pub async fn tab_news(browser: DeviceId, known: Option<TabNews>) -> Result<Option<TabNews>, ServerFnError> {
    Ok(alerts::tab_news(&Visit::with_page_key()?.session, browser, known).await)
}

/// For `early-inbox.js`: each item's id, and the HTML of its cell.
#[server(name = LoadEarlyInbox, prefix = "/_page", endpoint = "early_inbox", input = Json, client = Keyed)]
pub async fn early_inbox() -> Result<Vec<(CauseId, String)>, ServerFnError> {
    Ok(crate::early_inbox::rows(&Visit::with_page_key()?.session).await)
}
