//! Particular screens, from the captures in each agent's `samples/screens/`.

use std::fs;

use forge_model::worker::{Prompt, PromptKind, Request, Screen};
use serde_json::{Value, json};

use super::*;
use crate::conformance::describe;

fn capture(name: &str) -> String {
    let (agent, name) = name.split_once('-').unwrap();
    fs::read_to_string(format!("src/programs/{agent}/samples/screens/{name}.txt")).unwrap()
}

fn read_capture(name: &str) -> Screen {
    read(name.split('-').next().unwrap().parse().unwrap(), &capture(name), &[])
}

#[test]
fn a_plan_is_shown_with_its_options_however_they_wrap() {
    for name in ["codex-question-plan", "codex-question-plan-narrow"] {
        let prompt = read_capture(name).prompt.unwrap();
        assert!(prompt.text.contains("2. Show them") && prompt.text.ends_with("Implement this plan?"), "{prompt:?}");
        let options = [
            "Yes, implement this plan: Switch to Default and start coding",
            "Yes, clear context and implement: Fresh thread with this plan",
            "No, stay in Plan mode: Continue planning with the model",
        ];
        assert_eq!(prompt.options, options);
    }
    for name in ["claude-question-plan", "claude-question-plan-inline"] {
        let prompt = read_capture(name).prompt.unwrap();
        assert!(prompt.text.starts_with("Ready to code?") && prompt.text.contains("2. Show them"), "{prompt:?}");
        assert_eq!(
            prompt.options,
            ["Yes, and use auto mode", "Yes, manually approve edits", "Tell Claude what to change"]
        );
        assert_eq!(prompt.own_words(), Some(2));
    }
}

#[test]
fn a_menu_that_no_pattern_knows_is_a_question() {
    for (agent, known) in [("claude", "Do you want to proceed?"), ("gemini", "Allow execution of")] {
        let reworded = capture(&format!("{agent}-permission")).replace(known, "Carry on");
        let prompt = read(agent.parse().unwrap(), &reworded, &[]).prompt.unwrap();
        assert!(prompt.kind == PromptKind::Question && prompt.text.contains("touch notes.txt"), "{prompt:?}");
        assert!(prompt.options.len() >= 3 && prompt.selected == Some(0), "{prompt:?}");
    }
    let scrolled = "• Steps\n  1. Round\n  2. Show\n\n  Choose\n  7. Seven\n› 8. Eight\n\n  enter select · esc back\n";
    assert_eq!(describe(&read(Agent::Codex, scrolled, &[])), "dialog");
}

#[test]
fn any_menu_that_follows_a_limit_is_about_it() {
    let real: Vec<String> = capture("claude-limited-menu").lines().map(plain).collect();
    let reworded = real.join("\n").replace("1. ", "1. Please: ").replace("2. ", "2. Or: ").replace("3. ", "3. Or: ");
    let screen = read(Agent::ClaudeCode, &reworded, &[]);
    assert_eq!(screen.limit, read_capture("claude-limited-menu").limit);
    assert_eq!(screen.prompt.unwrap().kind, PromptKind::Limit);
}

#[test]
fn a_sidebar_or_a_narrow_pane_changes_no_prompt() {
    let usual = read_capture("opencode-permission");
    assert_eq!(read_capture("opencode-permission-wide"), usual);
    assert_eq!(read_capture("opencode-permission-narrow"), usual);
}

#[test]
fn a_stop_has_the_agents_own_words() {
    for (name, words) in [
        ("claude-limited-by-credits", "You're out of usage credits"),
        (
            "claude-limited-menu",
            "You've hit your weekly limit · resets Jan 4, 2027, 1:26pm (UTC) · out of usage credits",
        ),
        ("claude-failed-key", "Please run /login · API Error: 401 OAuth token has expired."),
        ("codex-limited-by-429", "exceeded retry limit, last status: 429 Too Many Requests"),
        ("codex-limited-by-quota", "Quota exceeded. Check your plan and billing details."),
        (
            "codex-limited-menu-on-1",
            "Your workspace is out of credits. Ask your workspace owner to refill in order to continue.",
        ),
        ("opencode-limited-wide", "Insufficient credits. Add more to continue."),
        ("opencode-failed-key", "invalid x-api-key"),
    ] {
        let screen = read_capture(name);
        assert_eq!(screen.limit.or(screen.error).as_deref(), Some(words));
    }
}

#[test]
fn a_persons_message_is_not_opencodes_error() {
    let colour_of_a_message = capture("opencode-limited-given-up").replace("38;5;168m", "38;5;75m");
    assert_eq!(describe(&read(Agent::Opencode, &colour_of_a_message, &[])), "idle");
}

#[test]
fn a_prompt_has_its_whole_command_and_the_agents_own_options() {
    let expected = [
        ("claude", "Bash command\nLook at the folder\ntouch notes.txt\nDo you want to proceed?", 4, "No"),
        (
            "codex",
            "Would you like to run the following command?\nEnvironment: local\nReason: Create a notes file?\n$ touch notes.txt",
            3,
            "No, and tell Codex what to do differently (esc)",
        ),
        (
            "gemini",
            "? Shell  touch notes.txt\ntouch notes.txt\nAllow execution of [Shell]?",
            3,
            "No, suggest changes (esc)",
        ),
        ("opencode", "△ Permission required\n  # Shell command\n$ touch notes.txt", 3, "Reject"),
    ];
    for (agent, text, count, last) in expected {
        let prompt = read(agent.parse().unwrap(), &capture(&format!("{agent}-permission")), &[]).prompt.unwrap();
        assert_eq!(
            (prompt.text.as_str(), prompt.options.len(), prompt.options[count - 1].as_str()),
            (text, count, last)
        );
    }
}

#[test]
fn an_old_prompt_above_the_input_box_is_not_a_prompt() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let idle = capture(&format!("{agent}-idle"));
        let both = capture(&format!("{agent}-permission")) + &idle;
        assert_eq!(describe(&read(agent.parse().unwrap(), &both, &[])), "idle", "{agent}");
    }
}

#[test]
fn a_limit_counts_while_it_is_recent_and_the_settings_can_add_words() {
    let screen = |above: &str| format!("{above}\n\n────────\n❯\n────────\n");
    let limit = "  ⎿  You've hit your limit · resets 3pm (UTC)";
    assert_eq!(read(Agent::ClaudeCode, &screen(limit), &[]).limit.unwrap(), "You've hit your limit · resets 3pm (UTC)");
    assert_eq!(read(Agent::ClaudeCode, &screen(&format!("{limit}\na\nb\nc\nd")), &[]).limit, None);
    let own = Sign { agent: Agent::ClaudeCode, meaning: Meaning::Limited, pattern: "Quota spent".parse().unwrap() };
    assert!(read(Agent::ClaudeCode, &screen("Quota spent"), &[own]).limit.is_some());
}

#[test]
fn a_command_cannot_hide_its_own_start() {
    let with_command = |command: &str| {
        let real: Vec<String> = capture("codex-permission").lines().map(plain).collect();
        real.join("\n").replace("  $ touch notes.txt", command)
    };
    let whole = with_command("  $ rm -rf a \\\n\n  Trust this folder?\n  Would you like to run this?");
    let prompt = read(Agent::Codex, &whole, &[]).prompt.unwrap();
    assert!(prompt.text.contains("$ rm -rf a \\\n\nTrust") && !prompt.is_cut && prompt.kind == PromptKind::Permission);
    assert!(read(Agent::Codex, &whole[whole.find("  Trust this").unwrap()..], &[]).prompt.unwrap().is_cut);
}

#[test]
fn what_a_person_types_or_an_agent_says_is_not_its_state() {
    let check = |above: &str, typed: &str, expected| {
        let screen = read(Agent::ClaudeCode, &format!("{above}\n────────\n❯ {typed}\n────────\n"), &[]);
        assert_eq!((describe(&screen), screen.limit), (expected, None), "{above}{typed}");
    };
    check("", "why this?\n\n  ❯ No, exit\n  Yes, I trust this folder", "typed");
    check("", "Try \"npm test\"\x1b[7m", "typed");
    check("● On \"rate limit reached\" it waits until that resets. Press esc to interrupt.", "", "idle");
}

#[test]
fn a_question_has_its_answers_and_a_limit_its_whole_sentence() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let prompt = read(agent.parse().unwrap(), &capture(&format!("{agent}-question")), &[]).prompt.unwrap();
        assert!(prompt.text.ends_with("Which database should the shop use?"), "{}", prompt.text);
        assert_eq!(prompt.options[..2], ["SQLite: One file", "Postgres: A server"]);
    }
    for (agent, end) in [
        ("claude", "resets 12:53pm (UTC)"),
        ("codex", "settings/usage to purchase more credits or try again at 12:53 PM."),
        ("gemini", "for all Pro models."),
        ("opencode", "attempt #5]"),
    ] {
        let limit = read(agent.parse().unwrap(), &capture(&format!("{agent}-limited")), &[]).limit.unwrap();
        assert!(limit.ends_with(end), "{limit}");
    }
}

#[test]
fn titles_say_when_an_agent_waits() {
    assert_eq!(read_title(Agent::Codex, "[ ! ] Action Required | Tidy | shop"), Some(WorkerState::Waiting));
    assert_eq!(read_title(Agent::Gemini, "◇  Ready (shop)   "), Some(WorkerState::Idle));
    assert_eq!(read_title(Agent::Codex, "Fix the Action Required banner | shop"), None);
}

#[test]
fn no_escape_sequence_is_left_whole_or_in_part() {
    assert_eq!(plain("a\x1b[1mb\x1b[2K\x1b]8;;file:///é\x1b\\c\x1b"), "abc");
}

fn without_colours(name: &str) -> String {
    capture(name).lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// A screen with no colours, that has these lines above an empty input box.
fn below(agent: Agent, lines: &str) -> Screen {
    let input_box = match agent {
        Agent::ClaudeCode => "────────\n❯\n────────\n  ⏸ manual mode on",
        Agent::Codex => "────────\n› Ask Codex to do anything\n────────\n  gpt · ~/shop · esc to interrupt",
        Agent::Gemini => "────────\n Shift+Tab to accept edits\n\n >   Type your message",
        _ => "  ┃\n  ┃\n  ┃  Build\n  ╹▀▀▀▀▀▀▀\n   ~/shop",
    };
    read(agent, &format!("{lines}\n\n{input_box}\n"), &[])
}

#[test]
fn a_quoted_status_line_is_no_work() {
    let quotes = [
        "✻ Thinking… (3s · esc to interrupt)",
        "⏸ manual mode on · esc to interrupt",
        "esc to interrupt",
        "• Working (3s • esc to interrupt)",
        "⠴ Thinking... (esc to cancel, 3s)",
        "Thinking... (esc to cancel, 3s)",
        "■■■■■⬝⬝⬝  esc interrupt",
        "⬝⬝⬝⬝⬝⬝⬝⬝ Rate limit [retrying in 33s attempt #5]",
    ];
    let places = [
        (Agent::ClaudeCode, "● It shows QUOTE then."),
        (Agent::ClaudeCode, "● It shows:\n  QUOTE"),
        (Agent::ClaudeCode, "● Bash(cat screen)\n  ⎿  QUOTE\n     QUOTE"),
        (Agent::ClaudeCode, "● QUOTE\n\n✻ Churned for 1s · done 4:11 AM"),
        (Agent::Codex, "• It shows QUOTE then."),
        (Agent::Codex, "• It shows:\n  QUOTE"),
        (Agent::Codex, "• Ran cat screen\n  └ QUOTE\n    QUOTE"),
        (Agent::Codex, "• QUOTE\n\n  Worked for <1s • 23:44"),
        (Agent::Codex, "\x1b[2m• \x1b[0mQUOTE"),
        (Agent::Codex, "› QUOTE"),
        (Agent::Gemini, "✦ QUOTE\n  QUOTE"),
        (Agent::Gemini, " > QUOTE\n\n│ QUOTE │"),
        (Agent::Opencode, "  ┃  QUOTE\n\n     QUOTE"),
    ];
    for (agent, place) in places {
        for quote in quotes {
            let lines = place.replace("QUOTE", quote);
            assert_eq!(describe(&below(agent, &lines)), "idle", "{agent}: {lines}");
        }
    }
}

#[test]
fn a_status_line_counts_however_much_hangs_below_it() {
    let list = "     ◻ Round the prices\n".repeat(30);
    for spinner in ["✽ Pondering…", "* Pondering… (5s)", "· Reading the cart (and its tests)…", "● Moseying…"]
    {
        let lines = format!("❯ Go\n\n{spinner}\n  ⎿  ◼ Read the cart\n{list}");
        assert_eq!(describe(&below(Agent::ClaudeCode, &lines)), "working", "{spinner}");
    }
    let queue = "  ↳ and then this\n".repeat(30);
    let lines = format!("• Working (1m 03s • esc to interrupt) · 1 background terminal\n\n• Messages\n{queue}");
    assert_eq!(describe(&below(Agent::Codex, &lines)), "working");
}

#[test]
fn a_status_line_of_an_earlier_turn_is_history() {
    for end in ["✻ Churned for 1m 8s", "  ⎿  Interrupted · What should Claude do instead?"] {
        assert_eq!(describe(&below(Agent::ClaudeCode, &format!("✽ Pondering…\n\n● Done.\n{end}"))), "idle", "{end}");
    }
}

#[test]
fn work_shows_where_the_input_box_is_not_known() {
    let shell_mode = "────────\n! ls\n────────\n  ⏸ manual mode on · esc to interrupt\n";
    assert_eq!(describe(&read(Agent::ClaudeCode, shell_mode, &[])), "working");
    let transcript = "● It shows:\n  esc to interrupt\n────────\n  Showing detailed transcript\n";
    assert_eq!(describe(&read(Agent::ClaudeCode, transcript, &[])), "unknown");
}

#[test]
fn a_sign_of_work_from_the_settings_counts_just_above_the_input_box() {
    let own = [Sign { agent: Agent::ClaudeCode, meaning: Meaning::Working, pattern: "Busy".parse().unwrap() }];
    let is_working =
        |above: &str| read(Agent::ClaudeCode, &format!("{above}\n────────\n❯\n────────\n"), &own).is_working;
    assert!(is_working("  Busy\n  a"));
    assert!(!is_working("  Busy\n  a\n  b\n  c\n  d"));
}

#[test]
fn an_error_that_a_tool_printed_or_an_answer_quoted_is_no_stop() {
    let errors = ["API Error: 429", "API Error: 500", "You've hit your limit · resets 3pm", "Credit balance too low"];
    let places = [
        "● Bash(curl shop)\n  ⎿  ERROR",
        "● Bash(curl shop \\\n\n      --fail)\n  ⎿  ERROR",
        "● Bash(curl shop)\n  ⎿  Fetching\n     ⎿  ERROR\n     ∷ ERROR",
        "● shop - fetch (MCP)(page: 1)\n  ⎿  ERROR",
        "● Web Search(\"429\")\n  ⎿  ERROR",
        "! curl shop\n  ⎿  ERROR",
        "● It printed:\n\n  ⎿  ERROR",
        "● It printed:\n\n  ● Bash(curl shop)\n  ⎿  ERROR",
        "● It printed:\n  ∷ ERROR\n  ⚠ Usage limit reached",
        "\x1b[38;5;231m●\x1b[39m It printed:\n  \x1b[38;5;153m⎿  ERROR",
        "\x1b[38;5;239m❯\x1b[39m Go\n\n  Ran 1 shell command\n\x1b[38;5;248m  ⎿  \x1b[39mERROR",
    ];
    for place in places {
        for error in errors {
            let lines = place.replace("ERROR", error);
            assert_eq!(describe(&below(Agent::ClaudeCode, &lines)), "idle", "{lines}");
        }
    }
}

#[test]
fn claude_codes_own_error_is_a_stop_whatever_it_follows() {
    for above in [
        "❯ Go",
        "❯ Run\n  Bash(curl shop)",
        "● Half an answer (so far)",
        "● Bash(curl shop)\n  ⎿  Done\n     at last",
        "● I will look.\n\n  Ran 1 shell command",
    ] {
        let screen = below(Agent::ClaudeCode, &format!("{above}\n  ⎿  API Error: 429"));
        assert_eq!(screen.limit.as_deref(), Some("API Error: 429"), "{above}");
    }
    for name in ["claude-limited-after-a-tool", "claude-limited-after-folded-tools"] {
        assert!(read_capture(name).limit.unwrap().starts_with("Credit balance too low"), "{name}");
        assert_eq!(read(Agent::ClaudeCode, &without_colours(name), &[]).limit, read_capture(name).limit, "{name}");
    }
}

#[test]
fn a_floating_dialog_has_its_own_title_and_not_a_key_from_the_answer_behind_it() {
    assert_eq!(read_capture("opencode-dialog-over-a-table").prompt.unwrap().text, "Commands");
    assert_eq!(read_capture("opencode-dialog-help").prompt.unwrap().text, "Help");
}

#[test]
fn a_question_right_above_options_with_no_numbers_is_not_one_of_them() {
    let prompt = read_capture("claude-permission-unnumbered").prompt.unwrap();
    assert_eq!(prompt.options, ["No", "Yes"]);
    assert!(prompt.text.ends_with("Do you want to proceed?"), "{}", prompt.text);
}

#[test]
fn boxes_to_tick_come_with_a_way_to_finish() {
    let prompt = |name| read_capture(name).prompt.unwrap();
    let keys = |name| prompt(name).keys.into_iter().map(|answer| answer.label).collect::<Vec<_>>();
    assert_eq!(
        prompt("claude-question-boxes").options[2..],
        ["[ ] Types: About Types", "[ ] Type something else", "Submit"]
    );
    assert_eq!(prompt("claude-question-boxes").own_words(), Some(3));
    assert_eq!(prompt("claude-question-tabs").options[3], "Next");
    assert_eq!(prompt("gemini-question-boxes-scrolled-on-2").options[1..], ["[x] mine", "Done: Finish selection"]);
    assert_eq!(keys("gemini-question-boxes-scrolled-on-2").len(), 2);
    assert_eq!(keys("opencode-question-boxes"), ["Next"]);
    assert_eq!(keys("opencode-dialog-answers"), ["Submit"]);
}

#[test]
fn a_countdown_or_a_tick_on_a_tab_makes_no_new_prompt() {
    for (name, before, after) in
        [("claude-permission-countdown", "1:57", "1:56"), ("claude-question-tabs", "Checks ✔", "Checks")]
    {
        let screen = without_colours(name);
        assert!(screen.contains(before));
        assert_eq!(read(Agent::ClaudeCode, &screen.replace(before, after), &[]), read(Agent::ClaudeCode, &screen, &[]));
    }
}

#[test]
fn an_input_box_has_all_its_lines() {
    for agent in ["claude", "codex", "gemini"] {
        let typed = read_capture(&format!("{agent}-typed-lines")).typed;
        assert!(typed.starts_with("first line 1 2") && typed.ends_with("39 40\n\nthird"), "{agent}: {typed}");
    }
    for name in ["claude-typed-shell", "codex-typed-shell"] {
        assert_eq!(read_capture(name).typed, "! echo one");
    }
}

fn long_command() -> String {
    (1..=41).map(|number| format!("touch file-{number}.txt")).collect::<Vec<_>>().join("\n")
}

fn with_the_log(name: &str, calls: &[Value]) -> Option<Prompt> {
    let request = |arguments: &Value| Request { tool: "Tool".into(), arguments: arguments.to_string().into() };
    let requests: Vec<Request> = calls.iter().map(request).collect();
    whole_from_log(name.split('-').next().unwrap().parse().unwrap(), &capture(name), &[], &requests)
}

#[test]
fn the_log_makes_a_cut_prompt_whole() {
    let long = long_command();
    let plan: String = (1..=60).map(|step| format!("{step}. Step **{step}** of `it`\n")).collect();
    let edit = json!({"file_path": "/a/e.txt", "old_string": "old line 30", "new_string": long});
    for (name, call, whole) in [
        ("claude-permission-cut", json!({"command": long}), long.as_str()),
        ("codex-permission-cut", json!({"cmd": long}), &long),
        ("opencode-permission-cut", json!({"command": long}), &long),
        ("claude-permission-cut-file", json!({"file_path": "/a/big.txt", "content": long}), &long),
        ("claude-permission-cut-edit", edit, &long),
        ("claude-question-plan-cut", json!({"plan": plan}), plan.trim()),
        ("claude-question-plan-inline-cut", json!({"plan": plan}), plan.trim()),
    ] {
        let cut = read_capture(name).prompt.unwrap();
        let prompt = with_the_log(name, &[json!({"command": "ls"}), call]).expect(name);
        assert!(prompt.text.contains(whole) && prompt.is_same_as(&cut), "{name}: {prompt:?}");
        assert!(prompt.may_choose(0) && !cut.may_choose(0), "{name}");
    }
}

#[test]
fn a_call_that_may_be_another_does_not() {
    let long = long_command();
    let name = "claude-permission-cut";
    assert_eq!(with_the_log(name, &[json!({"command": long.replace("file-35", "other")})]), None);
    assert_eq!(with_the_log(name, &[json!({"command": long}), json!({"command": format!("rm a\n{long}")})]), None);
    assert_eq!(with_the_log(name, &[json!({"file_path": "/a/script.sh", "content": long})]), None);
    let hiding = with_the_log(name, &[json!({"command": format!("rm a\r\u{202e}\n{long}")})]).unwrap();
    assert!(hiding.text.contains(r"rm a\r\u{202e}"), "{}", hiding.text);
}
