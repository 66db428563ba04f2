//! Brings the index up to date with the logs, a step at a time.

use std::collections::HashMap;

use forge_agents::programs;
use forge_host::follow::Position;
use forge_model::conversation::Log;
use forge_model::ids::SubagentId;
use forge_store::conversations::KnownLog;
use futures::channel::mpsc;
use futures::{StreamExt, future, stream};
use sqlx::{Connection, QueryBuilder, SqliteConnection};

use super::database::{Index, Result};
use super::pieces::{self, News, Piece};

/// In bytes of logs. A step holds the lock, and its words in memory.
const STEP_SIZE: u64 = 64 << 20;
const MOST_OF_ONE_LOG: usize = 16 << 20;
/// So many logs' words wait for SQLite, whose one thread sets the pace.
const READ_AHEAD: usize = 4;
/// What a conversation in a database counts as.
const SESSION_SIZE: u64 = 1 << 20;

/// Conversation, subagent and file.
type Key = (String, String, String);

fn key_of(Log { thread, file, .. }: &Log) -> Key {
    (thread.conversation.to_string(), thread.subagent.as_ref().map_or("", SubagentId::as_str).into(), file.clone())
}

/// It differs once the log has changed. `None` for one that has gone.
fn version_of(KnownLog { log, read }: &KnownLog) -> Option<String> {
    let read = (*read)?;
    Some(match programs::of(log.agent).database() {
        Some(_) => log.revision.to_string(),
        None => format!("{}:{}", read.size, read.modified_nanos),
    })
}

/// A log with something new in it.
struct Due {
    log: Log,
    version: String,
    from: Position,
    size: u64,
}

impl Index {
    /// Reads some of what is new in `logs`, on so many threads, and drops what it has of any others.
    /// It says how many logs are left to read.
    pub async fn step(&self, logs: &[KnownLog], threads: usize) -> Result<usize> {
        let turn = self.turn().await?;
        let mut connection = self.writer(&turn).await?;
        let select = sqlx::query_as::<_, (i64, String, String, String, Option<String>, u64, u64, u32, bool)>(
            "SELECT id, conversation, subagent, file, version, offset, lines, checksum, was_forgotten FROM logs",
        );
        let mut indexed = HashMap::new();
        let mut forgotten = HashMap::new();
        for (id, conversation, subagent, file, version, offset, lines, checksum, was_forgotten) in
            select.fetch_all(&mut connection).await?
        {
            let position = Position { offset, lines, checksum };
            if was_forgotten {
                forgotten.insert((conversation.clone(), subagent.clone()), position);
            }
            indexed.insert((conversation, subagent, file), (id, version, position));
        }
        let mut due = Vec::new();
        for known in logs {
            let Some(version) = version_of(known) else { continue };
            let key = key_of(&known.log);
            // What was forgotten of a log stays so when its file is moved.
            let moved = || Some((0, None, *forgotten.get(&(key.0.clone(), key.1.clone()))?));
            let (_, read_as, from) = indexed.remove(&key).or_else(moved).unwrap_or_default();
            if read_as.as_ref() != Some(&version) {
                let unread = known.read.map_or(0, |read| read.size.saturating_sub(from.offset));
                let size = if programs::of(known.log.agent).database().is_some() { SESSION_SIZE } else { unread };
                due.push(Due { log: known.log.clone(), version, from, size: size.min(MOST_OF_ONE_LOG as u64) });
            }
        }
        let mut left = due.len();
        let mut size = 0;
        due.retain(|one| {
            size += one.size;
            size <= STEP_SIZE
        });

        let mut transaction = connection.begin().await?;
        for (id, ..) in indexed.into_values() {
            drop_contents(&mut transaction, id).await?;
            sqlx::query("DELETE FROM logs WHERE id = ? AND NOT was_forgotten")
                .bind(id)
                .execute(&mut *transaction)
                .await?;
        }
        let read = |one: Due| {
            let scanner = self.scanner.clone();
            forge_host::blocking(move || {
                // The ledger warns of a log that cannot be read. It is tried again when it changes.
                let unread = News { reached: one.from, is_at_the_end: true, ..News::default() };
                (pieces::read(&one.log, one.from, MOST_OF_ONE_LOG, &scanner).unwrap_or(unread), one)
            })
        };
        let (sender, all_read) = mpsc::channel(READ_AHEAD);
        let reading = stream::iter(due).map(read).buffer_unordered(threads).map(Ok).forward(sender);
        // The reading fails only once the writing has.
        let (_, finished) = future::join(reading, put_all(&mut transaction, all_read)).await;
        left -= finished?;
        transaction.commit().await?;
        connection.close().await?;
        Ok(left)
    }

    /// Deletes all that it holds. Of these logs it will read only what is added to them.
    pub async fn forget(&self, logs: &[KnownLog]) -> Result<()> {
        let turn = self.turn().await?;
        self.remove_files(&turn)?;
        let mut connection = self.writer(&turn).await?;
        let mut transaction = connection.begin().await?;
        for known in logs {
            let Some(read) = known.read else { continue };
            let end = Position { offset: read.offset, lines: read.lines, checksum: read.checksum };
            put_log(&mut transaction, &known.log, version_of(known), end).await?;
        }
        sqlx::query("UPDATE logs SET was_forgotten = 1").execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(connection.close().await?)
    }
}

async fn put_log(
    connection: &mut SqliteConnection,
    log: &Log,
    version: Option<String>,
    at: Position,
) -> sqlx::Result<i64> {
    let (conversation, subagent, file) = key_of(log);
    let insert = sqlx::query_scalar(
        "INSERT INTO logs (conversation, subagent, file, version, offset, lines, checksum) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
         ON CONFLICT DO UPDATE SET (version, offset, lines, checksum) = (?4, ?5, ?6, ?7) RETURNING id",
    );
    let insert = insert.bind(conversation).bind(subagent).bind(file).bind(version);
    insert.bind(at.offset as i64).bind(at.lines as i64).bind(at.checksum).fetch_one(connection).await
}

async fn drop_contents(connection: &mut SqliteConnection, log: i64) -> sqlx::Result<()> {
    let delete = sqlx::query(
        "DELETE FROM words WHERE rowid IN (SELECT id FROM pieces WHERE log = ?1);
         DELETE FROM pieces WHERE log = ?1; DELETE FROM edited_files WHERE log = ?1",
    );
    delete.bind(log).execute(connection).await.map(drop)
}

/// It says how many of the logs were read to their ends.
async fn put_all(connection: &mut SqliteConnection, mut all_read: mpsc::Receiver<(News, Due)>) -> sqlx::Result<usize> {
    let mut finished = 0;
    while let Some((news, due)) = all_read.next().await {
        finished += usize::from(news.is_at_the_end);
        put(connection, due, news).await?;
    }
    Ok(finished)
}

async fn put(connection: &mut SqliteConnection, due: Due, news: News) -> sqlx::Result<()> {
    let id = put_log(connection, &due.log, news.is_at_the_end.then_some(due.version), news.reached).await?;
    if news.replaces_all {
        drop_contents(connection, id).await?;
    }
    // All in one go, since SQLite's thread sets the pace and would stand idle between queries.
    let mut insert = QueryBuilder::new("");
    for Piece { start, words } in news.pieces {
        insert.push("INSERT INTO pieces VALUES (NULL, ");
        insert.separated(", ").push_bind(id).push_bind(start.offset as i64).push_bind(start.checksum);
        insert.push("); INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ").push_bind(words).push(");");
    }
    insert.push("INSERT OR IGNORE INTO edited_files SELECT ").push_bind(id);
    insert.push(", value FROM json_each(").push_bind(serde_json::json!(news.edited).to_string()).push(")");
    insert.build().persistent(false).execute(connection).await.map(drop)
}
