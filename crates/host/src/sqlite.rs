//! Reads other programs' databases.

use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

const BUSY_TIMEOUT: Duration = Duration::from_millis(500);

/// Asks a database that is opened read-only. It blocks, so call it inside [`crate::blocking`].
pub fn ask<T>(database: &Path, query: impl AsyncFnOnce(&mut SqliteConnection) -> sqlx::Result<T>) -> Result<T, String> {
    let options = SqliteConnectOptions::new().filename(database).read_only(true).busy_timeout(BUSY_TIMEOUT);
    let answer = tokio::runtime::Handle::current().block_on(async {
        let mut connection = SqliteConnection::connect_with(&options).await?;
        let answer = query(&mut connection).await;
        connection.close().await.and(answer)
    });
    answer.map_err(|error| error.as_database_error().map_or_else(|| error.to_string(), |cause| cause.message().into()))
}
