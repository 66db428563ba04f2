//! Converts between SQLite's values and ours.

use forge_model::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

/// SQLite's integers are signed. Nothing that is counted here comes near the limit.
pub(crate) fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// A column that may be null, as a name or an id.
pub(crate) fn text<T: From<String>>(row: &SqliteRow, column: &str) -> sqlx::Result<Option<T>> {
    Ok(row.try_get::<Option<String>, _>(column)?.map(Into::into))
}

pub(crate) fn word<T: strum::VariantArray + Copy + std::fmt::Display>(
    row: &SqliteRow,
    column: &str,
) -> sqlx::Result<T> {
    forge_model::parse_word(row.try_get(column)?, "a known word").map_err(|cause| sqlx::Error::Decode(cause.into()))
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(row: &SqliteRow, column: &str) -> sqlx::Result<T> {
    serde_json::from_str(row.try_get(column)?).map_err(|cause| sqlx::Error::Decode(cause.into()))
}
