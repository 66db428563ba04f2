use std::fs;

use forge_model::health::Freshness;
use forge_testkit::{bead, json_lines};
use serde_json::{Value, json};

use super::*;

/// A Dolt project as FORGE sees one, for tests whose `bd` is absent or a stand-in.
fn dolt_shaped() -> Scratch {
    let scratch = Scratch::default();
    scratch.write("p/.beads/metadata.json", r#"{"database":"dolt","dolt_mode":"embedded"}"#);
    change_the_data(&scratch);
    scratch
}

fn change_the_data(scratch: &Scratch) {
    scratch.append(&format!("p/.beads/embeddeddolt/p/.dolt/noms/{}", "v".repeat(32)), "more");
}

async fn read_when_due(reader: &mut StoreReader) -> Reading {
    reader.read().await;
    if let Some(due) =
        reader.due().filter(|due| due.saturating_duration_since(tokio::time::Instant::now()).as_secs() < 60)
    {
        tokio::time::sleep_until(due).await;
    }
    reader.read().await
}

#[tokio::test]
async fn without_bd_an_export_is_stale_and_no_export_is_unknown() {
    let scratch = dolt_shaped();
    let unknown = reader(&scratch, "p", None).read().await;
    assert_eq!(unknown.freshness, Freshness::Unavailable);
    let why = "These beads are in a Dolt database, and bd is not installed, or not on PATH.";
    assert_eq!(messages(&unknown), [format!("{why} There is no export to show instead")]);

    scratch.write_beads("p", &[bead("a", "open", &[])]);
    let stale = reader(&scratch, "p", None).read().await;
    assert!(matches!(stale.freshness, Freshness::Stale { .. }));
    assert_eq!(ids(&stale), ["a"]);
    assert_eq!(messages(&stale), [format!("{why} Showing the export in issues.jsonl, which may be stale")]);
}

#[tokio::test]
async fn a_failing_stand_in_bd_leaves_the_last_good_tasks() {
    let scratch = dolt_shaped();
    scratch.write_beads("p", &[bead("outdated", "open", &[])]);
    scratch.stand_in("bd", r#"echo '{"id":"a"}'"#);
    let mut reader = reader(&scratch, "p", None);
    assert_eq!(reader.read().await.freshness, Freshness::Live);
    for (script, cause) in
        [("echo 'Error: locked' >&2; exit 1", "failed (Error: locked)"), ("echo hello", "printed something other")]
    {
        scratch.stand_in("bd", script);
        change_the_data(&scratch);
        let reading = read_when_due(&mut reader).await;
        assert_eq!(ids(&reading), ["a"]);
        assert!(matches!(reading.freshness, Freshness::Stale { .. }));
        assert!(messages(&reading)[0].contains(cause), "{:?}", reading.warnings);
    }
}

#[tokio::test]
async fn real_bd_is_asked_only_when_its_data_has_changed() {
    let scratch = Scratch::default();
    let Some(()) = scratch.init_bd("p", "shop") else { return };
    let real = fs::read_link(scratch.path("bin/bd")).unwrap();
    scratch.stand_in("bd", &format!(r#"echo "$*" >> "$HOME/calls"; exec {} "$@""#, real.display()));
    let exports =
        || fs::read_to_string(scratch.path("home/calls")).unwrap().matches("--readonly --sandbox export\n").count();
    scratch.run("p", "bd", &["create", "--id=shop-a", "--title=A"]);

    let new_reader = || reader(&scratch, "p", None).keeping_exports_in(scratch.path("exports"));
    let mut reader = new_reader();
    assert_eq!(in_state(&reader.read().await, TaskState::Ready), ["shop-a"]);
    scratch.run("p", "bd", &["list"]);
    read_when_due(&mut reader).await;
    assert_eq!(exports(), 1);

    scratch.run("p", "bd", &["close", "shop-a"]);
    assert_eq!(in_state(&read_when_due(&mut reader).await, TaskState::Done), ["shop-a"]);
    assert_eq!(in_state(&new_reader().read().await, TaskState::Done), ["shop-a"]);
    assert_eq!(exports(), 2);

    scratch.run("p", "bd", &["reopen", "shop-a"]);
    assert_eq!(in_state(&new_reader().read().await, TaskState::Ready), ["shop-a"]);
    assert_eq!(exports(), 3);
}

/// One issue for each corner of bd's rule.
fn corners() -> Vec<Value> {
    let with = |id: &str, status: &str, edges: &[(&str, &str)], extra: Value| {
        let mut issue = bead(&format!("ex-{id}"), status, &[]);
        let edge = |(kind, target): &(&str, &str)| json!({"issue_id": issue["id"], "depends_on_id": format!("ex-{target}"), "type": kind});
        issue["dependencies"] = edges.iter().map(edge).collect();
        issue.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        issue
    };
    let plain = |id, status, edges: &[(&str, &str)]| with(id, status, edges, json!({}));
    vec![
        plain("open", "open", &[]),
        plain("closed", "closed", &[]),
        plain("pinned", "pinned", &[]),
        plain("doing", "in_progress", &[]),
        plain("marked", "blocked", &[]),
        with("flag", "open", &[], json!({"pinned": true})),
        with("gate", "open", &[], json!({"issue_type": "gate"})),
        with("later", "open", &[], json!({"defer_until": "2099-01-01T00:00:00Z"})),
        with("lapsed", "open", &[], json!({"defer_until": "2001-01-01T00:00:00Z"})),
        plain("onopen", "open", &[("blocks", "open")]),
        plain("onclosed", "open", &[("blocks", "closed")]),
        plain("onpinned", "open", &[("blocks", "pinned")]),
        plain("ongate", "open", &[("blocks", "gate")]),
        plain("conditional", "open", &[("conditional-blocks", "open")]),
        plain("related", "open", &[("related", "open")]),
        plain("closedheld", "closed", &[("blocks", "open")]),
        plain("kidofclosed", "open", &[("parent-child", "closedheld")]),
        plain("kidofheld", "open", &[("parent-child", "onopen")]),
        plain("grandkid", "open", &[("parent-child", "kidofheld")]),
        plain("kidoflater", "open", &[("parent-child", "later")]),
        plain("kidofmarked", "open", &[("parent-child", "marked")]),
        plain("fan", "open", &[]),
        plain("fandone", "closed", &[("parent-child", "fan")]),
        plain("fanleft", "open", &[("parent-child", "fan")]),
        plain("waitsplain", "open", &[("waits-for", "fan")]),
        plain("waitsnone", "open", &[("waits-for", "doing")]),
    ]
}

#[tokio::test]
async fn real_bd_agrees_on_what_is_ready() {
    let scratch = Scratch::default();
    let Some(()) = scratch.init_bd("p", "ex") else { return };
    let file = scratch.write("corners.jsonl", json_lines(&corners()));
    scratch.run("p", "bd", &["import", file.to_str().unwrap()]);
    // An import drops the gates of edges.
    for gate in ["all-children", "any-children"] {
        scratch.run("p", "bd", &["create", "--title", gate, "--waits-for=ex-fan", "--waits-for-gate", gate]);
    }
    let listed: Vec<Value> = serde_json::from_str(&scratch.run("p", "bd", &["ready", "--json", "--limit=0"])).unwrap();
    let mut ready: Vec<&str> = listed.iter().map(|issue| issue["id"].as_str().unwrap()).collect();
    ready.sort_unstable();

    let reading = reader(&scratch, "p", None).read().await;
    assert_eq!(reading.set.tasks.len(), corners().len() + 2);
    assert_eq!(in_state(&reading, TaskState::Ready), ready);
}
