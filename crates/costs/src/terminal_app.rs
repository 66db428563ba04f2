//! Brings in the FORGE terminal app's `costs.db`.
//!
//! That app stores every log line again at each start, under a new time, and stores a run's total beside its parts.

use std::collections::HashSet;
use std::path::Path;

use forge_host::files;
use forge_model::lenient;
use forge_model::spend::{Call, Finding, Record, Tokens};
use forge_store::Store;

/// What an import found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Imported {
    pub rows: u64,
    /// Those that are no copy, and no part of a total.
    pub distinct: usize,
    pub undated: usize,
}

type Row = (String, String, Option<String>, String, i64, i64, i64, i64, Option<String>, String);

pub async fn import(store: &Store, file: &Path) -> Result<Imported, String> {
    let path = file.to_owned();
    let (rows, distinct) = forge_host::blocking(move || read(&path)).await?;
    let known: HashSet<_> = store.nameless_calls().await.map_err(|cause| cause.to_string())?.into_iter().collect();
    let count = distinct.len();
    let calls: Vec<Call> = distinct.into_iter().filter_map(call).collect();
    let undated = count - calls.len();
    // The logs that it read may still be there. A call in a conversation is matched by that, as the ledger is summed.
    let is_new = |call: &Call| {
        call.conversation.is_some()
            || !known.contains(&(call.worker.clone().unwrap_or_default(), call.tokens.prompt(), call.tokens.output))
    };
    let found: Vec<Finding> = calls.into_iter().filter(is_new).map(Finding::Call).collect();
    for batch in found.chunks(4_000) {
        store.record(batch, &[]).await.map_err(|cause| cause.to_string())?;
    }
    Ok(Imported { rows, distinct: count, undated })
}

/// From a copy, since even a reader of a database can leave files beside it.
fn read(file: &Path) -> Result<(u64, Vec<Row>), String> {
    let copy = || {
        let folder = tempfile::tempdir()?;
        if !file.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a file"));
        }
        std::fs::copy(file, folder.path().join("db"))?;
        let journal = [file.as_os_str(), "-wal".as_ref()].join("".as_ref());
        if Path::new(&journal).exists() {
            std::fs::copy(journal, folder.path().join("db-wal"))?;
        }
        Ok(folder)
    };
    let folder = copy().map_err(|error| files::describe(&error))?;
    let distinct = sqlx::query_as(
        "SELECT min(timestamp), worker_id, session_id, model, input_tokens, output_tokens, cache_creation_tokens,
            cache_read_tokens, bead_id, event_type || ':' || cost_usd
         FROM api_calls WHERE event_type = 'result' OR (worker_id, coalesce(session_id, '')) NOT IN
            (SELECT worker_id, coalesce(session_id, '') FROM api_calls WHERE event_type = 'result')
         GROUP BY 2, 3, 4, 5, 6, 7, 8, 9, 10",
    );
    forge_host::sqlite::ask(&folder.path().join("db"), async |connection| {
        let rows = sqlx::query_scalar("SELECT count(*) FROM api_calls").fetch_one(&mut *connection).await?;
        Ok((rows, distinct.fetch_all(connection).await?))
    })
}

fn call((at, worker, session, model, input, output, written, read, bead, rest): Row) -> Option<Call> {
    let [input, output, cache_write_5m, cache_read] =
        [input, output, written, read].map(|count| count.clamp(0, u32::MAX.into()) as u64);
    let tokens = Tokens { input, output, cache_write_5m, cache_write_1h: 0, cache_read };
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let session = given(session);
    let bead = given(bead);
    let key = format!("costs.db:{worker}:{session:?}:{model}:{bead:?}:{rest}:{}", tokens.fingerprint());
    let call = Call::new(key, lenient::instant(&at)?, Some(model), tokens, None);
    Some(Call {
        record: Record::Imported,
        sized_as: Some(0),
        conversation: session.map(Into::into),
        worker: Some(worker),
        bead: bead.map(Into::into),
        ..call
    })
}
