//! Reports, prices, budgets and receipts.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use forge_model::Timestamp;
use forge_testkit::{Scratch, bead, json_lines, transcript_line};
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use crate::{NAME, check_failure, column, forge, json, scratch};

const TRANSCRIPT: &str = "home/.claude/projects/p/s1.jsonl";
const NOON: &str = "2026-10-01T12:00:00Z";

/// A call in a worker's log, made now.
fn spend(scratch: &Scratch, worker: &str, bead: &str, dollars: u64) {
    let message = json!({"model": "claude-sonnet-5-6", "usage": {"output_tokens": dollars * 100_000}});
    let line = json!({"type": "assistant", "timestamp": Timestamp::now(), "bead_id": bead, "message": message});
    scratch.append(&format!("home/.forge/logs/{worker}.log"), json_lines(&[line]));
}

fn cost(scratch: &Scratch) -> (f64, u64) {
    let totals = &json(scratch, &["costs"])["totals"];
    (totals["cost_usd"].as_f64().unwrap(), totals["unpriced_calls"].as_u64().unwrap())
}

#[test]
fn an_import_that_is_killed_again_and_again_ends_with_the_totals_of_a_clean_one() {
    let (clean, killed) = (scratch(), scratch());
    for file in 0..16 {
        let line = |number: u64| transcript_line(&format!("m{}", file * 4_000 + number), NOON, number);
        let log: String = (1..=5_000).map(line).collect();
        for scratch in [&clean, &killed] {
            scratch.write(&format!("home/.claude/projects/p/{file}.jsonl"), &log);
        }
    }
    // Each run is killed as soon as it has written something, so the kills fall all through the import.
    let written = || killed.path("home/.forge/forge.db-wal").metadata().and_then(|file| file.modified()).ok();
    let mut kills = 0;
    for delay in (0..10).map(|run| Duration::from_millis(10 * run * run)) {
        let before = written();
        let mut import = killed.command(NAME).arg("costs").stdout(Stdio::null()).spawn().unwrap();
        while written() == before && import.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(delay);
        import.kill().unwrap();
        kills += usize::from(import.wait().unwrap().signal() == Some(9));
    }
    assert!(kills >= 3, "only {kills} runs were cut short");
    let report = json(&killed, &["costs"]);
    assert_eq!((&report["totals"]["calls"], &report), (&json!(65_000), &json(&clean, &["costs"])));
}

#[test]
fn several_commands_can_import_at_once() {
    let scratch = scratch();
    scratch.write(
        TRANSCRIPT,
        (0..9_000).map(|number| transcript_line(&format!("m{number}"), NOON, 1)).collect::<String>(),
    );
    std::thread::scope(|threads| {
        let reports = [(); 4].map(|()| threads.spawn(|| json(&scratch, &["costs"])));
        for report in reports.map(|thread| thread.join().unwrap()) {
            assert_eq!((&report["totals"]["calls"], &report["warnings"]), (&json!(9_000), &json!([])));
        }
    });
}

#[tokio::test]
async fn the_terminal_apps_database_adds_only_what_the_logs_lack() {
    const DATABASE: &str = "CREATE TABLE api_calls AS
        WITH lines (worker_id, output_tokens) AS (VALUES ('logged', 100000), ('gone', 200000), ('gone', 200000))
        SELECT *, '2026-02-01T10:00:00Z' AS timestamp, NULL AS session_id, 'claude-sonnet-5-6' AS model, 0 AS input_tokens,
            0 AS cache_creation_tokens, 0 AS cache_read_tokens, 0.5 AS cost_usd, 'a' AS bead_id, 'assistant' AS event_type
        FROM lines";
    let scratch = scratch();
    spend(&scratch, "logged", "a", 1);
    let file = scratch.write("home/.forge/costs.db", "");
    let mut connection = SqliteConnectOptions::new().filename(&file).connect().await.unwrap();
    sqlx::raw_sql(DATABASE).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();

    for _ in 0..2 {
        assert!(forge(&scratch, &["import", "--from-forge-db"]).starts_with("Imported 2 records from the 3 rows of"));
        assert_eq!(cost(&scratch), (3.0, 0));
    }
    let sentence = format!("error: {} cannot be imported: it is not a file", scratch.path("home").display());
    check_failure(&scratch, &["import", "--from-forge-db", scratch.path("home").to_str().unwrap()], 1, &sentence);
}

/// A stand-in for a web server, on loopback, that answers once.
fn serve_once(status: &'static str, body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/prices.json", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    address
}

#[test]
fn new_prices_reprice_history_and_the_settings_win() {
    let scratch = scratch();
    scratch.write(TRANSCRIPT, transcript_line("a", NOON, 1_000_000).replace("sonnet-5-6", "sonnet-9"));
    assert_eq!(cost(&scratch), (0.0, 1));
    let listed = |output: f64| {
        let model = json!({"litellm_provider": "anthropic", "mode": "chat", "input_cost_per_token": 1e-6, "output_cost_per_token": output});
        json!({"sample_spec": {"mode": "one of: chat"}, "claude-sonnet-9": model}).to_string()
    };
    scratch.write("code/litellm.json", format!("\u{feff}{}", listed(7e-6)));
    assert!(forge(&scratch, &["prices", "update", "litellm.json"]).starts_with("Stored the prices of 1 model in"));
    assert_eq!(cost(&scratch), (7.0, 0));
    forge(&scratch, &["prices", "update", &serve_once("200 OK", listed(8e-6))]);
    assert_eq!(cost(&scratch), (8.0, 0));

    let failures = [("404 Not Found", "it answered 404 Not Found"), ("200 OK", "it has no model with a price")];
    for (status, cause) in failures {
        let address = serve_once(status, "{}".into());
        let sentence = format!("error: The prices are as they were, because {address} cannot be used: {cause}");
        check_failure(&scratch, &["prices", "update", &address], 1, &sentence);
    }
    assert_eq!(cost(&scratch), (8.0, 0));
    scratch.write("home/.forge/config.yaml", "prices:\n  Claude-Sonnet-9: {input: 1, output: 2.5}\n");
    assert_eq!(cost(&scratch), (2.5, 0));

    let profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2";
    scratch.append(TRANSCRIPT, transcript_line("b", NOON, 1_000_000).replace("claude-sonnet-5-6", profile));
    assert_eq!(cost(&scratch), (2.5, 1));
    scratch.append("home/.forge/config.yaml", format!("  {profile}: us.anthropic.claude-sonnet-4-6\n"));
    assert_eq!(cost(&scratch), (19.0, 0));
}

#[test]
fn csv_keeps_names_as_text_and_an_unknown_cost_empty() {
    let scratch = scratch();
    let odd = transcript_line("b", NOON, 5).replace("claude-sonnet-5-6", r#"=cmd(\"a\",1)"#);
    scratch.write(TRANSCRIPT, transcript_line("a", NOON, 150_000) + &odd);
    let expected = [
        "model,calls,input_tokens,output_tokens,cache_write_tokens,cache_read_tokens,cost_usd,unpriced_calls",
        "claude-sonnet-5-6,1,0,150000,0,0,1.5,0",
        r#""'=cmd(""a"",1)",1,0,5,0,0,,1"#,
    ];
    assert_eq!(forge(&scratch, &["costs", "--by", "model", "--csv"]), expected.join("\n"));
}

fn child(id: &str, status: &str, parent: &str) -> Value {
    let mut child = bead(id, status, &[]);
    child["dependencies"] = json!([{"issue_id": id, "depends_on_id": parent, "type": "parent-child"}]);
    child
}

#[test]
fn receipts_roll_up_and_budgets_and_quotas_reach_the_inbox() {
    let scratch = scratch();
    let mut epic = bead("e", "open", &[]);
    epic["issue_type"] = "epic".into();
    scratch.write_beads("code", &[epic, child("a", "closed", "e"), child("b", "open", "e"), child("c", "open", "b")]);
    for (worker, bead, dollars) in [("one", "a", 20), ("one", "b", 1), ("two", "c", 8), ("two", "elsewhere", 3)] {
        spend(&scratch, worker, bead, dollars);
    }
    let receipt = |id| json(&scratch, &["task", "show", id])["receipt"].clone();
    assert_eq!(["e", "b", "c"].map(|id| receipt(id)["totals"]["cost_usd"].clone()), [29.0, 9.0, 8.0]);
    assert_eq!(
        (column(&receipt("e")["workers"], "key"), &receipt("e")["working_seconds"]),
        (vec!["one", "two"], &Value::Null)
    );
    let narrowed = json(&scratch, &["costs", "--by", "bead", "--epic", "e", "--worker", "one"]);
    assert_eq!(column(&narrowed["rows"], "key"), ["a", "b"]);

    scratch.write(
        "home/.forge/config.yaml",
        "cost_tracking: {daily_budget_usd: 35, monthly_budget_usd: $1000, bead_budget_usd: 10}",
    );
    let plan = "subscriptions: [{provider: Anthropic, plan: Max, monthly_tokens: 4000000, monthly_cost: 200}]";
    scratch.write("home/.forge/subscriptions.yaml", plan);
    let standing = json(&scratch, &["budgets"]);
    assert_eq!(column(&standing["budgets"], "level"), ["critical", "ok", "warning"]);
    assert_eq!(standing["subscriptions"][0]["totals"]["cost_usd"], 32.0);
    let inbox = json(&scratch, &["attention"]);
    let mut titles = column(&inbox["items"], "title");
    assert!(titles.pop().unwrap().starts_with("Anthropic Max is 80% used, and resets in"));
    let today = format!("Today ({}) has cost $32.00, 91% of its $35.00 budget", standing["zone"].as_str().unwrap());
    assert_eq!(titles, ["c has cost $8.00, 80% of its $10.00 budget", &today]);

    scratch.write("home/.forge/subscriptions.yaml", "subscriptions:\n  - provider: Anthropic\n");
    assert_eq!(
        column(&json(&scratch, &["budgets"])["warnings"], "message"),
        ["Subscriptions are not shown: missing field `plan`"]
    );
}
