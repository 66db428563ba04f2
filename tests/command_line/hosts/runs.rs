//! Runs whose agents work on other machines.

use super::*;
use crate::runs::{
    DONE, SPEND, agent_pid, approve, assert_has, create, finish_with, gate, kill_loop, landed, once, once_so, outcomes,
    read, refused, said, show, task_state, wait_until_gone,
};

#[test]
fn its_work_is_checked_on_the_host_comes_home_and_lands_there() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    // The clone is behind.
    crate::runs::commit(&hub, &[("newer.txt", "2\n")]);
    let script = format!("cat newer.txt > copy.txt; echo $HOME > where.txt; rm total.txt; {SPEND}");
    finish_with(&hub, &task, &script, &["--host", "big", "--check", "echo $HOME >> $HOME/checked; [ -e copy.txt ]"]);
    let run = once(&hub, &task, "review");
    assert_eq!(json!([run["host"], run["totals"]["cost_usd"]]), json!(["big", 1.0]));
    assert_eq!([read(&hub, "home/checked").is_empty(), read(&big, "home/checked").is_empty()], [true, false]);

    approve(&hub, &task);
    once(&hub, &task, "merged");
    assert_eq!(landed(&hub), ["copy.txt", "newer.txt", "where.txt"]);
    assert_eq!(read(&hub, "code/where.txt").trim(), big.path("home").to_str().unwrap());
    assert_eq!(task_state(&hub, &task), "done");
    assert_eq!(dollars_by(&hub, "host"), json!({"big": 1.0}));
    assert_eq!(dollars_by(&hub, "bead"), json!({task: 1.0}));
    assert_eq!(big.git("code", &["worktree", "list"]).lines().count(), 1);
    assert_eq!(big.git("code", &["for-each-ref", "--format=%(refname)"]), "refs/heads/trunk\n");
}

#[test]
fn a_failed_check_gives_another_attempt_with_the_work_so_far() {
    let (hub, task) = project("");
    let _big = host_with_a_clone(&hub, "big");
    let check = "echo too short; [ $(wc -l < lines.txt) = 2 ]";
    finish_with(&hub, &task, "echo line >> lines.txt", &["--host", "big", "--check", check]);
    let run = once(&hub, &task, "review");
    assert_eq!(outcomes(&run).len(), 2);
    assert_has(&run["replay"]["prompt"], "too short");
}

#[test]
fn the_queue_is_spread_over_the_machines_that_have_a_free_place() {
    let (hub, _) = project("");
    let [big, full] = ["big", "full"].map(|name| host_with_a_clone(&hub, name));
    big.append("home/.forge/config.yaml", "workers: {max_workers: 2}");
    hub.append("home/.forge/config.yaml", "workers: {max_workers: 1}");
    full.append("home/.forge/config.yaml", "workers: {max_workers: 1}");
    start_agent(&full, "alpha");
    for _ in 0..3 {
        create(&hub, &[]);
    }
    let script = format!("echo $FORGE_TASK >> $HOME/began; echo work > $FORGE_TASK.txt; {}", gate("go"));
    finish_with(&hub, "--ready", &script, &["--workers", "3", "--approve"]);
    let begun = || [&hub, &big, &full].map(|machine| read(machine, "home/began").lines().count());
    eventually("each free place is taken", || (begun() == [1, 2, 0]).then_some(()));
    for machine in [&hub, &big] {
        machine.write("home/go", "");
    }
    eventually("all has landed", || (landed(&hub).len() == 5).then_some(()));
    assert_eq!([begun().iter().sum::<usize>(), begun()[2]], [4, 0]);
}

#[test]
fn its_agent_asks_at_home_and_gets_the_answer_but_touches_no_other_task() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    let other = create(&hub, &[]);
    let script = format!(
        "panel task create Planted -d x; panel task update {other} --comment Planted; panel ask {other} Planted
        panel task update $FORGE_TASK --comment Begun; panel ask $FORGE_TASK 'Round up?' --decision --wait > answer.txt"
    );
    finish_with(&hub, &task, &script, &["--host", "big"]);
    let decision =
        eventually("it has asked", || json(&hub, &["attention"])["items"][0]["ask"]["id"].as_str().map(String::from));
    forge(&hub, &["answer", &decision, "Always down"]);
    let run = once(&hub, &task, "review");
    assert_has(&run["changes"]["patch"], "Always down");
    assert_eq!(json(&big, &["attention"])["items"], json!([]));
    let stored = hub.run("code", "sh", &["-c", "cat .ringmaster/*.jsonl"]);
    assert!(stored.contains("Begun") && !stored.contains("Planted"), "{stored}");
}

#[test]
fn a_stop_ends_the_agent_there_and_keeps_its_work_here() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    finish_with(&hub, &task, "echo half > half.txt; echo $$ > $HOME/pid; sleep 600", &["--host", "big"]);
    let agent = agent_pid(&big);
    forge(&hub, &["runs", "stop", &task, "--yes"]);
    let run = once(&hub, &task, "stopped");
    wait_until_gone(agent);
    let kept = format!("{}/half.txt", run["workplace"]["worktree"].as_str().unwrap());
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "half\n");
}

#[test]
fn a_loop_that_is_killed_at_home_goes_on_with_the_work_that_is_on_the_host() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    let script =
        format!("[ -e half.txt ] || {{ echo half > half.txt; {SPEND}; echo $$ > $HOME/pid; {}; }}", gate("go"));
    finish_with(&hub, &task, &script, &["--host", "big", "--approve"]);
    let agent = agent_pid(&big);
    kill_loop(&hub, &task);
    big.write("home/go", "");
    wait_until_gone(agent);
    forge(&hub, &["runs", "resume", &task]);
    assert_eq!(once(&hub, &task, "merged")["totals"]["cost_usd"], 1.0);
    assert_eq!(landed(&hub), ["half.txt", "total.txt"]);
}

#[test]
fn its_budget_holds_on_the_host() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    let script = format!("echo $$ > $HOME/pid; {SPEND}; {SPEND}; sleep 600");
    finish_with(&hub, &task, &script, &["--host", "big", "--budget", "1.5"]);
    wait_until_gone(agent_pid(&big));
    let run = once_so(&hub, &task, "has come to rest", |run| run["state"] == "paused");
    assert_eq!(run["totals"]["cost_usd"], 2.0);
}

#[test]
fn it_is_refused_where_it_cannot_work() {
    let (hub, task) = project("");
    let _bare = new_host(&hub, "bare");
    let _big = host_with_a_clone(&hub, "big");
    set_link(&hub, "big", "exit 1");
    let on = |host| ["run", &task, "--yes", "--command", "true", "--host", host];
    refused(&hub, &on("bog"), "There is no host bog");
    refused(&hub, &on("bare"), "bare has no clone of this project");
    refused(&hub, &on("big"), "big");
    assert_eq!(task_state(&hub, &task), "ready");
}

#[test]
fn a_project_whose_home_is_a_host_runs_and_lands_there() {
    let hub = machine("");
    let (big, task) = project("");
    connect(&hub, "big", &big);
    let command = format!("echo work > work.txt; {SPEND}; {DONE}");
    let (has_worked, words) =
        said(&hub, &["run", &task, "--workspace", "code", "--yes", "--wait", "--command", &command]);
    assert!(has_worked, "{words}");
    let printed_id = words.split(' ').find(|word| word.starts_with("r-")).unwrap();
    assert_has(&show(&hub, printed_id)["changes"]["patch"], "+work");
    approve(&hub, &task);
    assert_eq!(once(&hub, &task, "merged")["host"], "big");
    assert_eq!(landed(&big), ["total.txt", "work.txt"]);
    assert_eq!(dollars_by(&hub, "host"), json!({"big": 1.0}));
}

#[test]
fn a_pause_and_a_stop_reach_a_host_that_was_silent_and_its_work_and_spend_come_home() {
    for (order, state) in [("pause", "paused"), ("stop", "stopped")] {
        let (hub, task) = project("");
        let big = host_with_a_clone(&hub, "big");
        keep_the_peers_id(&hub, "big", &big);
        let script =
            format!("echo $$ > $HOME/pid; {}; echo late > late.txt; {SPEND}; touch $HOME/spent; sleep 600", gate("go"));
        finish_with(&hub, &task, &script, &["--host", "big"]);
        let agent = agent_pid(&big);
        set_link(&hub, "big", "exit 1");
        forge_host::process::kill(peer_id(&hub)).unwrap();
        big.write("home/go", "");
        eventually("it has spent", || big.path("home/spent").exists().then_some(()));
        let yes = if order == "stop" { &["--yes"][..] } else { &[] };
        refused(&hub, &[&["runs", order, &task], yes].concat(), "has been told, but big does not answer");
        assert!(forge(&hub, &["runs", "show", &task]).contains("so its agent may still be at work"));
        assert_eq!(task_state(&hub, &task), "active");

        keep_the_peers_id(&hub, "big", &big);
        wait_until_gone(agent);
        let run = once_so(&hub, &task, "has obeyed", |run| run["state"] == state && outcomes(run) == ["interrupted"]);
        assert_eq!(run["totals"]["cost_usd"], 1.0);
        assert!(std::path::Path::new(run["workplace"]["worktree"].as_str().unwrap()).join("late.txt").exists());
    }
}

#[test]
fn work_in_a_nested_repository_keeps_the_rest_from_landing() {
    let (hub, task) = project("");
    let _big = host_with_a_clone(&hub, "big");
    let script = "git init -q sub; echo z > sub/z; git -C sub add z; git -C sub commit -qm z; echo n > n.txt";
    finish_with(&hub, &task, script, &["--host", "big", "--approve"]);
    assert_has(&once(&hub, &task, "paused")["reason"], "is a repository of its own");
    assert_eq!(landed(&hub), ["total.txt"]);
}

#[test]
fn a_host_that_has_been_removed_gets_no_new_attempt() {
    let (hub, task) = project("");
    let big = host_with_a_clone(&hub, "big");
    finish_with(&hub, &task, &format!("echo once >> $HOME/began; echo n > n.txt; {SPEND}"), &["--host", "big"]);
    once(&hub, &task, "review");
    assert_eq!(dollars_by(&hub, "workspace"), json!({"code": 1.0}));
    forge(&hub, &["hosts", "remove", "big"]);
    forge(&hub, &["runs", "rework", &task, "Again"]);
    assert_has(&once(&hub, &task, "paused")["reason"], "no longer have its host");
    assert_eq!(read(&big, "home/began"), "once\n");
    assert_eq!([dollars_by(&hub, "workspace"), dollars_by(&hub, "bead")], [json!({"code": 1.0}), json!({task: 1.0})]);
    assert!(!hub.path("home/.forge/hosts/last-seen/big.json").exists());
}
