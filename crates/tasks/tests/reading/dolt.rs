use std::collections::BTreeMap;
use std::fs;

use forge_model::health::Freshness;
use forge_model::task::BdSeries;
use forge_model::workspace::Writer;
use forge_tasks::closer;
use forge_testkit::bead;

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
        || fs::read_to_string(scratch.path("home/calls")).unwrap().matches("--readonly --sandbox export").count();
    scratch.run("p", "bd", &["create", "--id=shop-a", "--title=A"]);

    let new_reader = || reader(&scratch, "p", None).keeping_exports_in(scratch.path("exports"));
    let mut reader = new_reader();
    assert_eq!(in_state(&reader.read().await, TaskState::Ready), ["shop-a"]);
    scratch.run("p", "bd", &["list"]);
    read_when_due(&mut reader).await;
    assert_eq!(exports(), 1);

    scratch.run("p", "bd", &["close", "shop-a", "--actor=ana"]);
    assert_eq!(in_state(&read_when_due(&mut reader).await, TaskState::Done), ["shop-a"]);
    assert_eq!(in_state(&new_reader().read().await, TaskState::Done), ["shop-a"]);
    assert_eq!(exports(), 2);
    let location = locate(&scratch.path("p")).unwrap();
    let variables = scratch.variables().into_iter().collect();
    assert_eq!(closer(&location, &Writer::Bd, &variables, &"shop-a".into()).await.unwrap(), "ana");

    scratch.run("p", "bd", &["reopen", "shop-a"]);
    assert_eq!(in_state(&new_reader().read().await, TaskState::Ready), ["shop-a"]);
    assert_eq!(exports(), 3);
}

#[tokio::test]
async fn real_bd_previews_a_large_stores_changes_and_frees_only_what_nothing_holds() {
    let scratch = Scratch::default();
    let Some(()) = scratch.init_bd("p", "shop") else { return };
    let bd = |arguments: &[&str]| scratch.run("p", "bd", arguments);
    let mut beads: Vec<_> = (0..500).map(|number| bead(&format!("shop-old{number}"), "closed", &[])).collect();
    beads.extend(["shop-a", "shop-b", "shop-epic"].map(|id| bead(id, "open", &[])));
    beads.extend([bead("shop-free", "open", &["shop-a"]), bead("shop-held", "open", &["shop-b"])]);
    scratch.write_beads("source", &beads);
    bd(&["import", scratch.path("source/.beads/issues.jsonl").to_str().unwrap()]);
    bd(&["comments", "add", "shop-a", "Mind the cents"]);
    let mut reader = reader(&scratch, "p", None);
    let before = reader.read().await;
    assert!(reader.preview().await.is_none());
    if before.set.bd == BdSeries::Earlier {
        return forge_testkit::skip("an earlier bd has no previews").unwrap_or(());
    }

    bd(&["create", "--id=shop-new", "--title=New", "--labels=web", "--design=Plain", "--deps=shop-epic,shop-b"]);
    bd(&["close", "shop-a", "--reason=Rounded"]);
    // From here on, bd's own lists are of another store.
    scratch.init_bd("private", "plan");
    scratch.run("private", "bd", &["create", "--title=Private"]);
    bd(&["config", "set", "routing.default", scratch.path("private").to_str().unwrap()]);
    let previewed = Reading { set: reader.preview().await.unwrap(), ..before };
    assert_eq!(in_state(&previewed, TaskState::Ready), ["shop-b", "shop-epic", "shop-free"]);
    assert_eq!(reader.preview_due(), None);

    reader.expect_change();
    let by_id = |reading: &Reading| reading.set.tasks.iter().map(|task| (task.id.clone(), task.clone())).collect();
    let [previewed, exported]: [BTreeMap<_, _>; 2] = [&previewed, &reader.read().await].map(by_id);
    assert_eq!(previewed, exported);

    bd(&["dep", "add", "shop-held", "shop-epic"]);
    bd(&["close", "shop-b"]);
    assert!(reader.preview().await.is_none(), "only an export shows what holds shop-held now");
}

#[tokio::test]
async fn a_server_is_known_by_any_setting_that_bd_goes_by() {
    let settings = [
        ("p/.beads/config.yaml", "dolt:\n  mode: server\n"),
        ("p/.beads/config.yaml", "dolt.mode: Server\n"),
        ("p/.beads/config.local.yaml", "dolt: {host: db.example}\n"),
        ("home/.config/bd/config.yaml", "dolt:\n  shared-server: true\n"),
        ("p/.beads/metadata.json", r#"{"backend":"dolt","dolt_mode":"proxied-server"}"#),
    ];
    for (file, text) in settings {
        let scratch = Scratch::default();
        scratch.write("p/.beads/config.yaml", "");
        if !file.ends_with("p/.beads/config.yaml") {
            scratch.write("p/.beads/metadata.json", r#"{"backend":"dolt"}"#);
        }
        scratch.write(file, text);
        scratch.stand_in("bd", r#"echo '{"id":"a"}'"#);
        assert_eq!(ids(&reader(&scratch, "p", None).read().await), ["a"], "{text}");
    }
}
