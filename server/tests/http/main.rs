//! Drives the real application as a stranger, a program with the token, and a browser with a cookie.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod limited;
mod own_views;
mod plans;
mod roles;

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::task::Context;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode};
use forge_hub::{Session, actions};
use forge_model::access::{NewShare, Role};
use forge_model::action::Action;
use forge_server::{Asset, Contents, ListenOptions, Server, Site};
use forge_settings::Environment;
use forge_testkit::{Scratch, bead, transcript_line};
use futures::future::join_all;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

/// The word "plain".
const GZIPPED: &[u8] =
    b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x2b\xc8\x49\xcc\xcc\x03\x00\xcf\x62\x20\x19\x05\x00\x00\x00";
const HOST: &str = "127.0.0.1:7420";
const OUR_ORIGIN: (&str, &str) = ("origin", "http://127.0.0.1:7420");
const TOKEN: (&str, &str) = ("authorization", "Bearer the-token");
const SECRET: &str = "secret-1";

fn new_share(name: &str, role: Role) -> NewShare {
    NewShare { name: name.into(), role, sees_screens: false, expires_at: None, workspaces: Vec::new() }
}

struct Rig {
    scratch: Scratch,
    session: Session,
    router: Router,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Body,
}

impl Rig {
    /// The site has no WASM, like a binary built without that target.
    async fn new() -> Self {
        let scratch = Scratch::default();
        scratch.write_beads("code/shop", &[bead(SECRET, "open", &[]), bead("b", "open", &[SECRET])]);
        scratch.write("home/.claude/projects/p/s1.jsonl", transcript_line("m", "2026-10-01T23:30:00Z", 100_000));
        Self::on(scratch).await
    }

    async fn on(scratch: Scratch) -> Self {
        scratch.write("home/.forge/token", "the-token");
        let environment = Environment::new(scratch.variables().into_iter().collect(), scratch.path("code")).unwrap();
        let store = forge_store::Store::at(environment.database_file());
        let settings = forge_settings::Settings::load(environment, forge_host::source::Mode::Server).unwrap();
        let node = forge_node::Node::start(settings.clone(), store.clone(), Default::default()).unwrap();
        let session = forge_hub::start(settings, store, std::sync::Arc::new(node), false);
        let assets =
            &[Asset { name: "forge.css", contents: Contents::Packed { gzip: GZIPPED, brotli: Some(b"packed") } }];
        let site = Site { build: "b1", assets, development_folder: None };
        Self {
            router: Server::bind(
                session.clone(),
                site,
                ListenOptions { allowed_hosts: vec!["forge.example".parse().unwrap()], ..ListenOptions::default() },
            )
            .await
            .unwrap()
            .router(),
            session,
            scratch,
        }
    }

    async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl Into<Body>) -> Reply {
        let mut request = Request::builder().method(method).uri(path).header("host", HOST).body(body.into()).unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(name.parse::<axum::http::HeaderName>().unwrap(), value.parse().unwrap());
        }
        let (parts, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        Reply { status: parts.status, headers: parts.headers, body }
    }

    async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        self.send("GET", path, headers, "").await
    }

    async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path, &[TOKEN]).await.text().await).unwrap()
    }

    /// `token` is the value of an `Authorization` header.
    async fn post(&self, token: &str, path: &str, body: Value) -> (StatusCode, String) {
        let headers = [
            ("authorization", token),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        let reply = self.send("POST", path, &headers, body.to_string()).await;
        (reply.status, reply.text().await)
    }

    /// What an MCP tool says.
    async fn call(&self, token: &str, path: &str, name: &str, arguments: Value) -> String {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        let reply: Value = serde_json::from_str(&self.post(token, path, call).await.1).unwrap();
        reply["result"]["content"][0]["text"].as_str().unwrap().into()
    }

    /// Gives the value of its `Authorization` header.
    async fn link(&self, new: NewShare) -> String {
        let link = actions::act(&self.session, Action::Share(new)).await.link.unwrap();
        format!("Bearer {}", link.url.split_once("token=").unwrap().1)
    }

    async fn cookie(&self) -> String {
        self.get("/?token=the-token", &[]).await.header("set-cookie").split(';').next().unwrap().into()
    }
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    async fn text(self) -> String {
        String::from_utf8(self.body.collect().await.unwrap().to_bytes().into()).unwrap()
    }

    async fn next_event(&mut self) -> String {
        String::from_utf8(self.body.frame().await.unwrap().unwrap().into_data().unwrap().into()).unwrap()
    }
}

impl Rig {
    /// They are read from the router's own description of itself, so that a new one cannot be forgotten.
    fn guarded_routes(&self) -> Vec<(&'static str, String)> {
        let description = format!("{:?}", self.router);
        let paths = description
            .split('"')
            .filter(|word| word.starts_with('/') && !["/healthz", "/sign-in", "/answer"].contains(word));
        let route = |path: &str| {
            let is_a_write = ["/_page/", "/api/v1/plans"].iter().any(|start| path.starts_with(start))
                || path.ends_with("/clear")
                || ["/sign-out", "/mcp"].contains(&path);
            (if is_a_write { "POST" } else { "GET" }, path.replace(['{', '}', '*'], ""))
        };
        paths.map(route).collect()
    }
}

#[tokio::test]
async fn a_stranger_gets_nothing_from_any_route() {
    let rig = Rig::new().await;
    for known in [("POST", "/_page/tasks"), ("GET", "/workers"), ("GET", "/api/v1/events"), ("GET", "/pkg/name")] {
        assert!(rig.guarded_routes().contains(&(known.0, known.1.into())), "{known:?}");
    }
    let real_cookie = rig.cookie().await;
    let token_as_cookie = format!("{}=the-token", real_cookie.split('=').next().unwrap());
    let disguises =
        [("x", "y"), ("authorization", "Bearer the-toke"), ("authorization", "Bearer "), ("cookie", &token_as_cookie)];
    // All at once, since wrong guesses are slowed.
    let tries = rig.guarded_routes().into_iter().flat_map(|route| disguises.map(|disguise| (route.clone(), disguise)));
    join_all(tries.map(async |((method, path), disguise)| {
        let reply = rig.send(method, &path, &[OUR_ORIGIN, disguise], "{}").await;
        assert_eq!(reply.status, StatusCode::UNAUTHORIZED, "{method} {path} {disguise:?}");
        assert!(!reply.text().await.contains(SECRET));
    }))
    .await;
    assert_eq!(rig.get("/api/v1/tasks?token=the-token", &[]).await.status, StatusCode::UNAUTHORIZED);
    assert_eq!(rig.get("/?token=wrong", &[]).await.status, StatusCode::UNAUTHORIZED);
    assert_eq!(rig.get("/healthz", &[]).await.text().await, "ok\n");
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let rig = Rig::new().await;
    let foreign = [
        ("host", "evil.example:7420"),
        ("origin", "http://evil.example"),
        ("origin", "http://127.0.0.1:3000"),
        ("origin", "null"),
    ];
    for (method, path) in rig.guarded_routes().into_iter().chain([("POST", "/sign-in".into())]) {
        for header in foreign {
            assert_eq!(
                rig.send(method, &path, &[TOKEN, header], "{}").await.status,
                StatusCode::FORBIDDEN,
                "{path} {header:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_cookie_writes_only_with_our_origin_and_not_after_signing_out() {
    let rig = Rig::new().await;
    let cookie = rig.cookie().await;
    let cookie = ("cookie", cookie.as_str());
    let refused = rig.send("POST", "/sign-out", &[cookie], "").await;
    assert_eq!((refused.status, refused.header("connection")), (StatusCode::FORBIDDEN, "close"));
    assert_eq!(rig.get("/api/v1/tasks", &[cookie]).await.status, StatusCode::OK);
    assert_eq!(rig.send("POST", "/sign-out", &[cookie, OUR_ORIGIN], "").await.status, StatusCode::SEE_OTHER);
    assert_eq!(rig.get("/api/v1/tasks", &[cookie]).await.status, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn a_cookie_without_its_page_key_only_looks() {
    let rig = Rig::new().await;
    let signed_in = rig.get("/?token=the-token", &[]).await;
    let cookie = ("cookie", signed_in.header("set-cookie").split(';').next().unwrap());
    let key = signed_in.header("location").split_once('#').unwrap().1.split_once('=').unwrap();
    for (method, path) in rig.guarded_routes().into_iter().filter(|(_, path)| path != "/sign-out") {
        let guessed = rig.send(method, &path, &[cookie, OUR_ORIGIN, (key.0, "guess")], "").await;
        assert_eq!(guessed.status, StatusCode::UNAUTHORIZED, "{path}");
        if method == "POST" {
            assert_eq!(
                rig.send(method, &path, &[cookie, OUR_ORIGIN], "").await.status,
                StatusCode::UNAUTHORIZED,
                "{path}"
            );
        }
    }
    assert_eq!(rig.get("/api/v1/audit", &[cookie]).await.status, StatusCode::FORBIDDEN);
    assert_eq!(rig.get("/api/v1/audit", &[cookie, key]).await.status, StatusCode::OK);
    assert_eq!(rig.get("/api/v1/audit", &[key]).await.status, StatusCode::UNAUTHORIZED);
    for path in ["/", "/?token=wrong", "/sign-in?destination=/"] {
        let reply = rig.get(path, &[cookie]).await;
        assert!(!reply.header("location").contains(key.1) && !reply.text().await.contains(key.1), "{path}");
    }
}

#[tokio::test]
async fn signing_in_leads_only_to_our_own_pages() {
    let rig = Rig::new().await;
    let by_link = rig.get("/tasks?state=ready&token=the-token", &[]).await;
    assert_eq!(by_link.header("location").split_once('#').unwrap().0, "/tasks?state=ready");
    assert!(by_link.header("set-cookie").contains("HttpOnly") && !by_link.header("set-cookie").contains("the-token"));
    for destination in ["//evil.example", "/%5Cevil.example", "/%09/evil.example", "https://evil.example"] {
        let form = [OUR_ORIGIN, ("content-type", "application/x-www-form-urlencoded")];
        let reply = rig.send("POST", "/sign-in", &form, format!("token=the-token&destination={destination}")).await;
        assert_eq!(reply.header("location").split_once('#').unwrap().0, "/", "{destination}");
    }
}

#[tokio::test]
async fn pages_are_readable_without_wasm_and_say_how_to_get_it() {
    let rig = Rig::new().await;
    rig.json("/api/v1/tasks").await;
    let reply = rig.get("/tasks", &[TOKEN]).await;
    let policy = reply.header("content-security-policy").to_owned();
    let page = reply.text().await;
    assert!(page.contains(&format!(">Task {SECRET}<")) && page.contains("rustup target add wasm32-unknown-unknown"));
    assert!(!page.contains("forge.wasm"));
    let nonce = page.split("nonce=\"").nth(1).unwrap().split('"').next().unwrap();
    assert!(policy.contains(&format!("'nonce-{nonce}'")) && !policy.contains("unsafe-inline"), "{policy}");
    assert_eq!(rig.get("/no/such/page", &[TOKEN]).await.status, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn the_api_takes_the_command_lines_flags() {
    let rig = Rig::new().await;
    let blocked = rig.json("/api/v1/tasks?state=blocked").await;
    assert_eq!((&blocked["tasks"][0]["blocked_by"], &blocked["warnings"]), (&json!([SECRET]), &json!([])));
    let first = rig.json("/api/v1/tasks?limit=1").await;
    assert_eq!((first["tasks"].as_array().unwrap().len(), &first["total"]), (1, &json!(2)));
    assert_eq!(rig.json("/api/v1/workers").await, json!({"workers": [], "total": 0, "warnings": []}));
    let costs = rig.json("/api/v1/costs?by=day&tz=Asia/Tokyo&since=2026-10-02").await;
    assert_eq!((&costs["rows"][0]["key"], &costs["totals"]["cost_usd"]), (&json!("2026-10-02"), &json!(1.0)));

    for wrong in
        ["tasks?state=soon", "tasks?limit=-1", "tasks?workspace=other", "costs?tz=Mars", "costs?since=1.2.2026"]
    {
        let reply = rig.get(&format!("/api/v1/{wrong}"), &[TOKEN]).await;
        assert_eq!(reply.status, StatusCode::BAD_REQUEST, "{wrong}");
        assert!(reply.text().await.contains("is not a"), "{wrong}");
    }
}

#[tokio::test]
async fn one_task_comes_in_full_and_an_unknown_one_is_not_found() {
    let rig = Rig::new().await;
    let task = rig.json("/api/v1/tasks/b?workspace=shop").await;
    assert_eq!((&task["state"], &task["why_blocked"][0]["root"]["task"]["id"]), (&"blocked".into(), &SECRET.into()));
    assert_eq!(rig.get("/api/v1/tasks/c", &[TOKEN]).await.status, StatusCode::NOT_FOUND);
    assert_eq!(rig.json("/api/v1/suggestions").await["suggestions"][0]["task"]["id"], SECRET);
}

#[tokio::test]
async fn a_page_cannot_name_a_file_or_folder_of_its_own_choosing() {
    let rig = Rig::new().await;
    let folder = rig.scratch.path("home");
    let actions = [
        serde_json::json!({"InitCards": {"folder": folder, "prefix": null}}),
        serde_json::json!({"ImportBeads": {"folder": folder, "file": rig.scratch.path("code/shop/.beads/issues.jsonl")}}),
    ];
    for action in actions {
        let body = serde_json::json!({ "action": action }).to_string();
        let reply = rig.send("POST", "/_page/submit", &[TOKEN, ("content-type", "application/json")], body).await;
        let reply: Value = serde_json::from_str(&reply.text().await).unwrap();
        assert!(reply["Finished"]["refused"][0]["reason"].is_string(), "{reply}");
    }
}

#[tokio::test]
async fn the_stream_starts_from_a_snapshot_and_is_never_compressed() {
    let rig = Rig::new().await;
    let gzip = ("accept-encoding", "gzip");
    assert_eq!(rig.get("/api/v1/tasks", &[TOKEN, gzip]).await.header("content-encoding"), "gzip");
    let mut stream = rig.get("/api/v1/events", &[TOKEN, gzip]).await;
    assert_eq!([stream.header("content-encoding"), stream.header("x-accel-buffering")], ["", "no"]);
    assert!(stream.next_event().await.starts_with("event: snapshot\ndata: {\"build\":\"b1\""));

    rig.scratch.write_beads("code/shop", &[bead("new", "open", &[])]);
    let tasks_change =
        async { while !stream.next_event().await.starts_with("event: change\ndata: {\"topic\":\"tasks\"") {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), tasks_change).await.unwrap();
}

#[tokio::test]
async fn assets_are_precompressed_and_cached_only_under_their_build() {
    let rig = Rig::new().await;
    let packed = rig.get("/pkg/b1/forge.css", &[TOKEN, ("accept-encoding", "gzip, br")]).await;
    assert!(packed.header("cache-control").contains("immutable"));
    assert_eq!(packed.text().await, "packed");
    let plain = rig.get("/pkg/forge.css", &[TOKEN, ("accept-encoding", "br;q=0")]).await;
    assert_eq!(plain.header("cache-control"), "no-store");
    assert_eq!(plain.text().await, "plain");
    assert_eq!(rig.get("/pkg/older/forge.css", &[TOKEN]).await.status, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn a_huge_request_is_refused() {
    let rig = Rig::new().await;
    let reply = rig.send("POST", "/_page/tasks", &[TOKEN, ("content-length", "2000000")], vec![b' '; 2_000_000]).await;
    assert_eq!(reply.status, StatusCode::PAYLOAD_TOO_LARGE);
}

#[tokio::test]
async fn prometheus_gets_the_state_and_the_ledger() {
    let rig = Rig::new().await;
    rig.json("/api/v1/costs").await;
    let reply = rig.get("/api/v1/metrics", &[TOKEN]).await;
    assert!(reply.header("content-type").starts_with("application/openmetrics-text"));
    let text = reply.text().await;
    for sample in [
        r#"forge_tasks{workspace="shop",state="blocked"} 1.0"#,
        r#"forge_tokens_total{model="claude-sonnet-5-6",kind="output"} 100000.0"#,
        r#"forge_cost_usd{model="claude-sonnet-5-6"} 1.0"#,
        "# EOF",
    ] {
        assert!(text.lines().any(|line| line == sample), "{sample} is not in {text}");
    }
}

#[tokio::test]
async fn an_agents_token_reads_and_proposes_over_mcp_and_opens_nothing_else() {
    let rig = Rig::new().await;
    let token = rig.session.access().unwrap().agent_token().reveal().to_owned();
    let bearer = format!("Bearer {token}");
    let headers = [
        ("authorization", &*bearer),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "task_queue", "arguments": {}}});
    assert!(rig.send("POST", "/mcp", &headers, call.to_string()).await.text().await.contains(SECRET));
    join_all(rig.guarded_routes().into_iter().filter(|(_, path)| path != "/mcp").map(async |(method, path)| {
        assert_eq!(rig.send(method, &path, &headers, "{}").await.status, StatusCode::UNAUTHORIZED, "{path}");
    }))
    .await;
    assert_eq!(rig.get(&format!("/?token={token}"), &[]).await.status, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn openapi_describes_every_route_and_only_words_that_it_takes() {
    let rig = Rig::new().await;
    let description = rig.json("/api/v1/openapi.json").await;
    let paths = description["paths"].as_object().unwrap();
    let described: BTreeSet<_> = paths.keys().map(|path| path.replace(['{', '}'], "")).collect();
    let routes = rig.guarded_routes().into_iter().map(|(_, path)| path);
    assert_eq!(described, routes.filter(|path| path.starts_with("/api/v1/")).collect());
    for (path, route) in paths {
        for parameter in route["get"]["parameters"].as_array().into_iter().flatten() {
            for word in parameter["schema"]["enum"].as_array().into_iter().flatten() {
                let address = format!("{path}?{}={}", parameter["name"].as_str().unwrap(), word.as_str().unwrap());
                assert_eq!(rig.get(&address, &[TOKEN]).await.status, StatusCode::OK, "{address}");
            }
        }
    }
}

/// The runtime may move a request to another thread whenever it waits. Here it is moved each time.
#[tokio::test(flavor = "multi_thread")]
async fn a_page_is_whole_when_its_request_changes_threads() {
    let rig = Rig::new().await;
    let runtime = tokio::runtime::Handle::current();
    let mut request = Box::pin(rig.get("/tasks", &[TOKEN]));
    let reply = poll_fn(|context| {
        let waker = context.waker();
        let poll = || {
            let _inside = runtime.enter();
            request.as_mut().poll(&mut Context::from_waker(waker))
        };
        std::thread::scope(|scope| scope.spawn(poll).join().unwrap())
    })
    .await;
    assert_eq!(reply.status, StatusCode::OK);
    assert!(reply.text().await.contains("<title>Tasks"));
}
