//! Whether bd keeps a store on a Dolt server, by the settings that bd itself reads, in its order.

use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::lenient::Scalar;
use serde::Deserialize;

const THIS_MACHINE: [&str; 5] = ["localhost", "127.0.0.1", "::1", "[::1]", "0.0.0.0"];

/// What one source of settings says.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct DoltSettings {
    pub mode: Scalar,
    pub host: Scalar,
    #[serde(rename = "shared-server")]
    pub shared_server: Scalar,
}

/// bd takes a key nested or with a dot.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    dolt: Option<DoltSettings>,
    #[serde(rename = "dolt.mode")]
    mode: Scalar,
    #[serde(rename = "dolt.host")]
    host: Scalar,
    #[serde(rename = "dolt.shared-server")]
    shared_server: Scalar,
}

/// The settings of a store, the strongest first.
pub struct Sources(Vec<DoltSettings>);

impl Sources {
    pub fn of_project(store: &Path, metadata: DoltSettings) -> Self {
        let configs = ["config.local.yaml", "config.yaml"].into_iter().flat_map(|name| read(&store.join(name)));
        Self([metadata].into_iter().chain(configs).collect())
    }

    /// Adds the user's settings and variables, which apply to all their stores.
    pub fn with_users(mut self, variables: &Variables) -> Self {
        let variable = |name| variables.get(name).map(|value| value.to_string_lossy().into_owned());
        let setting = |name| variable(name).map_or(Scalar::Absent, Scalar::Text);
        let host = variable("BEADS_DOLT_SERVER_HOST").filter(|host| is_remote(host));
        let is_forced = variable("BEADS_DOLT_SERVER_MODE").is_some_and(|value| value == "1") || host.is_some();
        let mode = if is_forced { Scalar::Text("server".into()) } else { Scalar::Absent };
        self.0
            .insert(0, DoltSettings { mode, host: Scalar::Absent, shared_server: setting("BEADS_DOLT_SHARED_SERVER") });
        let home = variables.get("HOME").map(PathBuf::from).unwrap_or_default();
        self.0.extend([".config/bd/config.yaml", ".beads/config.yaml"].iter().flat_map(|file| read(&home.join(file))));
        self
    }

    pub fn name_a_server(&self) -> bool {
        let shared = self.0.iter().map(|source| &source.shared_server).find(|value| **value != Scalar::Absent);
        let verdict = |source: &DoltSettings| {
            let by_mode = source.mode.clone().into_text().map(|mode| mode.to_lowercase().ends_with("server"));
            by_mode.or_else(|| source.host.clone().into_text().map(|host| is_remote(&host)))
        };
        shared.is_some_and(Scalar::is_true) || self.0.iter().find_map(verdict).unwrap_or(false)
    }
}

fn is_remote(host: &str) -> bool {
    !host.trim().is_empty() && !THIS_MACHINE.contains(&host.trim().to_lowercase().as_str())
}

/// A broken file says nothing here. The layout warns of the project's.
fn read(file: &Path) -> Option<DoltSettings> {
    let config = serde_saphyr::from_str::<Option<Config>>(&files::read_text(file, MIB).ok()?).ok()??;
    let nested = config.dolt.unwrap_or_default();
    let either = |dotted: Scalar, nested| if dotted == Scalar::Absent { nested } else { dotted };
    Some(DoltSettings {
        mode: either(config.mode, nested.mode),
        host: either(config.host, nested.host),
        shared_server: either(config.shared_server, nested.shared_server),
    })
}
