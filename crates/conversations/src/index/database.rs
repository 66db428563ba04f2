//! The index's file, and the right to write it.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_secrets::Scanner;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, SqliteConnection};

const FILE: &str = "index.db";
/// Another process holds the lock for one step of its building.
const LOCK_TIMEOUT: Duration = Duration::from_mins(2);

/// Why the index could not be used.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("The search index cannot be used: {}", files::describe(.0))]
    Folder(#[from] io::Error),
    #[error("The search index cannot be used: {}; `forge conversations reindex` makes it anew", .0.as_database_error().map_or_else(|| .0.to_string(), |error| error.message().into()))]
    Database(#[from] sqlx::Error),
}

impl From<IndexError> for Refusal {
    fn from(error: IndexError) -> Self {
        Self::new(error)
    }
}

pub type Result<T> = std::result::Result<T, IndexError>;

/// It holds nothing open between uses.
#[derive(Clone)]
pub struct Index {
    folder: PathBuf,
    pub(super) scanner: Scanner,
}

impl std::fmt::Debug for Index {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Index").field(&self.folder).finish()
    }
}

impl Index {
    /// The folder is the index's alone, and need not exist.
    pub fn in_folder(folder: PathBuf, scanner: Scanner) -> Self {
        Self { folder, scanner }
    }

    pub(super) fn options(&self) -> SqliteConnectOptions {
        let options = SqliteConnectOptions::new().filename(self.folder.join(FILE));
        options.busy_timeout(Duration::from_secs(10)).disable_statement_logging()
    }

    pub(super) fn exists(&self) -> bool {
        self.folder.join(FILE).exists()
    }

    /// The right to write, among all processes.
    pub(super) async fn turn(&self) -> Result<Lock> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        Ok(Lock::on_folder(&self.folder, LOCK_TIMEOUT).await?)
    }

    pub(super) async fn writer(&self, _turn: &Lock) -> Result<SqliteConnection> {
        let options = self.options().create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
        let mut connection = options.synchronous(SqliteSynchronous::Normal).connect().await?;
        sqlx::raw_sql(include_str!("schema.sql")).execute(&mut connection).await?;
        Ok(connection)
    }

    /// Deletes it, so that it is built anew.
    pub async fn clear(&self) -> Result<()> {
        self.remove_files(&self.turn().await?)
    }

    pub(super) fn remove_files(&self, _turn: &Lock) -> Result<()> {
        Ok(files::list(&self.folder).iter().try_for_each(std::fs::remove_file)?)
    }
}
