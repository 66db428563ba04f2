//! Starts an agent in a tmux session of its own, with no script.

use std::path::Path;
use std::time::Duration;

use forge_agents::launch::{self, Context, Invocation, Opening};
use forge_agents::{Homes, screen};
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::worker::{AccountFolder, Agent};
use tokio::time::{Instant, sleep};

use super::request::{BuiltIn, Launch, Launched, Means, last_words, quoted};
use crate::tmux::{LAUNCH_AGENT, LAUNCH_BEAD, RESUMED, literal};

/// How long an agent gets to draw its first screen.
const FIRST_SCREEN_TIMEOUT: Duration = Duration::from_secs(20);
const GLANCE: Duration = Duration::from_millis(250);
const ENV: &str = "/usr/bin/env";

/// A pane gets the tmux server's variables. These are FORGE's instead, so that it finds the agent's logs. None is secret.
pub(super) fn passed_on() -> impl Iterator<Item = &'static str> {
    ["PATH", "FORGE_HOME"].into_iter().chain(Homes::variables())
}

impl BuiltIn {
    /// A conversation that is not resumed is given its id here.
    pub fn new(agent: Agent, program: &Path, opening: Opening<'_>, context: Context<'_>) -> Result<Self, Refusal> {
        let hex = |digits| (0..digits).map(|_| fastrand::digit(16)).collect::<String>();
        let uuid = format!("{}-{}-4{}-8{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12));
        let opening = if opening.is_resumed { opening } else { Opening { conversation: &uuid, ..opening } };
        let Invocation { arguments, variables, .. } = launch::interactive(agent, opening, context)?;
        Ok(Self {
            agent,
            command: [program.display().to_string()].into_iter().chain(arguments).collect(),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            inherited: Vec::new(),
            resumed: opening.is_resumed.then(|| opening.conversation.into()),
            account: None,
        })
    }

    /// These count as the user's own, in place of the tmux server's.
    pub fn inheriting(self, inherited: Vec<(String, String)>) -> Self {
        Self { inherited, ..self }
    }

    pub fn on_account(self, account: Option<AccountFolder>) -> Self {
        Self { account, ..self }
    }

    pub(super) fn words(&self) -> Vec<String> {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let env = (!self.variables.is_empty()).then(|| "env".to_owned());
        env.into_iter().chain(variables).chain(self.command_on_its_account()).collect()
    }

    /// tmux can set a variable for a pane, but cannot unset one that its server has.
    fn command_on_its_account(&self) -> Vec<String> {
        let start = match self.account.as_ref().zip(Homes::variable_of(self.agent)) {
            Some((AccountFolder::Usual, name)) => vec![ENV.into(), "-u".into(), name.into()],
            Some((AccountFolder::Given(folder), name)) => vec![ENV.into(), format!("{name}={}", folder.display())],
            None => Vec::new(),
        };
        [start, self.command.clone()].concat()
    }

    pub(super) async fn start(&self, launch: &Launch, means: Means<'_>) -> Result<Launched, Refusal> {
        let session = &launch.session;
        let variables = self.variables_on_top_of_the_users(means).await?;
        let started =
            means.tmux.run(self.on_a_known_account(means).await.tmux_command(launch, &variables, means)).await;
        let pane = started.or_else(|cause| refuse!("{session} was not started: {cause}"))?.trim().to_owned();
        let look = [
            "display",
            "-p",
            "-t",
            &pane,
            "#{pane_dead}#{pane_dead_status}",
            ";",
            "capture-pane",
            "-p",
            "-e",
            "-t",
            &pane,
        ];
        let deadline = Instant::now() + FIRST_SCREEN_TIMEOUT;
        while Instant::now() < deadline {
            sleep(GLANCE).await;
            let seen = means.tmux.run(look).await.or_else(|_| refuse!("{session} ended as it started"))?;
            let (state, capture) = seen.split_once('\n').unwrap_or_default();
            if let Some(status) = state.strip_prefix('1') {
                let said = means.tmux.run(["capture-pane", "-p", "-J", "-S", "-", "-t", &pane]).await;
                let said = said.unwrap_or_default();
                // Apart, since the server ends with its last pane, and may not answer then.
                let _ = means.tmux.run(["kill-pane", "-t", &pane]).await;
                let said = said.rsplit_once("Pane is dead").map_or(said.as_str(), |(before, _)| before);
                let status = if status.is_empty() { String::new() } else { format!(" with status {status}") };
                refuse!("{} ended{status} as it started{}", self.agent.title(), last_words(said));
            }
            if screen::read(self.agent, capture, means.signs) != Default::default() {
                return Ok(Launched { session: session.clone(), caution: None });
            }
        }
        let caution = format!("{session} is running, but shows no screen that FORGE knows; it may want you to sign in");
        Ok(Launched { session: session.clone(), caution: Some(caution) })
    }

    /// Its flags go by the settings of FORGE's own account, so it must not start on one that only the tmux server has.
    async fn on_a_known_account(&self, means: Means<'_>) -> Self {
        let Some(name) = Homes::variable_of(self.agent) else { return self.clone() };
        if self.account.is_some() || means.variables.get(name).is_some() {
            return self.clone();
        }
        let of_the_server = means.tmux.values(&["show-environment", "-g", name]).await.unwrap_or_default();
        Self { account: of_the_server.contains('=').then_some(AccountFolder::Usual), ..self.clone() }
    }

    /// A pane has the tmux server's variables, or FORGE's if it is the server's first.
    async fn variables_on_top_of_the_users(&self, means: Means<'_>) -> Result<Vec<(String, String)>, Refusal> {
        let mut merged = self.inherited.clone();
        for (name, ours) in &self.variables {
            let of_the_server = means.tmux.values(&["show-environment", "-g", name]).await.unwrap_or_default();
            let of_the_server = of_the_server.split_once('=').map(|(_, value)| value);
            let inherited = self.inherited.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str());
            let theirs = inherited.or(of_the_server).or_else(|| means.variables.get(name)?.to_str());
            merged.push((
                name.clone(),
                launch::of(self.agent)?.on_top_of(theirs.filter(|value| !value.trim().is_empty()), ours)?,
            ));
        }
        Ok(merged)
    }

    fn tmux_command(&self, launch: &Launch, variables: &[(String, String)], means: Means<'_>) -> Vec<String> {
        let session = &launch.session;
        let pane = format!("={}:", launch.session);
        // tmux expands formats in the folder.
        let folder = launch.folder.display().to_string().replace('#', "##");
        let mut start: Vec<String> =
            ["new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pane_id}", "-s", session, "-c", &folder]
                .map(Into::into)
                .into();
        let passed_on = passed_on().filter_map(|name| Some((name, means.variables.get(name)?.to_str()?.to_owned())));
        let own = variables.iter().map(|(name, value)| (name.as_str(), value.clone()));
        // Of two values for one name, tmux takes the later.
        for (name, value) in passed_on.chain(launch.variables()).chain(own) {
            start.extend(["-e".into(), format!("{name}={value}")]);
        }
        match &self.command_on_its_account()[..] {
            // tmux gives a lone word to a shell.
            [program] => start.push(format!("exec {}", quoted(program))),
            words => start.extend_from_slice(words),
        }
        let set = |option: &str, value: &str| ["set", "-p", "-t", &pane, "--", option, value].map(Into::into).into();
        let tag = launch.bead.as_ref().map(|bead| set(LAUNCH_BEAD, bead.as_str()));
        let tag = tag.into_iter().chain(self.resumed.as_ref().map(|conversation| set(RESUMED, conversation)));
        let commands =
            [start, set("remain-on-exit", "on"), set(LAUNCH_AGENT, &self.agent.to_string())].into_iter().chain(tag);
        commands
            .map(|words| words.iter().map(|word| literal(word)).collect::<Vec<_>>())
            .collect::<Vec<_>>()
            .join(&";".to_owned())
    }
}
