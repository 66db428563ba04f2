//! Every route, server function, stream and tool, as someone whose link is limited to the workspace `shop`.
//! All that is in the other workspace has [`MARK`] in it, and what was spent there has a figure of its own.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::http::StatusCode;
use forge_hub::actions;
use forge_model::Timestamp;
use forge_model::access::{NewShare, Role};
use forge_model::action::{
    Action, HandOver, Landing, NewTask, Order, Reassociation, Spawn, StretchCorrection, TaskChange, Via,
};
use forge_model::activity::FeedQuery;
use forge_model::conversation::{ConversationQuery, Reading};
use forge_model::graph::GraphQuery;
use forge_model::ids::{ConversationId, TaskKey, WorkerId};
use forge_model::planning::{PlanningOrder, PlanningRequest, Wish};
use forge_model::report::ReportQuestion;
use forge_model::run::{ChangesOf, Limits, RunOrder};
use forge_model::spend::{CostsQuestion, Totals};
use forge_model::task::NewAsk;
use forge_model::views::TasksQuestion;
use forge_model::workspace::{Tracker, Writer};
use forge_testkit::{Scratch, bead, json_lines};
use serde_json::{Value, json};

use crate::{Rig, TOKEN, new_share};

const MARK: &str = "zebra";
/// The start of $731, and of $732 with the $1 of `shop`, wherever either is written.
const FIGURES: [&str; 6] = ["$731", "$732", "731.0", "732.0", "73100000", "73200000"];
const AGENT: &str = r#"printf '\033[H\033[Jon the screen of %s\r\n────────\r\n❯ \r\n────────\r\n' "$1"; sleep 600"#;

fn add_project(scratch: &Scratch, name: &str, dollars: u64) {
    let now = Timestamp::now();
    let mut done = bead(&format!("{name}-done"), "closed", &[]);
    done["closed_at"] = json!(now);
    done["labels"] = json!([format!("{name}-label")]);
    let folder = format!("code/{name}");
    scratch.write_beads(&folder, &[bead(&format!("{name}-1"), "open", &[]), done]);
    scratch.append(&format!("{folder}/.beads/issues.jsonl"), "a broken line\n");
    scratch.git(&folder, &["init", "-q"]);
    scratch.git(&folder, &["commit", "--allow-empty", "-qm", "Start"]);
    scratch.git(&folder, &["switch", "-qc", &format!("fix/{name}-done")]);
    scratch.write(&format!("{folder}/fix.txt"), name);
    scratch.git(&folder, &["add", "fix.txt"]);
    scratch.git(&folder, &["commit", "-qm", &format!("Fix {name}")]);
    scratch.git(&folder, &["switch", "-q", "-"]);
    scratch.write(&format!("{folder}/{name}.txt"), format!("changed in {name}"));

    let cwd = scratch.path(&folder);
    let line = |kind, message| json!({"type": kind, "sessionId": format!("talk-{name}"), "cwd": cwd, "timestamp": now, "message": message});
    let usage = json!({"input_tokens": 0, "output_tokens": dollars * 100_000});
    let prompt = line("user", json!({"content": format!("Finish {name}-done, the words of {name}")}));
    let call = line("assistant", json!({"id": name, "model": "claude-sonnet-5-6", "usage": usage}));
    scratch.write(&format!("home/.claude/projects/p/talk-{name}.jsonl"), json_lines(&[prompt, call]));
    add_planning(scratch, name, &format!("p-{dollars:08}"));
    let session = format!("{name}-worker");
    scratch.tmux(&["new-session", "-d", "-s", &session, "-c", cwd.to_str().unwrap(), &format!("exec claude {name}")]);
}

/// One whose planner has failed.
fn add_planning(scratch: &Scratch, name: &str, id: &str) {
    let now = Timestamp::now();
    let planning = json!({
        "id": id, "workspace_folder": scratch.path(&format!("code/{name}")), "writer": Writer::Br,
        "subject": {"goal": format!("the goal of {name}")}, "by": "owner", "started_at": now, "since": now,
        "settings": {"driver": {"command": "false"}, "budget_usd": 5.0, "limits": Limits::default()},
        "state": "waiting", "problem": "It failed", "was_stopped": false, "revision": 0, "rounds": 1,
        "notes": [], "steps": [], "totals": Totals::default(),
    });
    scratch.write(&format!("home/.forge/plannings/{id}/planning.json"), planning.to_string());
}

struct Scene {
    rig: Rig,
    operator: String,
    /// The ids of the workers.
    own: WorkerId,
    other: WorkerId,
}

impl Scene {
    async fn new() -> Self {
        let scratch = Scratch::default();
        scratch.stand_in("claude", AGENT);
        scratch.write("home/.forge/config.yaml", "chat: {provider: built-in, messages_per_minute: 99}\ncost_tracking: {daily_budget_usd: 100, bead_budget_usd: 1}");
        scratch.write(
            "home/.forge/subscriptions.yaml",
            "subscriptions: [{provider: Anthropic, plan: Max, monthly_tokens: 9}]",
        );
        scratch.write("home/.forge/views/all.yaml", "{title: All, widgets: [{source: tasks}]}");
        add_project(&scratch, "shop", 1);
        add_project(&scratch, MARK, 731);
        let rig = Rig::on(scratch).await;
        until(async || {
            rig.json("/api/v1/workers").await["workers"].to_string().matches(r#""state":"idle""#).count() == 2
        })
        .await;
        let workers = rig.json("/api/v1/workers").await["workers"].clone();
        let id = |workspace: &str| {
            let mut all = workers.as_array().unwrap().iter();
            all.find(|worker| worker["workspace"] == workspace).unwrap()["id"].as_str().unwrap().into()
        };
        let [own, other]: [WorkerId; 2] = ["shop", MARK].map(id);
        // So that the feed, the audit log and the inbox have something of each.
        for (name, worker) in [("shop", &own), (MARK, &other)] {
            let to = Reassociation::Bead(Some(format!("{name}-1").into()));
            assert_eq!(
                actions::act(&rig.session, Action::Reassociate { worker: worker.clone(), to }).await.refused,
                []
            );
            rig.call(TOKEN.1, "/mcp", "kill_worker", json!({"worker": worker})).await;
        }
        rig.json("/api/v1/costs?by=bead").await;
        until(async || rig.json("/api/v1/attention").await.to_string().contains("$732")).await;
        until(async || rig.json("/api/v1/attention").await.to_string().contains("fix/zebra-done")).await;
        let operator = rig.link(NewShare { workspaces: vec!["shop".into()], ..new_share("ana", Role::Operator) }).await;
        Self { rig, operator, own, other }
    }

    /// What it answers to a request that names nothing with the mark, or only `named`, which it may quote.
    #[track_caller]
    fn check(&self, what: &str, answer: &str, named: &[&str]) {
        let answer = named.iter().fold(answer.to_lowercase(), |answer, name| answer.replace(name, ""));
        let leak = [MARK].iter().chain(&FIGURES).find_map(|mark| answer.find(mark));
        if let Some(at) = leak {
            panic!(
                "{what} shows: {}",
                String::from_utf8_lossy(&answer.as_bytes()[at.saturating_sub(150)..(at + 80).min(answer.len())])
            );
        }
    }
}

async fn until(is_so: impl AsyncFn() -> bool) {
    let waiting = async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), waiting).await.unwrap();
}

fn others_task() -> TaskKey {
    TaskKey { workspace: MARK.into(), id: "zebra-1".into() }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_page_or_route_shows_another_workspace_to_a_token_or_a_cookie() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let viewer = rig.link(NewShare { workspaces: vec!["shop".into()], ..new_share("bo", Role::Viewer) }).await;
    let signed_in = rig.get(&format!("/?token={}", &scene.operator[7..]), &[]).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();

    let routes = rig.guarded_routes().into_iter().filter(|(method, path)| *method == "GET" && path != "/api/v1/events");
    let mut paths: Vec<String> = routes.map(|(_, path)| path).collect();
    let keys = ["workspace", "bead", "label", "conversation", "worker", "workspace,month"];
    paths.extend(keys.map(|by| format!("/api/v1/costs?by={by}")));
    paths.extend(
        ["tasks?state=all", "tasks?state=done", "report?format=markdown", "conversations?search=words"]
            .map(|path| format!("/api/v1/{path}")),
    );
    paths.extend([format!("/workers?worker={}", scene.other), format!("/logs?worker={}", scene.other)]);
    let mut telling = 0;
    for path in &paths {
        for credential in [("authorization", &*scene.operator), ("authorization", &viewer), ("cookie", cookie)] {
            scene.check(path, &rig.get(path, &[credential]).await.text().await, &[]);
        }
        telling += usize::from(rig.get(path, &[TOKEN]).await.text().await.contains(MARK));
    }
    assert!(telling >= 25, "only {telling} of these show the mark to the owner");

    let get = async |path: &str| rig.get(&format!("/api/v1/{path}"), &[("authorization", &scene.operator)]).await;
    for path in ["tasks/zebra-1", "forecasts/zebra-1", "conversations/talk-zebra", "conversations/talk-z"] {
        assert_eq!(
            (rig.get(&format!("/api/v1/{path}"), &[TOKEN]).await.status, get(path).await.status),
            (StatusCode::OK, StatusCode::NOT_FOUND)
        );
    }
    // Its own workspace is all there.
    let own = [
        ("tasks", "shop-1"),
        ("tasks", "issues.jsonl"),
        ("workers", "shop-worker"),
        ("logs", "shop-worker"),
        ("conversations?search=words", r#""total":1"#),
        ("conversations/talk-shop", "the words of shop"),
        ("report", "shop-done"),
        ("costs", r#""cost_usd":1.0"#),
        ("budgets", r#""cost_usd":1.0"#),
        ("metrics", "forge_last_hour_cost_usd 1.0"),
    ];
    for (path, expected) in own {
        let answer = get(path).await.text().await;
        assert!(answer.contains(expected), "{path}: {answer}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_server_function_or_stream_shows_another_workspace() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let worker = &scene.other;
    let changes = ChangesOf::Worker(worker.clone());
    let reading = Reading::of(ConversationId::from("talk-zebra").into());
    // Each with whether the owner gets the mark, or a figure, from it.
    let calls = [
        ("frame", json!({}), true),
        ("overview", json!({}), true),
        ("overview", json!({"zone": "Pacific/Auckland"}), true),
        ("workers", json!({}), true),
        ("worker", json!({"id": worker}), true),
        ("screen", json!({"id": worker}), true),
        ("feed", json!({"query": FeedQuery::default()}), true),
        ("feed", json!({"query": FeedQuery { worker: Some(worker.to_string()), ..FeedQuery::default() }}), true),
        ("recent", json!({}), true),
        ("digest", json!({"since": Timestamp::now() - Duration::from_hours(1)}), true),
        ("spawn_choices", json!({}), true),
        ("tasks", json!({"question": TasksQuestion::default()}), true),
        ("task", json!({"key": others_task()}), true),
        ("graph", json!({"query": GraphQuery::default()}), true),
        ("costs", json!({"question": CostsQuestion::default()}), true),
        ("report", json!({"question": ReportQuestion::default()}), true),
        ("metrics", json!({"question": {"days": 7, "split": "Total"}}), true),
        ("conversations", json!({"query": ConversationQuery::default()}), true),
        ("conversation", json!({"id": "talk-zebra"}), true),
        ("transcript", json!({"reading": reading}), true),
        ("changes", json!({"of": changes}), true),
        ("file", json!({"of": changes, "path": "zebra.txt"}), true),
        ("audit", json!({}), true),
        ("shares", json!({}), true),
        ("search", json!({"words": "1"}), true),
        ("completions", json!({"typed": "Close ze"}), true),
        ("plannings", json!({}), true),
        ("planning", json!({"id": "p-00000731"}), true),
        ("findings", json!({"section": "workspaces"}), true),
        ("widget", json!({"name": "all", "index": 0}), true),
        ("early_inbox", json!({}), true),
        ("view", json!({"name": "all"}), false),
        ("settings", json!({"section": "workspaces"}), false),
        ("found_projects", json!({}), false),
        ("alerts", json!({}), false),
        ("change_alerts", json!({"request": "Test"}), false),
        ("tab_news", json!({"browser": "x"}), false),
        ("runs", json!({}), false),
        ("run", json!({"id": "a"}), false),
        ("replay", json!({"id": "a", "attempt": 1}), false),
        ("run_choices", json!({"workspace": others_task().workspace}), false),
        ("send_to_chat", json!({"text": "Show workers"}), false),
        ("chat", json!({}), false),
        ("stop_answer", json!({}), false),
    ];
    for (name, body, tells_the_owner) in &calls {
        let path = format!("/_page/{name}");
        // The owner first, so that whatever is cached is the whole.
        let (status, whole) = rig.post(TOKEN.1, &path, body.clone()).await;
        let has_a_mark = [MARK].iter().chain(&FIGURES).any(|mark| whole.contains(mark));
        assert!(status == StatusCode::OK && (has_a_mark || !tells_the_owner), "{name}: {whole}");
        scene.check(name, &rig.post(&scene.operator, &path, body.clone()).await.1, &[]);
    }
    // The next test has the three that act.
    let tried = calls.iter().map(|(name, ..)| *name).chain(["submit", "confirm", "cancel"]).map(String::from);
    let all = rig.guarded_routes().into_iter().filter_map(|(_, path)| Some(path.strip_prefix("/_page/")?.to_owned()));
    assert_eq!(tried.collect::<BTreeSet<_>>(), all.collect());

    let turn = async |token: &str, worker: &WorkerId| {
        rig.get(&format!("/api/v1/events?pace=turn&chat&screen={worker}"), &[("authorization", token)])
            .await
            .text()
            .await
    };
    // While the owner watches it, its screen is at hand for any other stream.
    let _watching = rig.get(&format!("/api/v1/events?screen={worker}"), &[TOKEN]).await;
    until(async || turn(TOKEN.1, worker).await.contains("on the screen of zebra")).await;
    scene.check("the stream", &turn(&scene.operator, worker).await, &[]);
    until(async || turn(&scene.operator, &scene.own).await.contains("on the screen of shop")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_tool_shows_or_plans_anything_in_another_workspace() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let proposal = rig.call(TOKEN.1, "/mcp", "kill_worker", json!({"worker": scene.other})).await;
    let plan = proposal.split_whitespace().skip_while(|word| *word != "Plan").nth(1).unwrap();
    let worker = json!({"workers": [scene.other]});
    let calls = [
        ("attention", json!({})),
        ("worker_status", json!({})),
        ("task_queue", json!({"state": "all"})),
        ("task_detail", json!({"task": "zebra-1"})),
        ("suggest_assignment", json!({})),
        ("cost_analytics", json!({"by": "workspace", "timeframe": "week"})),
        ("subscription_usage", json!({})),
        ("activity", json!({})),
        ("search_conversations", json!({"search": "words"})),
        ("conversation_detail", json!({"conversation": "talk-z"})),
        ("run_status", json!({})),
        ("plan_status", json!({"plan": plan})),
        ("spawn_worker", json!({"task": "zebra-1"})),
        ("kill_worker", json!({"worker": scene.other})),
        ("message_worker", json!({"workers": [scene.other], "text": "Hello"})),
        ("interrupt_workers", worker.clone()),
        ("pause_workers", worker.clone()),
        ("resume_workers", worker),
        ("assign_task", json!({"task": "shop-1", "worker": scene.other})),
        ("create_task", json!({"title": "New", "parent": "zebra-1"})),
        ("edit_task", json!({"task": "zebra-1", "title": "New"})),
        ("change_tasks", json!({"tasks": "zebra-1", "change": "close"})),
        ("answer_decision", json!({"id": "zebra-1", "answer": "Yes"})),
        ("start_run", json!({"task": "zebra-1"})),
        ("direct_run", json!({"run": "zebra-1", "order": "stop"})),
        ("ask_person", json!({"task": "zebra-1", "question": "Yes?"})),
        ("get_answer", json!({"id": "zebra-1"})),
    ];
    for (name, arguments) in &calls {
        let said = rig.call(&scene.operator, "/mcp", name, arguments.clone()).await;
        assert!(!said.contains("waits for a person") && !said.starts_with("Asked"), "{name}: {said}");
        scene.check(
            name,
            &said.replace("Task zebra-1", MARK),
            if arguments.to_string().contains(MARK) { &["zebra-1"] } else { &[] },
        );
        let (status, answer) =
            rig.post(&scene.operator, "/api/v1/plans", json!({"action": name, "arguments": arguments})).await;
        assert_ne!(status, StatusCode::OK, "{name}: {answer}");
    }
    let listed = rig.post(TOKEN.1, "/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).await.1;
    let listed: Value = serde_json::from_str(&listed).unwrap();
    let listed: Vec<&Value> = listed["result"]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(listed, calls.iter().map(|(name, _)| *name).collect::<Vec<_>>());

    let all = rig.call(&scene.operator, "/mcp", "pause_workers", json!({"workers": "all"})).await;
    assert!(all.contains("Pause shop-worker") && !all.contains(MARK), "{all}");
    rig.post(&scene.operator, "/_page/send_to_chat", json!({"text": "Show workers"})).await;
    let chat = async || rig.post(&scene.operator, "/_page/chat", json!({})).await.1;
    until(async || chat().await.contains("shop-worker")).await;
    scene.check("chat", &chat().await, &[]);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_acts_only_in_its_own_workspaces_and_on_its_own_plans() {
    let scene = Scene::new().await;
    let rig = &scene.rig;
    let other = || scene.other.clone();
    let own_task = TaskKey { workspace: "shop".into(), id: "shop-1".into() };
    let folder = rig.scratch.path("code/zebra").display().to_string();
    let spawn = |workspace: &str, name: Option<&str>| {
        Action::Spawn(Spawn { workspace: workspace.into(), count: 1, name: name.map(Into::into), ..Spawn::default() })
    };
    let hand_over =
        |worker, name| Action::HandOver(HandOver { worker, name, launcher: None, account: None, model: None });
    let items = rig.json("/api/v1/attention").await["items"].clone();
    let snoozes = items.as_array().unwrap().iter().filter(|item| item["workspace"] != "shop");
    let snoozes = snoozes.map(|item| Action::Snooze { item: item["id"].as_str().unwrap().into(), minutes: 5 });
    let refused = [
        Action::CreateTask { workspace: MARK.into(), task: Box::new(NewTask::default()) },
        Action::ChangeTasks { tasks: vec![own_task.clone(), others_task()], change: TaskChange::Release, seen: None },
        Action::Steer { workers: vec![scene.own.clone(), other()], order: Order::Kill },
        Action::Dispatch { task: own_task, worker: "zebra-worker".into(), worker_id: None, is_at_once: true },
        Action::Rename { worker: other(), name: Some("mine".into()) },
        hand_over(other(), None),
        hand_over(scene.own.clone(), Some("zebra-worker".into())),
        Action::Land(Landing { workspace: MARK.into(), branch: "fix/zebra-done".into(), ..Landing::default() }),
        Action::DismissBranch { task: others_task(), branch: "fix/zebra-done".into() },
        Action::StatusLine { is_wanted: true },
        spawn(MARK, None),
        spawn(&folder, None),
        spawn("shop", Some("zebra-worker")),
        Action::Reassociate { worker: other(), to: Reassociation::Automatic },
        Action::Reassociate { worker: scene.own.clone(), to: Reassociation::Bead(Some("zebra-1".into())) },
        Action::Reassociate { worker: scene.own.clone(), to: Reassociation::Conversation("talk-zebra".into()) },
        Action::CorrectStretch { conversation: "talk-zebra".into(), to: StretchCorrection::Automatic },
        Action::Dismiss(vec![other()]),
        Action::DismissTurn { worker: other(), ended_at: Timestamp::now() },
        Action::Ask { task: others_task(), ask: Box::new(NewAsk { question: "Yes?".into(), ..NewAsk::default() }) },
        Action::Run { task: others_task(), request: Box::default() },
        Action::RunReady { workspace: others_task().workspace, rules: Default::default(), request: Box::default() },
        Action::Direct { run: "zebra-1".into(), order: RunOrder::Stop },
        Action::DirectPlanning { planning: "p-00000731".into(), order: PlanningOrder::Discard },
        Action::StartPlanning(Box::new(PlanningRequest {
            id: "p-00000002".into(),
            wish: Wish::Enrich(others_task()),
            driver: None,
            account: None,
            model: None,
            budget_usd: None,
        })),
        Action::InitCards { folder, prefix: None },
        Action::ChooseTracker { workspace: MARK.into(), tracker: Tracker::Br },
        Action::Share(new_share("wider", Role::Operator)),
    ];
    let audit = rig.json("/api/v1/audit").await;
    for action in refused.into_iter().chain(snoozes) {
        let (_, reply) = rig.post(&scene.operator, "/_page/submit", json!({"action": action})).await;
        assert!(reply.starts_with(r#"{"Finished":{"done":[],"refused":[{"#), "{action:?}: {reply}");
        scene.check(&format!("{action:?}"), &reply, &["zebra-1", "zebra-worker"]);
    }
    let owners = actions::plan(&rig.session, Via::Page, Action::Steer { workers: vec![other()], order: Order::Pause })
        .await
        .unwrap()
        .id;
    for path in [
        "/_page/confirm".into(),
        "/_page/cancel".into(),
        format!("/api/v1/plans/{owners}/confirm"),
        format!("/api/v1/plans/{owners}/cancel"),
    ] {
        scene.check(&path, &rig.post(&scene.operator, &path, json!({"plan": owners})).await.1, &[]);
    }
    assert_eq!(rig.json("/api/v1/audit").await, audit);
    // It was not cancelled, and nor is its result told afterwards.
    assert_eq!(actions::confirm(&rig.session, &owners).await.done, ["Paused zebra-worker"]);
    scene.check("a result", &rig.post(&scene.operator, "/_page/confirm", json!({"plan": owners})).await.1, &[]);

    let pause = Action::Steer { workers: vec![scene.own.clone()], order: Order::Pause };
    assert!(
        rig.post(&scene.operator, "/_page/submit", json!({"action": pause})).await.1.contains("Paused shop-worker")
    );
    let own_log = rig.get("/api/v1/audit", &[("authorization", &scene.operator)]).await.text().await;
    assert_eq!(serde_json::from_str::<Value>(&own_log).unwrap()["actions"].as_array().unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limited_script_can_rename_and_plan_to_land_only_what_is_its_own() {
    let Scene { rig, operator, .. } = Scene::new().await;
    let plan = async |action, arguments| {
        let (_, reply) = rig.post(&operator, "/api/v1/plans", json!({"action": action, "arguments": arguments})).await;
        serde_json::from_str::<Value>(&reply).unwrap()
    };
    let landing = plan("land_branch", json!({"branch": "fix/shop-done"})).await;
    assert!(landing["title"].as_str().is_some_and(|title| title.starts_with("Land fix/shop-done")), "{landing}");
    for (action, arguments) in [
        ("land_branch", json!({"branch": "fix/zebra-done", "workspace": MARK})),
        ("hand_over", json!({"worker": "zebra-worker"})),
        ("restore_workers", json!({"workers": ["1-1-0"]})),
    ] {
        assert!(plan(action, arguments).await["error"].is_string(), "{action}");
    }
    let renaming = plan("rename_worker", json!({"worker": "shop-worker", "name": "cart"})).await;
    let confirm = format!("/api/v1/plans/{}/confirm", renaming["id"].as_str().unwrap());
    assert!(rig.post(&operator, &confirm, json!({})).await.1.contains("Renamed shop-worker to cart"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limited_link_has_its_own_plans_and_a_viewer_has_none() {
    let Scene { rig, operator, .. } = Scene::new().await;
    let viewer = rig.link(new_share("bo", Role::Viewer)).await;
    for (token, is_told) in [(&operator, true), (&viewer, false)] {
        let inbox = rig.get("/api/v1/attention", &[("authorization", token)]).await.text().await;
        assert_eq!(inbox.contains("A planner has failed"), is_told);
        assert_eq!(rig.post(token, "/_page/plannings", json!({})).await.1.contains("the goal of shop"), is_told);
    }
    let discard = Action::DirectPlanning { planning: "p-00000001".into(), order: PlanningOrder::Discard };
    assert!(rig.post(&operator, "/_page/submit", json!({"action": discard})).await.1.contains("Discarded the plan"));
}
