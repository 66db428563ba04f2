//! From a Ringmaster database to cards.

use std::fs;

use forge_testkit::Scratch;
use serde_json::json;
use sqlx::ConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection};

use crate::{check_failure, column, forge, json, read_lines, scratch};

const IMPORT: [&str; 5] = ["import", "--from-ringmaster", "../ringmaster.db", "--project", "shop"];

/// While the connection is open, the rows are only in the write-ahead log, as when Ringmaster is running.
async fn running_ringmaster(scratch: &Scratch) -> SqliteConnection {
    fs::create_dir(scratch.path("code")).unwrap();
    let options = SqliteConnectOptions::new().filename(scratch.path("ringmaster.db")).create_if_missing(true);
    let mut connection = options.connect().await.unwrap();
    sqlx::raw_sql(include_str!("../fixtures/ringmaster.sql")).execute(&mut connection).await.unwrap();
    connection
}

#[tokio::test]
async fn a_project_comes_with_its_asks_and_attempts_and_only_once() {
    let scratch = scratch();
    let _ringmaster = running_ringmaster(&scratch).await;
    let database = || ["ringmaster.db", "ringmaster.db-wal"].map(|file| fs::read(scratch.path(file)).unwrap());
    let before = database();
    let result = json(&scratch, &IMPORT);
    assert!(
        result["done"][0]
            .as_str()
            .unwrap()
            .ends_with("8 cards and 3 decisions and questions added, 0 left as they were")
    );
    let cautions = result["cautions"].to_string();
    for words in
        ["waits waits for far of another", "c-d1 is left out", "1 card: below", "1 card: taken", "1 card: done"]
    {
        assert!(cautions.contains(words), "{words}: {cautions}");
    }

    for words in ["waits waits for far-d1 of another", "free waited for the question a-q1", "answer was: Adopt it"] {
        assert!(cautions.contains(words), "{words}: {cautions}");
    }

    let in_state = |state| column(&json(&scratch, &["tasks", "--state", state])["tasks"], "id").join(" ");
    assert_eq!(["ready", "active", "draft", "done"].map(in_state), ["free epic", "taken", "large", "done"]);
    let free = json(&scratch, &["task", "show", "free"]);
    assert_eq!((&free["labels"], &free["comments"][0]["text"]), (&json!(["rust"]), &json!("Mind the cents")));
    assert_eq!(free["notes"], "Its last attempt failed: Timed out");
    let cards = read_lines(&scratch, "code/.ringmaster/tasks.jsonl");
    let written = cards.iter().find(|card| card["id"] == "free").unwrap();
    assert_eq!([&written["attempts"], &written["max_attempts"]], [2, 3]);
    assert_eq!(json(&scratch, &["task", "show", "done"])["closed_at"], "2026-01-28T10:00:00.123456Z");
    assert!(!format!("{cards:?}").contains("s3cret"));
    let items = json(&scratch, &["attention"])["items"].clone();
    assert_eq!(column(&items, "kind"), ["decision", "question"]);
    assert_eq!((&items[0]["ask"]["options"], &items[1]["ask"]["default"]), (&json!(["Up", "Down"]), &json!("VAT")));

    forge(&scratch, &["answer", "a-d1", "Up"]);
    forge(&scratch, &["task", "close", "free"]);
    let files = || {
        ["tasks", "epics", "decisions", "questions"]
            .map(|name| read_lines(&scratch, &format!("code/.ringmaster/{name}.jsonl")))
    };
    let changed_here = files();
    assert!(forge(&scratch, &IMPORT).ends_with("0 cards and 0 decisions and questions added, 11 left as they were"));
    assert_eq!(files(), changed_here);
    assert_eq!(json(&scratch, &["task", "show", "asked"])["state"], "ready");
    assert!(database() == before);
}

#[tokio::test]
async fn a_wrong_file_or_project_leaves_nothing_behind() {
    let scratch = scratch();
    let mut ringmaster = running_ringmaster(&scratch).await;
    let which = "error: Give --project the name or the id of one of its projects: Shop (p1) or Other (p2)";
    check_failure(&scratch, &IMPORT[..3], 1, which);
    let text = scratch.write("notes.txt", "Not a database, though long enough to have a header");
    let unreadable = format!("error: {} cannot be read: file is not a database", text.display());
    check_failure(&scratch, &["import", "--from-ringmaster", text.to_str().unwrap()], 1, &unreadable);
    assert!(!scratch.path("code/.ringmaster").exists());

    let here = sqlx::query("UPDATE projects SET repo_url = ? WHERE id = 'p2'")
        .bind(scratch.path("code").display().to_string());
    here.execute(&mut ringmaster).await.unwrap();
    assert!(forge(&scratch, &IMPORT[..3]).starts_with("Imported Other into"));
}
