//! Every route that the router has, as each kind of visitor.

use std::time::Duration;

use axum::http::StatusCode;
use forge_hub::{actions, listings};
use forge_model::Timestamp;
use forge_model::access::{NewShare, Role, Who};
use forge_model::action::{Action, Via};
use http_body_util::BodyExt;
use serde_json::json;

use crate::{OUR_ORIGIN, Rig, SECRET, TOKEN, new_share};

/// A route that is in none of these must answer a viewer. A new one answers only the owner, and so fails here until it is placed.
const OWNERS: [&str; 4] = ["/_page/shares", "/_page/settings", "/_page/findings", "/_page/found_projects"];
const ACTING: [&str; 9] = [
    "/api/v1/plans",
    "/api/v1/plans/id/confirm",
    "/api/v1/plans/id/cancel",
    "/_page/submit",
    "/_page/confirm",
    "/_page/cancel",
    "/_page/spawn_choices",
    "/_page/run_choices",
    "/api/v1/workers/id/clear",
];
const WITH_SCREENS: [&str; 13] = [
    "/_page/plannings",
    "/_page/planning",
    "/_page/conversations",
    "/_page/conversation",
    "/_page/transcript",
    "/api/v1/conversations",
    "/api/v1/conversations/id",
    "/_page/screen",
    "/_page/replay",
    "/_page/changes",
    "/_page/file",
    "/_page/audit",
    "/api/v1/audit",
];

async fn share(rig: &Rig, name: &str, role: Role, sees_screens: bool, expires_at: Option<Timestamp>) -> String {
    rig.link(NewShare { sees_screens, expires_at, ..new_share(name, role) }).await
}

#[tokio::test]
async fn each_role_gets_exactly_its_own_routes() {
    let rig = Rig::new().await;
    let visitors = [
        (share(&rig, "viewer", Role::Viewer, false, None).await, [&OWNERS[..], &ACTING, &WITH_SCREENS].concat()),
        (share(&rig, "watcher", Role::Viewer, true, None).await, [&OWNERS[..], &ACTING].concat()),
        (share(&rig, "operator", Role::Operator, false, None).await, OWNERS.into()),
        (TOKEN.1.into(), Vec::new()),
    ];
    for (method, path) in rig.guarded_routes() {
        assert_eq!(rig.send(method, &path, &[OUR_ORIGIN], "{}").await.status, StatusCode::UNAUTHORIZED, "{path}");
        for (token, forbidden) in &visitors {
            let status = rig.send(method, &path, &[OUR_ORIGIN, ("authorization", token)], "{}").await.status;
            assert_ne!(status, StatusCode::UNAUTHORIZED, "{path}");
            assert_eq!(
                status == StatusCode::FORBIDDEN,
                forbidden.contains(&&*path),
                "{path}, barred from {forbidden:?}"
            );
        }
    }
}

#[tokio::test]
async fn the_hub_itself_refuses_what_a_role_may_not_do() {
    let rig = Rig::new().await;
    let operator = share(&rig, "ana", Role::Operator, false, None).await;
    let viewer = share(&rig, "bo", Role::Viewer, true, None).await;
    let headers = |token| {
        [
            ("authorization", token),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ]
    };
    let revoke = json!({"action": Action::Revoke { name: "bo".into() }}).to_string();
    assert!(
        rig.send("POST", "/_page/submit", &headers(&operator), revoke).await.text().await.contains("Only the owner")
    );
    let params = json!({"name": "change_tasks", "arguments": {"tasks": [SECRET], "change": "close"}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    assert!(rig.send("POST", "/mcp", &headers(&viewer), call).await.text().await.contains("can change nothing"));

    let plan = actions::plan(&rig.session, Via::Page, Action::Revoke { name: "ana".into() }).await.unwrap();
    let as_viewer = rig.session.for_person(Who::Guest(listings::shares(&rig.session).await.unwrap().pop().unwrap()));
    assert!(
        actions::confirm(&as_viewer, &plan.id).await.done.is_empty() && listings::shares(&as_viewer).await.is_err()
    );
    assert_eq!(listings::shares(&rig.session).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_link_is_stored_as_a_hash_and_its_end_ends_its_sign_ins_and_streams() {
    let rig = Rig::new().await;
    let token = share(&rig, "ana", Role::Viewer, false, None).await;
    let signed_in = rig.get(&format!("/tasks?token={}", &token[7..]), &[]).await;
    let cookie = [("cookie", signed_in.header("set-cookie").split(';').next().unwrap())];
    assert_eq!(
        (signed_in.header("location").split_once('#').unwrap().0, rig.get("/api/v1/audit", &cookie).await.status),
        ("/tasks", StatusCode::FORBIDDEN)
    );
    for file in std::fs::read_dir(rig.scratch.path("home/.forge")).unwrap().flatten() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).contains(&token[7..]));
    }

    let mut streams = Vec::new();
    for _ in 0..32 {
        streams.push(rig.get("/api/v1/events", &cookie).await);
    }
    assert_eq!(rig.get("/api/v1/events", &cookie).await.status, StatusCode::TOO_MANY_REQUESTS);
    streams.pop();
    let stream = rig.get("/api/v1/events", &cookie).await;
    assert_eq!(
        actions::act(&rig.session, Action::Revoke { name: "ANA".into() }).await.done,
        ["Revoked the link of ana"]
    );
    // It has ended before it could send a heartbeat, which would have noticed too.
    assert!(!String::from_utf8_lossy(&stream.body.collect().await.unwrap().to_bytes()).contains("heartbeat"));
    assert_eq!(rig.get("/api/v1/tasks", &cookie).await.status, StatusCode::UNAUTHORIZED);

    let brief = share(&rig, "ana", Role::Viewer, false, Some(Timestamp::now() + Duration::from_secs(3))).await;
    let brief = [("authorization", brief.as_str())];
    rig.get("/api/v1/events", &brief).await.body.collect().await.unwrap();
    assert_eq!(rig.get("/api/v1/tasks", &brief).await.status, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn wrong_guesses_wait_and_the_owner_does_not() {
    let rig = Rig::new().await;
    let guess = async || rig.get("/api/v1/tasks", &[("authorization", "Bearer wrong")]).await.status;
    assert_eq!(futures::future::join_all([(); 20].map(|()| guess())).await, [StatusCode::UNAUTHORIZED; 20]);
    tokio::select! {
        _ = guess() => panic!("a guess was answered before the owner"),
        reply = rig.get("/pkg/forge.css", &[TOKEN]) => assert_eq!(reply.status, StatusCode::OK),
    }
}

#[tokio::test]
async fn an_allowed_host_works_behind_a_proxy() {
    let rig = Rig::new().await;
    let origin = ("origin", "https://forge.example");
    for host in ["forge.example", "127.0.0.1:7420"] {
        assert_eq!(rig.get("/api/v1/tasks", &[TOKEN, origin, ("host", host)]).await.status, StatusCode::OK);
    }
    assert_eq!(
        rig.get("/api/v1/tasks", &[TOKEN, ("origin", "https://forge.example:8443")]).await.status,
        StatusCode::FORBIDDEN
    );
    assert!(
        rig.get("/?token=the-token", &[("x-forwarded-proto", "https")]).await.header("set-cookie").contains("Secure")
    );
}
