use std::fs::File;

use forge_testkit::{Cluster, Scratch, eventually};
use serde_json::Value;

use crate::{assert_echoes, complaint, start_echo};

#[test]
fn real_kubectl_lists_and_enters_the_pods_of_the_stand_in() {
    let hub = Scratch::default();
    let pod = Scratch::default();
    let Some(cluster) = Cluster::start(&hub) else { return };
    cluster.add_pod("worker-0", &[("app", "worker")], &pod);
    cluster.add_pod("other", &[("app", "other")], &pod);
    let kubectl = |arguments: &[&str]| {
        let mut command = hub.command("kubectl");
        command.args(["--context", Cluster::CONTEXT, "--namespace", Cluster::NAMESPACE]).args(arguments);
        command
    };
    let list = || kubectl(&["get", "pods", "--selector", "app=worker", "--output", "json"]);
    let exec = |words: &[&str]| kubectl(&[&["exec", "-i", "worker-0", "--"], words].concat());

    let listed: Value = serde_json::from_slice(&list().output().unwrap().stdout).unwrap();
    assert_eq!(listed["items"].as_array().unwrap().len(), 1);
    assert_eq!(listed["items"][0]["metadata"]["name"], "worker-0");

    let output = exec(&["sh", "-c", "echo $HOME; pwd; echo oops >&2; exit 7"]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{0}\n{0}\n", pod.path("home").display()));
    assert!(output.stderr.starts_with(b"oops\n"));
    assert_eq!(output.status.code(), Some(7));
    assert!(complaint(&mut exec(&["absent"])).contains("executable file not found"));

    let large = "0123456789".repeat(300_000);
    let input = File::open(hub.write("large", &large)).unwrap();
    assert!(exec(&["cat"]).stdin(input).output().unwrap().stdout == large.as_bytes());

    let mut echo = start_echo(&mut exec(&["sh", "-c", "cat; echo >ended"]));
    cluster.set_failing(true);
    assert!(complaint(&mut list()).contains("ServiceUnavailable"));
    assert_echoes(&mut echo);
    cluster.set_failing(false);
    cluster.close_execs_silently("worker-0");
    assert!(eventually("kubectl has ended", || echo.try_wait().unwrap()).success());
    eventually("the command's input has ended", || pod.path("home/ended").exists().then_some(()));

    let mut echo = start_echo(&mut exec(&["sh", "-c", "sleep 600 & cat"]));
    cluster.set_phase("worker-0", "Pending");
    assert!(complaint(&mut exec(&["env"])).contains("not running"));
    cluster.remove_pod("worker-0");
    assert_eq!(eventually("kubectl has ended", || echo.try_wait().unwrap()).code(), Some(137));
    assert!(complaint(&mut exec(&["env"])).contains("NotFound"));
}
