//! What a loop sees of the workers, here and on the hosts. It has no server to watch them for it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use forge_host::source::Mode;
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::live::Topic;
use forge_model::peer::{Client, Observed};
use forge_model::refuse;
use forge_model::run::Site;
use forge_model::task::Board;
use forge_settings::Settings;
use forge_tasks::Location;

use super::context::Runs;
use super::placing::own_site;

/// A task that was found held is not looked at again for this long.
const MEMORY: Duration = Duration::from_secs(10);

/// Starts a node that reads one workspace, joined to the hosts.
pub type StartNode = fn(&Settings, &Location) -> Result<Client, Refusal>;

pub struct FleetLook {
    start_node: StartNode,
    node: Option<(Client, Settings)>,
    held: HashSet<TaskId>,
    /// The machines that have the project, as the last look found them.
    pub sites: Vec<Site>,
    looked_at: Option<Instant>,
}

impl FleetLook {
    pub fn new(start_node: StartNode) -> Self {
        Self { start_node, node: None, held: HashSet::new(), sites: Vec::new(), looked_at: None }
    }

    /// The tasks that a recent look has found held.
    pub fn held_lately(&mut self) -> &HashSet<TaskId> {
        if self.looked_at.is_some_and(|at| at.elapsed() > MEMORY) {
            self.held.clear();
        }
        &self.held
    }

    /// Looks, and gives the tasks that `held` finds.
    pub async fn held_now(
        &mut self,
        runs: &Runs,
        workspace: &Location,
        held: fn(&Observed, &Board) -> HashSet<TaskId>,
    ) -> Result<&HashSet<TaskId>, Refusal> {
        let (node, settings) = match &mut self.node {
            Some(started) => started,
            none => {
                let settings = Settings::load(runs.environment.clone(), Mode::Command).map_err(Refusal::new)?;
                none.insert(((self.start_node)(&settings, workspace)?, settings))
            }
        };
        settings.reload();
        node.refresh(vec![Topic::Tasks, Topic::Workers]).await?;
        let observed = node.subscribe().borrow().observed.clone();
        let Some(board) = observed.boards.first().filter(|_| observed.sees_all_workers()) else {
            refuse!("It cannot see which tasks other workers have");
        };
        self.held = held(&observed, board);
        self.sites = vec![own_site(&runs.environment, &settings.config(), &observed)];
        self.sites.extend(observed.sites(&board.workspace.name));
        self.looked_at = Some(Instant::now());
        Ok(&self.held)
    }
}
