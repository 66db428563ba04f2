//! `forge peer`

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, Variables};
use forge_model::action::Refusal;
use forge_model::peer::Client;
use forge_node::{Node, Scope};
use forge_settings::{Environment, Settings};
use forge_store::Store;

use crate::memory;

const LOGIN_LIMITS: Limits = Limits { deadline: Duration::from_secs(3), output_bytes: MIB };
const PATH_MARKER: &str = "forge-path=";

pub async fn run() -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() {
        bail!("Another machine's FORGE runs this by itself, once `forge hosts add` there has named this one");
    }
    memory::keep_little_freed();
    let mut environment = Environment::of_this_process()?;
    if environment.variables.get("SSH_CONNECTION").is_some()
        && let Some(path) = with_the_login_path(&environment.variables).await
    {
        environment.variables = environment.variables.with("PATH", &path);
    }
    // A machine is served by itself. Any hosts in its own settings are not the hub's to see.
    let start = |mode, folders| {
        let settings = Settings::load(environment, mode).map_err(Refusal::new)?;
        let store = Store::at(settings.environment.database_file());
        let node = Node::start(settings.clone(), store, Scope { folders, ..Scope::default() }).map_err(Refusal::new)?;
        Ok((Arc::new(node) as Client, settings))
    };
    Ok(forge_remote::serve(tokio::io::stdin(), tokio::io::stdout(), start).await?)
}

/// A command over SSH has only the system's `PATH`, which seldom has the agents or the tracker.
async fn with_the_login_path(variables: &Variables) -> Option<String> {
    let mut shell = variables.command_at(variables.get("SHELL")?.as_ref());
    shell.args(["-l", "-c", &format!(r#"echo; echo "{PATH_MARKER}$PATH""#)]);
    let printed = files::decode(process::run(&mut shell, LOGIN_LIMITS).await.ok()?.stdout);
    let of_the_login = printed.lines().find_map(|line| line.strip_prefix(PATH_MARKER))?;
    let mut seen = HashSet::new();
    let folders = variables.get("PATH")?.to_str()?.split(':').chain(of_the_login.split(':'));
    Some(folders.filter(|folder| seen.insert(*folder)).collect::<Vec<_>>().join(":"))
}
