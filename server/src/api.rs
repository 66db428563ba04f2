//! `/api/v1`: the command line's JSON, with its flags as query parameters.

use std::sync::Arc;

use axum::extract::{Path, RawQuery};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Extension, Json, Router};
use forge_hub::listings::{
    ActionResult, AttentionListing, AuditListing, BudgetListing, ConversationListing, CostListing, FeedListing,
    ForecastListing, HostListing, OneConversation, OneRun, OneTask, Parameters, ReportListing, RunListing,
    SuggestionListing, TaskListing, WorkerListing,
};
use forge_hub::own_views::{self, OneView, ViewListing};
use forge_hub::{Session, listings};
use forge_model::BadValue;
use forge_model::action::Refusal;
use forge_model::activity::{Kind, Level};
use forge_model::chat::Proposal;
use forge_model::spend::{FACETS, GroupBy, Range};
use forge_model::task::{Sort, TaskQuery, TaskState};
use forge_model::worker::{Agent, WorkerState};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::openapi::{Endpoint, count, document, json, one_of, query, text, words};
use crate::orders::{Clearing, Done, clear};
use crate::refusal::refusal;
use crate::{Shared, events, plans};

pub fn routes() -> Router<Arc<Shared>> {
    let mut router = Router::new();
    for Endpoint { path, handler, .. } in endpoints() {
        router = router.route(&path, handler);
    }
    router.route("/api/{*rest}", any(async || refusal(StatusCode::NOT_FOUND, "there is no such route")))
}

/// A route is the owner's alone until `rights` names it.
fn endpoints() -> Vec<Endpoint> {
    let limit = || query("limit", json!({"type": "integer", "minimum": 0, "default": Parameters::DEFAULT_LIMIT}));
    let search = || query("search", json!({"type": "string", "maxLength": TaskQuery::SEARCH_LIMIT}));
    let day = |name| query(name, json!({"type": "string", "format": "date"}));
    let state = one_of("state", [words::<TaskState>(), vec!["unfinished".into(), "all".into()]].concat());
    let priority = query("priority", json!({"type": "integer", "minimum": 0, "maximum": 4}));
    let format = one_of("format", vec!["json".into(), "csv".into()]);
    let keys = words::<GroupBy>().join("|");
    let by = query("by", json!({"type": "string", "pattern": format!("^({keys})(,({keys}))?$")}));
    vec![
        Endpoint::get("tasks", tasks, "Tasks, best score first")
            .takes([state, priority, text("label"), text("workspace"), search(), text("since")])
            .takes([one_of("sort", words::<Sort>()), count("offset"), limit()])
            .gives(json::<TaskListing>),
        Endpoint::get("tasks/{id}", task, "One task in full")
            .named("task")
            .takes([text("workspace")])
            .gives(json::<OneTask>),
        Endpoint::get("forecasts/{id}", forecast, "Days and dollars to finish a task or an epic")
            .named("forecast")
            .takes([text("workspace"), count("workers")])
            .gives(json::<ForecastListing>),
        Endpoint::get("suggestions", suggestions, "A task for each idle worker, then the next best")
            .takes([count("limit")])
            .gives(json::<SuggestionListing>),
        Endpoint::get("attention", attention, "Who needs a person, most urgent first")
            .takes([limit()])
            .gives(json::<AttentionListing>),
        Endpoint::get("audit", audit, "Changes made through FORGE, newest first")
            .takes([limit()])
            .gives(json::<AuditListing>),
        Endpoint::get("workers", workers, "Workers, those that need a person first")
            .takes([text("host"), one_of("state", words::<WorkerState>()), limit()])
            .gives(json::<WorkerListing>),
        Endpoint::get("hosts", hosts, "The other machines").gives(json::<HostListing>),
        Endpoint::post("workers/{id}/clear", clear, "Clears the text in a worker's input box")
            .named("clear")
            .reads(json::<Clearing>)
            .gives(json::<Done>),
        Endpoint::post("plans", plans::plan, "Says what an action would do, and changes nothing")
            .named("plan")
            .reads(json::<plans::PlanRequest>)
            .gives(json::<Proposal>),
        Endpoint::post("plans/{id}/confirm", plans::confirm, "Carries a plan out, once")
            .named("confirm")
            .gives(json::<ActionResult>),
        Endpoint::post("plans/{id}/cancel", plans::cancel, "Drops a plan").named("cancel").gives(json::<ActionResult>),
        Endpoint::get("logs", logs, "The latest entries of the activity feed")
            .takes([text("worker"), text("bead"), one_of("level", words::<Level>()), one_of("kind", words::<Kind>())])
            .takes([search(), text("since"), limit()])
            .gives(json::<FeedListing>),
        Endpoint::get("costs", costs, "Spend, for all time by default")
            .takes([by, one_of("range", words::<Range>()), day("since"), day("until"), text("tz"), format])
            .takes(FACETS.map(|facet| text(facet.into())))
            .gives(json::<CostListing>)
            .gives(|_| ("text/csv", json!({}))),
        Endpoint::get("report", report, "What closed, what is unmerged or stalled, and the cost, by project")
            .takes([text("since"), day("until"), text("workspace"), text("tz")])
            .takes([one_of("format", vec!["json".into(), "markdown".into()])])
            .gives(json::<ReportListing>)
            .gives(|_| ("text/markdown", json!({}))),
        Endpoint::get("conversations", conversations, "The agents' conversations, the latest first")
            .takes([search(), text("bead"), text("workspace"), one_of("agent", words::<Agent>()), text("file")])
            .takes([day("since"), day("until"), count("offset"), limit()])
            .gives(json::<ConversationListing>),
        Endpoint::get("conversations/{id}", conversation, "One conversation, with its messages")
            .named("conversation")
            .takes([query("brief", json!({"type": "boolean"})), text("find"), count("before"), count("limit")])
            .gives(json::<OneConversation>),
        Endpoint::get("runs", runs, "Runs").takes([limit()]).gives(json::<RunListing>),
        Endpoint::get("runs/{id}", run, "One run, by its id or its task's")
            .named("run")
            .takes([count("attempt"), text("file")])
            .gives(json::<OneRun>),
        Endpoint::get("budgets", budgets, "Budgets, subscriptions and windows").gives(json::<BudgetListing>),
        Endpoint::get("views", views, "The views that people have made").gives(json::<ViewListing>),
        Endpoint::get("views/{id}", view, "One view, with the rows of each widget")
            .named("view")
            .gives(json::<OneView>),
        Endpoint::get("metrics", metrics, "Text for Prometheus").gives(|_| ("application/openmetrics-text", json!({}))),
        Endpoint::get("events", events::stream, "A snapshot of the revisions, then each change")
            .gives(|_| ("text/event-stream", json!({}))),
        Endpoint::get("openapi.json", description, "This description")
            .named("description")
            .gives(|_| ("application/json", json!({}))),
    ]
}

async fn description() -> Json<Value> {
    Json(document(endpoints()))
}

#[derive(Debug, thiserror::Error)]
enum ApiError {
    #[error(transparent)]
    BadValue(#[from] BadValue),
    #[error(transparent)]
    NotFound(Refusal),
    /// The database or the node cannot be asked.
    #[error(transparent)]
    Unavailable(#[from] Refusal),
    #[error("the answer cannot be written: {0}")]
    Writing(#[from] std::io::Error),
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::BadValue(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Writing(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        refusal(status, self)
    }
}

fn parameters(RawQuery(query): RawQuery) -> Parameters {
    query.unwrap_or_default().as_str().into()
}

async fn tasks(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<TaskListing>, ApiError> {
    Ok(Json(listings::task_listing(&session, &parameters(raw).task_query()?).await?))
}

async fn task(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<OneTask>, ApiError> {
    let workspace = parameters(raw).text("workspace");
    listings::one_task(&session, &id, workspace.as_deref()).await.map(Json).map_err(ApiError::NotFound)
}

async fn forecast(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<ForecastListing>, ApiError> {
    let parameters = parameters(raw);
    let workers = parameters.parse("workers", forge_model::forecast::parse_workers)?;
    let workspace = parameters.text("workspace");
    listings::forecast_listing(&session, &id, workspace.as_deref(), workers).await.map(Json).map_err(ApiError::NotFound)
}

async fn suggestions(
    Extension(session): Extension<Session>,
    raw: RawQuery,
) -> Result<Json<SuggestionListing>, ApiError> {
    let limit = parameters(raw).parse("limit", forge_model::parse_count)?;
    Ok(Json(listings::suggestion_listing(&session, limit).await))
}

async fn attention(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<AttentionListing>, ApiError> {
    Ok(Json(listings::attention_listing(&session, Some(parameters(raw).limit()?)).await))
}

async fn audit(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<AuditListing>, ApiError> {
    Ok(Json(listings::audit_listing(&session, Some(parameters(raw).limit()?)).await?))
}

async fn workers(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<WorkerListing>, ApiError> {
    listings::worker_listing(&session, &parameters(raw).worker_query()?).await.map(Json).map_err(ApiError::NotFound)
}

async fn hosts(Extension(session): Extension<Session>) -> Json<HostListing> {
    Json(listings::host_listing(&session).await)
}

async fn logs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<FeedListing>, ApiError> {
    let parameters = parameters(raw);
    Ok(Json(listings::feed_listing(&session, &parameters.feed_query()?, parameters.limit()?).await?))
}

async fn costs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Response, ApiError> {
    let parameters = parameters(raw);
    let query = parameters.cost_query(TimeZone::system())?;
    let is_csv = parameters.wants("csv")?;
    let listing = listings::cost_listing(&session, &query).await?;
    if !is_csv {
        return Ok(Json(listing).into_response());
    }
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"costs-by-{}.csv\"", query.by).replace(',', "-")),
    ];
    Ok((headers, forge_render::csv::costs(&listing.report.rows, query.by)?).into_response())
}

async fn report(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Response, ApiError> {
    let parameters = parameters(raw);
    let is_markdown = parameters.wants("markdown")?;
    let listing = listings::report_listing(&session, &parameters.report_question()).await?;
    if !is_markdown {
        return Ok(Json(listing).into_response());
    }
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], listing.markdown()).into_response())
}

async fn conversations(
    Extension(session): Extension<Session>,
    raw: RawQuery,
) -> Result<Json<ConversationListing>, ApiError> {
    Ok(Json(listings::conversation_listing(&session, parameters(raw).conversation_query()?).await?))
}

async fn conversation(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<OneConversation>, ApiError> {
    let parameters = parameters(raw);
    let is_brief =
        parameters.parse("brief", |word| word.parse().map_err(|_| BadValue::new(word, "a switch", "true or false")))?;
    let find = parameters.parse("find", TaskQuery::checked_search)?;
    let before = parameters.parse("before", forge_model::parse_count)?;
    let limit = parameters.parse("limit", forge_model::parse_count)?;
    let found = listings::one_conversation(&session, &id, |reading| {
        reading.is_brief = is_brief.unwrap_or(false);
        reading.find = find.unwrap_or_default();
        reading.before = before;
        reading.limit = limit;
    });
    found.await.map(Json).map_err(ApiError::NotFound)
}

async fn budgets(Extension(session): Extension<Session>) -> Result<Json<BudgetListing>, ApiError> {
    Ok(Json(listings::budget_listing(&session).await?))
}

async fn metrics(Extension(session): Extension<Session>) -> Result<impl IntoResponse, ApiError> {
    let text = listings::prometheus_text(&session).await.map_err(std::io::Error::other)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

async fn runs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<RunListing>, ApiError> {
    Ok(Json(listings::run_listing(&session, Some(parameters(raw).limit()?)).await))
}

async fn run(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<OneRun>, ApiError> {
    let parameters = parameters(raw);
    let attempt = parameters.parse("attempt", forge_model::parse_count)?;
    let file = parameters.text("file");
    listings::one_run(&session, &id, attempt, file).await.map(Json).map_err(ApiError::NotFound)
}

async fn views(Extension(session): Extension<Session>) -> Json<ViewListing> {
    Json(own_views::view_listing(&session))
}

async fn view(Extension(session): Extension<Session>, Path(name): Path<String>) -> Result<Json<OneView>, ApiError> {
    own_views::one_view(&session, &name.into()).await.map(Json).map_err(ApiError::NotFound)
}
