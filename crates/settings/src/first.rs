//! The settings that `forge init` writes.

use std::io::{self, Write};
use std::path::Path;

use forge_host::files;
use forge_model::format::list;

use crate::environment::Environment;

/// Writes commented settings, and says whether it did: a file that is there is never touched.
pub fn write_first_config(environment: &Environment, workspaces: &[&Path]) -> io::Result<bool> {
    let agents = environment.installed_agents().into_iter().map(|(agent, _)| agent.title().to_owned());
    let trackers = ["bd", "br"].into_iter().filter(|name| environment.variables.find(name).is_some()).map(Into::into);
    let names = |found: Vec<String>| if found.is_empty() { "none".into() } else { list(&found, "and") };
    // A JSON string is a YAML one, whatever is in the path.
    let listed: String =
        workspaces.iter().map(|path| format!("\n  - {}", serde_json::Value::from(path.to_string_lossy()))).collect();
    let text = include_str!("first.yaml")
        .replace("{agents}", &names(agents.collect()))
        .replace("{trackers}", &names(trackers.collect()))
        .replace("{workspaces}", &listed);
    files::create_private_folder(&environment.forge_home)?;
    match files::create_private(&environment.config_file()) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}
