use std::path::PathBuf;

use forge_model::run::Permissions;

use super::*;
use crate::files::Files;
use crate::invocation::simple_commands;

/// `files` and `variables` are the user's own.
fn with<T>(files: &[(&str, &str)], variables: &[(&str, &str)], start: impl Fn(Context<'_>) -> T) -> T {
    let find =
        |list: &[(&str, &str)], name: &str| list.iter().find(|(key, _)| *key == name).map(|(_, text)| text.to_string());
    start(Context {
        folder: Path::new("/tree"),
        project: Path::new("/code/shop"),
        variable: &|name| find(variables, name).or(find(&[("HOME", "/home")], name)),
        files: Files {
            read: &|file| find(files, file.to_str()?),
            list: &|folder| {
                files.iter().map(|(file, _)| PathBuf::from(file)).filter(|file| file.parent() == Some(folder)).collect()
            },
        },
    })
}

fn in_a_run(agent: Agent, permissions: Permissions, files: &[(&str, &str)]) -> String {
    let commands = &["forge ask".into()];
    let folder = Path::new("/run");
    let grant =
        Grant { permissions, commands, check: None, own_folder: folder, requests: folder, sandbox_variables: &[] };
    with(files, &[], |context| match headless(agent, None, grant, context) {
        Ok(invocation) => format!("{} {:?}", invocation.arguments.join(" "), invocation.variables),
        Err(refusal) => refusal.to_string(),
    })
}

fn in_a_pane(agent: Agent, files: &[(&str, &str)]) -> String {
    let opening = Opening { conversation: "id", ..Opening::default() };
    let invocation = with(files, &[], |context| of(agent).unwrap().interactive(opening, context));
    format!("{} {:?}", invocation.arguments.join(" "), invocation.variables)
}

#[test]
fn a_setting_that_forbids_changes_is_never_overridden() {
    let strict = [
        (Agent::ClaudeCode, "/home/.claude/settings.json", r#"{"permissions": {"defaultMode": "plan"}}"#),
        (Agent::ClaudeCode, "/home/.claude/settings.json", r#"{"permissions": {"defaultMode": "dontAsk"}}"#),
        (Agent::Codex, "/home/.codex/config.toml", "sandbox_mode = 'read-only'"),
        (Agent::Codex, "/tree/.codex/config.toml", "sandbox_mode = 'read-only'"),
        (Agent::Codex, "/home/.codex/config.toml", "[projects.'/code']\ntrust_level = 'untrusted'"),
        (
            Agent::Gemini,
            "/tree/.gemini/settings.json",
            "{// Careful\n\"general\": {\"defaultApprovalMode\": \"plan\",}}",
        ),
        (
            Agent::Gemini,
            "/home/.gemini/trustedFolders.json",
            r#"{"/code": "TRUST_FOLDER", "/code/shop": "DO_NOT_TRUST"}"#,
        ),
        (Agent::QwenCode, "/tree/.qwen/settings.json", r#"{"tools": {"approvalMode": "plan"}}"#),
        (Agent::QwenCode, "/home/.qwen/settings.json", r#"{"security": {"folderTrust": {"enabled": true}}}"#),
    ];
    for (agent, file, text) in strict {
        for permissions in [Permissions::Edits, Permissions::All] {
            assert!(in_a_run(agent, permissions, &[(file, text)]).ends_with("FORGE does not loosen"), "{text}");
        }
    }
}

#[test]
fn a_flag_is_left_out_where_it_would_replace_a_rule() {
    let cases = [
        (Agent::ClaudeCode, "/tree/.claude/settings.json", r#"{"permissions": {"defaultMode": "dontAsk"}}"#, "default"),
        (Agent::Codex, "/home/.codex/config.toml", "approval_policy = 'never'", "on-request"),
        (Agent::Gemini, "/home/.gemini/settings.json", r#"{"general": {"defaultApprovalMode": "plan"}}"#, "default"),
        (Agent::Opencode, "/tree/opencode.jsonc", r#"{"tools": {"write": false}}"#, "edi?"),
    ];
    for (agent, file, text, flag) in cases {
        assert!(in_a_pane(agent, &[]).contains(flag) && !in_a_pane(agent, &[(file, text)]).contains(flag), "{text}");
    }
    let cases = [
        (Agent::ClaudeCode, "/home/.claude/settings.json", r#"{"permissions": {"ask": ["Edit"]}}"#, "acceptEdits"),
        (Agent::Codex, "/home/.codex/config.toml", "default_permissions = 'careful'", "--sandbox"),
        (Agent::Opencode, "/home/.config/opencode/opencode.json", r#"{"tools": {"*": false}}"#, "allow"),
    ];
    for (agent, file, text, flag) in cases {
        let started = |files: &[_]| in_a_run(agent, Permissions::Edits, files);
        assert!(started(&[]).contains(flag) && !started(&[(file, text)]).contains(flag), "{text}");
    }
}

#[test]
fn the_users_own_variable_keeps_its_rules_in_their_order() {
    let ours = r#"{"tools":{"bas?":false},"permission":{"bas?":"ask"}}"#;
    let opencode = of(Agent::Opencode).unwrap();
    let merged = |theirs| opencode.on_top_of(Some(theirs), ours).unwrap();
    assert_eq!(
        merged(r#"{"permission":{"edit":{"z":"allow","a":"deny"}}}"#),
        r#"{"tools":{"bas?":false},"permission":{"bas?":"ask","edit":{"z":"allow","a":"deny"}}}"#
    );
    assert_eq!(merged(r#"{"permission":"deny"}"#), r#"{"tools":{"bas?":false},"permission":"deny"}"#);
    assert!(opencode.on_top_of(Some("[]"), ours).is_err());
}

#[test]
fn a_line_is_split_only_outside_quotes() {
    assert_eq!(
        simple_commands("make lint && CI=1 make test 2>&1 | grep -v 'a|b'; echo \"x;y\""),
        ["make lint", "CI=1 make test 2>&1", "grep -v 'a|b'", "echo \"x;y\""]
    );
}

#[test]
fn a_rule_that_names_the_checkout_is_carried_over_or_stops_the_run() {
    let rules = r#"{"permissions": {"deny": ["Edit(//code/shop/secret/**)", "Read(//code/*/.env)", "Read(//code/other/a)"],
        "ask": ["Read(//code/**/*.pem)"]}}"#;
    let words = in_a_run(Agent::ClaudeCode, Permissions::All, &[("/home/.claude/settings.json", rules)]);
    let denied: Vec<&str> = words.split(' ').filter_map(|word| word.strip_prefix("--disallowedTools=")).collect();
    assert_eq!(denied, ["Edit(//tree/secret/**)", "Read(//tree/.env)", "Read(//tree/**/*.pem)"]);

    let others = [
        (
            Agent::Codex,
            "/home/.codex/config.toml",
            "default_permissions = 'p'\npermissions.p.filesystem.'/code/shop/secret' = 'read'",
        ),
        (
            Agent::Gemini,
            "/home/.gemini/policies/own.toml",
            "[[rule]]\nargsPattern = '/code/shop/secret'\ndecision = 'deny'",
        ),
        (Agent::Opencode, "/tree/opencode.json", r#"{"permission": {"read": {"/code/shop/secret": "deny"}}}"#),
        (Agent::QwenCode, "/home/.qwen/settings.json", r#"{"permissions": {"deny": ["/code/shop/secret"]}}"#),
    ];
    for (agent, file, text) in others {
        let words = in_a_run(agent, Permissions::All, &[(file, text)]);
        assert!(words.contains("/code/shop/secret, names your checkout"), "{words}");
    }
}

#[test]
fn each_agent_starts_on_the_model_and_prompt_that_it_is_given() {
    for (agent, launch) in all() {
        let model = launch.strongest_model();
        // One that runs the models of many makers is only ever chosen by name.
        assert_eq!(agent_for(model) == agent, ![Agent::QwenCode, Agent::Pi, Agent::CopilotCli].contains(&agent));
        let opening =
            Opening { model: Some(model), prompt: Some("Begin now"), conversation: "id", ..Opening::default() };
        let arguments = with(&[], &[], |context| launch.interactive(opening, context)).arguments;
        assert_eq!(crate::command_line::model(agent, &arguments), Some(model));
        assert_eq!(arguments.last().unwrap(), "Begin now");
        assert!(in_a_run(agent, Permissions::Edits, &[]).contains("json"), "{agent}");
        assert_ne!(in_a_run(agent, Permissions::Edits, &[]), in_a_run(agent, Permissions::All, &[]));
    }
}

#[test]
fn a_projects_own_rules_are_loaded_in_the_worktree_only_if_the_checkout_is_trusted() {
    let cases = [
        (Agent::Pi, "/home/.pi/agent/trust.json", r#"{"/code": true}"#, " --approve"),
        (Agent::Pi, "/home/.pi/agent/trust.json", r#"{"/code": true, "/code/shop": false}"#, "--no-approve"),
        (
            Agent::CopilotCli,
            "/home/.copilot/config.json",
            "// Its own\n{\"trustedFolders\": [\"/code\"]}",
            "--trust-folder",
        ),
    ];
    for (agent, file, text, flag) in cases {
        let started = |files: &[_]| in_a_run(agent, Permissions::Edits, files);
        assert!(!started(&[]).contains(flag) && started(&[(file, text)]).contains(flag), "{text}");
    }
}

#[test]
fn a_looser_mode_in_the_users_settings_is_kept_for_a_new_worker_and_not_for_a_restored_one() {
    let cases = [
        (Agent::ClaudeCode, "/home/.claude/settings.json", r#"{"permissions": {"defaultMode": "acceptEdits"}}"#),
        (Agent::Gemini, "/home/.gemini/settings.json", r#"{"general": {"defaultApprovalMode": "auto_edit"}}"#),
        (Agent::QwenCode, "/home/.qwen/settings.json", r#"{"tools": {"approvalMode": "yolo"}}"#),
    ];
    for (agent, file, text) in cases {
        let started = |restraints| {
            let opening = Opening { conversation: "id", restraints, ..Opening::default() };
            with(&[(file, text)], &[], |context| interactive(agent, opening, context)).unwrap().arguments.join(" ")
        };
        assert!(!started(None).contains("-mode"), "{agent}");
        assert!(started(Some(&[])).contains("-mode default"), "{agent}");
    }
}

#[test]
fn a_prompt_is_never_a_flag_or_a_subcommand() {
    for prompt in ["--yolo please", "update"] {
        let opening = Opening { prompt: Some(prompt), ..Opening::default() };
        let started = with(&[], &[], |context| interactive(Agent::ClaudeCode, opening, context)).unwrap();
        assert_eq!(*started.arguments.last().unwrap(), format!(" {prompt}"));
    }
}

#[test]
fn a_rule_that_names_the_checkout_holds_in_a_workers_worktree() {
    let started =
        |agent, file, text| with(&[(file, text)], &[], |context| interactive(agent, Opening::default(), context));
    let rules = r#"{"permissions": {"ask": ["Edit(//code/shop/secret/**)"]}}"#;
    let arguments = started(Agent::ClaudeCode, "/home/.claude/settings.json", rules).unwrap().arguments;
    assert!(arguments[1].contains(r#""ask":["Edit(//tree/secret/**)"]"#), "{arguments:?}");
    assert!(started(Agent::QwenCode, "/home/.qwen/settings.json", rules).is_err());
}
