//! The questions that reports ask of the ledger.

use std::ops::Range;

use forge_model::Timestamp;
use forge_model::conversation::Thread;
use forge_model::ids::TaskId;
use forge_model::spend::usage::{CallGroup, Detail, Grain, Owner, Slice};
use forge_model::spend::{Closing, RateLimit, Service, Speed, Tokens};
use sqlx::sqlite::SqliteRow;
use sqlx::{QueryBuilder, Row};

use crate::columns::{instant, text};
use crate::database::{Result, Store};
use crate::sums::{IS_NOT_WITHDRAWN, QUARTER, SUMS, push_band};

/// A row that a better record of its conversation has made needless.
const IS_NOT_SUPERSEDED: &str = "(own.record < 2 OR NOT EXISTS (SELECT 1 FROM usage AS better
    WHERE better.conversation = own.conversation AND better.record < iif(own.record < 4, 1, 4)))";

const COPY_IS_NOT_SUPERSEDED: &str = "(own.record < 2 OR NOT EXISTS (SELECT 1 FROM host_usage AS better
    WHERE better.conversation = own.conversation AND better.record < iif(own.record < 4, 1, 4)))";

/// A machine that has had two names has two copies of its ledger. The one that is further on counts.
const IS_THE_BEST_COPY: &str = "(own.host, own.ledger) NOT IN (
    SELECT behind.host, behind.ledger FROM host_cursors AS behind JOIN host_cursors AS ahead USING (ledger)
    WHERE (ahead.revision, ahead.rowid) > (behind.revision, behind.rowid))";

/// Machines that share a folder of logs have the same conversations. Each quarter of one counts for the machine that
/// has seen the most of it; of equals for this one, and then for the host that came last.
const NO_HOST_HAS_MORE: &str = "(NOT EXISTS (SELECT 1 FROM host_usage) OR NOT EXISTS (
    SELECT 1 FROM host_usage AS other WHERE (other.conversation, other.quarter) = (own.conversation, own.quarter)
    GROUP BY other.host HAVING sum(other.calls) >
        (SELECT sum(calls) FROM usage WHERE (conversation, quarter) = (own.conversation, own.quarter))))";
const NO_OTHER_HAS_MORE: &str = "NOT EXISTS (
    SELECT 1 FROM (
        SELECT sum(calls) AS seen, (SELECT rowid FROM host_cursors WHERE host = other.host) AS precedence
        FROM host_usage AS other
        WHERE (conversation, quarter) = (own.conversation, own.quarter) AND host != own.host GROUP BY host
        UNION ALL SELECT sum(calls), 1 << 62 FROM usage
        WHERE (conversation, quarter) = (own.conversation, own.quarter) GROUP BY conversation)
    WHERE (seen, precedence) > (
        (SELECT sum(calls) FROM host_usage WHERE (conversation, quarter, host) = (own.conversation, own.quarter, own.host)),
        (SELECT rowid FROM host_cursors WHERE host = own.host)))";

#[derive(Clone, Copy)]
enum Ledgers {
    Own,
    OfHosts,
}

impl Store {
    /// `steps` are the prompt sizes above which some price changes, in order. It covers the copies of hosts' ledgers too.
    pub async fn usage(&self, slice: &Slice, steps: &[u64]) -> Result<Vec<CallGroup>> {
        self.sum_stale_quarters(steps).await?;
        let mut groups = self.sums_in(Ledgers::Own, slice).await?;
        groups.extend(self.sums_in(Ledgers::OfHosts, slice).await?);
        Ok(groups)
    }

    async fn sums_in(&self, ledgers: Ledgers, slice: &Slice) -> Result<Vec<CallGroup>> {
        let (table, host, counts) = match ledgers {
            Ledgers::Own => ("usage", "", [IS_NOT_SUPERSEDED, NO_HOST_HAS_MORE].join(" AND ")),
            Ledgers::OfHosts => {
                ("host_usage", ", host", [COPY_IS_NOT_SUPERSEDED, IS_THE_BEST_COPY, NO_OTHER_HAS_MORE].join(" AND "))
            }
        };
        let owners = match slice.detail {
            Detail::None => "",
            Detail::Owners | Detail::Conversations(_) => {
                ", conversation, folder, sidechain, worker, bead, workspace_folder"
            }
            Detail::Beads(_) => ", conversation, folder, worker, bead, workspace_folder",
        };
        let mut select = QueryBuilder::new(format!(
            "SELECT max(latest) AS latest, sum(calls) AS calls, {SUMS}, model, speed, us_only, band, agent, home {host} {owners}
             FROM {table} AS own WHERE {counts}"
        ));
        if slice.period != (Timestamp::MIN..Timestamp::MAX) {
            select.push(" AND quarter >= ").push_bind(slice.period.start.as_millisecond().div_euclid(QUARTER));
            select.push(" AND quarter < ").push_bind(slice.period.end.as_millisecond().div_euclid(QUARTER));
        }
        if let Detail::Beads(beads) = &slice.detail {
            select.push(" AND bead IS NOT NULL");
            if !beads.is_empty() {
                let list = serde_json::Value::from_iter(beads.iter().map(TaskId::as_str)).to_string();
                select.push(" AND bead IN (SELECT value FROM json_each(").push_bind(list).push("))");
            }
        }
        if let Detail::Conversations(conversations) = &slice.detail {
            let list = serde_json::json!(conversations).to_string();
            select.push(" AND conversation IN (SELECT value FROM json_each(").push_bind(list).push("))");
        }
        select.push(format_args!(" GROUP BY model, speed, us_only, band, agent, home {host} {owners}"));
        match &slice.grain {
            Grain::Whole => {}
            Grain::Quarter => drop(select.push(", quarter")),
            Grain::Day(offsets) => {
                select.push(", (quarter * 900 + CASE WHEN 0 THEN 0");
                for (from, offset) in offsets.iter().rev() {
                    select.push(format_args!(" WHEN quarter * 900 >= {} THEN {offset}", from.as_second()));
                }
                select.push(" ELSE 0 END) / 86400");
            }
        }
        Ok(select.build().try_map(group).fetch_all(&self.pool().await?).await?)
    }

    /// By conversation and folder, from this very instant on. It reads each call, so it is for short times.
    /// With a `folder`, only the calls that were made in or below that.
    pub async fn usage_since(&self, start: Timestamp, folder: Option<&str>, steps: &[u64]) -> Result<Vec<CallGroup>> {
        self.sum_stale_quarters(steps).await?;
        let mut select = QueryBuilder::new(format!(
            "SELECT max(at) AS latest, sum(NOT is_top_up) AS calls, {SUMS}, model, speed, us_only, agent, conversation, folder, "
        ));
        push_band(&mut select, steps);
        select
            .push(format_args!(
                " AS band FROM calls JOIN contexts AS own ON id = context
                WHERE {IS_NOT_SUPERSEDED} AND {IS_NOT_WITHDRAWN} AND at >= "
            ))
            .push_bind(start.as_millisecond());
        if let Some(folder) = folder {
            select.push(" AND instr(folder || '/', ").push_bind(folder).push(" || '/') = 1");
        }
        select.push(" GROUP BY model, speed, us_only, band, agent, conversation, folder");
        Ok(select.build().try_map(group).fetch_all(&self.pool().await?).await?)
    }

    /// Each call of a thread in `period`. A conversation's own thread has its subagents' too.
    pub async fn calls_of(&self, thread: &Thread, period: &Range<Timestamp>, steps: &[u64]) -> Result<Vec<CallGroup>> {
        let mut select = QueryBuilder::new(format!(
            "SELECT at AS latest, sum(NOT is_top_up) AS calls, {SUMS}, model, speed, us_only, agent, "
        ));
        push_band(&mut select, steps);
        select.push(" AS band FROM (SELECT DISTINCT quarter FROM usage WHERE conversation = ");
        select.push_bind(thread.conversation.as_str()).push(format_args!(
            " AND quarter BETWEEN {start} / {QUARTER} AND {end} / {QUARTER})
             CROSS JOIN calls ON at >= quarter * {QUARTER} AND at < (quarter + 1) * {QUARTER} CROSS JOIN contexts AS own ON id = context
             WHERE +at >= {start} AND +at < {end} AND {IS_NOT_SUPERSEDED} AND {IS_NOT_WITHDRAWN} AND conversation = ",
            start = period.start.as_millisecond(),
            end = period.end.as_millisecond(),
        ));
        select.push_bind(thread.conversation.as_str());
        if let Some(subagent) = &thread.subagent {
            select.push(" AND subagent = ").push_bind(subagent.as_str());
        }
        select.push(" GROUP BY key");
        self.sum_stale_quarters(steps).await?;
        Ok(select.build().try_map(group).fetch_all(&self.pool().await?).await?)
    }

    /// Each call in `period` with its key, the earliest first.
    pub async fn calls_during(
        &self,
        period: &Range<Timestamp>,
        within: Option<&str>,
        steps: &[u64],
    ) -> Result<Vec<(String, CallGroup)>> {
        self.sum_stale_quarters(steps).await?;
        let mut select = QueryBuilder::new(format!(
            "SELECT hex(key) AS name, at AS latest, sum(NOT is_top_up) AS calls, {SUMS}, model, speed, us_only, agent, conversation, folder,
                0 AS band FROM calls JOIN contexts AS own ON id = context
             WHERE {IS_NOT_SUPERSEDED} AND {IS_NOT_WITHDRAWN} AND at >= {} AND at < {}",
            period.start.as_millisecond(),
            period.end.as_millisecond(),
        ));
        if let Some(folder) = within {
            select.push(" AND instr(folder || '/', ").push_bind(folder).push(" || '/') = 1");
        }
        select.push(" GROUP BY key ORDER BY at");
        let with_its_key = |row: SqliteRow| Ok((row.try_get("name")?, group(row)?));
        Ok(select.build().try_map(with_its_key).fetch_all(&self.pool().await?).await?)
    }

    /// The times of the first and the last call.
    pub async fn usage_span(&self) -> Result<Option<(Timestamp, Timestamp)>> {
        let select = sqlx::query_as::<_, (Option<i64>, Option<i64>)>(
            "SELECT min(at), max(at) FROM (SELECT min(at) AS at FROM calls UNION ALL SELECT max(at) FROM calls
                UNION ALL SELECT latest FROM host_usage
                WHERE quarter IN ((SELECT min(quarter) FROM host_usage), (SELECT max(quarter) FROM host_usage)))",
        );
        let (first, last) = select.fetch_one(&self.pool().await?).await?;
        Ok(first.map(instant).zip(last.map(instant)))
    }

    /// The totals that hold more than their conversations' calls do, each with those calls by model.
    /// Forks share a total's past, so of each family only the largest counts, against the calls of all.
    pub async fn closings_with_more(&self, period: &Range<Timestamp>) -> Result<Vec<(Vec<Closing>, Vec<CallGroup>)>> {
        let pool = &self.pool().await?;
        let families = sqlx::query_as::<_, (i64, String, i64)>(
            "WITH members AS (SELECT began_at, conversation, max(at) AS at,
                    sum(input + output + cache_write_5m + cache_write_1h + cache_read) AS stated,
                    (SELECT sum(input + output + cache_write_5m + cache_write_1h + cache_read) FROM usage
                        WHERE conversation = closings.conversation AND record < 2) AS logged
                FROM closings GROUP BY began_at, conversation)
             SELECT began_at, conversation, max(stated) FROM members GROUP BY began_at
             HAVING max(stated) > total(logged) AND at >= ? AND at < ?",
        );
        let families =
            families.bind(period.start.as_millisecond()).bind(period.end.as_millisecond()).fetch_all(pool).await?;
        let list = |column: fn(&(i64, String, i64)) -> serde_json::Value| {
            serde_json::Value::from_iter(families.iter().map(column)).to_string()
        };
        let closing = |row: SqliteRow| {
            Ok(Closing {
                conversation: row.try_get::<&str, _>("conversation")?.into(),
                began_at: instant(row.try_get("began_at")?),
                at: instant(row.try_get("at")?),
                model: row.try_get("model")?,
                tokens: tokens(&row)?,
            })
        };
        let stated = sqlx::query(
            "SELECT * FROM closings WHERE conversation IN (SELECT value FROM json_each(?)) ORDER BY began_at",
        );
        let stated = stated.bind(list(|family| family.1.as_str().into())).try_map(closing).fetch_all(pool).await?;
        let logged = format!(
            "SELECT began_at AS latest, 0 AS calls, {SUMS}, model, 0 AS speed, 0 AS us_only, 0 AS band, NULL AS agent
             FROM (SELECT DISTINCT began_at, conversation FROM closings WHERE began_at IN (SELECT value FROM json_each("
        );
        let mut logged = QueryBuilder::new(logged);
        logged
            .push_bind(list(|family| family.0.into()))
            .push("))) JOIN usage USING (conversation) WHERE record < 2 GROUP BY 1, model ORDER BY 1");
        let logged = logged.build().try_map(group).fetch_all(pool).await?;
        let with_calls = |family: &[Closing]| {
            let first = logged.partition_point(|group| group.latest < family[0].began_at);
            (
                family.to_vec(),
                logged[first..].iter().take_while(|group| group.latest == family[0].began_at).cloned().collect(),
            )
        };
        Ok(stated.chunk_by(|a, b| a.began_at == b.began_at).map(with_calls).collect())
    }

    pub async fn rate_limits(&self) -> Result<Vec<RateLimit>> {
        let select = sqlx::query_as::<_, (String, u32, f64, i64, i64, String)>("SELECT * FROM rate_limits");
        let limit = |(agent, minutes, used_percent, resets_at, as_of, home): (String, _, _, _, _, String)| {
            Some(RateLimit {
                agent: agent.parse().ok()?,
                home: Some(home).filter(|home| !home.is_empty()),
                minutes,
                used_percent,
                resets_at: instant(resets_at),
                as_of: instant(as_of),
            })
        };
        Ok(select.fetch_all(&self.pool().await?).await?.into_iter().filter_map(limit).collect())
    }
}

fn tokens(row: &SqliteRow) -> sqlx::Result<Tokens> {
    Ok(Tokens {
        input: row.try_get("input")?,
        output: row.try_get("output")?,
        cache_write_5m: row.try_get("cache_write_5m")?,
        cache_write_1h: row.try_get("cache_write_1h")?,
        cache_read: row.try_get("cache_read")?,
    })
}

/// A query has only the owner's columns that it was asked for.
pub(crate) fn group(row: SqliteRow) -> sqlx::Result<CallGroup> {
    fn given<T: From<String>>(row: &SqliteRow, column: &str) -> Option<T> {
        text(row, column).ok()?
    }
    Ok(CallGroup {
        latest: instant(row.try_get("latest")?),
        model: row.try_get("model")?,
        service: Service {
            speed: Speed::from_repr(row.try_get("speed")?).unwrap_or_default(),
            us_only: row.try_get("us_only")?,
        },
        prompt_band: row.try_get("band")?,
        calls: row.try_get("calls")?,
        tokens: tokens(&row)?,
        web_searches: row.try_get("web_searches")?,
        agent: row.try_get::<Option<&str>, _>("agent")?.and_then(|agent| agent.parse().ok()),
        home: given(&row, "home"),
        host: given(&row, "host").unwrap_or_default(),
        owner: Owner {
            conversation: given(&row, "conversation"),
            folder: given(&row, "folder"),
            sidechain: row.try_get("sidechain").unwrap_or(false),
            worker: given(&row, "worker"),
            bead: given(&row, "bead"),
            workspace_folder: given(&row, "workspace_folder"),
        },
    })
}
