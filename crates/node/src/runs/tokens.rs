//! Hands the servers' tokens from whoever starts a loop to that loop, which otherwise has only the tmux server's environment.
//! Tmux would take them as arguments, which any user can read, so they go through a private file that lasts a moment.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_runs::{Journal, TOKEN_VARIABLES};

/// These say where `gh` keeps its own sign-in, and go with the tokens.
const OF_GH: [&str; 2] = ["GH_CONFIG_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// The file is removed with this, in case no loop has taken it.
pub struct Handover(PathBuf);

impl Handover {
    pub fn offer(journal: &Journal, variables: &Variables) -> Result<Self, Refusal> {
        let file = journal.handover_file();
        let with_its_value = |name| Some((name, variables.get(name)?.to_str()?));
        let given: BTreeMap<&str, &str> = TOKEN_VARIABLES.into_iter().chain(OF_GH).filter_map(with_its_value).collect();
        files::replace(&file, &serde_json::to_vec(&given).map_err(Refusal::new)?)
            .or_else(|error| refuse!("{} cannot be written: {}", file.display(), files::describe(&error)))?;
        Ok(Self(file))
    }

    /// Gives the variables with any that have been handed over.
    pub fn take(journal: &Journal, variables: &Variables) -> Variables {
        let handover = Self(journal.handover_file());
        let text = files::read_text(&handover.0, MIB).unwrap_or_default();
        let given: BTreeMap<String, String> = serde_json::from_str(&text).unwrap_or_default();
        // An older token of the tmux server's could otherwise come first.
        let has_a_token = TOKEN_VARIABLES.iter().any(|name| given.contains_key(*name));
        let own = if has_a_token { variables.without(&TOKEN_VARIABLES) } else { variables.clone() };
        given.iter().fold(own, |all, (name, value)| all.with(name, value))
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        // It fails only if the file has gone already.
        let _ = fs::remove_file(&self.0);
    }
}
