//! A `forge.db` of format 7, as FORGE wrote it from the recorded runs, and from one more call whose logs are gone:
//! a worker's log had only its estimate, and its transcript only the true counts, of $0.0405.

use forge_model::spend::GroupBy;
use forge_testkit::Scratch;
use sqlx::{AssertSqlSafe, Connection};

use crate::{counts, recorded, rows, totals};

/// By its read positions, all of the logs have been read to their ends.
async fn old_database(runs: &[&str]) -> Scratch {
    let scratch = Scratch::default();
    runs.iter().for_each(|run| recorded::place(&scratch, run));
    recorded::load(&scratch, "format-7.sql", "forge.db").await;
    let mut connection = recorded::open(&scratch.path("forge.db")).await;
    let moved = sqlx::query("UPDATE logs SET path = replace(path, '/scratch', ?), modified_nanos = ?");
    let moved = moved.bind(scratch.path("").display().to_string()).bind(recorded::WRITTEN_AT.as_nanos() as i64);
    moved.execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    scratch
}

#[tokio::test]
async fn calls_whose_logs_remain_come_out_right() {
    let scratch = old_database(&["gateway", "gateway-stream", "bedrock", "codex"]).await;
    let by_model = ["claude-sonnet-4-6 8 0.324027", "gpt-6.1-sol 6 3", "us.anthropic.claude-sonnet-4-6 1 3.3000165"];
    assert_eq!(rows(&scratch, GroupBy::Model).await, by_model);
    let by_bead = ["shop-a1 3 0.121509", "shop-b2 4 0.162018", "shop-c3 2 1", "unattributed 6 5.3405165"];
    assert_eq!(rows(&scratch, GroupBy::Bead).await, by_bead);
}

#[tokio::test]
async fn nothing_is_lost_where_the_logs_are_gone() {
    async fn sizes(scratch: &Scratch) -> Vec<i64> {
        let mut connection = recorded::open(&scratch.path("forge.db")).await;
        let mut sizes = Vec::new();
        for table in ["calls", "links", "chats", "chat_records"] {
            let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {table}")));
            sizes.push(count.fetch_one(&mut connection).await.unwrap());
        }
        sizes
    }
    let scratch = old_database(&[]).await;
    let before = sizes(&scratch).await;
    // Only the estimate in the worker's log no longer counts, since the transcript's record of that call does.
    assert_eq!(counts(totals(&scratch).await), [22, 1_866_009, 124_008, 0, 720_000]);
    assert_eq!(sizes(&scratch).await, before);
    assert!(before.iter().all(|&rows| rows > 0));
}

#[tokio::test]
async fn lines_that_were_known_by_their_places_do_not_count_again() {
    let call = "{\"usage\":{\"output_tokens\":1}}";
    let total = "{\"session_id\":\"s:1\",\"modelUsage\":{\"m:8b\":{\"outputTokens\":10}}}";
    let dated = "{\"timestamp\":\"2026-10-01T12:00:00Z\",\"usage\":{\"output_tokens\":100}}";
    // The keys that format 7 has for these lines, after a first line that is now cut off.
    let old_calls = "
        INSERT INTO contexts VALUES (901, NULL, 'unknown', NULL, NULL, 0, 0, 0, 1, 0), (902, 's:1', 'm:8b', NULL, 'claude-code', 0, 0, 0, 2, 0);
        INSERT INTO calls (key, at, context, input, output, cache_write_5m, cache_write_1h, cache_read, web_searches, worker) VALUES
            ('log:w:9:9d3e25c1', 1798760575000, 901, 0, 1, 0, 0, 0, 0, 'w'),
            ('log:w:39:9d3e25c1', 1798760575000, 901, 0, 1, 0, 0, 0, 0, 'w'),
            ('log:s:1:69:cf3cda46:m:8b', 1798760575000, 902, 0, 10, 0, 0, 0, 0, 'w'),
            ('log:w:1790856000000000000:fbd7479b', 1790856000000, 901, 0, 100, 0, 0, 0, 0, 'w')";
    let scratch = old_database(&[]).await;
    let mut connection = recorded::open(&scratch.path("forge.db")).await;
    sqlx::raw_sql(old_calls).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    let before = totals(&scratch).await;
    scratch.write("forge/logs/w.log", [call, call, total, dated, ""].join("\n"));
    assert_eq!(counts(totals(&scratch).await), counts(before));
    scratch.append("forge/logs/w.log", [call, ""].join("\n"));
    assert_eq!(totals(&scratch).await.calls, before.calls + 1);
}
