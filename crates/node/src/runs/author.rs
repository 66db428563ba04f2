//! Tells the agent whose branch a run was to land why it has not.

use std::path::Path;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::{Order, Refusal};
use forge_model::run::RunSpec;
use forge_model::worker::{Input, Pane};
use forge_model::{only, refuse};
use forge_workers::{Addressee, ObserveOptions, Observer, Steering};
use tokio::time::{Instant, sleep};

use super::context::Runs;
use crate::machine;

/// How long it gets to leave a prompt, or a person to finish typing there.
const PATIENCE: Duration = Duration::from_secs(20);
const GLANCE: Duration = Duration::from_millis(500);

/// Gives what to call the agent.
pub async fn tell(runs: &Runs, spec: &RunSpec, message: &str) -> Result<String, Refusal> {
    let text = Order::plain_text(message)?;
    let checkout = spec.source.as_ref().and_then(|source| source.checkout.as_deref()).map(Path::new);
    let is_its_pane = |pane: &&Pane| {
        let is_there = checkout.is_some() && pane.checkout.as_deref() == checkout;
        is_there && pane.agent().is_some() && pane.branch.as_deref() == Some(spec.task.as_str())
    };
    let is_ready = |pane: &Pane| pane.screen.as_ref().is_some_and(|seen| seen.screen.input == Some(Input::Empty));
    let tmux = machine::tmux(&runs.environment);
    let signs = &runs.config.screen_signs;
    let mut observer = Observer::new(tmux.clone(), &runs.environment.forge_home);
    let options = ObserveOptions { signs: signs.clone(), ..ObserveOptions::default() };
    let deadline = Instant::now() + PATIENCE;
    let to = loop {
        let fleet = observer.observe(&options).await.fleet;
        let Some(pane) = only(fleet.panes.iter().filter(is_its_pane)) else {
            refuse!("no one agent works on that branch")
        };
        if is_ready(pane) || Instant::now() > deadline {
            break Addressee::new("Its agent".into(), pane);
        }
        sleep(GLANCE).await;
    };
    let turn = Lock::on_folder(&runs.environment.forge_home, PATIENCE).await;
    let _turn = turn.map_err(|error| Refusal::new(files::describe(&error)))?;
    Steering { tmux: &tmux, signs, to: &to }.message(&text).await?;
    Ok(to.name)
}
