//! Looks at tmux and the workers' files. tmux has no cheap way to announce changes, so this polls.

use std::sync::Arc;
use std::time::Duration;

use forge_workers::{Observation, Observer, Wishes};
use tokio::sync::watch;

use super::{Context, Nudge};
use crate::lookout::Lookout;
use crate::state::{Event, Records};
use crate::{Config, Options};

/// With the look itself, it brings a prompt to the inbox within a second.
const PAUSE: Duration = Duration::from_millis(900);
/// The shortest time between looks, and the time before a second look at what a key has done.
const GLANCE: Duration = Duration::from_millis(200);
/// The first read of long transcripts must not hold up a look.
const PATIENCE_WITH_HISTORY: Duration = Duration::from_millis(150);
/// The first page waits for the first look, so that one is brief and the second follows soon.
const FIRST_PATIENCE: Duration = Duration::from_millis(30);

fn observer(options: &Options) -> Observer {
    let environment = &options.environment;
    Observer::new(environment.tmux(), &environment.forge_home, environment.agent_homes())
}

pub async fn read_once(options: &Options, config: &Config, records: &Records) -> [Event; 2] {
    let wishes = Wishes { signs: config.screen_signs.clone(), notes: records.notes.clone(), ..Wishes::default() };
    let Observation { fleet, news, .. } = observer(options).observe(&wishes).await;
    [Event::Fleet(fleet), Event::News(news)]
}

pub(super) async fn follow(
    context: Context,
    configs: watch::Receiver<Arc<Config>>,
    mut records: watch::Receiver<Arc<Records>>,
    lookout: Lookout,
    nudge: Nudge,
) {
    let (mut observer, mut asks) = (observer(&context.options), nudge.listen());
    let (mut last, mut askers) = (None, Vec::new());
    // So that a paused worker is not first shown as idle. A locked database does not keep workers from being seen.
    let _ = tokio::time::timeout(PAUSE, records.changed()).await;
    loop {
        let is_first = last.is_none();
        let known = records.borrow().clone();
        let wishes = Wishes {
            signs: configs.borrow().screen_signs.clone(),
            notes: known.notes.clone(),
            lost: known.lost.iter().map(|lost| lost.worker_id.clone()).collect(),
            watched: lookout.watched(),
            patience: Some(if is_first { FIRST_PATIENCE } else { PATIENCE_WITH_HISTORY }),
        };
        let Observation { fleet, news, closeups } = observer.observe(&wishes).await;
        lookout.publish(closeups);
        context.send_new(&mut last, fleet, Event::Fleet).await;
        if !news.is_empty() {
            context.send(Event::News(news)).await;
        }
        let pause = if askers.is_empty() && !is_first { PAUSE } else { GLANCE };
        context.answer(askers).await;
        tokio::time::sleep(GLANCE).await;
        askers = asks.within(pause - GLANCE).await;
    }
}
