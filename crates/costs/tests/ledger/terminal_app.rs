//! The terminal app's database, made here from its documented tables.

use forge_costs::terminal_app::{Imported, import};
use forge_model::spend::GroupBy;
use forge_testkit::{Scratch, transcript_line};
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use crate::{NOON, report, store, totals};

const DATABASE: &str = "
    CREATE TABLE api_calls (id INTEGER PRIMARY KEY, timestamp TEXT, worker_id TEXT, session_id TEXT, model TEXT,
        input_tokens INTEGER, output_tokens INTEGER, cache_creation_tokens INTEGER, cache_read_tokens INTEGER,
        cost_usd REAL, bead_id TEXT, event_type TEXT);
    WITH starts (at) AS (VALUES ('2026-02-01T10:00:00.5+00:00'), ('2026-02-03T10:00:00+00:00')),
        lines (worker, session, output, bead, kind) AS (VALUES
            ('whole', 'a', 1, NULL, 'assistant'), ('whole', 'a', 2, NULL, 'assistant'), ('whole', 'a', 30, 'x-1', 'result'),
            ('cut-short', 'b', 400, NULL, 'assistant'), ('still-logged', 's1', 5000, NULL, 'result'))
    INSERT INTO api_calls SELECT NULL, at, worker, session, 'claude-sonnet-4-5', 0, output, 0, 0, 0.5, bead, kind FROM starts, lines";

#[tokio::test]
async fn copies_and_parts_are_left_out_and_the_file_is_untouched() {
    let scratch = Scratch::default();
    let file = scratch.write("old/costs.db", "");
    let mut connection = SqliteConnectOptions::new().filename(&file).connect().await.unwrap();
    sqlx::raw_sql(DATABASE).execute(&mut connection).await.unwrap();
    sqlx::Connection::close(connection).await.unwrap();
    let before = std::fs::read(&file).unwrap();
    scratch.write("claude/projects/p/s1.jsonl", transcript_line("m", NOON, 5_000));

    for _ in 0..2 {
        assert_eq!(import(&store(&scratch), &file).await, Ok(Imported { rows: 10, distinct: 3, undated: 0 }));
        assert_eq!(totals(&scratch).await.output_tokens, 5_430);
    }
    assert_eq!(report(&scratch, GroupBy::Day).await.rows[0].key, "2026-02-01");
    assert_eq!(report(&scratch, GroupBy::Bead).await.rows[1].key, "x-1");
    assert_eq!((std::fs::read(&file).unwrap(), scratch.path("old").read_dir().unwrap().count()), (before, 1));

    let wrong = import(&store(&scratch), &scratch.write("old/notes.db", "not a database, but somebody's")).await;
    assert!(wrong.unwrap_err().contains("not a database"));
}
