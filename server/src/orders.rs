//! The orders to workers that `/api/v1` takes.

use axum::extract::Path;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use forge_hub::{Session, actions, listings};
use forge_model::action::{Action, Order, Via};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::refusal::refusal;

/// The body of a request to clear an input box.
#[derive(Deserialize, JsonSchema)]
pub struct Clearing {
    /// The worker's `input_text`. No other text is cleared.
    text: String,
}

/// What was done, in sentences.
#[derive(Serialize, JsonSchema)]
pub struct Done {
    done: Vec<String>,
}

pub async fn clear(
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    body: Result<Json<Clearing>, JsonRejection>,
) -> Response {
    let text = match body {
        Ok(Json(Clearing { text })) => text,
        Err(cause) => return refusal(StatusCode::BAD_REQUEST, cause.body_text()),
    };
    let workers = listings::worker_listing(&session, &Default::default())
        .await
        .map(|listing| listing.workers)
        .unwrap_or_default();
    let Some(worker) = workers.iter().find(|worker| worker.id.as_str() == id) else {
        return refusal(StatusCode::NOT_FOUND, "no worker has that id");
    };
    let action = Action::Steer { workers: vec![worker.id.clone()], order: Order::Clear { text } };
    let plan = match actions::plan(&session, Via::Api, action).await {
        Ok(plan) => plan,
        Err(cause) => return refusal(StatusCode::CONFLICT, cause),
    };
    let report = actions::confirm_to_the_end(&session, plan.id).await;
    match report.refused.first() {
        Some(cause) => refusal(StatusCode::CONFLICT, cause),
        None => Json(Done { done: report.done }).into_response(),
    }
}
