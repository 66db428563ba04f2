//! The right that each route needs. One that is not named here is the owner's alone.

use forge_model::access::Right;

use crate::{mcp, page_paths};

/// What these give is cut down to what the asker may see by their session, which also checks each action itself.
pub fn needed_for(route: &str) -> Right {
    match route.strip_prefix("/_page/").or(route.strip_prefix("/api/v1/")).unwrap_or(route) {
        "frame" | "overview" | "digest" | "search" | "events" | "attention" | "suggestions" => Right::Read,
        "tasks" | "tasks/{id}" | "task" | "graph" | "workers" | "worker" | "feed" | "recent" | "logs" => Right::Read,
        "hosts" | "costs" | "report" | "budgets" | "metrics" | "runs" | "runs/{id}" | "run" => Right::Read,
        "chat" | "send_to_chat" | "stop_answer" | "completions" | mcp::PATH => Right::Read,
        "views" | "views/{id}" | "view" | "widget" | "early_inbox" | "forecasts/{id}" => Right::Read,
        "alerts" | "change_alerts" | "tab_news" => Right::Read,
        "/pkg/{name}" | "/pkg/{build}/{name}" | "/sign-out" | "openapi.json" | "/api/{*rest}" => Right::Read,
        "screen" | "replay" | "changes" | "file" | "audit" => Right::SeeScreens,
        "conversations" | "conversations/{id}" | "conversation" | "transcript" => Right::SeeScreens,
        "plannings" | "planning" => Right::SeeScreens,
        "submit" | "confirm" | "cancel" | "spawn_choices" | "run_choices" | "workers/{id}/clear" => Right::Act,
        "plans" | "plans/{id}/confirm" | "plans/{id}/cancel" => Right::Act,
        _ if page_paths().iter().any(|page| page == route) => Right::Read,
        _ => Right::Share,
    }
}
