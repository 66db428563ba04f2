//! Listing, searching, reading and correcting conversations.

use std::fs;
use std::path::Path;

use forge_testkit::{Scratch, Served, bead, eventually, json_lines, sample};
use serde_json::{Value, json};

use crate::{NAME, check_failure, column, forge, json, scratch};

const LOG: &str = "home/.claude/projects/code/talk.jsonl";
/// It has the form of a GitHub token, and is none.
const TOKEN: &str = concat!("ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LzXc9V");

/// Writes a Claude Code transcript, with a second between its records.
struct Talk<'a> {
    scratch: &'a Scratch,
    id: &'a str,
    second: u32,
}

impl Talk<'_> {
    fn add(&mut self, kind: &str, content: Value) -> &mut Self {
        self.second += 1;
        let id = format!("{}-{}", self.id, self.second);
        let usage = (kind == "assistant").then(|| json!({"input_tokens": 0, "output_tokens": 100_000}));
        let line = json!({
            "type": kind, "sessionId": self.id, "cwd": self.scratch.path("code"), "requestId": id,
            "timestamp": format!("2026-10-01T12:{:02}:{:02}Z", self.second / 60, self.second % 60),
            "message": {"id": id, "model": "claude-sonnet-5-6", "usage": usage, "content": content},
        });
        self.scratch.append(&LOG.replace("talk", self.id), json_lines(&[line]));
        self
    }

    fn prompt(&mut self, text: &str) -> &mut Self {
        self.add("user", json!(text))
    }

    fn say(&mut self, text: &str) -> &mut Self {
        self.add("assistant", json!([{"type": "text", "text": text}]))
    }

    fn tool(&mut self, name: &str, input: Value, output: &str) -> &mut Self {
        let id = format!("tool-{}", self.second);
        self.add("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]));
        self.add("user", json!([{"type": "tool_result", "tool_use_id": id, "content": output}]))
    }
}

/// Two turns, on `shop-a` for $5 and on `shop-b` for $2, and another conversation on nothing.
fn talked() -> Scratch {
    let scratch = scratch();
    scratch.write_beads("code", &["shop-a", "shop-b", "shop-c"].map(|id| bead(id, "in_progress", &[])));
    Talk { scratch: &scratch, id: "talk", second: 0 }
        .prompt(&format!("Round the totals, with {TOKEN}"))
        .tool("mcp__beads__claim", json!({"issue_id": "shop-a"}), "{}")
        .say("I will look.")
        .tool("Edit", json!({"file_path": "src/cart.rs", "old_string": "a\nb\n", "new_string": "a\nc\n"}), "Edited")
        .tool("Bash", json!({"command": "env"}), &format!("GH={TOKEN}\n\x1b[31mOverflow\x1b[m in Größe"))
        .say("It is <b>rounded</b>.")
        .prompt("Next")
        .tool("Bash", json!({"command": "bd update shop-b --claim"}), "✓ Updated issue: shop-b")
        .say("Done.");
    Talk { scratch: &scratch, id: "other", second: 100 }.prompt("What is a cart?").say("A basket for totals.");
    scratch
}

fn ids(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let found = json(scratch, &[&["conversations"], flags].concat());
    column(&found["conversations"], "id").into_iter().map(Into::into).collect()
}

fn dollars(scratch: &Scratch, by: &str) -> Value {
    let rows = json(scratch, &["costs", "--by", by])["rows"].take();
    let row = |row: &Value| (row["key"].as_str().unwrap().to_owned(), row["cost_usd"].clone());
    Value::Object(rows.as_array().unwrap().iter().map(row).collect())
}

fn bytes_under(path: &Path) -> Vec<u8> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| bytes_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read(path).unwrap(),
    }
}

#[test]
fn each_bead_gets_its_stretch_and_each_turn_its_cost() {
    let scratch = talked();
    assert_eq!(dollars(&scratch, "bead"), json!({"shop-a": 5.0, "shop-b": 2.0, "unattributed": 1.0}));
    assert_eq!(dollars(&scratch, "conversation"), json!({"talk": 7.0, "other": 1.0}));
    let shown = json(&scratch, &["conversations", "show", "ta"]);
    assert_eq!(
        json!([shown["workspace"], shown["beads"], shown["totals"]["cost_usd"]]),
        json!(["code", ["shop-a", "shop-b"], 7.0])
    );
    assert_eq!(column(&shown["stretches"], "source"), ["claim", "claim"]);
    assert!(shown["resume_command"].as_str().unwrap().ends_with("code && claude --resume talk"));
    let messages = &shown["messages"];
    assert_eq!(
        column(messages, "role"),
        ["user", "tool", "assistant", "tool", "tool", "assistant", "user", "tool", "assistant"]
    );
    assert_eq!([&messages[0]["totals"]["cost_usd"], &messages[6]["totals"]["cost_usd"]], [5.0, 2.0]);
    assert_eq!(messages[3]["tool"]["diff"], "@@ src/cart.rs\n a\n-b\n+c\n");
    assert_eq!(messages[4]["tool"]["output"], "GH=[secret]\nOverflow in Größe");

    let texts = |flag| json(&scratch, &["conversations", "show", "talk", flag])["messages"].take();
    assert_eq!(
        column(&texts("--brief"), "text"),
        ["Round the totals, with [secret]", "It is <b>rounded</b>.", "Next", "Done."]
    );
    assert_eq!(column(&texts("--find=OVERFLOW"), "text"), ["env"]);
    check_failure(
        &scratch,
        &["conversations", "show", "x"],
        1,
        "error: There is no conversation x; `forge conversations` lists them",
    );
}

#[test]
fn a_search_finds_what_was_said_run_and_edited_and_each_filter_narrows_it() {
    let scratch = talked();
    assert_eq!(ids(&scratch, &[]), ["other", "talk"]);
    for (flag, expected) in [
        ("--search=total", &["other", "talk"][..]),
        ("--search=totals OVERFLOW", &["talk"]),
        ("--search=größe", &["talk"]),
        ("--search=cart.rs", &["talk"]),
        ("--search=basket overflow", &[]),
        ("--search=\" OR NEAR(*", &[]),
        ("--search=-", &[]),
        ("--file=CART.rs", &["talk"]),
        ("--bead=shop-b", &["talk"]),
        ("--agent=codex", &[]),
        ("--workspace=code", &["other", "talk"]),
        ("--since=2026-10-03", &[]),
        ("--limit=1", &["other"]),
    ] {
        assert_eq!(ids(&scratch, &[flag]), expected, "{flag}");
    }
    fs::create_dir(scratch.path("empty")).unwrap();
    assert_eq!(ids(&scratch, &["../empty"]), [""; 0]);
    assert_eq!(
        json(&scratch, &["conversations", "--search=overflow"])["conversations"][0]["excerpt"],
        "GH=[secret] Overflow in Größe"
    );

    Talk { scratch: &scratch, id: "other", second: 200 }.say("An overflow too.");
    assert_eq!(ids(&scratch, &["--search=basket overflow"]), ["other"]);
}

#[test]
fn a_secret_is_neither_shown_nor_found_nor_stored() {
    let scratch = talked();
    let start = &TOKEN[4..20];
    assert_eq!(ids(&scratch, &["--search", start]), [""; 0]);
    assert_eq!(json(&scratch, &["conversations", "show", "talk", "--find", start])["messages"], json!([]));
    assert!(
        !(forge(&scratch, &["conversations", "show", "talk"]) + &forge(&scratch, &["conversations"])).contains(start)
    );
    let stored = String::from_utf8_lossy(&bytes_under(&scratch.path("home/.forge"))).to_lowercase();
    assert!(stored.contains("verflow") && !stored.contains(&start[4..].to_lowercase()));
}

#[test]
fn a_password_in_the_form_of_an_id_is_not_stored_and_its_change_still_shows() {
    let scratch = scratch();
    let edit = json!({"file_path": ".env", "old_string": "DB_PASSWORD=old-rose", "new_string": "DB_PASSWORD=new-rose"});
    Talk { scratch: &scratch, id: "talk", second: 0 }.prompt("Use PGPASSWORD=Blue-rose42").tool("Edit", edit, "Edited");
    let diff = &json(&scratch, &["conversations", "show", "talk"])["messages"][1]["tool"]["diff"];
    assert_eq!(diff, "@@ .env\n-DB_PASSWORD=[secret]\n+DB_PASSWORD=[secret]\n");
    assert_eq!(ids(&scratch, &["--search=use"]), ["talk"]);
    assert!(!String::from_utf8_lossy(&bytes_under(&scratch.path("home/.forge"))).contains("rose"));
}

#[test]
fn words_are_found_in_any_script_and_in_any_argument() {
    let scratch = talked();
    let long_name = "shouldReturnEmptyListWhenTheCartHasNoItemsAtAll";
    Talk { scratch: &scratch, id: "more", second: 200 }
        .prompt(&format!("किताब தமிழ் วันนี้อากาศดี round_totals {long_name} HALF"))
        .tool("Grep", json!({"pattern": "x", "path": "birds"}), &format!("{0} walrus {0}", "word ".repeat(4_000)))
        .tool("ExitPlanMode", json!({"plan": "Step. ".repeat(500) + "gannet"}), "Approved");
    let log = LOG.replace("talk", "more");
    scratch.write(&log, fs::read_to_string(scratch.path(&log)).unwrap().replace("HALF", r"\ud83d").replace('\n', "\r"));
    for word in ["किताब", "தமிழ்", "อากาศ", "round_tot", "shouldReturn", long_name, "birds", "walrus", "gannet"]
    {
        assert_eq!(ids(&scratch, &["--search", word]), ["more"], "{word}");
    }
    assert_eq!(forge(&scratch, &["conversations", "--search=nowhere"]), "No conversation matches.");
}

#[test]
fn the_index_forgets_when_it_is_told_to_and_when_a_log_is_gone() {
    let scratch = talked();
    assert_eq!(ids(&scratch, &["--search=overflow"]), ["talk"]);
    forge(&scratch, &["conversations", "forget"]);
    assert!(!String::from_utf8_lossy(&bytes_under(&scratch.path("home/.forge"))).contains("verflow"));
    Talk { scratch: &scratch, id: "talk", second: 200 }.say("Afterwards.");
    let found = json(&scratch, &["conversations", "--search=overflow"]);
    assert_eq!(found["conversations"], json!([]));
    assert!(column(&found["warnings"], "message")[0].contains("reindex"));
    assert_eq!(ids(&scratch, &["--search=afterwards"]), ["talk"]);
    let moved = scratch.write(&LOG.replace("code", "moved"), "");
    fs::rename(scratch.path(LOG), &moved).unwrap();
    assert_eq!(ids(&scratch, &["--search=overflow"]), [""; 0]);
    fs::rename(moved, scratch.path(LOG)).unwrap();
    forge(&scratch, &["conversations", "reindex"]);
    assert_eq!(ids(&scratch, &["--search=overflow"]), ["talk"]);

    fs::remove_file(scratch.path(LOG)).unwrap();
    assert_eq!(ids(&scratch, &["--search=overflow"]), [""; 0]);
    let shown = json(&scratch, &["conversations", "show", "talk"]);
    assert_eq!(json!([shown["has_log"], shown["messages"], shown["beads"]]), json!([false, [], ["shop-a", "shop-b"]]));
    assert!(column(&shown["warnings"], "message")[0].starts_with("Its log is gone"));
}

#[test]
fn a_correction_moves_the_spend_until_it_is_dropped() {
    let scratch = talked();
    forge(&scratch, &["conversations", "correct", "talk", "--stretch=1", "--bead=shop-c"]);
    forge(&scratch, &["conversations", "correct", "other", "--bead=shop-b"]);
    assert_eq!(dollars(&scratch, "bead"), json!({"shop-c": 5.0, "shop-b": 3.0}));
    forge(&scratch, &["conversations", "correct", "talk", "--none"]);
    assert_eq!(dollars(&scratch, "bead"), json!({"unattributed": 7.0, "shop-b": 1.0}));
    forge(&scratch, &["conversations", "correct", "talk", "--automatic"]);
    assert_eq!(dollars(&scratch, "bead"), json!({"shop-a": 5.0, "shop-b": 3.0}));
    check_failure(
        &scratch,
        &["conversations", "correct", "talk", "--bead=shop-z"],
        1,
        "error: There is no task shop-z in code",
    );
}

#[test]
fn a_bead_that_a_prompt_named_stays_when_its_workspace_is_not_being_read() {
    let scratch = talked();
    Talk { scratch: &scratch, id: "named", second: 300 }.prompt("Do shop-c in utf-8").say("Done.");
    assert_eq!(dollars(&scratch, "bead")["shop-c"], 1.0);
    fs::remove_dir_all(scratch.path("code/.beads")).unwrap();
    assert_eq!(dollars(&scratch, "bead")["shop-c"], 1.0);
}

#[test]
fn a_server_follows_a_conversation_and_finds_its_new_words() {
    let scratch = talked();
    let served = Served::start(scratch.command(NAME).current_dir(scratch.path("code")));
    assert_eq!(column(&served.json("costs?by=bead")["rows"], "key"), ["shop-a", "shop-b", "unattributed"]);
    assert_eq!(column(&served.json("conversations/talk?limit=1")["messages"], "text"), ["Done."]);
    Talk { scratch: &scratch, id: "talk", second: 200 }.say("Afterwards.");
    assert_eq!(column(&served.json("conversations/talk?limit=2")["messages"], "text"), ["Done.", "Afterwards."]);
    eventually("it is found", || (served.json("conversations?search=afterwards")["total"] == 1).then_some(()));
}

#[test]
fn each_agents_recorded_conversation_is_read_and_found() {
    let scratch = scratch();
    scratch.write_beads("code", &[]);
    for (from, to) in [
        ("claude/projects", ".claude"),
        ("codex/sessions", ".codex"),
        ("gemini/tmp", ".gemini"),
        ("opencode/opencode.db", ".local/share/opencode"),
    ] {
        let home = scratch.path("home").join(to);
        fs::create_dir_all(&home).unwrap();
        assert!(
            std::process::Command::new("cp")
                .arg("-R")
                .arg(sample(&format!("agent-logs/{from}")))
                .arg(home)
                .status()
                .unwrap()
                .success()
        );
    }
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let found = ids(&scratch, &["--agent", agent, "--search=README.md files"]);
        let shown = json(&scratch, &["conversations", "show", found.last().expect(agent)]);
        let messages = shown["messages"].as_array().unwrap();
        assert!(
            messages[0]["role"] == "user" && messages[0]["text"].as_str().unwrap().contains("List the files."),
            "{shown}"
        );
        let outputs: Vec<&str> = messages.iter().filter_map(|message| message["tool"]["output"].as_str()).collect();
        assert!(outputs[0].contains("README.md") && messages.last().unwrap()["text"] == "Done.", "{shown}");
        let of_turns: u64 = messages.iter().filter_map(|message| message["totals"]["calls"].as_u64()).sum();
        assert_eq!(shown["totals"]["calls"], of_turns, "{agent}");
    }
    let delegated = json(&scratch, &["conversations", "show", "e30e502c"])["messages"][2].take();
    assert_eq!(delegated["tool"]["name"], "Agent");
    assert_eq!(
        column(&delegated["subagents"][0]["messages"], "text"),
        ["List the files.", "I will look.", "ls", "Done."]
    );
}
