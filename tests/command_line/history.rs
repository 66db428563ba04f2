//! The real agents work a real `bd` project while FORGE is not running. Afterwards their logs are all that it has.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Stdio};

use forge_testkit::{Scratch, eventually, peer};
use serde_json::{Value, json};

use crate::{column, json, scratch};

const STAND_IN_API: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/stand-in-api.mjs");

/// A project with beads, and a stand-in for the models' API. Each answer of it costs the same.
struct Project {
    scratch: Scratch,
    api: Child,
    address: String,
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = self.api.kill();
        let _ = self.api.wait();
    }
}

impl Project {
    /// The first bead is the most urgent, and `shop-taken` is someone else's.
    fn new(agent: &str, variable: &str, beads: &[&str]) -> Option<Self> {
        let scratch = scratch();
        scratch.install(agent, &peer(variable)?);
        scratch.init_bd("code", "shop")?;
        ["node", "bash"].iter().for_each(|tool| scratch.install_from_path(tool));
        let bead = |(place, id): (usize, &&str)| json!({"id": id, "title": id, "status": "open", "priority": place.min(2), "issue_type": "task"});
        let mut all: Vec<Value> = beads.iter().enumerate().map(bead).collect();
        all.push(json!({"id": "shop-taken", "title": "Taken", "status": "in_progress", "priority": 2, "issue_type": "task", "assignee": "other"}));
        let file = scratch.write("seed.jsonl", forge_testkit::json_lines(&all));
        scratch.run("code", "bd", &["import", file.to_str().unwrap()]);
        scratch.git("code", &["config", "core.hooksPath", "/dev/null"]);
        scratch.git("code", &["config", "user.name", "Dev"]);
        scratch.git("code", &["config", "user.email", "dev@example.com"]);
        scratch.git("code", &["commit", "-q", "--allow-empty", "-m", "Begin"]);
        scratch.write("api/script.json", "{}");
        let api =
            scratch.command("node").arg(STAND_IN_API).arg(scratch.path("api")).stdout(Stdio::null()).spawn().unwrap();
        let port = eventually("the stand-in listens", || {
            fs::read_to_string(scratch.path("api/port")).ok().filter(|port| !port.is_empty())
        });
        Some(Self { scratch, api, address: format!("http://127.0.0.1:{port}") })
    }

    /// `script` has the steps for each marker that a first prompt can hold. It gives what the agent printed.
    fn run(&self, folder: &str, program: &str, arguments: &[&str], script: Value) -> String {
        self.scratch.write("api/script.json", script.to_string());
        let mut agent = self.scratch.command(program);
        agent
            .env("ANTHROPIC_BASE_URL", &self.address)
            .env("ANTHROPIC_API_KEY", "dummy-key")
            .env("DISABLE_AUTOUPDATER", "1");
        agent.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("SHELL", self.scratch.path("bin/bash"));
        let output =
            agent.args(arguments).current_dir(self.scratch.path(folder)).stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
        printed
    }

    fn claude(&self, folder: &str, prompt: &str, more: &[&str], script: Value) {
        let usual =
            ["-p", prompt, "--model=claude-sonnet-5-6", "--permission-mode=dontAsk", "--allowedTools=Bash,Write,Agent"];
        self.run(folder, "claude", &[&usual, more].concat(), script);
    }

    /// Gives the thread's id.
    fn codex(&self, folder: &str, words: &[&str], script: Value) -> String {
        let provider = format!("[model_providers.stand-in]\nname = 'stand-in'\nbase_url = '{}/v1'", self.address);
        let settings = "model = 'gpt-5.3-codex'\nmodel_provider = 'stand-in'\nsandbox_mode = 'danger-full-access'\nallow_login_shell = false\nanalytics.enabled = false";
        self.scratch.write("home/.codex/config.toml", format!("{settings}\n{provider}"));
        let printed = self.run(folder, "codex", &[&["exec", "--json"], words].concat(), script);
        serde_json::from_str::<Value>(printed.lines().next().unwrap()).unwrap()["thread_id"].as_str().unwrap().into()
    }

    fn in_a_worktree_that_then_goes(&self, branch: &str, work: impl FnOnce(&str)) {
        self.scratch.git("code", &["worktree", "add", "-qb", branch, "../elsewhere"]);
        work("elsewhere");
        self.scratch.git("code", &["worktree", "remove", "--force", "../elsewhere"]);
    }

    #[track_caller]
    fn check_calls_by_bead(&self, expected: &[(&str, u64)]) {
        let rows = json(&self.scratch, &["costs", "--by=bead"])["rows"].take();
        let calls = rows.as_array().unwrap().iter().map(|row| row["calls"].as_u64().unwrap());
        assert_eq!(
            column(&rows, "key").into_iter().zip(calls).collect::<BTreeMap<_, _>>(),
            expected.iter().copied().collect()
        );
    }
}

/// Each conversation makes a call for each step, and one for its last words.
#[test]
fn all_that_claude_code_spends_is_on_the_right_bead() {
    let beads =
        ["shop-ready", "shop-one", "shop-two", "shop-named", "shop-branch", "shop-child", "shop-parent", "shop-read"];
    let Some(project) = Project::new("claude", "FORGE_TEST_CLAUDE", &beads) else { return };
    let write = json!({"write": "notes.txt", "text": "Rounded\n"});

    let by_variable =
        r#"id=$(bd list --status in_progress --priority 0 --json | sed -n 's/.*"id": "\(.*\)".*/\1/p'); bd close $id"#;
    project.claude("code", "NEXT", &[], json!({"NEXT": ["bd ready --claim", "true", by_variable]}));

    let steps = json!([
        "bd update shop-taken --claim",
        "bd update one --claim",
        write,
        "bd show shop-read && bd create Later",
        "bd close shop-one",
        "bd update shop-two --status in_progress",
        "true",
        "bd close shop-two",
    ]);
    project.claude("code", "BOTH", &[], json!({"BOTH": steps}));

    let id = "11111111-1111-4111-8111-111111111111";
    project.claude("code", "Please do shop-named.", &["--session-id", id], json!({"shop-named": ["true"]}));
    project.claude("code", "Go on", &["--resume", id], json!({"shop-named": ["true", "true"]}));
    project.claude(
        "code",
        "Try another way",
        &["--resume", id, "--fork-session"],
        json!({"shop-named": ["true", "true", "true"]}),
    );

    project.in_a_worktree_that_then_goes("fix/shop-branch-totals", |folder| {
        project.claude(folder, "TIDY", &[], json!({"TIDY": ["true"]}))
    });

    let subagent = json!({"name": "Agent", "input": {"description": "Help", "prompt": "HELP", "subagent_type": "general-purpose", "run_in_background": false}});
    let script = json!({
        "LEAD": ["bd update shop-parent --claim", subagent, "bd close shop-parent"],
        "HELP": ["bd update shop-child --claim", "true", "bd close shop-child"],
    });
    project.claude("code", "LEAD", &[], script);

    project.claude("code", "Do shop-taken", &[], json!({"shop-taken": ["bd update shop-taken --claim"]}));

    project.check_calls_by_bead(&[
        ("shop-ready", 4),
        ("shop-one", 5),
        ("shop-two", 4),
        ("shop-named", 6),
        ("shop-branch", 2),
        ("shop-parent", 4),
        ("shop-child", 4),
        // The conversation whose claim was refused.
        ("unattributed", 2),
    ]);
    let found = json(&project.scratch, &["conversations", "--bead=shop-branch"])["conversations"].take();
    assert_eq!((column(&found, "workspace"), column(&found, "title")), (vec!["code"], vec!["TIDY"]));
    assert_eq!(
        column(&json(&project.scratch, &["conversations", "--file=notes.txt"])["conversations"], "title"),
        ["BOTH"]
    );
}

#[test]
fn all_that_codex_spends_is_on_the_right_bead() {
    let beads = ["shop-fork", "shop-commit", "shop-branch", "shop-close"];
    let Some(project) = Project::new("codex", "FORGE_TEST_CODEX", &beads) else { return };

    let thread =
        project.codex("code", &["START"], json!({"START": ["bd ready", "bd update shop-fork --claim", "true"]}));
    project.codex("code", &["fork", &thread, "Finish it"], json!({"START": ["", "", "", "bd close shop-fork"]}));

    let steps = json!([
        "echo a > a.txt",
        "git add a.txt && git commit -m 'Round the totals (shop-commit)'",
        "true",
        "bd close shop-close"
    ]);
    project.codex("code", &["WORK"], json!({"WORK": steps}));

    project.in_a_worktree_that_then_goes("shop-branch", |folder| {
        drop(project.codex(folder, &["TIDY"], json!({"TIDY": ["true"]})))
    });

    project.check_calls_by_bead(&[("shop-fork", 6), ("shop-commit", 2), ("shop-close", 3), ("shop-branch", 2)]);
}
