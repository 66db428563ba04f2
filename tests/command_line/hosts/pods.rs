//! The real kubectl, against a stand-in for a cluster.

use std::path::Path;

use forge_testkit::Cluster;

use super::*;
use crate::runs::{create, finish_with, once, task_state};
use crate::steering::received;

const LABELS: [(&str, &str); 1] = [("app", "forge-worker")];

fn pod_with_a_clone(hub: &Scratch) -> Scratch {
    let pod = machine("");
    pod.install("forge", Path::new(env!("CARGO_BIN_EXE_forge")));
    clone_into(&pod, hub);
    pod.append("home/.forge/config.yaml", format!("workspaces: [{}]", pod.path("code").display()));
    pod
}

fn add_the_group(hub: &Scratch) {
    let flags = ["--selector", "app=forge-worker", "--context", Cluster::CONTEXT, "--namespace", Cluster::NAMESPACE];
    forge(hub, &[&["hosts", "add", "pods"], &flags[..]].concat());
}

#[test]
fn pods_come_and_go_and_a_deleted_ones_spend_stays_and_its_claim_reaches_the_inbox() {
    let (hub, task) = project("");
    let Some(cluster) = Cluster::start(&hub) else { return };
    let [first, second, unrelated] = [(); 3].map(|()| pod_with_a_clone(&hub));
    cluster.add_pod("worker-0", &LABELS, &first);
    cluster.add_pod("database-0", &[("app", "database")], &unrelated);
    add_the_group(&hub);
    let server = serve(&hub);
    once_host_is(&server, "pods:worker-0", "live");
    cluster.add_pod("worker-1", &LABELS, &second);
    once_host_is(&server, "pods:worker-1", "live");
    assert_eq!(column(&server.json("hosts")["hosts"], "name"), ["pods:worker-0", "pods:worker-1"]);

    start_agent(&second, "alpha");
    spend(&second, "there-1", 3);
    forge(&hub, &["worker", "assign", "alpha", &task]);
    assert!(received(&second, "alpha").contains(&task));
    let spent = json!({"pods:worker-1": 3.0});
    eventually("its spend has come", || (dollars(&server.json("costs?by=host")) == spent).then_some(()));
    cluster.remove_pod("worker-1");
    let item = eventually("its claim is in the inbox", || {
        Some(server.json("attention")["items"].take()).filter(|items| items[0]["bead"] == task)
    });
    assert_eq!(item.as_array().unwrap().len(), 1, "{item}");
    assert_eq!(json(&hub, &["attention"])["items"][0]["bead"], task);
    assert_eq!((dollars_by(&hub, "host"), task_state(&hub, &task)), (spent, json!("active")));

    let other = create(&hub, &[]);
    finish_with(&hub, &other, "echo work > work.txt", &["--host", "pods", "--approve"]);
    assert_eq!(once(&hub, &other, "merged")["host"], "pods:worker-0");
}

#[test]
fn a_silent_end_of_exec_and_a_failing_cluster_lose_no_pod() {
    let (hub, task) = project("");
    forge(&hub, &["task", "close", &task]);
    let Some(cluster) = Cluster::start(&hub) else { return };
    let pod = pod_with_a_clone(&hub);
    cluster.add_pod("worker-0", &LABELS, &pod);
    add_the_group(&hub);
    start_agent(&pod, "alpha");
    let server = serve(&hub);
    eventually("its worker is listed", || (rows(&server.json("workers")).len() == 1).then_some(()));

    cluster.set_failing(true);
    cluster.close_execs_silently("worker-0");
    assert_eq!(once_host_is(&server, "pods:worker-0", "stale")["is_gone"], false);
    let attention = json(&hub, &["attention"]);
    assert_eq!(column(&attention["items"], "id"), ["host:pods"]);
    assert_eq!(rows(&json(&hub, &["workers"])), ["alpha@pods:worker-0 idle"]);
    cluster.set_failing(false);
    once_host_is(&server, "pods:worker-0", "live");
    eventually("the inbox is empty", || (server.json("attention")["items"] == json!([])).then_some(()));
}
