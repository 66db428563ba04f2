use std::fs;
use std::sync::Arc;

use forge_model::health::Freshness;
use forge_testkit::{bead, json_lines};
use serde_json::json;

use super::*;

fn one(id: &str) -> String {
    json_lines(&[bead(id, "open", &[])])
}

#[tokio::test]
async fn the_right_file_is_chosen() {
    let scratch = Scratch::default();
    scratch.write("p/.beads/metadata.json", r#"{"jsonl_export":"named.jsonl"}"#);
    scratch.write("p/.beads/beads.left.jsonl", one("outdated"));
    let mut reader = reader(&scratch, "p", None);
    assert_eq!(reader.read().await.freshness, Freshness::Unavailable);
    for name in ["beads", "issues", "named"] {
        scratch.write(&format!("p/.beads/{name}.jsonl"), one(name));
        assert_eq!(ids(&reader.read().await), [name]);
    }
}

#[tokio::test]
async fn broken_metadata_costs_a_warning() {
    let scratch = Scratch::default();
    scratch.write("p/.beads/metadata.json", "{");
    scratch.write("p/.beads/config.yaml", "# only comments\n");
    scratch.write("p/.beads/issues.jsonl", one("a"));
    let reading = reader(&scratch, "p", None).read().await;
    assert_eq!(
        (ids(&reading), messages(&reading)),
        (vec!["a"], vec!["This is not the JSON that the tracker writes, so it is ignored"])
    );
}

#[tokio::test]
async fn a_newer_copy_on_the_sync_branch_wins() {
    let scratch = Scratch::default();
    scratch.write("p/.beads/config.yaml", "sync-branch: beads-sync\n");
    let checked_out = scratch.write("p/.beads/issues.jsonl", one("old"));
    fs::File::open(checked_out).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    scratch.write("p/.git/beads-worktrees/beads-sync/.beads/issues.jsonl", one("new"));
    assert_eq!(ids(&reader(&scratch, "p", None).read().await), ["new"]);
}

#[tokio::test]
async fn a_sharded_checkpoint_is_read_and_cannot_point_outside() {
    let scratch = Scratch::default();
    let point_to =
        |path| scratch.write("p/.beads/checkpoint/current.json", json!({"active_root": {"path": path}}).to_string());
    point_to("manifests/m.json");
    scratch.write(
        "p/.beads/checkpoint/manifests/m.json",
        r#"{"issue_shards":[{"path":"objects/a.jsonl"},{"path":"objects/b.jsonl"}]}"#,
    );
    for id in ["a", "b", "earlier"] {
        let record = json!({"record_type": "issue", "issue": {"id": id, "base_status": "open"}});
        scratch.write(&format!("p/.beads/checkpoint/objects/{id}.jsonl"), json_lines(&[record]));
    }
    let mut reader = reader(&scratch, "p", None);
    let reading = reader.read().await;
    assert_eq!((reading.tracker, ids(&reading)), (Tracker::BeadRs, vec!["a", "b"]));

    point_to("../../secret.jsonl");
    assert_eq!(messages(&reader.read().await), ["It names ../../secret.jsonl, which is outside the checkpoint"]);
}

#[tokio::test]
async fn the_tracker_setting_chooses_the_rule() {
    let scratch = Scratch::default();
    scratch.write_beads("p", &[bead("a", "open", &["missing"])]);
    assert_eq!(in_state(&reader(&scratch, "p", None).read().await, TaskState::Blocked), ["a"]);
    assert_eq!(in_state(&reader(&scratch, "p", Some(Tracker::Bd)).read().await, TaskState::Ready), ["a"]);
}

#[tokio::test]
async fn an_external_edge_is_released_by_the_project_that_provides_it() {
    let scratch = Scratch::default();
    scratch.write("shop/.beads/config.yaml", "external_projects:\n  pay: ../pay\n");
    scratch.write_beads("shop", &[bead("a", "open", &["external:pay:refunds"])]);
    let mut reader = reader(&scratch, "shop", None);
    for (status, expected) in [("open", TaskState::Blocked), ("closed", TaskState::Ready)] {
        scratch.write_beads("pay", &[json!({"id": "p", "status": status, "labels": ["provides:refunds"]})]);
        assert_eq!(in_state(&reader.read().await, expected), ["a"]);
    }
}

#[tokio::test]
async fn a_half_written_file_keeps_the_tasks_it_has_not_reached() {
    let scratch = Scratch::default();
    let whole = one("a") + &one("b");
    scratch.write("p/.beads/issues.jsonl", &whole);
    let mut reader = reader(&scratch, "p", None);
    let first = reader.read().await;
    assert!(Arc::ptr_eq(&first.set, &reader.read().await.set), "an unchanged file was parsed again");

    scratch.write("p/.beads/issues.jsonl", &whole[..whole.len() - 20]);
    let cut = reader.read().await;
    assert_eq!((ids(&cut), cut.warnings[0].line), (vec!["a", "b"], Some(2)));
    assert!(matches!(cut.freshness, Freshness::Stale { .. }));

    scratch.write("p/.beads/issues.jsonl", one("a"));
    let finished = reader.read().await;
    assert_eq!((ids(&finished), &finished.freshness, messages(&finished)), (vec!["a"], &Freshness::Live, vec![]));
}

#[tokio::test]
async fn a_deleted_store_is_stale_until_it_is_back() {
    let scratch = Scratch::default();
    scratch.write("p/.beads/issues.jsonl", one("a"));
    let mut reader = reader(&scratch, "p", None);
    reader.read().await;
    fs::remove_dir_all(scratch.path("p")).unwrap();
    let gone = reader.read().await;
    assert_eq!((ids(&gone), messages(&gone)), (vec!["a"], vec!["This folder is gone"]));
    assert!(matches!(gone.freshness, Freshness::Stale { .. }));

    scratch.write("p/.beads/issues.jsonl", one("b"));
    let back = reader.read().await;
    assert_eq!((ids(&back), &back.freshness), (vec!["b"], &Freshness::Live));
}

#[tokio::test]
async fn a_file_of_nonsense_is_not_an_empty_board() {
    let scratch = Scratch::default();
    scratch.write("p/.beads/issues.jsonl", "version https://git-lfs.github.com/spec/v1\n");
    assert_eq!(reader(&scratch, "p", None).read().await.freshness, Freshness::Unavailable);
}
