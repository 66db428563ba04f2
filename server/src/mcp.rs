//! `/mcp`: chat's tools for a person's own agent. Each request stands alone, so none outlives its token.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Extension, Router};
use forge_hub::Session;
use forge_hub::chat::{Caller, mcp_server};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use crate::Shared;

pub const PATH: &str = "/mcp";

pub fn routes() -> Router<Arc<Shared>> {
    Router::new().route(PATH, any(serve))
}

async fn serve(Extension(session): Extension<Session>, request: Request) -> Response {
    // The guard has checked the host and the origin.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    let config = config.with_legacy_session_mode(false).with_json_response(true);
    let server = mcp_server(&session, Caller::Remote { name: name_in(&request) });
    StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config)
        .handle(request)
        .await
        .into_response()
}

/// The `name` in its address, or else that of the program that sent it.
fn name_in(request: &Request) -> Option<String> {
    let mut parameters = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let given = parameters.find(|(name, _)| name == "name").map(|(_, value)| value.into_owned());
    let program = || Some(request.headers().get(header::USER_AGENT)?.to_str().ok()?.split(['/', ' ']).next()?.into());
    given.or_else(program)
}
