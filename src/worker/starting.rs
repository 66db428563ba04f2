//! The flags of the commands that start workers: `spawn`, `restore` and `handover`.

use anyhow::bail;
use forge_hub::Snapshot;
use forge_model::action::{Action, HandOver, Spawn};
use forge_model::worker::Worker;

/// What to start.
#[derive(Debug, clap::Args)]
pub struct Choice {
    /// An agent, such as claude or codex, or a custom launcher [default: by the model]
    #[arg(long, visible_alias = "agent", value_name = "NAME")]
    launcher: Option<String>,
    /// One of an agent's accounts, by its name or its folder [default: the one that this shell has]
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// [default: workers.default_model in config.yaml, or the agent's own]
    #[arg(long)]
    model: Option<String>,
    /// The tmux session's name, or for several the start of their names
    #[arg(long, visible_alias = "session-name")]
    name: Option<String>,
}

impl Choice {
    pub fn taking_over_from(self, worker: &Worker) -> Action {
        let Self { launcher, account, model, name } = self;
        Action::HandOver(HandOver { worker: worker.id.clone(), launcher, account, model, name })
    }
}

#[derive(Debug, clap::Args)]
pub struct Spawning {
    #[command(flatten)]
    choice: Choice,
    /// A workspace's name, or a folder [default: here]
    #[arg(long, value_name = "NAME|DIR")]
    pub workspace: Option<String>,
    /// The machine to start on [default: the workspace's home]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The folder inside that to start in
    #[arg(long, value_name = "DIR")]
    subfolder: Option<String>,
    /// How many to start
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    count: usize,
    /// A bead to assign it and start it on
    #[arg(long, visible_alias = "bead-ref", value_name = "ID")]
    bead: Option<String>,
    /// Its first message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Give each a worktree, even a custom launcher's only worker
    #[arg(long, conflicts_with = "no_worktree")]
    worktree: bool,
    /// Start in the folder itself
    #[arg(long)]
    no_worktree: bool,
    /// A shell command that installs dependencies in a fresh worktree; empty for none [default: the settings']
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Replace a session of that name without asking
    #[arg(long, short)]
    pub yes: bool,
}

impl From<Spawning> for Action {
    fn from(asked: Spawning) -> Self {
        let Choice { launcher, account, model, name } = asked.choice;
        Self::Spawn(Spawn {
            host: asked.host.map(Into::into),
            brief: None,
            launcher,
            account,
            model,
            name,
            workspace: asked.workspace.unwrap_or(".".into()),
            count: asked.count,
            bead: asked.bead.map(Into::into),
            prompt: asked.prompt,
            subfolder: asked.subfolder,
            has_a_worktree: (asked.worktree || asked.no_worktree).then_some(asked.worktree),
            setup: asked.setup,
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Restoring {
    /// Their names, as `forge attention` gives them
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    workers: Vec<String>,
    /// Every worker that was lost
    #[arg(long)]
    all: bool,
    /// Forget them instead
    #[arg(long)]
    dismiss: bool,
    /// It never asks, since a restored agent does nothing until it is told to
    #[arg(long, short)]
    yes: bool,
}

impl Restoring {
    pub fn action(self, snapshot: &Snapshot) -> anyhow::Result<Action> {
        let lost = &snapshot.recorded.restorable;
        if let Some(unknown) = self.workers.iter().find(|name| lost.iter().all(|one| one.name != **name)) {
            bail!("No worker {unknown} was lost; `forge attention` names those that were");
        }
        let chosen = lost.iter().filter(|one| self.all || self.workers.contains(&one.name));
        let ids = chosen.map(|one| one.worker_id.clone()).collect();
        Ok(if self.dismiss { Action::Dismiss(ids) } else { Action::Restore(ids) })
    }
}
