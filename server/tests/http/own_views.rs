//! People's own views, through the API.

use axum::http::StatusCode;
use forge_hub::actions;
use forge_model::access::{NewShare, Role};
use forge_model::action::Action;
use forge_testkit::{Scratch, bead, transcript_line};
use serde_json::{Value, json};

use crate::{Rig, TOKEN, new_share};

const VIEW: &str = r#"title: Release
widgets:
  - {title: Ready, source: tasks, query: "state=ready&workspace=shop", columns: [id, score_parts.priority]}
  - {title: Open, source: tasks, query: limit=1, show: number}
  - {title: States, source: tasks, show: bars}
  - {title: Spend, source: costs, query: by=model, show: number}
  - {title: Builds, command: "echo run >> ../../ran; echo '[{\"name\": \"s3cret\", \"took\": 2}]'"}
  - {title: Slip, source: tasks, query: stat=ready}
  - {title: No field, source: tasks, columns: [titel]}
  - {title: Slow, command: sleep 600, timeout: 1s}
  - {title: Broken, command: echo no}
  - {title: Audit, source: audit}
"#;

async fn rig(prepare: impl FnOnce(&Scratch)) -> Rig {
    let scratch = Scratch::default();
    scratch.write_beads("code/shop", &[bead("a", "open", &[]), bead("b", "open", &["a"]), bead("c", "open", &["a"])]);
    scratch.write_beads("code/other", &[bead("x", "open", &[])]);
    scratch.write("home/.claude/projects/p/s1.jsonl", transcript_line("m", "2026-10-01T23:30:00Z", 150_000));
    prepare(&scratch);
    Rig::on(scratch).await
}

async fn as_seen_by(rig: &Rig, token: &str, path: &str) -> Value {
    serde_json::from_str(&rig.get(path, &[("authorization", token)]).await.text().await).unwrap()
}

#[tokio::test]
async fn each_widget_has_its_rows_or_its_own_mistake_and_askers_share_one_run() {
    let rig = rig(|scratch| drop(scratch.write("home/.forge/views/release.yaml", VIEW))).await;
    assert_eq!(rig.json("/api/v1/views").await["views"], json!([{"name": "release", "title": "Release"}]));
    assert!(!rig.scratch.path("home/ran").exists());
    let (view, _) = tokio::join!(rig.json("/api/v1/views/release"), rig.json("/api/v1/views/release"));
    let widgets = &view["widgets"];
    assert_eq!(widgets[0]["rows"], json!([{"id": "a", "score_parts.priority": 20}]));
    assert_eq!([&widgets[1]["value"], &widgets[3]["value"]], [4.0, 1.5]);
    assert_eq!(widgets[2]["bars"].as_array().unwrap().iter().map(|bar| &bar["value"]).collect::<Vec<_>>(), [2.0, 2.0]);
    assert_eq!((&widgets[4]["rows"], &widgets[4]["error"]), (&json!([{"name": "s3cret", "took": 2}]), &Value::Null));
    assert_eq!(std::fs::read_to_string(rig.scratch.path("home/ran")).unwrap(), "run\n");
    let starts = [
        "release.yaml:8: \"stat\" is not a parameter",
        "release.yaml:9: \"titel\" is not a field",
        "release.yaml:10: The command was stopped after 1 s",
        "release.yaml:11: The command did not print JSON",
    ];
    for (index, start) in (5..).zip(starts) {
        assert!(widgets[index]["error"].as_str().unwrap().starts_with(start), "{}", widgets[index]);
    }
    assert_eq!(rig.get("/api/v1/views/other", &[TOKEN]).await.status, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn a_link_gets_only_what_its_role_and_its_workspaces_show() {
    let rig = rig(|scratch| {
        scratch.write("home/.forge/views/release.yaml", VIEW);
        scratch.write("home/.forge/views/slip.yaml", "widgets: [{source: psql -W hunter2}]");
        scratch.write("home/.forge/views/s3cret.yaml", "widgets: [{source: tasks, query: workspace=other}]");
    })
    .await;
    let viewer = rig.link(new_share("viewer", Role::Viewer)).await;
    let seen = as_seen_by(&rig, &viewer, "/api/v1/views/release").await;
    assert_eq!(seen["widgets"][1]["value"], 4.0);
    for path in ["/api/v1/views", "/api/v1/views/slip"] {
        let said = as_seen_by(&rig, &viewer, path).await.to_string();
        assert!(said.contains("has a mistake") && !said.contains("hunter2"), "{said}");
    }
    for hidden in [4, 9] {
        assert!(seen["widgets"][hidden]["error"].as_str().unwrap().starts_with("Your link does not show"));
    }

    let limited = rig.link(NewShare { workspaces: vec!["shop".into()], ..new_share("client", Role::Operator) }).await;
    assert!(!as_seen_by(&rig, &limited, "/api/v1/views").await.to_string().contains("s3cret"));
    let seen = as_seen_by(&rig, &limited, "/api/v1/views/release").await;
    assert_eq!(seen["widgets"].as_array().unwrap().iter().map(|one| &one["title"]).collect::<Vec<_>>(), ["Ready"]);
    assert!(!rig.scratch.path("home/ran").exists());

    let operator = rig.link(new_share("operator", Role::Operator)).await;
    for action in [json!({"RemoveView": "release"}), json!({"Configure": {"Set": {"runs.check": "true"}}})] {
        let (_, reply) = rig.post(&operator, "/_page/submit", json!({"action": action})).await;
        assert!(reply.contains("Only the owner"), "{reply}");
    }
    assert_eq!(
        actions::act(&rig.session, Action::RemoveView("release".into())).await.done,
        ["Removed the view Release"]
    );
    let kept = forge_host::files::list(&rig.scratch.path("home/.forge/views/removed"));
    assert_eq!(std::fs::read_to_string(&kept[0]).unwrap(), VIEW);
}

#[tokio::test]
async fn a_file_in_a_repository_runs_no_command() {
    let rig = rig(|scratch| {
        let file = scratch.write("code/shop/view.yaml", "widgets:\n  - command: touch $HOME/ran\n  - source: tasks\n");
        scratch.write("home/.forge/views/.keep", "");
        std::os::unix::fs::symlink(file, scratch.path("home/.forge/views/shop.yaml")).unwrap();
    })
    .await;
    let widgets = &rig.json("/api/v1/views/shop").await["widgets"];
    assert!(widgets[0]["error"].as_str().unwrap().ends_with("FORGE runs no command that a project supplies"));
    assert_eq!(widgets[1]["total"], 4);
    assert!(!rig.scratch.path("home/ran").exists());
}

#[tokio::test]
async fn every_source_has_its_usual_fields() {
    let sources = "tasks suggestions workers attention runs hosts costs budgets report conversations logs audit";
    let rig = rig(|scratch| {
        let widget = |source| format!("  - {{source: {source}}}\n  - {{source: {source}, show: bars}}\n");
        scratch.write(
            "home/.forge/views/all.yml",
            format!("widgets:\n{}", sources.split(' ').map(widget).collect::<String>()),
        );
        scratch.write("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 5}");
        scratch.write("home/.forge/status/a.json", r#"{"worker_id": "a", "status": "failed"}"#);
    })
    .await;
    rig.link(new_share("viewer", Role::Viewer)).await;
    for widget in rig.json("/api/v1/views/all").await["widgets"].as_array().unwrap() {
        let has_labels = widget["bars"].as_array().unwrap().iter().all(|bar| bar["label"] != "–");
        assert!(widget["error"].is_null() && has_labels, "{widget}");
    }
}

#[tokio::test]
async fn a_commands_only_number_is_its_figure_and_other_rows_are_counted() {
    let view = r#"widgets:
  - {show: number, command: "echo '{\"count\": 42}'"}
  - {show: number, command: "echo '\"42\"'"}
  - {show: number, command: "echo '[{\"name\": \"a\", \"number\": 42}]'"}
  - {show: bars, command: "echo '{\"name\": \"a\", \"n\": 5} {\"name\": \"b\", \"n\": 50}'"}
"#;
    let rig = rig(|scratch| drop(scratch.write("home/.forge/views/own.yaml", view))).await;
    let widgets = &rig.json("/api/v1/views/own").await["widgets"];
    assert_eq!([0, 1, 2].map(|index| &widgets[index]["value"]), [42.0, 42.0, 1.0]);
    assert_eq!(widgets[3]["bars"][1], json!({"label": "b", "value": 50.0, "text": "50"}));
}
