//! API calls, and how far each log has been read.

use forge_model::ids::{ConversationId, SubagentId, TaskId};
use forge_model::spend::{Call, Finding, Tokens};
use indexmap::IndexSet;
use sqlx::error::BoxDynError;
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, AssertSqlSafe, Connection, QueryBuilder, Row, SqliteConnection};

use crate::columns::signed;
use crate::conversations::put_logs;
use crate::database::{Result, Store};
use crate::stretches::put_clues;
use crate::sums::NewSums;

/// Rows in one statement, which keeps it well under SQLite's limit on parameters.
const ROWS_AT_ONCE: usize = 500;

/// How far a log has been read, and what was wrong in it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LogState {
    pub path: String,
    /// The file's size and time when it was read to its end, to skip it while it stays so.
    pub size: u64,
    pub modified_nanos: i64,
    /// In a database, the time of the latest change that was read.
    pub offset: u64,
    pub lines: u64,
    pub checksum: u32,
    pub bad_lines: u64,
    pub first_bad_line: Option<u64>,
    pub first_problem: Option<String>,
    pub reader: Option<String>,
}

impl Store {
    pub async fn logs(&self) -> Result<Vec<LogState>> {
        let log = |row: SqliteRow| {
            Ok(LogState {
                path: row.try_get("path")?,
                size: row.try_get("size")?,
                modified_nanos: row.try_get("modified_nanos")?,
                offset: row.try_get("offset")?,
                lines: row.try_get("lines")?,
                checksum: row.try_get("checksum")?,
                bad_lines: row.try_get("bad_lines")?,
                first_bad_line: row.try_get("first_bad_line")?,
                first_problem: row.try_get("first_problem")?,
                reader: row.try_get("reader")?,
            })
        };
        Ok(sqlx::query("SELECT * FROM logs").try_map(log).fetch_all(&self.pool().await?).await?)
    }

    /// How many [`Self::logs`] there are and the sum of their sizes, which is far quicker to get than they are.
    pub async fn count_logs(&self) -> Result<(u64, u64)> {
        let count = sqlx::query_as("SELECT count(*), coalesce(sum(size), 0) FROM logs");
        Ok(count.fetch_one(&self.pool().await?).await?)
    }

    /// Forgets how far a log was read. Its calls stay.
    pub async fn forget_log(&self, path: &str) -> Result<()> {
        sqlx::query("DELETE FROM logs WHERE path = ?").bind(path).execute(&self.pool().await?).await?;
        Ok(())
    }

    /// Stores what was found together with the read positions that follow it. Reading a log again changes nothing.
    pub async fn record(&self, found: &[Finding], logs: &[LogState]) -> Result<()> {
        let mut connection = self.pool().await?.acquire().await?;
        // Keys are random, so a large batch changes most pages of their index. They must all fit in the cache.
        let is_large = found.len() > ROWS_AT_ONCE;
        if is_large {
            sqlx::query("PRAGMA cache_size = -32000").execute(&mut *connection).await?;
        }
        let outcome = put_all(&mut connection, found, logs).await;
        if is_large {
            sqlx::query("PRAGMA cache_size = -2000").execute(&mut *connection).await?;
        }
        Ok(outcome?)
    }

    /// What the workers' logs have given, of the calls that are in no conversation.
    pub async fn nameless_calls(&self) -> Result<Vec<(String, u64, u64)>> {
        let select = sqlx::query_as(
            "SELECT worker, prompt, output FROM calls JOIN contexts ON id = context
             WHERE worker IS NOT NULL AND conversation IS NULL AND record < 4",
        );
        Ok(select.fetch_all(&self.pool().await?).await?)
    }
}

async fn put_all(connection: &mut SqliteConnection, found: &[Finding], logs: &[LogState]) -> sqlx::Result<()> {
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    let calls: Vec<&Call> =
        found.iter().filter_map(|one| if let Finding::Call(call) = one { Some(call) } else { None }).collect();
    let mut sums = NewSums::start(&mut transaction).await?;
    for chunk in with_contexts(&mut transaction, &calls).await?.chunks(ROWS_AT_ONCE) {
        let are_new = put_calls(&mut transaction, chunk).await?;
        // A few calls at a time would make a row of sums for each.
        sums.add(chunk, are_new && calls.len() >= ROWS_AT_ONCE);
    }
    sums.write(&mut transaction).await?;
    name_owners(&mut transaction, &calls).await?;
    let mut clues = Vec::new();
    let mut conversation_logs = Vec::new();
    for finding in found {
        match finding {
            Finding::Clue(thread, at, clue) => clues.push((thread, *at, clue)),
            Finding::Log(log) => conversation_logs.push(log),
            _ => {}
        }
    }
    put_clues(&mut transaction, clues.into_iter()).await?;
    put_logs(&mut transaction, conversation_logs.into_iter()).await?;
    for finding in found {
        put_the_rest(&mut transaction, finding).await?;
    }
    for chunk in logs.chunks(ROWS_AT_ONCE) {
        let mut insert = QueryBuilder::new("INSERT OR REPLACE INTO logs ");
        insert.push_values(chunk, |mut row, log| {
            row.push_bind(&log.path).push_bind(signed(log.size)).push_bind(log.modified_nanos);
            row.push_bind(signed(log.offset)).push_bind(signed(log.lines)).push_bind(log.checksum);
            row.push_bind(signed(log.bad_lines)).push_bind(log.first_bad_line.map(signed));
            row.push_bind(&log.first_problem).push_bind(&log.reader);
        });
        insert.build().persistent(false).execute(&mut *transaction).await?;
    }
    transaction.commit().await
}

/// A row of `contexts`, in the order of its columns.
type Context<'a> = (
    Option<&'a str>,
    &'a str,
    Option<&'a str>,
    Option<&'static str>,
    u8,
    bool,
    bool,
    u8,
    bool,
    Option<&'a str>,
    Option<&'a str>,
);

fn context(call: &Call) -> Context<'_> {
    let Call { conversation, model, folder, agent, service, sidechain, record, is_top_up, subagent, .. } = call;
    let conversation = conversation.as_ref().map(ConversationId::as_str);
    let agent = agent.map(Into::into);
    (
        conversation,
        model,
        folder.as_deref(),
        agent,
        service.speed as u8,
        service.us_only,
        *sidechain,
        *record as u8,
        *is_top_up,
        subagent.as_ref().map(SubagentId::as_str),
        call.home.as_deref(),
    )
}

/// Each call with the id of its context, which is stored if it is new.
async fn with_contexts<'a>(
    connection: &mut SqliteConnection,
    calls: &[&'a Call],
) -> sqlx::Result<Vec<(&'a Call, i64)>> {
    let mut distinct = IndexSet::new();
    let mut places = Vec::with_capacity(calls.len());
    for run in calls.chunk_by(|a, b| context(a) == context(b)) {
        places.extend(std::iter::repeat_n(distinct.insert_full(context(run[0])).0, run.len()));
    }
    let ids: Vec<i64> = sqlx::query_scalar(
        "WITH wanted AS MATERIALIZED (SELECT value ->> 0 AS conversation, value ->> 1, value ->> 2, value ->> 3,
            value ->> 4, value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10 FROM jsonb_each(?1))
         INSERT INTO contexts SELECT NULL, * FROM (SELECT * FROM wanted EXCEPT
            SELECT known.conversation, model, folder, agent, speed, us_only, sidechain, record, is_top_up, subagent, home
            FROM wanted JOIN contexts AS known ON known.conversation IS wanted.conversation);
         SELECT contexts.id FROM jsonb_each(?1) CROSS JOIN contexts
            ON conversation IS value ->> 0 AND (model, folder, agent, speed, us_only, sidechain, record, is_top_up, subagent, home)
            IS (value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9,
                value ->> 10)
         ORDER BY key",
    )
    .bind(serde_json::json!(distinct).to_string())
    .fetch_all(connection)
    .await?;
    let with_id = |(&call, place): (_, usize)| Ok((call, *ids.get(place).ok_or(sqlx::Error::RowNotFound)?));
    calls.iter().zip(places).map(with_id).collect()
}

/// Of two records of one call it keeps the better, as [`Call::is_better_than`] has it, and else the first. It says whether all were new.
///
/// The rest of a turn's total does not grow: read again, it could seem larger only because an earlier log is gone.
/// The same counts, read again, bring whatever more is now known of their price.
async fn put_calls(connection: &mut SqliteConnection, calls: &[(&Call, i64)]) -> sqlx::Result<bool> {
    const KEEP_THE_BETTER: &str =
        " ON CONFLICT (key) DO UPDATE SET
            (context, revision, sized_as, input, output, cache_write_5m, cache_write_1h, cache_read, web_searches) =
            (excluded.context, excluded.revision, excluded.sized_as, excluded.input, excluded.output,
             excluded.cache_write_5m, excluded.cache_write_1h, excluded.cache_read, excluded.web_searches),
            at = iif((SELECT record FROM contexts WHERE id = excluded.context) < (SELECT record FROM contexts WHERE id = calls.context), excluded.at, at)
          WHERE (SELECT CASE
            WHEN found.record != kept.record THEN found.record < kept.record
            WHEN excluded.revision != calls.revision THEN excluded.revision > calls.revision
            WHEN (excluded.output, excluded.prompt) != (calls.output, calls.prompt)
                THEN found.record != 3 AND (excluded.output, excluded.prompt) > (calls.output, calls.prompt)
            WHEN found.sidechain != kept.sidechain THEN kept.sidechain
            WHEN found.home IS NOT NULL AND kept.home IS NULL THEN found.conversation IS kept.conversation
            ELSE (found.conversation, found.home) IS (kept.conversation, kept.home)
                AND (found.model, found.speed, found.subagent, excluded.sized_as)
                    IS NOT (kept.model, kept.speed, kept.subagent, calls.sized_as)
            END FROM contexts AS found, contexts AS kept WHERE found.id = excluded.context AND kept.id = calls.context)";
    // Few calls have these two, and binding them for all slows a first import.
    let with_rare = calls.iter().any(|(call, _)| call.revision > 0 || call.sized_as.is_some());
    let (rare, row) =
        if with_rare { (", revision, sized_as", "(?,?,?,?,?,?,?,?,?,?,?)") } else { ("", "(?,?,?,?,?,?,?,?,?)") };
    // `QueryBuilder` formats each placeholder by itself, which is slow for millions of them.
    let rows = vec![row; calls.len()].join(",");
    // Most calls are new, and SQLite copies each page that it changes for a statement that might update.
    for ending in ["", KEEP_THE_BETTER] {
        let insert = format!(
            "INSERT OR IGNORE INTO calls (key, at, context, input, output, cache_write_5m, cache_write_1h, cache_read, web_searches {rare})
             VALUES {rows} {ending}",
        );
        let insert = sqlx::query_with(AssertSqlSafe(insert), values(calls, with_rare).map_err(sqlx::Error::Encode)?);
        let insert = insert.persistent(calls.len() == ROWS_AT_ONCE);
        if insert.execute(&mut *connection).await?.rows_affected() == calls.len() as u64 {
            return Ok(ending.is_empty());
        }
    }
    Ok(false)
}

fn values(calls: &[(&Call, i64)], with_rare: bool) -> std::result::Result<SqliteArguments, BoxDynError> {
    let mut values = SqliteArguments::default();
    values.reserve(11 * calls.len(), 0);
    for &(call, context) in calls {
        let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = call.tokens;
        values.add(&call.key)?;
        values.add(call.at.as_millisecond())?;
        values.add(context)?;
        for count in [input, output, cache_write_5m, cache_write_1h, cache_read, call.web_searches] {
            values.add(signed(count))?;
        }
        if with_rare {
            values.add(call.revision)?;
            values.add(call.sized_as.map(signed))?;
        }
    }
    Ok(values)
}

/// Whichever record of a call is kept, only a worker's log names these.
async fn name_owners(connection: &mut SqliteConnection, calls: &[&Call]) -> sqlx::Result<()> {
    let mut named: Vec<&Call> = calls.iter().copied().filter(|call| call.worker.is_some()).collect();
    // Of the lines of one call, one that names a bead.
    named.sort_by_key(|call| (&call.key, call.bead.is_none()));
    named.dedup_by(|a, b| a.key == b.key);
    let rows = named.iter().map(|call| serde_json::json!([call.key, call.worker, call.bead]));
    let update = sqlx::query(
        "UPDATE calls SET worker = coalesce(worker, value ->> 1), bead = coalesce(bead, value ->> 2)
         FROM jsonb_each(?) WHERE calls.key = value ->> 0",
    );
    update.bind(serde_json::Value::from_iter(rows).to_string()).execute(connection).await.map(drop)
}

async fn put_the_rest(connection: &mut SqliteConnection, finding: &Finding) -> sqlx::Result<()> {
    let query = match finding {
        Finding::Call(_) | Finding::Clue(..) | Finding::Log(_) => return Ok(()),
        Finding::Closing(closing) => {
            let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = closing.tokens;
            let query = sqlx::query("REPLACE INTO closings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
            let query = query.bind(closing.conversation.as_str()).bind(&closing.model);
            let query = query.bind(closing.began_at.as_millisecond()).bind(closing.at.as_millisecond());
            [input, output, cache_write_5m, cache_write_1h, cache_read]
                .into_iter()
                .fold(query, |query, count| query.bind(signed(count)))
        }
        Finding::Limit(limit) => sqlx::query(
            "INSERT INTO rate_limits VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET used_percent = ?3, resets_at = ?4, as_of = ?5 WHERE as_of <= ?5",
        )
        .bind(limit.agent.to_string())
        .bind(limit.minutes)
        .bind(limit.used_percent)
        .bind(limit.resets_at.as_millisecond())
        .bind(limit.as_of.as_millisecond())
        .bind(limit.home.as_deref().unwrap_or_default()),
        Finding::Turn(turn) => sqlx::query(
            "INSERT INTO links (place, worker_id, worker, conversation, bead, started_at, ended_at, seen_at)
             VALUES ('log', 'log-' || ?1, ?1, ?2, ?3, ?4, ?5, ?5)
             ON CONFLICT DO UPDATE SET bead = coalesce(bead, ?3), ended_at = max(ended_at, ?5)",
        )
        .bind(&turn.worker)
        .bind(turn.conversation.as_str())
        .bind(turn.bead.as_ref().map(TaskId::as_str))
        .bind(turn.span.start.as_millisecond())
        .bind(turn.span.end.as_millisecond()),
    };
    query.execute(connection).await.map(drop)
}
