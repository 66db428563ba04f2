//! Caps that hold.

use super::*;

/// 100,000 tokens out, of this model.
fn spend_on(model: &str) -> String {
    SPEND.replace("claude-sonnet-5-6", model)
}

fn add_settings(scratch: &Scratch, text: &str) {
    scratch.append("home/.forge/config.yaml", text);
}

#[test]
fn a_model_with_no_price_counts_at_the_dearest_rate_and_a_price_of_nothing_is_free() {
    let (scratch, task) = project("");
    add_settings(&scratch, "prices: {local: {input: 0, output: 0}}\n");
    let free = create(&scratch, &[]);
    start(&scratch, &task, &format!("{}; sleep 600", spend_on("gemini-next")), &["--budget", "0.05"]);
    finish_with(&scratch, &free, &format!("{}; sleep 3", spend_on("local")), &["--budget", "0.05", "--wait"]);
    let run = once(&scratch, &task, "paused");
    let reason = "It has spent $2.00 of its $0.05 budget, with a model that has no price counted at the dearest rate";
    assert_eq!(
        (&run["reason"], &run["assumed_usd"], &run["totals"]["cost_usd"]),
        (&reason.into(), &2.0.into(), &0.0.into())
    );
}

#[test]
fn each_task_has_a_cap_unless_the_settings_say_none() {
    let (scratch, task) = project("");
    let epic = create_epic(&scratch);
    let child = create(&scratch, &["--parent", &epic]);
    refused(&scratch, &["run", &task, "--command", DONE], "Budget: $20.00 in all");
    refused(&scratch, &["run", &epic, "--command", DONE], "Budget: $20.00 for each task");
    start(&scratch, &epic, &format!("{}; sleep 600", SPEND.replace("100000", "2500000")), &[]);
    once_started(&scratch, &child);
    assert_eq!(once(&scratch, &child, "paused")["reason"], "It has spent $25.00 of its $20.00 budget");

    scratch.write("home/.forge/config.yaml", "runs: {budget_usd: 0}");
    refused(&scratch, &["run", &task, "--command", DONE], "Budget: none");
}

#[test]
fn a_spent_daily_or_monthly_budget_pauses_all_runs_in_one_item_until_a_person_goes_past_it() {
    for (key, name) in [("daily_budget_usd", "daily"), ("monthly_budget_usd", "monthly")] {
        let (scratch, task) = project("");
        let epic = create_epic(&scratch);
        let first = create(&scratch, &["--parent", &epic]);
        create(&scratch, &["--parent", &epic, "--depends-on", &first]);
        let agent = format!("{SPEND}; touch $FORGE_TASK; {}", gate("go"));
        finish_with(&scratch, &task, &agent, &["--approve"]);
        finish_with(&scratch, &epic, &agent, &["--approve"]);
        once_so(&scratch, &epic, "has spent", |run| run["totals"]["cost_usd"] == 1.0);
        add_settings(&scratch, &format!("cost_tracking: {{{key}: 2}}\n"));
        once(&scratch, &task, "paused");
        once(&scratch, &first, "paused");
        let items = inbox(&scratch);
        let about_runs: Vec<&String> = items.iter().filter(|title| title.contains("paused")).collect();
        assert!(
            matches!(about_runs[..], [only] if only.starts_with(&format!("The $2.00 {name} budget")) && only.ends_with("2 runs are paused"))
        );

        scratch.write("home/go", "");
        forge(&scratch, &["runs", "resume", &first]);
        assert_eq!(once(&scratch, &epic, "merged")["progress"]["done"], 2);
        assert_eq!(show(&scratch, &task)["state"], "paused");
    }
}

#[test]
fn a_beads_budget_pauses_only_its_own_run() {
    let (scratch, task) = project("");
    add_settings(&scratch, "cost_tracking: {bead_budget_usd: 2}\n");
    let other = create(&scratch, &[]);
    start(&scratch, &task, &format!("{}; sleep 600", spend_on("claude-next")), &[]);
    let reason = format!("The $2.00 budget of {task} was spent, with a model that has no price");
    assert_has(&once(&scratch, &task, "paused")["reason"], &reason);
    finish_with(&scratch, &other, &format!("{SPEND}; sleep 3"), &["--wait"]);
}

#[test]
fn a_run_that_cannot_read_its_budgets_does_not_start_an_agent() {
    let (scratch, task) = project("");
    start(&scratch, &task, "echo $$ > $HOME/pid; sleep 600", &[]);
    let agent = agent_pid(&scratch);
    let id = show(&scratch, &task)["id"].as_str().unwrap().to_owned();
    kill_loop(&scratch, &task);
    let good = read(&scratch, "home/.forge/config.yaml");
    add_settings(&scratch, "cost_tracking: {daily_budget_usd: ten}\n");
    forge(&scratch, &["run-loop", &id]);
    wait_until_gone(agent);
    scratch.write("home/.forge/config.yaml", good);
    assert_has(&show(&scratch, &task)["reason"], "Its spend cannot be held to its budgets");
}

#[test]
fn an_epics_budget_holds_when_its_loop_is_killed_and_no_server_runs() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    let child = create(&scratch, &["--parent", &epic]);
    start(&scratch, &epic, &format!("{}; {SPEND}; sleep 600", gate("go")), &["--budget", "0.5"]);
    once_started(&scratch, &child);
    once(&scratch, &child, "working");
    kill_loop(&scratch, &epic);
    scratch.write("home/go", "");
    assert_eq!(once(&scratch, &epic, "paused")["reason"], "It has spent $1.00 of its $0.50 budget");
    once(&scratch, &child, "paused");
}

#[test]
fn tasks_that_agents_add_to_an_epic_wait_for_a_persons_leave() {
    let (scratch, _) = project("");
    let epic = create_epic(&scratch);
    create(&scratch, &["--parent", &epic]);
    let agent = format!("touch $FORGE_TASK; {NAME} task create More --description Again --parent {epic}");
    finish_with(&scratch, &epic, &agent, &["--approve"]);
    for number in [2, 3] {
        let reason = format!("Its agents have added {epic}.{number}");
        once_so(&scratch, &epic, "asks for leave", |run| run["reason"].to_string().contains(&reason));
        assert_eq!(landed(&scratch).len(), number);
        forge(&scratch, &["runs", "resume", &epic]);
    }
}

#[test]
fn a_spent_budget_is_named_in_the_plan_and_when_a_person_goes_past_it() {
    let (scratch, task) = project("");
    scratch.append("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 0.5}");
    start(&scratch, &task, &format!("[ $FORGE_ATTEMPT != 1 ] || {SPEND}; sleep 600"), &[]);
    once(&scratch, &task, "paused");
    refused(&scratch, &["run", &create(&scratch, &[]), "--command", DONE], "so the run will pause at once");
    assert!(said(&scratch, &["runs", "resume", &task]).1.contains("It goes on past the $0.50 daily budget"));
}
