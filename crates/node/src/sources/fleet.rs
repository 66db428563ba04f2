//! Looks at tmux and the workers' files. tmux has no cheap way to announce changes, so this polls.
//! An agent that keeps a state file is looked at as soon as that changes.

use std::time::Duration;

use forge_host::watch::{Folder, Subscription};
use forge_host::{files, source};
use forge_model::health::Source;
use forge_model::peer::WatchedScreens;
use forge_model::worker::{Fleet, Occupant, Pane, WorkerState};
use forge_workers::{Observation, ObserveOptions, Observer};
use tokio::sync::watch;

use super::context::Context;
use super::notes::Notes;
use crate::state::Event;
use crate::{accounts, machine};

/// With the look itself, it brings a prompt to the inbox within a second.
const PAUSE: Duration = Duration::from_millis(900);
/// While every agent rests and will say when it no longer does.
const LONG_PAUSE: Duration = Duration::from_secs(3);
/// The time before a second look at what a key has done, or at the screen that follows a new state.
const GLANCE: Duration = Duration::from_millis(200);
/// The shortest time between looks.
const REST: Duration = Duration::from_millis(100);
/// The looks themselves are the poll of the state files.
const NO_SWEEP: Duration = Duration::from_hours(24);
/// The first read of long transcripts must not hold up a look.
const HISTORY_BUDGET: Duration = Duration::from_millis(150);
/// The first page waits for the first look, so that one is brief and the second follows soon.
const FIRST_HISTORY_BUDGET: Duration = Duration::from_millis(30);

pub struct FleetSource {
    context: Context,
    observer: Observer,
    notes: watch::Receiver<Option<Notes>>,
    screens: WatchedScreens,
    last: Option<Fleet>,
    pause: Duration,
    state_files: Subscription,
    a_state_has_changed: bool,
}

impl FleetSource {
    pub fn new(context: Context, notes: watch::Receiver<Option<Notes>>, screens: WatchedScreens) -> Self {
        let environment = &context.settings.environment;
        let observer = Observer::new(machine::tmux(environment), &environment.forge_home);
        let state_files = context.watcher.subscribe(NO_SWEEP);
        Self { context, observer, notes, screens, last: None, pause: GLANCE, state_files, a_state_has_changed: false }
    }

    /// Whether they are watched. A folder that is made later is taken in at the next look.
    async fn watch_state_files(&mut self) -> bool {
        let settings = &self.context.settings;
        let homes = settings.environment.homes_of(&settings.config().accounts);
        let folders = homes.state_folders().filter(|folder| folder.is_dir());
        let folders = folders.map(|folder| Folder::Flat(files::real_path(&folder))).collect();
        self.context.watch(&mut self.state_files, folders, Source::Workers).await.is_none()
    }

    async fn look(&mut self, history_budget: Duration) -> Observation {
        let settings = &self.context.settings;
        let config = settings.config();
        let options = ObserveOptions {
            homes: settings.environment.homes_of(&config.accounts),
            signs: config.screen_signs.clone(),
            notes: self.notes.borrow().clone().unwrap_or_default(),
            watched: self.screens.watched(),
            history_budget: self.context.is_a_server().then_some(history_budget),
        };
        self.observer.observe(&options).await
    }

    fn name_accounts(&self, fleet: &mut Fleet) {
        let settings = &self.context.settings;
        let all = &settings.config().accounts;
        for job in &mut fleet.jobs {
            let account = all.holding(job.process.agent, &files::real_path(&job.home));
            job.process.account = account.and_then(|account| all.label(account));
        }
        for pane in &mut fleet.panes {
            let Occupant::Agent(process) = &mut pane.occupant else { continue };
            let Some(folder) = &process.account_folder else { continue };
            let through_a_link = || {
                let own = settings.environment.account_at(process.agent, folder.clone());
                all.0.iter().find(|account| account.shares_a_home_with(&own))
            };
            let account = all.of(process.agent).find(|account| account.folder == *folder).or_else(through_a_link);
            process.account = account.and_then(|account| all.label(account));
        }
    }
}

impl source::Source for FleetSource {
    async fn read(&mut self, is_early: bool) {
        let is_first = self.last.is_none();
        if is_first && self.context.is_a_server() {
            // So that a paused worker is not first shown as idle. A locked database does not keep workers from being seen.
            let _ = tokio::time::timeout(PAUSE, self.notes.wait_for(Option::is_some)).await;
        }
        let history_budget = if is_first { FIRST_HISTORY_BUDGET } else { HISTORY_BUDGET };
        let known = self.context.settings.config().accounts.clone();
        let is_watching = self.watch_state_files().await;
        if self.a_state_has_changed {
            self.observer.expect_new_states();
        }
        let mut seen = self.look(history_budget).await;
        let agents = seen.fleet.panes.iter().filter_map(Pane::agent);
        let in_use = agents.filter_map(|process| Some((process.agent, process.account_folder.clone()?)));
        let unread = accounts::take_in(&self.context.settings, in_use).err();
        // Those agents' state files and logs are in folders that the first look did not know.
        if self.context.settings.config().accounts != known {
            let again = self.look(history_budget).await;
            seen.news.extend(again.news);
            seen = Observation { news: seen.news, ..again };
        }
        seen.fleet.warnings.extend(unread);
        let Observation { mut fleet, news, closeups } = seen;
        self.name_accounts(&mut fleet);
        let will_be_told = is_watching && self.screens.watched().is_empty() && all_report_rest(&fleet);
        self.screens.publish(closeups);
        self.context.publisher.publish_new(&mut self.last, fleet, Event::Fleet).await;
        if !news.is_empty() {
            self.context.publisher.publish(Event::News(news)).await;
        }
        self.pause = if std::mem::take(&mut self.a_state_has_changed) || is_early || is_first {
            GLANCE
        } else if will_be_told {
            LONG_PAUSE
        } else {
            PAUSE
        };
    }

    async fn changed(&mut self) {
        tokio::select! {
            () = tokio::time::sleep(self.pause) => {}
            _ = self.state_files.wake() => self.a_state_has_changed = true,
            () = self.screens.newly_watched() => {}
        }
    }

    fn rest(&self) -> Duration {
        REST
    }
}

/// There are agents, and each one's own state file says that it is idle.
fn all_report_rest(fleet: &Fleet) -> bool {
    let reported = |pane: &Pane| pane.agent().map(|process| process.report.as_ref().and_then(|report| report.state));
    let states: Vec<_> = fleet.panes.iter().filter_map(reported).collect();
    fleet.status_files.is_empty() && !states.is_empty() && states.iter().all(|&state| state == Some(WorkerState::Idle))
}
