//! Observes tmux panes, their screens, processes and conversations, and workers' own files; types into panes, and starts them.

mod branch;
mod closeups;
mod conversations;
pub mod hook;
mod jobs;
pub mod launch;
mod occupants;
mod outage;
mod processes;
mod screens;
mod status;
mod steer;
mod styled;
mod tmux;
mod trail;
mod turns;
mod worker_logs;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forge_agents::screen::Sign;
use forge_agents::{Homes, restraints};
use forge_model::Timestamp;
use forge_model::activity::{Happened, Origin};
use forge_model::health::{Freshness, Source, Warning};
use forge_model::ids::WorkerId;
use forge_model::worker::{AccountFolder, Agent, Closeup, Fleet, Note, Occupant, Pane};

use closeups::Closeups;
use conversations::Conversations;
pub use conversations::ended;
use jobs::Jobs;
use occupants::Occupants;
pub use occupants::RUN_LOOP;
use outage::Outage;
pub use processes::folders_in_use;
use screens::Screens;
use status::StatusFolder;
pub use status::set_paused;
pub use steer::{Addressee, CARRY_ON, Steering};
use tmux::Extent;
pub use tmux::{Tmux, TmuxError};
use worker_logs::WorkerLogs;

/// Folders in `FORGE_HOME`.
pub const STATUS_FOLDER: &str = "status";
pub const HOOKS_FOLDER: &str = "hooks";

/// Looks at one tmux server and FORGE's home, and remembers enough to make the next look cheap.
#[derive(Debug)]
pub struct Observer {
    tmux: Tmux,
    local: Local,
    screens: Screens,
    closeups: Closeups,
    outage: Outage,
    /// The latest panes that tmux gave, and when.
    last_good: Option<(Timestamp, Vec<Pane>)>,
}

/// The part that blocks on files.
#[derive(Debug, Default)]
struct Local {
    occupants: Occupants,
    conversations: Conversations,
    jobs: Jobs,
    status: StatusFolder,
    logs: WorkerLogs,
}

/// What a look goes by.
#[derive(Debug, Clone, Default)]
pub struct ObserveOptions {
    pub homes: Homes,
    pub signs: Vec<Sign>,
    pub notes: Arc<HashMap<WorkerId, Note>>,
    /// The workers whose pages are open.
    pub watched: HashSet<WorkerId>,
    /// How long to spend on the past of long logs before leaving the rest to the next look.
    pub history_budget: Option<Duration>,
}

/// What one look found.
#[derive(Debug)]
pub struct Observation {
    pub fleet: Fleet,
    /// What the logs have added since the last look.
    pub news: Vec<(Origin, Happened)>,
    pub closeups: HashMap<WorkerId, Arc<Closeup>>,
}

/// The accounts of the agents in a tmux server. It is far cheaper than a whole look.
pub async fn accounts_in_use(tmux: &Tmux) -> Vec<(Agent, AccountFolder)> {
    let listed = tmux.panes().await.unwrap_or_default();
    if listed.is_empty() {
        return Vec::new();
    }
    let panes = forge_host::blocking(move || Occupants::default().identify(listed)).await;
    panes
        .iter()
        .filter_map(Pane::agent)
        .filter_map(|process| Some((process.agent, process.account_folder.clone()?)))
        .collect()
}

impl Observer {
    pub fn new(tmux: Tmux, forge_home: &Path) -> Self {
        let local = Local {
            occupants: Occupants::default(),
            jobs: Jobs::default(),
            conversations: Conversations::new(forge_home.join(HOOKS_FOLDER)),
            status: StatusFolder::new(forge_home.join(STATUS_FOLDER), forge_home.join("heartbeat")),
            logs: WorkerLogs::new(forge_home.join("logs")),
        };
        Self {
            tmux,
            local,
            screens: Screens::default(),
            closeups: Closeups::default(),
            outage: Outage::default(),
            last_good: None,
        }
    }

    /// Has the next look read every agent's state file, those in quiet panes too.
    pub fn expect_new_states(&mut self) {
        self.local.occupants.forget_quiet_panes();
    }

    /// One look at the fleet, for the price of one tmux process, and one more for each batch of captures.
    pub async fn observe(&mut self, options: &ObserveOptions) -> Observation {
        let listing = self.tmux.panes().await;
        let mut local = std::mem::take(&mut self.local);
        local.occupants.set_homes(&options.homes);
        local.conversations.set_homes(&options.homes);
        let notes = options.notes.clone();
        let homes = options.homes.clone();
        let history_budget = options.history_budget;
        let (local, panes, jobs, status_files, news, mut warnings) = forge_host::blocking(move || {
            let mut panes = listing.map(|listed| local.occupants.identify(listed));
            let processes = local.occupants.processes();
            let deadline = history_budget.map(|time| Instant::now() + time);
            let mut jobs = local.jobs.find(&homes, panes.as_deref_mut().unwrap_or_default(), processes);
            let mut news = local.conversations.follow_jobs(&mut jobs, processes, deadline);
            if let Ok(panes) = &mut panes {
                news.extend(local.conversations.follow(panes, processes, &notes, deadline));
            }
            let (status_files, mut warnings) = local.status.read(processes);
            warnings.extend(local.conversations.warnings().chain(local.logs.read(&mut news)));
            (local, panes, jobs, status_files, news, warnings)
        })
        .await;
        self.local = local;
        let mut server_end = None;
        let freshness = match panes {
            Ok(mut panes) => {
                let failure = self.capture(&mut panes, options).await;
                let unread = |cause| Warning::new(Source::Workers, format!("Workers' screens cannot be read: {cause}"));
                warnings.extend(failure.map(unread));
                let before = self.last_good.take().map(|(_, panes)| panes).unwrap_or_default();
                server_end = self.outage.follow(&before, &panes);
                self.last_good = Some((Timestamp::now(), panes));
                Freshness::Live
            }
            Err(cause) => {
                warnings.insert(0, Warning::new(Source::Workers, format!("Workers in tmux cannot be seen: {cause}")));
                Freshness::after_failure(self.last_good.as_ref().map(|&(at, _)| at))
            }
        };
        let panes = self.last_good.as_ref().map(|(_, panes)| panes.clone()).unwrap_or_default();
        let fleet = Fleet { panes, freshness, status_files, jobs, warnings, server_end };
        Observation {
            closeups: self.closeups.of(&fleet, self.local.occupants.processes(), &options.watched),
            fleet,
            news,
        }
    }

    /// A pane that could not be captured is asked for again at the next look.
    async fn capture(&mut self, panes: &mut [Pane], options: &ObserveOptions) -> Option<TmuxError> {
        let to_read = self.screens.due(panes, &options.signs);
        let to_show = self.closeups.due(panes, &options.watched);
        let asked = to_read.iter().map(|pane| (pane.id, Extent::Screen));
        let asked: Vec<_> = asked.chain(to_show.iter().map(|pane| (pane.id, Extent::WithScrollback))).collect();
        let captured_at = Timestamp::now();
        let (captures, failure) = self.tmux.capture(&asked).await;
        let mut captures = captures.into_iter();
        for (pane, capture) in to_read.into_iter().zip(&mut captures) {
            if let Some(capture) = capture {
                self.screens.take(pane, &capture, captured_at);
                if self.screens.is_cut(pane)
                    && let Some(scrollback) = self.tmux.scrollback(pane.id).await
                {
                    self.screens.take_scrollback(pane, &scrollback);
                }
            }
        }
        for (pane, capture) in to_show.into_iter().zip(captures) {
            if let Some(capture) = capture {
                self.closeups.take(pane, &capture, captured_at);
            }
        }
        self.screens.fill_in(panes);
        for pane in panes {
            if let (Occupant::Agent(process), Some(text)) = (&mut pane.occupant, &pane.text) {
                restraints::add_mode_on_screen(&mut process.restraints, process.agent, text);
            }
        }
        failure
    }
}
