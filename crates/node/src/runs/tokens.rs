//! Hands tokens and OpenTelemetry's variables from whoever starts a loop to that loop, which otherwise has only the tmux server's environment.
//! Tmux would take them as arguments, which any user can read, so they go through a private file that lasts a moment.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_runs::{Journal, TOKEN_VARIABLES};
use serde::{Deserialize, Serialize};

/// These say where `gh` keeps its own sign-in, and go with the tokens.
const OF_GH: [&str; 2] = ["GH_CONFIG_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// The file is removed with this, in case no loop has taken it.
pub struct Handover(PathBuf);

/// Which variables a loop needs.
#[derive(Clone, Copy)]
pub struct Needs {
    pub tokens: bool,
    pub telemetry: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Given {
    values: BTreeMap<String, String>,
    /// The tmux server's own are then left out, even if none is given.
    replaces_telemetry: bool,
}

/// OpenTelemetry's variables, which can hold a collector's key.
fn of_telemetry(variables: &Variables) -> Vec<&str> {
    variables.iter().filter_map(|(name, _)| name.to_str()).filter(|name| name.starts_with("OTEL_")).collect()
}

impl Handover {
    pub fn offer(journal: &Journal, variables: &Variables, needs: Needs) -> Result<Self, Refusal> {
        let file = journal.handover_file();
        let tokens = TOKEN_VARIABLES.into_iter().chain(OF_GH).filter(|_| needs.tokens);
        let telemetry = of_telemetry(variables).into_iter().filter(|_| needs.telemetry);
        let with_its_value = |name: &str| Some((name.into(), variables.get(name)?.to_str()?.into()));
        let given = Given {
            values: tokens.chain(telemetry).filter_map(with_its_value).collect(),
            replaces_telemetry: needs.telemetry,
        };
        files::replace(&file, &serde_json::to_vec(&given).map_err(Refusal::new)?)
            .or_else(|error| refuse!("{} cannot be written: {}", file.display(), files::describe(&error)))?;
        Ok(Self(file))
    }

    /// Gives the variables with any that have been handed over.
    pub fn take(journal: &Journal, variables: &Variables) -> Variables {
        let handover = Self(journal.handover_file());
        let text = files::read_text(&handover.0, MIB).unwrap_or_default();
        let Given { values, replaces_telemetry } = serde_json::from_str(&text).unwrap_or_default();
        let mut replaced = if replaces_telemetry { of_telemetry(variables) } else { Vec::new() };
        // An older token of the tmux server's could otherwise come first.
        if TOKEN_VARIABLES.iter().any(|name| values.contains_key(*name)) {
            replaced.extend(TOKEN_VARIABLES);
        }
        values.iter().fold(variables.without(&replaced), |all, (name, value)| all.with(name, value))
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        // It fails only if the file has gone already.
        let _ = fs::remove_file(&self.0);
    }
}
