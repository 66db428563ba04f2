//! Scripts that plan and confirm over the API, and agents that ask and propose over MCP.

use std::time::Duration;

use axum::http::StatusCode;
use forge_hub::actions;
use forge_model::Timestamp;
use forge_model::access::Role;
use forge_model::action::Action;
use forge_testkit::Scratch;
use serde_json::{Value, json};

use crate::{Rig, TOKEN, new_share};

async fn with_cards() -> Rig {
    let scratch = Scratch::default();
    scratch.write("code/README", "");
    let rig = Rig::on(scratch).await;
    let folder = rig.scratch.path("code").display().to_string();
    let report = actions::act(&rig.session, Action::InitCards { folder, prefix: None }).await;
    assert_eq!(report.refused, []);
    rig
}

async fn post(rig: &Rig, token: &str, path: &str, body: Value) -> (StatusCode, Value) {
    let (status, text) = rig.post(token, &format!("/api/v1/{path}"), body).await;
    (status, serde_json::from_str(&text).unwrap())
}

/// Gives the plan's path.
async fn plan(rig: &Rig, token: &str, action: &str, arguments: Value) -> String {
    let (status, plan) = post(rig, token, "plans", json!({"action": action, "arguments": arguments})).await;
    assert_eq!(status, StatusCode::OK, "{plan}");
    format!("plans/{}", plan["id"].as_str().unwrap())
}

async fn create(rig: &Rig, token: &str) -> String {
    let plan = plan(rig, token, "create_task", json!({"title": "Round", "description": "Once"})).await;
    post(rig, token, &format!("{plan}/confirm"), json!({})).await.1["created"]["id"].as_str().unwrap().into()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_plans_and_confirms_once_in_its_links_name() {
    let rig = with_cards().await;
    let operator = rig.link(new_share("ci", Role::Operator)).await;
    let task = create(&rig, &operator).await;
    let state = async || rig.json(&format!("/api/v1/tasks/{task}")).await;
    let comment = json!({"tasks": task, "change": "comment", "value": "Hello"});

    let confirm = format!("{}/confirm", plan(&rig, &operator, "change_tasks", comment.clone()).await);
    assert_eq!(state().await["comments"], json!([]));
    let first = post(&rig, &operator, &confirm, json!({})).await;
    assert_eq!((first.0, &first.1["outcome"]), (StatusCode::OK, &json!("done")));
    assert_eq!(post(&rig, &operator, &confirm, json!({})).await, first);

    let cancelled = plan(&rig, &operator, "change_tasks", comment).await;
    for expected in [StatusCode::OK, StatusCode::NOT_FOUND] {
        assert_eq!(post(&rig, &operator, &format!("{cancelled}/cancel"), json!({})).await.0, expected);
    }
    let (status, refused) = post(&rig, &operator, &format!("{cancelled}/confirm"), json!({})).await;
    assert_eq!(
        (status, &refused["outcome"], &refused["error"]),
        (StatusCode::CONFLICT, &json!("refused"), &refused["refused"][0])
    );
    assert_eq!(state().await["comments"].as_array().unwrap().len(), 1);

    let entry = &rig.json("/api/v1/audit").await["actions"][0];
    assert_eq!([&entry["by"], &entry["via"], &entry["outcome"]], ["ci", "api", "done"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_request_for_a_plan_says_what_is_wrong() {
    let rig = with_cards().await;
    let cases = [
        (json!({"action": "task_queue"}), StatusCode::BAD_REQUEST, "is not an action; use spawn_worker"),
        (json!({"action": "kill_worker"}), StatusCode::BAD_REQUEST, "missing field `worker`"),
        (json!({"action": "kill_worker", "worker": "a"}), StatusCode::BAD_REQUEST, "unknown field `worker`"),
        (json!({"action": "kill_worker", "arguments": {"worker": "a"}}), StatusCode::CONFLICT, "There is no worker a"),
    ];
    for (body, expected, cause) in cases {
        let (status, reply) = post(&rig, TOKEN.1, "plans", body).await;
        assert!(status == expected && reply["error"].as_str().unwrap().contains(cause), "{status} {reply}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_asks_in_its_own_name_and_hears_the_answer() {
    let rig = with_cards().await;
    let task = create(&rig, TOKEN.1).await;
    let agent = format!("Bearer {}", rig.session.access().unwrap().agent_token().reveal());
    let call = async |name, arguments| rig.call(&agent, "/mcp?name=api-3", name, arguments).await;
    assert!(call("ask_person", json!({"question": "Up?"})).await.starts_with("Name the task"));
    let said =
        call("ask_person", json!({"task": task, "question": "Up or down?", "options": ["Up"], "decision": true})).await;
    let item = &rig.json("/api/v1/attention").await["items"][0];
    assert_eq!([&item["kind"], &item["worker"], &item["ask"]["question"]], ["decision", "api-3", "Up or down?"]);
    let id = item["ask"]["id"].as_str().unwrap();
    assert!(said.contains(id), "{said}");
    assert_eq!(call("get_answer", json!({"id": id})).await, "Nobody has answered yet.");

    let snooze = plan(&rig, TOKEN.1, "snooze", json!({"item": item["id"], "minutes": 5})).await;
    post(&rig, TOKEN.1, &format!("{snooze}/confirm"), json!({})).await;
    assert_eq!(rig.json("/api/v1/attention").await["snoozed"][0]["id"], item["id"]);

    let answer = format!("{}/confirm", plan(&rig, TOKEN.1, "answer_decision", json!({"id": id, "answer": "Up"})).await);
    let (heard, _) = tokio::join!(
        call("get_answer", json!({"id": id, "wait_seconds": 50})),
        post(&rig, TOKEN.1, &answer, json!({}))
    );
    assert_eq!(heard, "owner answered: Up");

    let question = json!({"task": task, "question": "Again?"});
    let viewer = rig.link(new_share("bo", Role::Viewer)).await;
    assert!(rig.call(&viewer, "/mcp", "ask_person", question.clone()).await.contains("can change nothing"));
    for _ in 0..20 {
        assert!(call("ask_person", question.clone()).await.starts_with("Asked"));
    }
    assert!(call("ask_person", question).await.starts_with("20 questions are waiting"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proposal_has_its_agents_name_and_can_be_confirmed_the_next_morning() {
    let rig = with_cards().await;
    let operator = rig.link(new_share("ana", Role::Operator)).await;
    rig.call(TOKEN.1, "/mcp?name=api-3", "create_task", json!({"title": "One"})).await;
    rig.call(&operator, "/mcp?name=api-3", "create_task", json!({"title": "Two"})).await;
    let items = rig.json("/api/v1/attention").await["items"].clone();
    assert_eq!([&items[0]["plan"]["by"], &items[1]["plan"]["by"]], ["api-3", "api-3 of ana"]);
    assert!(items[0]["title"].as_str().unwrap().starts_with("api-3 proposes: Create"), "{items}");

    let [now, later] = [0, 1].map(|place| items[place]["plan"]["id"].as_str().unwrap());
    assert_eq!(post(&rig, TOKEN.1, &format!("plans/{now}/confirm"), json!({})).await.1["outcome"], "done");
    let store = forge_store::Store::at(rig.scratch.path("home/.forge/forge.db"));
    let holds_after = async |hours| {
        let then = Timestamp::now() + Duration::from_hours(hours);
        let in_the_inbox = store.proposals_in_the_inbox(then).await.unwrap().len();
        (in_the_inbox, store.confirm_plan(&later.into(), "owner", then).await.unwrap().is_some())
    };
    assert_eq!([holds_after(25).await, holds_after(16).await], [(0, false), (1, true)]);
}
