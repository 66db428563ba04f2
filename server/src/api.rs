//! `/api/v1`: the command line's JSON, with its flags as query parameters.

use std::sync::Arc;

use axum::extract::{Path, RawQuery};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Json, Router};
use forge_costs::{CostQuery, parse_zone};
use forge_hub::listings::{
    AttentionListing, AuditListing, BudgetListing, FeedListing, OneRun, OneTask, RunListing, SuggestionListing,
    TaskListing, WorkerListing,
};
use forge_hub::{Session, listings};
use forge_model::BadValue;
use forge_model::action::Refusal;
use forge_model::activity::FeedQuery;
use forge_model::spend::{FACETS, parse_day};
use forge_model::task::TaskQuery;
use jiff::tz::TimeZone;

use crate::refusal::refusal;
use crate::{Shared, events, openapi, orders};

pub const DEFAULT_LIMIT: usize = 200;

pub fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/v1/tasks", get(tasks))
        .route("/api/v1/tasks/{id}", get(task))
        .route("/api/v1/suggestions", get(suggestions))
        .route("/api/v1/attention", get(attention))
        .route("/api/v1/audit", get(audit))
        .route("/api/v1/workers", get(workers))
        .route("/api/v1/workers/{id}/clear", post(orders::clear))
        .route("/api/v1/logs", get(logs))
        .route("/api/v1/costs", get(costs))
        .route("/api/v1/runs", get(runs))
        .route("/api/v1/runs/{id}", get(run))
        .route("/api/v1/budgets", get(budgets))
        .route("/api/v1/metrics", get(metrics))
        .route("/api/v1/events", get(events::stream))
        .route("/api/v1/openapi.json", get(async || Json(openapi::description())))
        .route("/api/{*rest}", any(async || refusal(StatusCode::NOT_FOUND, "there is no such route")))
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

struct Parameters(Vec<(String, String)>);

impl From<RawQuery> for Parameters {
    fn from(RawQuery(query): RawQuery) -> Self {
        Self(form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect())
    }
}

impl Parameters {
    fn parse<T>(&self, wanted: &str, parse: impl FnOnce(&str) -> Result<T, BadValue>) -> Result<Option<T>, BadValue> {
        self.0
            .iter()
            .rfind(|(name, value)| name == wanted && !value.is_empty())
            .map(|(_, value)| parse(value))
            .transpose()
    }

    fn limit(&self) -> Result<Option<usize>, BadValue> {
        Ok(self.parse("limit", forge_model::parse_count)?.or(Some(DEFAULT_LIMIT)))
    }
}

async fn tasks(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<TaskListing>, ApiError> {
    let parameters = Parameters::from(raw);
    let mut query = TaskQuery { limit: parameters.limit()?, ..TaskQuery::default() };
    for (name, value) in &parameters.0 {
        query.set(name, value)?;
    }
    Ok(Json(listings::task_listing(&session, &query).await?))
}

async fn task(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<OneTask>, ApiError> {
    let workspace = Parameters::from(raw).parse("workspace", |name| Ok(name.to_owned()))?;
    listings::one_task(&session, &id, workspace.as_deref()).await.map(Json).map_err(ApiError::NotFound)
}

async fn suggestions(
    Extension(session): Extension<Session>,
    raw: RawQuery,
) -> Result<Json<SuggestionListing>, ApiError> {
    let limit = Parameters::from(raw).parse("limit", forge_model::parse_count)?;
    Ok(Json(listings::suggestion_listing(&session, limit).await))
}

async fn attention(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<AttentionListing>, ApiError> {
    Ok(Json(listings::attention_listing(&session, Parameters::from(raw).limit()?).await))
}

async fn audit(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<AuditListing>, ApiError> {
    Ok(Json(listings::audit_listing(&session, Parameters::from(raw).limit()?).await?))
}

async fn workers(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<WorkerListing>, ApiError> {
    Ok(Json(listings::worker_listing(&session, Parameters::from(raw).limit()?).await))
}

async fn logs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<FeedListing>, ApiError> {
    let parameters = Parameters::from(raw);
    let mut query = FeedQuery::default();
    parameters.0.iter().try_for_each(|(name, value)| query.set(name, value))?;
    Ok(Json(listings::feed_listing(&session, &query, parameters.limit()?.unwrap_or(DEFAULT_LIMIT)).await?))
}

async fn costs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Response, ApiError> {
    let parameters = Parameters::from(raw);
    let mut query = CostQuery::new(
        parameters.parse("by", str::parse)?.unwrap_or_default(),
        parameters.parse("since", parse_day)?,
        parameters.parse("until", parse_day)?,
        parameters.parse("tz", parse_zone)?.unwrap_or_else(TimeZone::system),
    )?;
    for facet in FACETS {
        query.filters.extend(parameters.parse(facet.into(), |key| Ok((facet, key.to_owned())))?);
    }
    let is_csv = parameters.parse("format", |word| match word.to_ascii_lowercase().as_str() {
        known @ ("csv" | "json") => Ok(known == "csv"),
        _ => Err(BadValue::new(word, "a format", "json or csv")),
    })?;
    let listing = listings::cost_listing(&session, &query).await?;
    if is_csv != Some(true) {
        return Ok(Json(listing).into_response());
    }
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"costs-by-{}.csv\"", query.by)),
    ];
    Ok((headers, forge_render::csv::costs(&listing.report.rows, query.by)?).into_response())
}

async fn budgets(Extension(session): Extension<Session>) -> Result<Json<BudgetListing>, ApiError> {
    Ok(Json(listings::budget_listing(&session).await?))
}

async fn metrics(Extension(session): Extension<Session>) -> Result<impl IntoResponse, ApiError> {
    let text = listings::prometheus_text(&session).await.map_err(std::io::Error::other)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

async fn runs(Extension(session): Extension<Session>, raw: RawQuery) -> Result<Json<RunListing>, ApiError> {
    Ok(Json(listings::run_listing(&session, Parameters::from(raw).limit()?).await))
}

async fn run(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    raw: RawQuery,
) -> Result<Json<OneRun>, ApiError> {
    let parameters = Parameters::from(raw);
    let attempt = parameters.parse("attempt", forge_model::parse_count)?;
    let file = parameters.parse("file", |path| Ok(path.to_owned()))?;
    listings::one_run(&session, &id, attempt, file).await.map(Json).map_err(ApiError::NotFound)
}
