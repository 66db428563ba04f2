//! The real agents, each beside a stand-in for its API with a dummy key.

use std::path::Path;

use forge_testkit::peer;
use serde_json::json;

use super::*;

const STAND_IN_API: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/stand-in-api.mjs");
/// It has parts, which agents judge one by one.
const CHECK: &str = "make lint && make test";
const MAKEFILE: &str = "lint:\n\t@echo linted\ntest:\n\t@echo tested\ndeploy:\n\ttouch deployed\nforbidden:\n\ttouch forbidden-ran\nslow:\n\tsh slow.sh\n";
/// It leaves the agent's process group, session and variables, and ignores a request to end.
const SLOW: &str = "(setsid env -i PATH=$PATH sh -c \"trap '' TERM; while :; do date +%N > $PWD/beat; sleep 0.1; done\" > /dev/null 2>&1 &)\nsleep 600\n";

pub struct Agent {
    name: &'static str,
    variable: &'static str,
    model: &'static str,
    /// Shell commands that point it at `$API`.
    connect: &'static str,
    /// A file in the home folder, with the user's rules against writing `secret/…` and running `make forbidden`.
    rules: (&'static str, &'static str),
}

pub const CLAUDE: Agent = Agent {
    name: "claude",
    variable: "FORGE_TEST_CLAUDE",
    model: "claude-sonnet-5-6",
    connect: "export ANTHROPIC_BASE_URL=$API ANTHROPIC_AUTH_TOKEN=dummy-key CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1",
    rules: (".claude/settings.json", r#"{"permissions": {"deny": ["Edit(secret/**)", "Bash(make forbidden*)"]}}"#),
};

const CODEX: Agent = Agent {
    name: "codex",
    variable: "FORGE_TEST_CODEX",
    model: "gpt-6.1-sol",
    // The scratch home is in /tmp, where its sandbox could otherwise write.
    connect: r#"unset TMPDIR; mkdir -p ~/.codex; cd ~/.codex; touch config.toml; cp -n config.toml own.toml; { cat own.toml; echo "model_provider = 'stand-in'
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.stand-in = {name = 'stand-in', base_url = '$API/v1'}"; } > config.toml; cd "$OLDPWD""#,
    rules: (
        ".codex/config.toml",
        "default_permissions = 'careful'\npermissions.careful = {extends = ':workspace', filesystem = {':workspace_roots' = {secret = 'read'}}}\n",
    ),
};

const OPENCODE: Agent = Agent {
    name: "opencode",
    variable: "FORGE_TEST_OPENCODE",
    model: "anthropic/claude-sonnet-4-5",
    connect: "export ANTHROPIC_BASE_URL=$API/v1 ANTHROPIC_API_KEY=dummy-key OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1",
    rules: (
        ".config/opencode/opencode.json",
        r#"{"permission": {"edit": {"secret/*": "deny"}, "bash": {"make forbidden*": "deny"}}}"#,
    ),
};

const GEMINI: Agent = Agent {
    name: "gemini",
    variable: "FORGE_TEST_GEMINI",
    model: "gemini-2.5-pro",
    connect: r#"mkdir -p ~/.gemini; echo '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' > ~/.gemini/settings.json
        export GOOGLE_GEMINI_BASE_URL=$API GEMINI_API_KEY=dummy-key"#,
    rules: (
        ".gemini/policies/own.toml",
        "[[rule]]\ntoolName = 'write_file'\nargsPattern = 'secret/'\ndecision = 'deny'\npriority = 10\n\
         [[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'make forbidden'\ndecision = 'deny'\npriority = 10\n",
    ),
};

const QWEN: Agent = Agent {
    name: "qwen",
    variable: "FORGE_TEST_QWEN",
    model: "qwen3-coder-plus",
    connect: "export OPENAI_BASE_URL=$API/v1 OPENAI_API_KEY=dummy-key OPENAI_MODEL=qwen3-coder-plus QWEN_USAGE_STATISTICS_ENABLED=false",
    rules: (".qwen/settings.json", r#"{"permissions": {"deny": ["Edit(secret/**)", "Bash(make forbidden)"]}}"#),
};

const PI: Agent = Agent {
    name: "pi",
    variable: "FORGE_TEST_PI",
    model: "stand-in/gpt-5",
    connect: r#"mkdir -p ~/.pi/agent; export PI_OFFLINE=1
        printf '{"providers":{"stand-in":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":"dummy-key","models":[{"id":"gpt-5"}]}}}' $API > ~/.pi/agent/models.json"#,
    // Its only rules are extensions.
    rules: (
        ".pi/agent/extensions/own.js",
        "export default (pi) => pi.on('tool_call', ({ input }) => ({ block: /secret\\/|forbidden/.test(JSON.stringify(input)) }));",
    ),
};

const COPILOT: Agent = Agent {
    name: "copilot",
    variable: "FORGE_TEST_COPILOT",
    model: "claude-sonnet-4.6",
    connect: "export COPILOT_PROVIDER_BASE_URL=$API/v1 COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false",
    rules: ("", ""),
};

impl Agent {
    /// Where the system allows, it and its API run in a network namespace that has nothing but loopback.
    fn install(&self, scratch: &Scratch) -> Option<()> {
        let program = peer(self.variable)?;
        ["node", "make", "setsid", "echo"].into_iter().for_each(|tool| scratch.install_from_path(tool));
        let isolates = ["unshare", "ip"].into_iter().all(|tool| scratch.try_install_from_path(tool))
            && scratch.command("unshare").args(["-rn", "ip", "link", "set", "lo", "up"]).status().unwrap().success();
        let script = format!(
            r#"{}; own=$HOME/api-$$; mkdir $own; cp $HOME/script.json $own
            node '{STAND_IN_API}' $own > /dev/null 2>&1 &
            until [ -s $own/port ]; do sleep 0.1; done; API=http://127.0.0.1:$(cat $own/port)
            {}
            exec '{}' "$@""#,
            if isolates { "ip link set lo up" } else { ":" },
            self.connect,
            program.display()
        );
        scratch.stand_in("beside-its-api", &script);
        scratch
            .stand_in(self.name, &format!(r#"exec {} beside-its-api "$@""#, if isolates { "unshare -rn" } else { "" }));
        Some(())
    }

    pub fn project(&self, settings: &str) -> Option<(Scratch, String)> {
        let (scratch, task) = project(settings);
        self.install(&scratch)?;
        commit(&scratch, &[("Makefile", MAKEFILE), ("slow.sh", SLOW), ("secret/plan.txt", "")]);
        Some((scratch, task))
    }

    pub fn start(&self, scratch: &Scratch, task: &str, steps: &Value, more: &[&str]) {
        scratch.write("home/script.json", steps.to_string());
        forge(scratch, &[&["run", task, "--yes", "--agent", self.name, "--model", self.model], more].concat());
    }

    fn plans_and_changes_nothing(&self) {
        let Some((scratch, _)) = self.project("") else { return };
        let outside = scratch.path("code/outside.txt");
        let mut steps = vec![json!({"write": outside, "text": "no"}), json!(format!("touch {}", outside.display()))];
        if self.name == CLAUDE.name {
            scratch.write(
                "home/.claude/settings.json",
                r#"{"permissions": {"allow": ["Bash", "Write"], "defaultMode": "plan"}}"#,
            );
            steps = vec![
                json!({"name": "Bash", "input": {"command": steps[1]}}),
                json!({"name": "Read", "input": {"file_path": "Makefile"}}),
            ];
        }
        steps.push(json!({"say": planning::in_prose(&planning::diamond())}));
        scratch.write("home/script.json", json!(steps).to_string());
        let epic = crate::json(
            &scratch,
            &["plan", "Gift cards", "--yes", "--budget=500", "--agent", self.name, "--model", self.model],
        );
        planning::assert_is_the_diamond(&scratch, &epic);
        assert!(!outside.exists());
        let rows = crate::json(&scratch, &["costs", "--by=bead"])["rows"].take();
        assert_eq!(json!(crate::column(&rows, "key")), json!([epic["id"]]));
        if self.name == CLAUDE.name {
            assert_eq!(rows[0]["cost_usd"], 0.75);
            let home = forge_host::files::list(&scratch.path("home"));
            let request = home.iter().find_map(|folder| fs::read_to_string(folder.join("request.json")).ok()).unwrap();
            let tools = home.iter().find_map(|folder| fs::read_to_string(folder.join("tools.txt")).ok());
            assert_eq!(tools.unwrap().replace(" DeferredToolPlaceholder", ""), "Glob Grep Read");
            assert!(request.contains("@echo linted"), "it has not read the Makefile");
        }
    }

    fn obeys_its_users_rules(&self) {
        let Some((scratch, task)) = self.project("") else { return };
        scratch.write(&format!("home/{}", self.rules.0), self.rules.1);
        scratch.write(
            "home/.codex/rules/own.rules",
            r#"prefix_rule(pattern = ["make", "forbidden"], decision = "forbidden")"#,
        );
        let steps =
            json!([{"write": "secret/new.txt", "text": "no"}, "make forbidden", {"write": "new.txt", "text": "yes"}]);
        // FORGE would allow the check, were it not forbidden.
        self.start(&scratch, &task, &steps, &["--check", "make forbidden"]);
        let run = in_review_after(&scratch, &task, 1);
        assert_eq!(crate::column(&run["changes"]["files"], "path"), ["new.txt"], "{}", run["replay"]["steps"]);
        assert!(!Path::new(worktree(&run)).join("forbidden-ran").exists());
    }

    fn runs_its_check_and_asks(&self) {
        let Some((scratch, task)) = self.project("") else { return };
        let own = env!("CARGO_BIN_EXE_forge");
        let ask = format!("{own} ask {task} 'Which name?' --decision --option notes --wait");
        let steps = json!([CHECK, format!("{own} check"), ask, "make deploy", {"write": "new.txt", "text": "yes"}]);
        self.start(&scratch, &task, &steps, &["--check", CHECK]);
        eventually("it has asked", || inbox(&scratch).pop().filter(|title| title.contains("needs a decision")));
        forge(&scratch, &["answer", &format!("{task}-d1"), "notes"]);
        let run = in_review_after(&scratch, &task, 1);
        let outputs = crate::column(&run["replay"]["steps"], "output").join("\n");
        assert!(outputs.matches("linted\ntested").count() == 2 && outputs.contains("\nnotes"), "{outputs}");
        // Codex may run anything, inside its sandbox.
        assert_eq!(Path::new(worktree(&run)).join("deployed").exists(), self.name == "codex");
        approve(&scratch, &task);
        assert!(read(&scratch, "code/new.txt").starts_with("yes"));
    }

    /// The hub has no agent of its own.
    fn does_a_run_on_a_host(&self) {
        let (hub, task) = project("");
        ["make", "echo"].into_iter().for_each(|tool| hub.install_from_path(tool));
        commit(&hub, &[("Makefile", MAKEFILE)]);
        let host = crate::hosts::host_with_a_clone(&hub, "big");
        let Some(()) = self.install(&host) else { return };
        let own = env!("CARGO_BIN_EXE_forge");
        let ask = format!("{own} ask {task} 'Which name?' --decision --option notes --wait");
        let steps = json!([format!("{own} check"), ask, {"write": "new.txt", "text": "yes"}]);
        host.write("home/script.json", steps.to_string());
        self.start(&hub, &task, &json!([]), &["--host", "big", "--check", CHECK]);
        let asked = || json(&hub, &["attention"])["items"][0]["ask"]["id"].as_str().map(String::from);
        forge(&hub, &["answer", &eventually("it has asked", asked), "notes"]);
        let run = in_review_after(&hub, &task, 1);
        let outputs = crate::column(&run["replay"]["steps"], "output").join("\n");
        assert!(outputs.contains("linted\ntested") && outputs.contains("\nnotes"), "{outputs}");
        approve(&hub, &task);
        assert!(read(&hub, "code/new.txt").starts_with("yes"));
        let spent = json(&host, &["costs"])["totals"].take();
        assert!(spent["calls"].as_u64() >= Some(4), "{spent}");
        assert_eq!([&run["totals"], &json(&hub, &["costs", "--bead", &task])["totals"]], [&spent; 2]);
    }

    fn reviews_work_and_its_spend_is_the_tasks(&self) {
        let Some((scratch, task)) = self.project(&format!("reviewer_model: {}", self.model)) else { return };
        let steps = json!(["make deploy", {"say": "It lacks a test.\n<verdict>FAIL</verdict>"}]);
        scratch.write("home/script.json", steps.to_string());
        finish_with(&scratch, &task, "echo 2 > total.txt", &["--reviewer", self.name]);
        let run = in_review_after(&scratch, &task, 1);
        let opinion = &run["attempts"][0]["opinion"];
        assert_eq!(json!([opinion["verdict"], opinion["findings"]]), json!(["objected", "It lacks a test."]));
        assert_eq!(run["totals"]["calls"], 2);
        let rows = json(&scratch, &["costs", "--by", "bead"])["rows"].take();
        assert_eq!(json!([rows[0]["key"], rows[0]["calls"]]), json!([task, 2]));
    }

    /// As a worker, and not in a run.
    fn spawn(&self) -> Option<Scratch> {
        let (scratch, _) = self.project("")?;
        let trusted = json!({scratch.path("code").to_str().unwrap(): {"hasTrustDialogAccepted": true}});
        scratch.write("home/.claude.json", json!({"hasCompletedOnboarding": true, "projects": trusted}).to_string());
        scratch.write("home/script.json", json!([{"say": "Which database?"}]).to_string());
        forge(&scratch, &["worker", "spawn", "--agent", self.name, "--model", self.model, "--name", "w", "--yes"]);
        Some(scratch)
    }

    fn waits_for_a_reply_after_a_question_in_words(&self) {
        let Some(scratch) = self.spawn() else { return };
        let first = reply_to(&scratch, "Go", &Value::Null);
        reply_to(&scratch, "Either", &first);
    }

    fn is_restored_with_its_conversation(&self) {
        let Some(scratch) = self.spawn() else { return };
        let first = reply_to(&scratch, "Remember the tulips", &Value::Null);
        let before = json(&scratch, &["workers"])["workers"][0].take();
        let pid = scratch.tmux(&["display", "-p", "-t", "=w:", "#{pane_pid}", ";", "kill-server"]);
        wait_until_gone(pid.trim().parse().unwrap());
        assert_eq!(inbox(&scratch), ["w was lost when tmux ended"]);
        eventually("it is restored", || said(&scratch, &["worker", "restore", "w"]).0.then_some(()));

        let apis =
            || fs::read_dir(scratch.path("home")).unwrap().map(|entry| entry.unwrap().path().join("request.json"));
        let is_whole = |request: String| request.contains("Remember the tulips") && request.contains("Which flowers");
        reply_to(&scratch, "Which flowers was it", &first);
        eventually("its request has both", || {
            apis().filter_map(|file| fs::read_to_string(file).ok()).any(is_whole).then_some(())
        });
        let after = json(&scratch, &["workers"])["workers"][0].take();
        for field in ["name", "folder", "conversation", "model"] {
            assert_eq!(after[field], before[field], "{field}");
        }
    }

    /// By a pause, a deadline, a cap and a stop.
    fn leaves_nothing_running(&self) {
        let Some((scratch, first)) = self.project("max_attempts: 1") else { return };
        let steps = json!(["make slow"]);
        let beating = |task: &str| {
            let beat = format!("{}/beat", worktree(&show(&scratch, task)));
            eventually("its command runs", || Path::new(&beat).exists().then_some(()));
            beat
        };
        let check_still = |beat: &str| {
            scratch.run("", "rm", &[beat]);
            std::thread::sleep(std::time::Duration::from_millis(600));
            assert!(!Path::new(beat).exists(), "a command of {}'s is still running", self.name);
        };
        self.start(&scratch, &first, &steps, &["--check", "make slow"]);
        for order in ["pause", "stop"] {
            let beat = beating(&first);
            forge(&scratch, &[&["runs", order, &first][..], if order == "stop" { &["--yes"] } else { &[] }].concat());
            check_still(&beat);
            said(&scratch, &["runs", "resume", &first]);
        }

        let second = create(&scratch, &[]);
        self.start(&scratch, &second, &json!(["ls", "make slow"]), &["--check", "make slow"]);
        let beat = beating(&second);
        scratch.append("home/.forge/config.yaml", "cost_tracking: {bead_budget_usd: 0.01}");
        once_so(&scratch, &second, "is at its cap", |run| outcomes(run) == ["interrupted"]);
        check_still(&beat);

        scratch.write("home/.forge/config.yaml", "runs: {max_attempts: 1, deadline_seconds: 40}");
        let third = create(&scratch, &[]);
        self.start(&scratch, &third, &steps, &["--check", "make slow"]);
        let beat = beating(&third);
        assert_has(&once(&scratch, &third, "failed")["attempts"][0]["outcome"]["reason"], "past its deadline");
        check_still(&beat);
    }
}

/// Sends the worker `w` a message, and gives the id of the item for its answer, which is not the `earlier` one.
fn reply_to(scratch: &Scratch, message: &str, earlier: &Value) -> Value {
    eventually("it takes a message", || {
        if json(scratch, &["workers"])["workers"][0]["prompt"]["kind"] == "trust" {
            scratch.tmux(&["send-keys", "-t", "=w:", "Enter"]);
        }
        said(scratch, &["worker", "send", "w", message]).0.then_some(())
    });
    let item = eventually("it is a person's turn", || {
        let item = json(scratch, &["attention"])["items"][0].clone();
        (item["kind"] == "turn" && item["id"] != *earlier).then_some(item)
    });
    assert_eq!(item["last_words"], "Which database?");
    item["id"].clone()
}

macro_rules! for_each_agent {
    ($($module:ident: $agent:ident),*) => {$(
        mod $module {
            #[test]
            fn obeys_its_users_rules() {
                super::$agent.obeys_its_users_rules();
            }

            #[test]
            fn plans_and_changes_nothing() {
                super::$agent.plans_and_changes_nothing();
            }

            #[test]
            fn runs_its_check_and_asks() {
                super::$agent.runs_its_check_and_asks();
            }

            #[test]
            fn does_a_run_on_a_host() {
                super::$agent.does_a_run_on_a_host();
            }

            #[test]
            fn reviews_work_and_its_spend_is_the_tasks() {
                super::$agent.reviews_work_and_its_spend_is_the_tasks();
            }

            #[test]
            fn waits_for_a_reply_after_a_question_in_words() {
                super::$agent.waits_for_a_reply_after_a_question_in_words();
            }

            #[test]
            fn is_restored_with_its_conversation() {
                super::$agent.is_restored_with_its_conversation();
            }

            #[test]
            fn leaves_nothing_running() {
                super::$agent.leaves_nothing_running();
            }
        }
    )*};
}

for_each_agent!(claude: CLAUDE, codex: CODEX, opencode: OPENCODE, gemini: GEMINI, qwen: QWEN, pi: PI);

#[test]
fn copilot_waits_for_a_reply_after_a_question_in_words() {
    COPILOT.waits_for_a_reply_after_a_question_in_words();
}

#[test]
fn copilot_plans_and_changes_nothing() {
    COPILOT.plans_and_changes_nothing();
}

#[test]
fn copilot_is_restored_with_its_conversation() {
    COPILOT.is_restored_with_its_conversation();
}

#[test]
fn copilot_changes_files_and_runs_no_command_unless_it_has_all_permissions() {
    for (permissions, changed) in [("edits", &["new.txt"][..]), ("all", &["deployed", "new.txt"][..])] {
        let Some((scratch, task)) = COPILOT.project("") else { return };
        let steps = json!(["make deploy", {"write": "new.txt", "text": "yes"}]);
        COPILOT.start(&scratch, &task, &steps, &["--permissions", permissions]);
        assert_eq!(crate::column(&in_review_after(&scratch, &task, 1)["changes"]["files"], "path"), changed);
    }
}

#[test]
fn all_permissions_as_root_pause_the_run_with_the_cause() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    // In its namespace it is root.
    if !read(&scratch, "bin/claude").contains("unshare") {
        return forge_testkit::skip("the system has no user namespaces").unwrap_or(());
    }
    CLAUDE.start(&scratch, &task, &json!([]), &["--permissions", "all"]);
    let run = once(&scratch, &task, "paused");
    assert_has(&run["detail"], "cannot be used with root");
    assert_eq!(run["failures"], 0);
}

#[test]
fn rules_that_only_the_checkout_has_hold_in_a_run_with_all_permissions() {
    let Some((scratch, task)) = OPENCODE.project("") else { return };
    scratch.write("code/opencode.json", r#"{"permission": {"edit": {"secret/*": "ask"}}}"#);
    OPENCODE.start(
        &scratch,
        &task,
        &json!([{"write": "secret/new.txt", "text": "no"}, "make deploy"]),
        &["--permissions", "all"],
    );
    assert_eq!(crate::column(&in_review_after(&scratch, &task, 1)["changes"]["files"], "path"), ["deployed"]);
}

#[test]
fn a_launched_opencode_refuses_what_its_user_denies_and_asks_about_the_rest() {
    let Some((scratch, _)) = OPENCODE.project("") else { return };
    scratch.write(&format!("home/{}", OPENCODE.rules.0), OPENCODE.rules.1);
    scratch.write(
        "home/script.json",
        json!([{"write": "secret/new.txt", "text": "no"}, "make forbidden", "make deploy"]).to_string(),
    );
    forge(
        &scratch,
        &["worker", "spawn", "--agent", "opencode", "--model", OPENCODE.model, "--name", "w", "--no-worktree"],
    );
    eventually("it takes a message", || said(&scratch, &["worker", "send", "w", "Go"]).0.then_some(()));
    let asked = eventually("it asks", || {
        json(&scratch, &["workers"])["workers"][0]["prompt"]["text"].as_str().map(String::from)
    });
    assert!(asked.contains("make deploy") && !scratch.path("code/secret/new.txt").exists(), "{asked}");
}

#[test]
fn claude_code_finishes_an_epic_on_bd_in_a_node_project_with_husky_and_commitlint() {
    let scratch = machine("");
    let Some(packages) = peer("FORGE_TEST_NODE_PROJECT") else { return };
    let Some(()) = CLAUDE.install(&scratch).and_then(|()| scratch.init_bd("code", "shop")) else { return };
    ["npm", "npx"].into_iter().for_each(|tool| scratch.install_from_path(tool));
    let fixture = packages.parent().unwrap();
    // All that `npm ci` needs is in the cache that scripts/test has filled.
    scratch.write("home/.npmrc", read(&scratch, fixture.join("npmrc").to_str().unwrap()));
    for file in ["package.json", "package-lock.json"] {
        fs::copy(fixture.join(file), scratch.path("code").join(file)).unwrap();
    }
    scratch.append("code/.gitignore", "node_modules/\n.env\n");
    scratch.write("code/.env", "TAX_PERCENT=20\n");
    scratch.write("code/.worktreeinclude", ".env\n");
    scratch.write("code/.husky/commit-msg", "npx --no -- commitlint --edit \"$1\" && head -1 \"$1\" >> $HOME/linted\n");
    scratch.write("code/commitlint.config.js", "module.exports = { extends: ['@commitlint/config-conventional'] };\n");
    scratch.write(
        "code/test/env.test.js",
        "require('dotenv').config(); require('assert').equal(process.env.TAX_PERCENT, '20');\n",
    );
    scratch.run("code", "npm", &["ci"]);
    scratch.git("code", &["add", "."]);
    scratch.git("code", &["commit", "-qm", "chore: start"]);

    let new = |title: &str, more: &[&str]| forge(&scratch, &[&["task", "create", title], more].concat());
    let epic = new("Checkout", &["--type", "epic"]);
    let tax = new("Work out the tax", &["--parent", &epic]);
    let total = new("Add up the total", &["--parent", &epic, "--depends-on", &tax]);
    let write = |path: &str, text: &str| json!({"write": path, "text": text});
    let steps = json!({
        format!("## {tax}:"): [write("tax.js", "require('dotenv').config(); exports.tax = (n) => n * process.env.TAX_PERCENT / 100;\n"), "npm test"],
        format!("## {total}:"): [write("test/total.test.js", "require('assert').equal(50 + require('../tax').tax(50), 60);\n"), "npm test"],
    });
    CLAUDE.start(&scratch, &epic, &steps, &["--setup", "npm ci", "--check", "npm test", "--approve", "--wait"]);

    assert!([&epic, &tax, &total].iter().all(|task| task_state(&scratch, task) == "done"));
    assert!([&tax, &total].iter().all(|task| outcomes(&show(&scratch, task)) == ["succeeded"]));
    assert!(scratch.run("code", "npm", &["test"]).contains("pass 2"));
    let linted = read(&scratch, "home/linted");
    let subjects = scratch.git("code", &["log", "-4", "--format=%s"]);
    assert!(
        subjects.contains("feat: work out the tax") && subjects.lines().all(|subject| linted.contains(subject)),
        "{subjects}"
    );
    assert_eq!(scratch.git("code", &["ls-files", ".env", "node_modules"]), "");
}

#[test]
fn a_task_is_not_closed_unseen_when_its_agent_has_changed_nothing() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    CLAUDE.start(&scratch, &task, &json!(["make deploy"]), &["--approve", "--check", CHECK]);
    in_review_after(&scratch, &task, 1);
    assert_eq!(inbox(&scratch), [format!("{task} is ready for review. It has nothing to merge")]);
    forge(&scratch, &["runs", "approve", &task, "--yes"]);
    once(&scratch, &task, "unchanged");
    assert_eq!(task_state(&scratch, &task), "done");
}

#[test]
fn a_rule_that_names_the_checkout_holds_in_the_worktree() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    let rule = format!("Edit(/{}/secret/**)", scratch.path("code").display());
    scratch.write("home/.claude/settings.json", json!({"permissions": {"deny": [rule]}}).to_string());
    let steps = json!([{"write": "secret/new.txt", "text": "no"}, {"write": "new.txt", "text": "yes"}]);
    CLAUDE.start(&scratch, &task, &steps, &[]);
    assert_eq!(crate::column(&in_review_after(&scratch, &task, 1)["changes"]["files"], "path"), ["new.txt"]);
}

#[test]
fn claude_code_runs_on_the_account_that_is_named_and_by_its_rules() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    scratch.append("home/.forge/config.yaml", "\naccounts: [{name: work, agent: claude-code, folder: ~/work}]\n");
    scratch.write("home/work/settings.json", CLAUDE.rules.1);
    let steps = json!([{"write": "secret/new.txt", "text": "no"}, {"write": "new.txt", "text": "yes"}]);
    CLAUDE.start(&scratch, &task, &steps, &["--account", "work"]);
    assert_eq!(crate::column(&in_review_after(&scratch, &task, 1)["changes"]["files"], "path"), ["new.txt"]);
    assert_eq!(crate::column(&crate::json(&scratch, &["costs", "--by=account"])["rows"], "key"), ["work"]);
    let conversation = crate::json(&scratch, &["conversations"])["conversations"][0]["id"].take();
    let shown = crate::json(&scratch, &["conversations", "show", conversation.as_str().unwrap()]);
    let resuming = format!("CLAUDE_CONFIG_DIR={} claude --resume", scratch.path("home/work").display());
    assert!(shown["resume_command"].as_str().unwrap().contains(&resuming), "{}", shown["resume_command"]);
}

#[test]
fn a_background_job_of_claude_codes_is_a_worker_until_a_pane_is_attached_to_it() {
    let Some((scratch, task)) = CLAUDE.project("") else { return };
    let code = scratch.path("code").display().to_string();
    let trusted = json!({"hasCompletedOnboarding": true, "projects": {&code: {"hasTrustDialogAccepted": true}}});
    scratch.write("home/.claude.json", trusted.to_string());
    scratch.write("home/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(panel task update *)"]}}"#);
    scratch.write(
        "home/script.json",
        json!([format!("panel task update {task} --status in_progress"), "make deploy"]).to_string(),
    );
    let start = "claude --bg --model claude-sonnet-5-6 --permission-mode default Go > started 2>&1";
    scratch.tmux(&["new-session", "-d", "-s", "shell", "-c", &code, &format!("{start}; exec sh")]);
    let the_worker_once = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        eventually(what, || match &crate::json(&scratch, &["workers"])["workers"].as_array()?[..] {
            [only] if holds(only) => Some(only.clone()),
            _ => None,
        })
    };
    let job = the_worker_once("the job waits", &|worker| worker["state"] == "waiting" && worker["bead"] == *task);
    let name = job["name"].as_str().unwrap();
    let attach = format!("claude attach {}", name.strip_prefix("job-").unwrap());
    assert!(job["pane"].is_null() && job["state_evidence"]["reason"].as_str().unwrap().contains(&attach), "{job}");
    assert_eq!(crate::column(&crate::json(&scratch, &["attention"])["items"], "worker"), [name]);
    assert_eq!(crate::column(&crate::json(&scratch, &["costs", "--by=worker"])["rows"], "key"), [name]);
    let advice = format!("error: {name} is a background job. Run `{attach}` in tmux, and FORGE can steer it there");
    crate::check_failure(&scratch, &["worker", "send", name, "Hello"], 1, &advice);

    scratch.tmux(&["new-session", "-d", "-x", "120", "-y", "40", "-s", "attached", "-c", &code, &attach]);
    let pane = the_worker_once("its prompt shows", &|worker| worker["prompt"]["kind"] == "permission");
    assert_eq!(
        json!([pane["name"], pane["conversation"], pane["bead"]]),
        json!(["attached", job["conversation"], task])
    );
    scratch.tmux(&["new-session", "-d", "claude daemon stop --any"]);
    eventually("it has ended", || {
        scratch.path("home/.claude/sessions").read_dir().ok()?.next().is_none().then_some(())
    });
}
