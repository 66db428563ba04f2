//! Decides where in a `.beads` folder the issues are. Its other `.jsonl` files are never candidates.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use forge_host::files::{self, MIB, Stamp};
use forge_host::process::Variables;
use forge_model::health::{Source, Warning};
use forge_model::lenient::Scalar;
use forge_model::workspace::{Tracker, Writer};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::dolt::{self, Database};
use super::installed::dolt_only_bd;
use super::server_mode::{DoltSettings, Sources};

const SETTINGS_LIMIT: u64 = 16 * MIB;

/// What a `.beads` folder holds, and whose it is.
#[derive(Debug)]
pub struct Layout {
    pub tracker: Tracker,
    pub is_dolt: bool,
    /// On disk, or on a server.
    has_dolt_database: bool,
    pub contents: Contents,
    /// The projects that `external:` edges can name.
    pub external_projects: BTreeMap<String, PathBuf>,
    pub warnings: Vec<Warning>,
}

/// Where a store's tasks are to be read from.
#[derive(Debug)]
pub enum Contents {
    /// An export, or the parts of a checkpoint.
    Files(Vec<PathBuf>),
    /// Only bd can read it. `export` may be of any age.
    Dolt {
        database: Database,
        export: Option<PathBuf>,
    },
    Unreadable(Warning),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    database: Scalar,
    backend: Scalar,
    dolt_mode: Scalar,
    dolt_server_host: Scalar,
    jsonl_export: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrackerConfig {
    export: Option<ExportConfig>,
    #[serde(rename = "export.path")]
    export_path: Option<String>,
    #[serde(rename = "sync-branch")]
    sync_branch: Option<String>,
    #[serde(alias = "external-projects")]
    external_projects: Option<BTreeMap<String, PathBuf>>,
    /// `bd config set` writes a project as one key, `external_projects.NAME`.
    #[serde(flatten)]
    others: BTreeMap<String, Scalar>,
}

#[derive(Deserialize)]
struct ExportConfig {
    path: Option<String>,
}

#[derive(Deserialize)]
struct Checkpoint {
    active_root: Part,
}

#[derive(Deserialize)]
struct Manifest {
    issue_shards: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    path: PathBuf,
}

impl Layout {
    /// `setting` is the workspace's `tracker` setting, which overrides the guess.
    pub fn of(store: &Path, setting: Option<Tracker>, variables: &Variables) -> Self {
        let mut warnings = Vec::new();
        let mut ignore =
            |warning: Warning| warnings.push(Warning { message: warning.message + ", so it is ignored", ..warning });
        let metadata: Metadata =
            read_json(&store.join("metadata.json")).map_err(&mut ignore).ok().flatten().unwrap_or_default();
        let config = read_config(&store.join("config.yaml")).map_err(&mut ignore).unwrap_or_default();
        let root = store.parent().unwrap_or(store);

        let says =
            |field: &Scalar, word: &str| field.clone().into_text().is_some_and(|text| text.eq_ignore_ascii_case(word));
        let undeclared = metadata.database == Scalar::Absent && metadata.backend == Scalar::Absent;
        let has_dolt_folder = dolt::has_data_folder(store);
        let stated = DoltSettings { mode: metadata.dolt_mode, host: metadata.dolt_server_host, ..Default::default() };
        let dolt_settings = Sources::of_project(store, stated);
        let is_dolt = says(&metadata.database, "dolt")
            || says(&metadata.backend, "dolt")
            || (undeclared && (has_dolt_folder || dolt_settings.name_a_server()));
        let on_a_server = is_dolt && dolt_settings.with_users(variables).name_a_server();
        let has_checkpoint = store.join("checkpoint/current.json").exists();
        let guess = if is_dolt {
            Tracker::Bd
        } else if has_checkpoint {
            Tracker::BeadRs
        } else {
            Tracker::Br
        };
        let tracker = setting.unwrap_or(guess);

        let bd_export = config.export_path.or(config.export.and_then(|export| export.path));
        let named = if is_dolt { bd_export } else { metadata.jsonl_export.into_text() };
        let names = named.iter().map(String::as_str).chain(["issues.jsonl", "beads.jsonl"]);
        let export = names.map(|name| store.join(name)).find(|file| file.is_file());
        let contents = match export {
            export if has_checkpoint && (tracker == Tracker::BeadRs || (export.is_none() && !is_dolt)) => {
                checkpoint_files(&store.join("checkpoint")).map_or_else(Contents::Unreadable, Contents::Files)
            }
            export if is_dolt && (tracker == Tracker::Bd || export.is_none()) => {
                Contents::Dolt { database: Database::new(store, on_a_server), export }
            }
            Some(export) => Contents::Files(vec![newest_copy(export, root, config.sync_branch.as_deref())]),
            None if store.is_dir() => Contents::Unreadable(problem(
                store,
                "There is no issues.jsonl here; `br sync --flush-only` writes it".into(),
            )),
            None => Contents::Unreadable(problem(store, "This folder is gone".into())),
        };
        let dotted = |(key, path): (String, Scalar)| {
            Some((key.strip_prefix("external_projects.")?.to_owned(), PathBuf::from(path.into_text()?)))
        };
        let external_projects =
            config.external_projects.into_iter().flatten().chain(config.others.into_iter().filter_map(dotted));
        let external_projects = external_projects.map(|(name, path)| (name, root.join(path)));
        let has_dolt_database = has_dolt_folder || on_a_server;
        Self { tracker, is_dolt, has_dolt_database, contents, external_projects: external_projects.collect(), warnings }
    }

    /// Dolt means bd; else the setting; else the only one that is installed and can open the store.
    pub async fn writer(&self, setting: Option<Tracker>, variables: &Variables, bd_memo: Option<&Path>) -> Writer {
        let read_only = |reason: &str| Writer::ReadOnly { reason: reason.into() };
        if self.tracker == Tracker::BeadRs {
            return read_only("bead-rs keeps these tasks, and FORGE cannot drive it");
        }
        let wanted = if self.is_dolt { Some(Tracker::Bd) } else { setting };
        let [has_br, has_bd] = ["br", "bd"].map(|program| variables.find(program).is_some());
        let lacks_dolt = !self.is_dolt && !self.has_dolt_database;
        if lacks_dolt
            && wanted != Some(Tracker::Br)
            && let Some(version) = dolt_only_bd(variables, bd_memo).await
        {
            let cause = format!("bd {version} changes only beads in a Dolt database, which these are not");
            return match wanted {
                None if has_br => Writer::Br,
                None => read_only(&format!("br is not installed, and {cause}")),
                Some(_) => read_only(&cause),
            };
        }
        if has_bd && self.is_dolt && !self.has_dolt_database {
            return read_only(&dolt::ExportError::NoDatabase.to_string());
        }
        match (wanted, has_br, has_bd) {
            (Some(Tracker::Bd), _, true) | (None, false, true) => Writer::Bd,
            (Some(Tracker::Br), true, _) | (None, true, false) => Writer::Br,
            (Some(tracker), ..) => {
                read_only(&format!("its beads change only through {tracker}, which is not installed"))
            }
            (None, true, true) => Writer::Undecided,
            (None, false, false) => read_only("its beads change only through br or bd, and neither is installed"),
        }
    }
}

/// Old bd commits to a sync branch through a worktree of its own, whose copy can be the newer one.
fn newest_copy(export: PathBuf, root: &Path, sync_branch: Option<&str>) -> PathBuf {
    let copy = sync_branch
        .zip(export.file_name())
        .map(|(branch, name)| root.join(".git/beads-worktrees").join(branch).join(".beads").join(name));
    let modified = |file: &Path| Stamp::of(file).map(|stamp| stamp.modified);
    copy.filter(|copy| modified(copy) > modified(&export)).unwrap_or(export)
}

fn checkpoint_files(checkpoint: &Path) -> Result<Vec<PathBuf>, Warning> {
    let pointer = checkpoint.join("current.json");
    let inside = |part: Part| {
        let stays_inside = part.path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
        let outside =
            || problem(&pointer, format!("It names {}, which is outside the checkpoint", part.path.display()));
        stays_inside.then(|| checkpoint.join(&part.path)).ok_or_else(outside)
    };
    let gone = |file: &Path| problem(file, "This part of the checkpoint is missing".into());
    let root = inside(read_json::<Checkpoint>(&pointer)?.ok_or_else(|| gone(&pointer))?.active_root)?;
    if root.extension().is_some_and(|extension| extension == "jsonl") {
        return Ok(vec![root]);
    }
    read_json::<Manifest>(&root)?.ok_or_else(|| gone(&root))?.issue_shards.into_iter().map(inside).collect()
}

fn problem(file: &Path, message: String) -> Warning {
    Warning::new(Source::Tasks, message).in_file(file)
}

pub fn unreadable(file: &Path, error: &std::io::Error) -> Warning {
    problem(file, format!("This file cannot be read: {}", files::describe(error)))
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>, Warning> {
    let text = files::read_optional_text(file, SETTINGS_LIMIT).map_err(|error| unreadable(file, &error))?;
    let not_json = |error: serde_json::Error| {
        problem(file, "This is not the JSON that the tracker writes".into()).at_line(error.line() as u64)
    };
    text.map(|text| serde_json::from_str(&text).map_err(not_json)).transpose()
}

fn read_config(file: &Path) -> Result<TrackerConfig, Warning> {
    let text = files::read_optional_text(file, SETTINGS_LIMIT).map_err(|error| unreadable(file, &error))?;
    let config: Option<TrackerConfig> = serde_saphyr::from_str(&text.unwrap_or_default()).map_err(|error| Warning {
        line: error.location().map(|place| place.line()),
        ..problem(file, "This is not the YAML that the tracker reads".into())
    })?;
    Ok(config.unwrap_or_default())
}
