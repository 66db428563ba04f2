//! A `forge.db` that cannot be used is never replaced by FORGE, and no call is lost meanwhile.

use std::fs;

use sqlx::{Connection, Executor, SqliteConnection};
use tokio::runtime::Runtime;

use super::{AGENT, Rig, prepared, serve};
use crate::NAME;

const FILE: &str = "home/.forge/forge.db";

fn connect(rig: &Rig, runtime: &Runtime) -> SqliteConnection {
    runtime.block_on(SqliteConnection::connect(rig.scratch.path(FILE).to_str().unwrap())).unwrap()
}

#[test]
fn it_is_locked() {
    let (rig, runtime) = (Rig::new(), Runtime::new().unwrap());
    let mut other = connect(&rig, &runtime);
    runtime.block_on(other.execute("BEGIN IMMEDIATE")).unwrap();
    rig.spend();
    rig.follows_tasks();
    rig.warns("database is locked");
    rig.has_workers(&["idle"]);
    runtime.block_on(other.close()).unwrap();
    rig.has_recovered();
}

#[test]
fn it_is_damaged_at_the_start() {
    let scratch = prepared();
    scratch.tmux(&AGENT);
    scratch.write(FILE, "not a database, but somebody's");
    let rig = Rig::around(scratch.command(NAME), scratch);
    rig.warns("file is not a database");
    rig.follows_tasks();
    rig.has_workers(&["idle"]);
    assert_eq!(fs::read_to_string(rig.scratch.path(FILE)).unwrap(), "not a database, but somebody's");
    fs::rename(rig.scratch.path(FILE), rig.scratch.path("kept.db")).unwrap();
    rig.has_recovered();
}

#[test]
fn it_is_damaged_while_in_use_and_a_new_one_gets_the_whole_of_each_log() {
    let (rig, runtime) = (Rig::new(), Runtime::new().unwrap());
    let mut other = connect(&rig, &runtime);
    let wrong_page = "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET rootpage = 1000000 WHERE name = 'calls';
        PRAGMA schema_version = 1000";
    runtime.block_on(other.execute(wrong_page)).unwrap();
    runtime.block_on(other.close()).unwrap();
    rig.spend();
    rig.warns("malformed");
    rig.follows_tasks();
    fs::rename(rig.scratch.path(FILE), rig.scratch.path("kept.db")).unwrap();
    rig.has_recovered();
    assert_eq!(crate::json(&rig.scratch, &["costs"])["totals"]["calls"], rig.calls.get());
}

#[test]
fn it_is_newer() {
    let (mut rig, runtime) = (Rig::new(), Runtime::new().unwrap());
    rig.served.stop();
    let mut other = connect(&rig, &runtime);
    runtime.block_on(other.execute("INSERT INTO _sqlx_migrations VALUES (999, 'later', 0, 1, x'00', 0)")).unwrap();
    runtime.block_on(other.close()).unwrap();
    let before = fs::read(rig.scratch.path(FILE)).unwrap();
    rig.served = serve(&rig.scratch, rig.scratch.command(NAME));
    rig.warns("written by a newer FORGE");
    rig.follows_tasks();
    rig.has_workers(&["idle"]);
    fs::rename(rig.scratch.path(FILE), rig.scratch.path("kept.db")).unwrap();
    rig.has_recovered();
    assert!(fs::read(rig.scratch.path("kept.db")).unwrap() == before);
}
