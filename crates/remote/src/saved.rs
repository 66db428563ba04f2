//! The last that was heard of each host, in a file for each. One that cannot be read costs only its stale rows.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use forge_host::files::{self, MIB};
use forge_model::Timestamp;
use forge_model::ids::HostName;
use forge_model::privacy::Redact;
use forge_settings::Environment;
use serde::{Deserialize, Serialize};

use crate::status::Presence;
use crate::wire::picture::Picture;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    pub presence: Presence,
    pub picture: Option<Arc<Picture>>,
    pub as_of: Option<Timestamp>,
    pub version: Option<String>,
}

fn folder(environment: &Environment) -> PathBuf {
    environment.hosts_folder().join("last-seen")
}

fn file(environment: &Environment, host: &HostName) -> PathBuf {
    folder(environment).join(format!("{host}.json"))
}

impl Saved {
    pub fn read(environment: &Environment, host: &HostName) -> Option<Self> {
        serde_json::from_str(&files::read_text(&file(environment, host), 256 * MIB).ok()?).ok()
    }

    pub fn write(self, environment: &Environment, host: &HostName) -> io::Result<()> {
        files::create_private_folder(&folder(environment))?;
        files::replace(
            &file(environment, host),
            &serde_json::to_vec(&Self { picture: self.picture.redacted(), ..self })?,
        )
    }

    pub fn has(environment: &Environment, host: &HostName) -> bool {
        file(environment, host).exists()
    }

    pub fn forget(environment: &Environment, host: &HostName) -> io::Result<()> {
        match std::fs::remove_file(file(environment, host)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// The names of a group's pods that have been seen.
    pub fn pods_of(environment: &Environment, group: &HostName) -> Vec<String> {
        let start = group.pod("");
        let pod = |file: PathBuf| {
            Some(file.file_name()?.to_str()?.strip_suffix(".json")?.strip_prefix(start.as_str())?.into())
        };
        files::list(&folder(environment)).into_iter().filter_map(pod).collect()
    }
}
