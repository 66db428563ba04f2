//! Reads one project out of a Ringmaster database. Its columns differ by version, so each is taken by name.

use std::path::Path;

use forge_host::{files, sqlite};
use forge_model::action::Refusal;
use forge_model::format::list;
use forge_model::lenient::{self, Scalar};
use forge_model::{Timestamp, only, refuse};
use serde::Deserialize;
use sqlx::sqlite::SqliteRow;
use sqlx::{Connection, Row as _, SqliteConnection};

const TABLES: [&str; 4] = ["_migrations", "projects", "tasks", "dependencies"];
/// It rebuilt the table of tasks, and in doing so erased every dependency and parent.
const LOSSY_MIGRATION: &str = "9";

pub struct Row(SqliteRow);

impl Row {
    /// `None` for a column that is empty, or that this version lacks.
    pub fn text(&self, column: &str) -> Option<String> {
        let bytes = self.0.try_get_unchecked::<Option<Vec<u8>>, _>(column).ok()??;
        Some(files::decode(bytes)).filter(|text| !text.trim().is_empty())
    }

    pub fn is(&self, column: &str, wanted: &str) -> bool {
        self.text(column).is_some_and(|text| text == wanted)
    }

    pub fn id(&self) -> String {
        self.text("id").unwrap_or_default()
    }

    pub fn number(&self, column: &str) -> Option<u32> {
        self.text(column)?.parse().ok()
    }

    pub fn time(&self, column: &str) -> Option<Timestamp> {
        lenient::instant(&self.text(column)?)
    }

    /// A column that holds a JSON list. Any other text is kept as its one item.
    pub fn list(&self, column: &str) -> Vec<String> {
        let Some(text) = self.text(column) else { return Vec::new() };
        match serde_json::from_str::<Option<Vec<Scalar>>>(&text) {
            Ok(items) => items.into_iter().flatten().filter_map(Scalar::into_text).collect(),
            Err(_) => vec![text],
        }
    }
}

/// All projects are in it, since a task can wait for one of another.
pub struct Database {
    projects: Vec<Row>,
    /// Decisions and questions are among them.
    pub tasks: Vec<Row>,
    pub dependencies: Vec<Row>,
    /// Only their ids and names. Their variables can hold keys.
    pub workers: Vec<Row>,
    pub messages: Vec<Row>,
    /// When its links were erased, if they were.
    pub erased_at: Option<Timestamp>,
}

async fn rows(connection: &mut SqliteConnection, select: &'static str) -> sqlx::Result<Vec<Row>> {
    Ok(sqlx::query(select).fetch_all(connection).await?.into_iter().map(Row).collect())
}

async fn read_tables(connection: &mut SqliteConnection) -> sqlx::Result<Option<Database>> {
    // Ringmaster may be writing meanwhile.
    let mut reading = connection.begin().await?;
    let tables = rows(&mut reading, "SELECT name FROM sqlite_master WHERE type = 'table'").await?;
    let has = |table| tables.iter().any(|row| row.is("name", table));
    if !TABLES.into_iter().all(has) {
        return Ok(None);
    }
    let mut table = async |name, select| if has(name) { rows(&mut reading, select).await } else { Ok(Vec::new()) };
    let migrations = table("_migrations", "SELECT * FROM _migrations").await?;
    Ok(Some(Database {
        projects: table("projects", "SELECT * FROM projects").await?,
        tasks: table("tasks", "SELECT * FROM tasks").await?,
        dependencies: table("dependencies", "SELECT * FROM dependencies").await?,
        workers: table("workers", "SELECT id, name FROM workers").await?,
        messages: table("chat_messages", "SELECT * FROM chat_messages").await?,
        erased_at: migrations
            .iter()
            .find(|row| row.is("version", LOSSY_MIGRATION))
            .and_then(|row| row.time("applied_at")),
    }))
}

impl Database {
    /// It blocks.
    pub fn read(file: &Path) -> Result<Self, Refusal> {
        let name = file.display();
        if let Err(error) = file.metadata() {
            refuse!("{name} cannot be read: {}", files::describe(&error));
        }
        match sqlite::ask(file, read_tables) {
            Ok(Some(database)) if database.tasks.iter().any(|task| task.text("id").is_none()) => {
                refuse!("{name} has a task with no id, so nothing was imported")
            }
            Ok(Some(database)) => Ok(database),
            Ok(None) => {
                refuse!("{name} is not a Ringmaster database: it lacks one of the tables {}", TABLES.join(", "))
            }
            Err(cause) => refuse!("{name} cannot be read: {cause}"),
        }
    }

    /// The one with this name or id. With none given, it is the only one, or the one whose folder is `root`.
    pub fn choose(&self, wanted: Option<&str>, root: &Path) -> Result<&Row, Refusal> {
        let all = || self.projects.iter();
        let is_named = |project: &&Row, wanted: &str| {
            project.is("id", wanted)
                || project.text("name").is_some_and(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase())
        };
        let is_here = |project: &&Row| {
            folder_of(project).is_some_and(|folder| files::real_path(folder.as_ref()) == files::real_path(root))
        };
        let chosen = match wanted {
            Some(wanted) => only(all().filter(|project| is_named(project, wanted))),
            None => only(all()).or_else(|| only(all().filter(is_here))),
        };
        let names: Vec<String> =
            all().map(|project| format!("{} ({})", project.text("name").unwrap_or_default(), project.id())).collect();
        match chosen {
            Some(project) => Ok(project),
            None if names.is_empty() => refuse!("That database has no project"),
            None => refuse!("Give --project the name or the id of one of its projects: {}", list(&names, "or")),
        }
    }
}

fn folder_of(project: &Row) -> Option<String> {
    #[derive(Deserialize)]
    struct Settings {
        working_dir: String,
    }
    let settings = project.text("settings").and_then(|text| serde_json::from_str::<Settings>(&text).ok());
    settings.map(|settings| settings.working_dir).or_else(|| project.text("repo_url"))
}
