//! What the pinned agents logged against a stand-in API, trimmed to the fields that are read.
//!
//! | Folder | The run |
//! |---|---|
//! | `gateway` | Claude Code, behind a gateway with no request ids that estimates each input first. A subagent claims and closes `shop-b2` |
//! | `gateway-stream` | Its `stream-json`, with `shop-a1` put on the result |
//! | `bedrock` | Claude Code on Bedrock, with a regional id |
//! | `codex` | Codex on the fast tier. A subagent claims `shop-c3`, from a script |
//! | `opencode.sql`, `gemini` | A subagent claims `shop-d4`, or `shop-e5` |

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use forge_testkit::Scratch;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, SqliteConnection};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded");
/// Soon after the last was recorded. A line with no time of its own has its file's.
pub const WRITTEN_AT: Duration = Duration::from_secs(1_798_760_575);

/// Each log of a run, by its path in a scratch folder.
pub fn logs(run: &str) -> Vec<(String, String)> {
    let folder = Path::new(FOLDER).join(run);
    let entries = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files
        .map(|file| (file.strip_prefix(&folder).unwrap().display().to_string(), fs::read_to_string(&file).unwrap()))
        .collect()
}

pub fn place(scratch: &Scratch, run: &str) {
    for (path, text) in logs(run) {
        let file = File::options().write(true).open(scratch.write(&path, text)).unwrap();
        file.set_modified(UNIX_EPOCH + WRITTEN_AT).unwrap();
    }
}

pub async fn open(file: &Path) -> SqliteConnection {
    SqliteConnectOptions::new().filename(file).foreign_keys(false).connect().await.unwrap()
}

/// Makes a database from its dump.
pub async fn load(scratch: &Scratch, dump: &str, target: &str) {
    let mut connection = open(&scratch.write(target, "")).await;
    let statements = fs::read_to_string(Path::new(FOLDER).join(dump)).unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}
