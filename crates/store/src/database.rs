//! Opens the database, and brings it to the current format.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, SqlitePool};
use tokio::sync::Mutex;

use crate::migrations::migrator;

/// Why the database could not be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("forge.db was written by a newer FORGE (format {0}); upgrade FORGE to use it")]
    Newer(i64),
    #[error("forge.db cannot be opened: {0}")]
    Open(#[from] io::Error),
    #[error("forge.db cannot be prepared: {0}")]
    Migrate(MigrateError),
    #[error("forge.db cannot be used: {}", .0.as_database_error().map_or_else(|| .0.to_string(), |error| error.message().into()))]
    Query(#[from] sqlx::Error),
}

pub type Result<T> = std::result::Result<T, StoreError>;

/// The database. It opens on first use, tries again on each use until that works, and opens anew if its file is replaced.
#[derive(Debug, Clone)]
pub struct Store {
    path: PathBuf,
    opened: Arc<Mutex<Opened>>,
}

#[derive(Debug, Default)]
struct Opened {
    /// With the inode of its file.
    pool: Option<(SqlitePool, Option<u64>)>,
    generation: Generation,
}

/// Changes when another file takes the database's place, so that what was remembered of the old one is dropped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Generation(u32);

impl From<StoreError> for forge_model::action::Refusal {
    fn from(error: StoreError) -> Self {
        Self::new(error)
    }
}

impl Store {
    pub fn at(path: PathBuf) -> Self {
        Self { path, opened: Arc::default() }
    }

    /// Whether anything has been stored yet. Asking creates no file.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Lets SQLite fold its write-ahead log into the file.
    pub async fn close(&self) {
        if let Some((pool, _)) = &self.opened.lock().await.pool {
            pool.close().await;
        }
    }

    pub async fn generation(&self) -> Result<Generation> {
        self.pool().await?;
        Ok(self.opened.lock().await.generation)
    }

    pub(crate) async fn pool(&self) -> Result<SqlitePool> {
        let inode = || self.path.metadata().ok().map(|metadata| metadata.ino());
        let mut opened = self.opened.lock().await;
        if let Some((moved, _)) = opened.pool.take_if(|(_, known)| *known != inode()) {
            moved.close().await;
        }
        if let Some((pool, _)) = &opened.pool {
            return Ok(pool.clone());
        }
        let pool = open(self.path.clone()).await?;
        *opened = Opened { pool: Some((pool.clone(), inode())), generation: Generation(opened.generation.0 + 1) };
        Ok(pool)
    }
}

async fn open(path: PathBuf) -> Result<SqlitePool> {
    let options = SqliteConnectOptions::new()
        .filename(&path)
        .page_size(16_384)
        .pragma("temp_store", "memory")
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Normal)
        .busy_timeout(Duration::from_secs(10))
        // Waiting for another writer is no cause for a warning.
        .disable_statement_logging();
    let _turn = tokio::task::spawn_blocking(move || create_and_wait_turn(&path)).await.map_err(io::Error::other)??;
    let pooling = SqlitePoolOptions::new().max_connections(3).acquire_slow_threshold(Duration::MAX);
    let pool = pooling.connect_with(options).await?;
    match migrator().run(&pool).await {
        Ok(()) => Ok(pool),
        Err(MigrateError::VersionMissing(version)) => Err(StoreError::Newer(version)),
        Err(MigrateError::Execute(error)) => Err(error.into()),
        Err(error) => Err(StoreError::Migrate(error)),
    }
}

/// Creates the file, private to its owner, and locks out other processes: sqlx does not while it migrates SQLite.
fn create_and_wait_turn(path: &Path) -> io::Result<File> {
    let private = |path: &Path| File::options().create(true).append(true).mode(0o600).open(path);
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let turn = private(&path.with_extension("db-lock"))?;
    turn.lock()?;
    // Closing a descriptor of a database that is in use would drop SQLite's own locks on it.
    if !path.exists() {
        private(path)?;
    }
    Ok(turn)
}

#[cfg(test)]
mod tests {
    use super::*;
    use forge_model::Timestamp;

    #[tokio::test]
    async fn a_newer_database_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("forge.db");
        let store = Store::at(path.clone());
        let from_the_future = "INSERT INTO _sqlx_migrations VALUES (999, 'later', CURRENT_TIMESTAMP, 1, x'00', 0)";
        sqlx::query(from_the_future).execute(&store.pool().await.unwrap()).await.unwrap();
        store.close().await;
        let before = std::fs::read(&path).unwrap();

        let error = Store::at(path.clone()).logs().await.unwrap_err();
        assert_eq!(error.to_string(), "forge.db was written by a newer FORGE (format 999); upgrade FORGE to use it");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[tokio::test]
    async fn each_older_format_is_upgraded_with_its_rows() {
        for version in 1..migrator().iter().count() as i64 {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("forge.db");
            let old = SqlitePool::connect_with(SqliteConnectOptions::new().filename(&path).create_if_missing(true))
                .await
                .unwrap();
            migrator().run_to(1, &old).await.unwrap();
            let row = "INSERT INTO calls VALUES ('key', 5, 'model', 1, 2, 0, 0, 0, 0, 0, 0, 'talk', NULL, 0)";
            sqlx::query(row).execute(&old).await.unwrap();
            migrator().run_to(version, &old).await.unwrap();
            old.close().await;
            use forge_model::spend::usage;
            let all = usage::Slice {
                period: Timestamp::MIN..Timestamp::MAX,
                grain: usage::Grain::Whole,
                detail: usage::Detail::Owners,
            };
            let groups = Store::at(path).usage(&all, &[]).await.unwrap();
            assert_eq!(groups[0].tokens.output, 2, "format {version}");
        }
    }

    #[tokio::test]
    async fn a_damaged_database_is_never_replaced_and_works_once_moved_away() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("forge.db");
        std::fs::write(&path, "not a database, but somebody's").unwrap();
        let store = Store::at(path.clone());
        assert_eq!(store.logs().await.unwrap_err().to_string(), "forge.db cannot be used: file is not a database");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "not a database, but somebody's");

        std::fs::remove_file(&path).unwrap();
        assert_eq!(store.logs().await.unwrap(), []);
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn many_can_create_it_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut openers = tokio::task::JoinSet::new();
        for _ in 0..8 {
            let store = Store::at(folder.path().join("new/forge.db"));
            openers.spawn(async move { store.logs().await.map_err(|error| error.to_string()) });
        }
        assert_eq!(openers.join_all().await, vec![Ok(vec![]); 8]);
    }
}
