//! Spans and metrics, as OpenTelemetry's own collector receives them.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use forge_testkit::{Served, json_lines, peer};
use serde_json::json;

use super::agents::CLAUDE;
use super::*;

struct Collector(Child);

impl Drop for Collector {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Names an endpoint in the settings, where nothing listens yet.
fn choose_port(scratch: &Scratch) -> u16 {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    scratch.append("home/.forge/config.yaml", format!("telemetry: {{otlp_endpoint: \"http://127.0.0.1:{port}\"}}\n"));
    port
}

fn collect(scratch: &Scratch, port: u16) -> Option<Collector> {
    let pipeline = json!({"receivers": ["otlp"], "exporters": ["file"]});
    let config = json!({
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": format!("127.0.0.1:{port}")}}}},
        "exporters": {"file": {"path": scratch.write("received.jsonl", ""), "flush_interval": "100ms"}},
        "service": {"pipelines": {"traces": pipeline, "metrics": pipeline}, "telemetry": {"metrics": {"level": "none"}}},
    });
    let mut command = scratch.command(peer("FORGE_TEST_COLLECTOR")?);
    command.arg("--config").arg(scratch.write("collector.yaml", config.to_string())).stderr(Stdio::null());
    let collector = Collector(command.spawn().unwrap());
    eventually("the collector listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    Some(collector)
}

/// Its `spans` or `metrics`. A span's attributes are put beside its other fields.
fn received(scratch: &Scratch, signal: &str) -> Vec<Value> {
    let title = if signal == "spans" { "Spans" } else { "Metrics" };
    let text = read(scratch, "received.jsonl");
    let requests = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lists = requests.filter_map(|request| {
        request[format!("resource{title}")][0][format!("scope{title}")][0][signal].as_array().cloned()
    });
    let flatten = |mut one: Value| {
        for pair in one["attributes"].take().as_array().into_iter().flatten() {
            one[pair["key"].as_str().unwrap()] = pair["value"].as_object().unwrap().values().next().unwrap().clone();
        }
        one
    };
    lists.flatten().map(flatten).collect()
}

fn of_kind<'a>(spans: &'a [Value], operation: &str) -> Vec<&'a Value> {
    spans.iter().filter(|span| span["gen_ai.operation.name"] == operation).collect()
}

fn once_there_is(scratch: &Scratch, operation: &str) -> Vec<Value> {
    eventually(operation, || Some(received(scratch, "spans")).filter(|spans| !of_kind(spans, operation).is_empty()))
}

#[test]
fn a_real_agents_run_is_one_trace_with_the_ledgers_tokens_and_none_of_its_words() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    let Some(_collector) = collect(&scratch, choose_port(&scratch)) else { return };
    let steps = json!([{"write": "private-argument.txt", "text": "2"}, {"say": "<promise>COMPLETE</promise>"}]);
    CLAUDE.start(&scratch, &task, &steps, &["--approve", "--wait"]);
    let spans = once_there_is(&scratch, "invoke_workflow");

    let [run, attempt, tool] = ["invoke_workflow", "invoke_agent", "execute_tool"].map(|operation| {
        let [only] = of_kind(&spans, operation)[..] else { panic!("{operation} in {spans:#?}") };
        only
    });
    assert_eq!((&attempt["parentSpanId"], &tool["parentSpanId"]), (&run["spanId"], &attempt["spanId"]));
    assert_eq!(tool["name"], "execute_tool Write");
    let worker = show(&scratch, &task)["worker"].clone();
    for span in &spans {
        let whose = ["traceId", "forge.bead", "forge.worker", "forge.workspace", "forge.host"].map(|name| &span[name]);
        assert_eq!(json!(whose), json!([run["traceId"], task, worker, "code", "local"]));
    }

    let ledger = json(&scratch, &["costs"])["totals"].clone();
    let counted = |names: &[&str]| names.iter().map(|name| ledger[name].as_u64().unwrap()).sum::<u64>();
    let sent = |name: &str| {
        let counts = spans.iter().filter_map(|span| span[format!("gen_ai.usage.{name}")].as_str());
        counts.map(|count| count.parse::<u64>().unwrap()).sum::<u64>()
    };
    assert!(counted(&["calls"]) >= 2 && counted(&["output_tokens"]) > 0);
    assert_eq!(of_kind(&spans, "chat").len() as u64, counted(&["calls"]));
    assert_eq!(sent("input_tokens"), counted(&["input_tokens", "cache_read_tokens", "cache_write_tokens"]));
    assert_eq!(sent("output_tokens"), counted(&["output_tokens"]));
    let all = read(&scratch, "received.jsonl");
    assert!(!all.contains("private-argument") && !all.contains("Round the totals"));
}

#[test]
fn a_dead_collector_is_one_warning_and_is_sent_what_it_missed() {
    let (scratch, task) = project("");
    let port = choose_port(&scratch);
    finish_with(&scratch, &task, &format!("{SPEND}; echo 2 > total.txt"), &["--approve", "--wait"]);
    let at = jiff::Timestamp::now() - std::time::Duration::from_secs(52);
    let by_hand = json!({"type": "assistant", "timestamp": at, "bead_id": task, "cwd": scratch.path("code"),
        "message": {"id": "own", "model": "claude-opus-4-5", "usage": {"output_tokens": 7}}});
    scratch.write("home/.forge/logs/alpha.log", json_lines(&[by_hand]));
    let served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    let warnings = || served.json("tasks")["warnings"].as_array().unwrap().clone();
    eventually("a warning", || warnings().pop());
    assert_eq!(warnings().len(), 1);
    assert_has(&warnings()[0]["message"], &format!("collector at http://127.0.0.1:{port} does not answer"));

    let Some(_collector) = collect(&scratch, port) else { return };
    let spans = eventually("both calls", || {
        Some(received(&scratch, "spans")).filter(|spans| of_kind(spans, "chat").len() == 2)
    });
    let calls = of_kind(&spans, "chat");
    assert_eq!(
        (of_kind(&spans, "invoke_workflow").len(), &calls[0]["gen_ai.usage.output_tokens"]),
        (1, &json!("100000"))
    );
    assert_eq!(
        json!([calls[1]["forge.worker"], calls[1]["forge.bead"], calls[1]["forge.workspace"]]),
        json!(["alpha", task, "code"])
    );

    // Another spelling of the endpoint has the metrics sent at once.
    scratch.write("home/.forge/config.yaml", read(&scratch, "home/.forge/config.yaml").replace("\"}", "/v1/traces\"}"));
    let metrics = eventually("metrics", || Some(received(&scratch, "metrics")).filter(|all| !all.is_empty()));
    let tokens = metrics.iter().find(|metric| metric["name"] == "forge_tokens").unwrap();
    let points = tokens["sum"]["dataPoints"].as_array().unwrap();
    assert_eq!(points.iter().filter_map(|point| point["asDouble"].as_f64()).sum::<f64>(), 100_007.0);
    eventually("no warning", || warnings().is_empty().then_some(()));
}

#[test]
fn the_dashboard_asks_only_for_metrics_that_there_are() {
    let (scratch, _) = project("");
    scratch.append("home/.forge/config.yaml", "cost_tracking: {daily_budget_usd: 5}\n");
    scratch.write("home/.forge/logs/alpha.log", SPEND.split('\'').nth(1).unwrap().to_owned() + "\n");
    let served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    let text = eventually("all figures", || {
        Some(served.text("/api/v1/metrics")).filter(|text| text.contains("forge_budget_used_ratio{"))
    });
    let dashboard: Value = serde_json::from_str(include_str!("../../../deploy/grafana.json")).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        let mut words = panel["targets"][0]["expr"]
            .as_str()
            .unwrap()
            .split(|letter: char| !letter.is_alphabetic() && letter != '_');
        let name = words.find(|word| word.starts_with("forge_")).unwrap();
        assert!(text.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
    }
}

#[test]
fn a_run_goes_by_the_variables_of_whoever_starts_it_and_not_by_those_of_tmux() {
    let (scratch, task) = project("");
    let Some(_collector) = collect(&scratch, choose_port(&scratch)) else { return };
    scratch.tmux(&["new-session", "-d", "sleep 600", ";", "set-environment", "-g", "OTEL_SDK_DISABLED", "true"]);
    let mut run = scratch.command(NAME);
    run.args(["run", &task, "--yes", "--approve", "--wait", "--command", &format!("echo 2 > total.txt; {DONE}")]);
    assert!(
        run.env("OTEL_SERVICE_NAME", "own-name").current_dir(scratch.path("code")).output().unwrap().status.success()
    );
    once_there_is(&scratch, "invoke_workflow");
    assert!(read(&scratch, "received.jsonl").contains("own-name"));
}
