//! Starts a worker, and sees that it is there.

mod built_in;
mod request;
mod script;

use std::path::Path;

use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::refuse;

pub use request::{BuiltIn, Launch, Launched, Means, Script, Way, quoted};

use crate::tmux::{Tmux, TmuxError, literal};

impl Launch {
    /// Quoted as a shell would need it.
    pub fn command_line(&self) -> String {
        let words = match &self.way {
            Way::BuiltIn(agent) => agent.words(),
            Way::Script(script) => script.words(self),
        };
        words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }

    pub async fn run(&self, means: Means<'_>) -> Result<Launched, Refusal> {
        // tmux would quietly use another.
        if !self.folder.is_dir() {
            refuse!("The folder {} has gone", self.folder.display());
        }
        let before = means.tmux.sessions().await.map_err(Refusal::new)?;
        if before.contains(&self.session) {
            refuse!("There is a tmux session {} now, so it was not started", self.session);
        }
        match &self.way {
            Way::BuiltIn(agent) => agent.start(self, means).await,
            Way::Script(script) => script.run(self, means, &before).await,
        }
    }
}

/// Starts one of FORGE's own commands in a session that ends with it. If `name` is taken, a number is added.
pub async fn start_own(
    tmux: &Tmux,
    variables: &Variables,
    forge_home: &Path,
    name: &str,
    command: &[String],
) -> Result<(), TmuxError> {
    let taken = tmux.sessions().await?;
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number: u32| format!("{name}-{number}")));
    let session = names.find(|name| !taken.contains(name)).unwrap_or_default();
    let mut words =
        ["new-session", "-d", "-x", "120", "-y", "40", "-c", "/", "-s", &session].map(String::from).to_vec();
    let passed_on = built_in::passed_on()
        .chain(["HOME", "TZ", "SSH_AUTH_SOCK", "KUBECONFIG"])
        .filter_map(|name| Some((name, variables.get(name)?.to_str()?)));
    let own = [("FORGE_HOME", forge_home.to_str()), ("FORGE_TMUX_SOCKET", tmux.socket().and_then(Path::to_str))];
    for (name, value) in passed_on.chain(own.map(|(name, value)| (name, value.unwrap_or_default()))) {
        words.extend(["-e".into(), literal(&format!("{name}={value}"))]);
    }
    words.extend(command.iter().map(|word| literal(word)));
    words.extend([";", "set", "-p", "-t", &format!("={session}:"), "remain-on-exit", "off"].map(Into::into));
    tmux.run(words).await.map(drop)
}
