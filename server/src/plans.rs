//! `/api/v1/plans`: a script plans an action, reads what it would do, and confirms or cancels it.

use std::borrow::Cow;

use axum::extract::Path;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use forge_hub::chat::Request;
use forge_hub::listings::ActionResult;
use forge_hub::{Session, actions};
use forge_model::action::{InterimReply, Outcome, Report};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::State;
use crate::refusal::refusal;

/// The body of a request for a plan.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    action: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl JsonSchema for PlanRequest {
    fn schema_name() -> Cow<'static, str> {
        "PlanRequest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let choices = Request::all().into_iter().map(|spec| {
            let properties = json!({"action": {"const": spec.name}, "arguments": *spec.schema});
            json!({"type": "object", "description": spec.description, "required": ["action"], "properties": properties})
        });
        json_schema!({"oneOf": choices.collect::<Vec<_>>()})
    }
}

/// A result of which something was refused is also an error, as any other route gives one.
#[derive(Serialize)]
struct Refused {
    error: String,
    #[serde(flatten)]
    result: ActionResult,
}

pub async fn plan(Extension(session): Extension<Session>, body: Result<Json<PlanRequest>, JsonRejection>) -> Response {
    let request = match body {
        Ok(Json(PlanRequest { action, arguments })) => Request::parse(&action, &Value::Object(arguments).to_string()),
        Err(cause) => return refusal(StatusCode::BAD_REQUEST, cause.body_text()),
    };
    let planned = match request {
        Ok(request) => request.plan(&session).await,
        Err(cause) => return refusal(StatusCode::BAD_REQUEST, cause),
    };
    planned.map_or_else(|cause| refusal(StatusCode::CONFLICT, cause), |plan| Json(plan).into_response())
}

/// Asking again runs nothing again, and gives the same result.
pub async fn confirm(Extension(session): Extension<Session>, Path(id): Path<String>) -> Response {
    let InterimReply::Finished(report) = actions::confirm_from_page(&session, id.into()).await else {
        let started = ActionResult { outcome: Outcome::Started, ..ActionResult::from(&Report::default()) };
        return (StatusCode::ACCEPTED, Json(started)).into_response();
    };
    concluded(&report)
}

/// What the button of an alert calls.
pub async fn answer(shared: State, headers: HeaderMap) -> Response {
    let Some(report) = shared.gate.answer(&headers).await else {
        shared.gate.slow_a_guess().await;
        return refusal(StatusCode::UNAUTHORIZED, "this button has been used, or its prompt has gone");
    };
    concluded(&report)
}

fn concluded(report: &Report) -> Response {
    let result = ActionResult::from(report);
    if result.refused.is_empty() {
        return Json(result).into_response();
    }
    (StatusCode::CONFLICT, Json(Refused { error: result.refused.join(". "), result })).into_response()
}

pub async fn cancel(Extension(session): Extension<Session>, Path(id): Path<String>) -> Response {
    if !actions::cancel(&session, &id.into()).await {
        return refusal(StatusCode::NOT_FOUND, "no plan with that id is waiting");
    }
    Json(ActionResult::from(&Report { done: vec!["Cancelled the plan".into()], ..Report::default() })).into_response()
}
