//! Looks at tmux and the workers' files. tmux has no cheap way to announce changes, so this polls.

use std::time::Duration;

use forge_host::{files, source};
use forge_model::peer::WatchedScreens;
use forge_model::worker::{Fleet, Occupant, Pane};
use forge_workers::{Observation, ObserveOptions, Observer};
use tokio::sync::watch;

use super::context::Context;
use super::notes::Notes;
use crate::state::Event;
use crate::{accounts, machine};

/// With the look itself, it brings a prompt to the inbox within a second.
const PAUSE: Duration = Duration::from_millis(900);
/// The shortest time between looks, and the time before a second look at what a key has done.
const GLANCE: Duration = Duration::from_millis(200);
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
}

impl FleetSource {
    pub fn new(context: Context, notes: watch::Receiver<Option<Notes>>, screens: WatchedScreens) -> Self {
        let environment = &context.settings.environment;
        let observer = Observer::new(machine::tmux(environment), &environment.forge_home);
        Self { context, observer, notes, screens, last: None, pause: GLANCE }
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
        self.screens.publish(closeups);
        self.context.publisher.publish_new(&mut self.last, fleet, Event::Fleet).await;
        if !news.is_empty() {
            self.context.publisher.publish(Event::News(news)).await;
        }
        self.pause = if is_early || is_first { GLANCE } else { PAUSE };
    }

    async fn changed(&mut self) {
        tokio::time::sleep(self.pause).await;
    }

    fn rest(&self) -> Duration {
        GLANCE
    }
}
