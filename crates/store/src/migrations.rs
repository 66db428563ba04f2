//! The steps from an empty file to the present format. A step that has been released never changes.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType, Migrator};

macro_rules! steps {
    ($($name:literal,)*) => { [$(($name, include_str!(concat!("../migrations/", $name, ".sql")))),*] };
}

/// A format's number is its place in this list.
pub fn migrator() -> Migrator {
    let steps = steps![
        "0001_ledger_and_sign_ins",
        "0002_actions",
        "0003_workers",
        "0004_costs",
        "0005_runs",
        "0006_chat",
        "0007_shares",
        "0008_revisions_and_speeds",
        "0009_clocks_and_masks",
        "0010_numbered_lines",
        "0011_action_reports",
        "0012_turns",
        "0013_headlines",
        "0014_conversations",
        "0015_accounts",
        "0016_dismissed_turns",
        "0017_limited_shares",
        "0018_interactive_workers",
        "0019_planning",
        "0020_hosts",
        "0021_personal_alerts",
    ];
    let migration = |(format, (name, sql)): (i64, (&'static str, &'static str))| {
        Migration::new(format, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    };
    Migrator::with_migrations((1..).zip(steps).map(migration).collect())
}
