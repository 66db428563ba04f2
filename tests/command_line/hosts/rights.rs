//! What links of each role see and do on other machines.

use super::*;
use crate::steering::received;

#[test]
fn roles_and_the_audit_log_hold_on_a_host() {
    let (hub, _) = project("");
    let big = host_with_a_clone(&hub, "big");
    let (other, _) = project("");
    other.run("code", "git", &["commit", "--amend", "-qm", "Another project"]);
    connect(&hub, "other", &other);
    start_agent(&big, "alpha");
    start_agent(&other, "beta");
    big.tmux(&["send-keys", "-t", "=alpha:", "x"]);
    let server = serve(&hub);
    let has_typed = |listing: &Value| listing["workers"].to_string().contains(r#""input_text":"text""#);
    eventually("both are listed", || Some(server.json("workers")).filter(|all| rows(all).len() == 2 && has_typed(all)));
    let share = |name: &str, flags: &[&str]| {
        let link = json(&hub, &[&["share", name], flags].concat())["url"].take();
        link.as_str().unwrap().rsplit('=').next().unwrap().to_owned()
    };
    let viewer = share("watcher", &[]);
    let operator = share("helper", &["--role", "operator", "--workspace", "code"]);
    let pause = |token: &str, worker: &str| {
        server.post_as(token, "plans", &json!({"action": "pause_workers", "arguments": {"workers": [worker]}}))
    };

    let seen = server.json_as(&viewer, "workers");
    assert!(rows(&seen).len() == 2 && !has_typed(&seen), "{seen}");
    assert_eq!(pause(&viewer, "alpha").0, 403);
    assert_eq!(rows(&server.json_as(&operator, "workers")), ["alpha@big idle"]);
    assert!(!server.json_as(&operator, "hosts").to_string().contains("other"));
    assert_ne!(pause(&operator, "beta").0, 200);

    let spawn = json!({"action": "spawn_worker", "arguments": {"workspace": "code", "host": "none"}});
    assert_eq!(server.post_as(&operator, "plans", &spawn).1["error"], "There is no host none; use local and big");
    let of_the_other = share("guest", &["--workspace", "code@other"]);
    assert_eq!(rows(&server.json_as(&of_the_other, "workers")), ["beta@other idle"]);

    let (_, plan) = pause(&operator, "alpha");
    let (status, result) =
        server.post_as(&operator, &format!("plans/{}/confirm", plan["id"].as_str().unwrap()), &json!(null));
    assert_eq!(status, 200, "{result}");
    let logged = &json(&hub, &["audit"])["actions"][0];
    assert_eq!(json!([logged["by"], logged["via"], logged["outcome"]]), json!(["helper", "api", "done"]));
    assert_eq!(rows(&json(&big, &["workers"])), ["alpha@local paused"]);
    assert_eq!(received(&other, "beta"), "");
}
