//! Keeps the sums of each quarter of an hour, so that a report does not read every call.

use std::collections::{BTreeMap, BTreeSet};

use forge_model::ids::TaskId;
use forge_model::spend::{Call, Record, Tokens};
use serde_json::json;
use sqlx::{AssertSqlSafe, QueryBuilder, Sqlite, SqliteConnection, SqlitePool};

use crate::columns::signed;
use crate::database::{Result, Store};

pub const QUARTER: i64 = 900_000;
/// Few enough to sort in memory, and not to keep another writer waiting.
const QUARTERS_AT_ONCE: u64 = 200;
pub const SUMS: &str =
    "sum(input) AS input, sum(output) AS output, sum(cache_write_5m) AS cache_write_5m, sum(cache_write_1h) AS cache_write_1h,
     sum(cache_read) AS cache_read, sum(web_searches) AS web_searches";
/// No worktree is inside another, so only the last that sorts before a folder can hold it.
const IS_ITS_WORKTREE: &str =
    "prefix = (SELECT max(prefix) FROM worktrees WHERE prefix <= folder || '/') AND instr(folder || '/', prefix) = 1";
/// An estimate that has been corrected keeps an empty row, so that no copy of it counts again.
pub const IS_NOT_WITHDRAWN: &str =
    "(NOT is_top_up OR input + output + cache_write_5m + cache_write_1h + cache_read > 0)";

pub fn push_band(query: &mut QueryBuilder<Sqlite>, steps: &[u64]) {
    query.push("CASE WHEN 0 THEN 0");
    for &step in steps.iter().rev() {
        query.push(format_args!(" WHEN coalesce(sized_as, prompt) > {0} THEN {0} + 1", signed(step)));
    }
    query.push(" ELSE 0 END");
}

impl Store {
    /// Gives a run all that will be spent in its worktree.
    pub async fn add_worktree(&self, folder: &str, worker: &str, bead: &TaskId, workspace_folder: &str) -> Result<()> {
        let insert = sqlx::query("REPLACE INTO worktrees VALUES (? || '/', ?, ?, ?)");
        insert
            .bind(folder)
            .bind(worker)
            .bind(bead.as_str())
            .bind(workspace_folder)
            .execute(&self.pool().await?)
            .await?;
        Ok(())
    }

    /// Says at which prompt sizes some price changes, in order. An import is quicker if it knows beforehand.
    pub async fn set_price_steps(&self, steps: &[u64]) -> Result<()> {
        let pool = &self.pool().await?;
        let steps = json!(steps).to_string();
        if sqlx::query("SELECT 1 FROM price_steps WHERE steps = ?").bind(&steps).fetch_optional(pool).await?.is_none() {
            let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
            // A quarter with calls is either summed or stale.
            let all = "DELETE FROM price_steps; INSERT INTO price_steps VALUES (?);
                INSERT OR IGNORE INTO stale_quarters SELECT DISTINCT quarter FROM usage";
            sqlx::query(all).bind(&steps).execute(&mut *transaction).await?;
            transaction.commit().await?;
        }
        Ok(())
    }

    pub(crate) async fn sum_stale_quarters(&self, steps: &[u64]) -> Result<()> {
        self.set_price_steps(steps).await?;
        let pool = &self.pool().await?;
        if sqlx::query("SELECT 1 FROM stale_quarters LIMIT 1").fetch_optional(pool).await?.is_some() {
            while sum_some_quarters(pool, steps).await? == QUARTERS_AT_ONCE {}
        }
        Ok(())
    }
}

/// Says how many it has summed.
async fn sum_some_quarters(pool: &SqlitePool, steps: &[u64]) -> sqlx::Result<u64> {
    let some = format!("(SELECT quarter FROM stale_quarters ORDER BY 1 LIMIT {QUARTERS_AT_ONCE})");
    // Of two links at one time, one with a bead counts before one with none, and then the later.
    // A call from before any link is still that of the first worker to have had its conversation.
    // A link with no bead overrules a stretch if a person said so, or if FORGE saw a claim lapse that the log never gives up.
    let goes_by_its_stretch =
        "stretches.weight < 2 OR (stretches.id IS NOT NULL AND sums.bead IS NULL AND links.bead IS NULL
        AND links.source IS NULL AND NOT (is_unreleased AND coalesce(links.started_at > stretches.started_at, 0)))";
    // A call's own bead has no workspace.
    let mut insert = QueryBuilder::new(format!(
        "DELETE FROM usage WHERE quarter IN {some};
         INSERT INTO usage SELECT quarter, latest, model, speed, us_only, band, agent, record, contexts.conversation,
            coalesce(run_workspace, folder), sidechain, coalesce(run_worker, sums.worker, links.worker, (SELECT worker FROM links WHERE conversation = contexts.conversation ORDER BY started_at)),
            coalesce(run_bead, iif({goes_by_its_stretch}, stretches.bead, coalesce(sums.bead, links.bead))),
            coalesce(run_workspace, iif({goes_by_its_stretch}, stretches.workspace_folder, iif(sums.bead != links.bead, NULL, links.workspace_folder))),
            iif(is_top_up, 0, calls), input, output, cache_write_5m, cache_write_1h, cache_read, web_searches, home
         FROM (SELECT quarter, max(at) AS latest, context, worker, bead, "
    ));
    push_band(&mut insert, steps);
    insert.push(format_args!(
        " AS band, count(*) AS calls, {SUMS},
                CASE WHEN context IN (SELECT contexts.id FROM links CROSS JOIN contexts USING (conversation)
                    WHERE ended_at IS NULL OR ended_at >= (SELECT min(quarter) FROM stale_quarters) * {QUARTER})
                THEN (SELECT links.id FROM contexts JOIN links USING (conversation) WHERE contexts.id = context
                    AND started_at <= at AND at < coalesce(ended_at, at + 1) ORDER BY bead IS NULL, started_at DESC) END AS link,
                (SELECT stretches.id FROM contexts JOIN stretches USING (conversation) WHERE contexts.id = context
                    AND stretches.subagent IN ('', contexts.subagent) AND started_at <= at AND at < coalesce(ended_at, at + 1)
                    ORDER BY weight) AS stretch
            FROM {some} CROSS JOIN calls ON at >= quarter * {QUARTER} AND at < (quarter + 1) * {QUARTER}
            GROUP BY quarter, context, link, stretch, band, worker, bead
         ) AS sums JOIN contexts ON contexts.id = context LEFT JOIN links ON links.id = link
         LEFT JOIN stretches ON stretches.id = stretch LEFT JOIN worktrees ON {IS_ITS_WORKTREE} WHERE {IS_NOT_WITHDRAWN}"
    ));
    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
    insert.build().execute(&mut *transaction).await?;
    let mut done = QueryBuilder::new(format!("DELETE FROM stale_quarters WHERE quarter IN {some}"));
    let mut revise = QueryBuilder::new(format!("REPLACE INTO quarter_revisions (quarter) SELECT * FROM {some}"));
    revise.build().execute(&mut *transaction).await?;
    let count = done.build().execute(&mut *transaction).await?.rows_affected();
    transaction.commit().await.map(|()| count)
}

/// What a batch of calls does to the sums. Summing new calls here is far quicker than reading them back.
pub struct NewSums {
    steps: Option<Vec<u64>>,
    /// By quarter, context and band.
    sums: BTreeMap<(i64, i64, u64), Sum>,
    stale: BTreeSet<i64>,
}

#[derive(Default)]
struct Sum {
    latest: i64,
    calls: u64,
    tokens: Tokens,
    web_searches: u64,
}

impl NewSums {
    pub async fn start(connection: &mut SqliteConnection) -> sqlx::Result<Self> {
        let steps: Option<String> =
            sqlx::query_scalar("SELECT steps FROM price_steps").fetch_optional(connection).await?;
        let steps = steps.and_then(|steps| serde_json::from_str(&steps).ok());
        Ok(Self { steps, sums: BTreeMap::new(), stale: BTreeSet::new() })
    }

    /// Each call comes with the id of its context. Those that are not summed now mark their quarters.
    pub fn add(&mut self, calls: &[(&Call, i64)], may_be_summed: bool) {
        for &(call, context) in calls {
            let at = call.at.as_millisecond();
            let is_plain = call.record == Record::Own && !call.is_top_up;
            let Some(steps) = self.steps.as_ref().filter(|_| may_be_summed && is_plain) else {
                self.stale.insert(at.div_euclid(QUARTER));
                continue;
            };
            let band = steps.iter().rfind(|&&step| call.tokens.prompt() > step).map_or(0, |step| step + 1);
            let sum = self
                .sums
                .entry((at.div_euclid(QUARTER), context, band))
                .or_insert(Sum { latest: at, ..Sum::default() });
            sum.latest = sum.latest.max(at);
            sum.calls += 1;
            sum.tokens += call.tokens;
            sum.web_searches += call.web_searches;
        }
    }

    /// These sums know no owner, so the quarters of a conversation that has links or stretches, or is a run's, are marked all the same.
    pub async fn write(self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        let row = |((quarter, context, band), Sum { latest, calls, tokens, web_searches })| {
            let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = tokens;
            json!([
                quarter,
                context,
                band,
                latest,
                calls,
                input,
                output,
                cache_write_5m,
                cache_write_1h,
                cache_read,
                web_searches
            ])
        };
        let insert = sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO usage SELECT value ->> 0, value ->> 3, model, speed, us_only, value ->> 2, agent, record,
                conversation, folder, sidechain, NULL, NULL, NULL,
                value ->> 4, value ->> 5, value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10, home
             FROM jsonb_each(?1) CROSS JOIN contexts ON contexts.id = value ->> 1;
             REPLACE INTO quarter_revisions (quarter) SELECT DISTINCT value ->> 0 FROM jsonb_each(?1);
             INSERT OR IGNORE INTO stale_quarters SELECT value FROM json_each(?2) UNION
             SELECT value ->> 0 FROM jsonb_each(?1) CROSS JOIN contexts ON contexts.id = value ->> 1
             WHERE EXISTS (SELECT 1 FROM links WHERE conversation = contexts.conversation)
                OR EXISTS (SELECT 1 FROM stretches WHERE conversation = contexts.conversation)
                OR EXISTS (SELECT 1 FROM worktrees WHERE {IS_ITS_WORKTREE})",
        )));
        let sums = serde_json::Value::from_iter(self.sums.into_iter().map(row));
        insert.bind(sums.to_string()).bind(json!(self.stale).to_string()).execute(connection).await.map(drop)
    }
}
