//! Looks at tmux and the status files. tmux has no cheap way to announce changes, so this polls.

use std::sync::Arc;
use std::time::Duration;

use forge_workers::Observer;
use tokio::sync::watch;

use super::Context;
use crate::state::Event;
use crate::{Config, Options};

const PAUSE: Duration = Duration::from_secs(1);

fn observer(options: &Options) -> Observer {
    let environment = &options.environment;
    Observer::new(environment.tmux(), environment.status_folder(), environment.claude_folders())
}

pub async fn read_once(options: &Options, config: &Config) -> Event {
    Event::Fleet(observer(options).observe(&config.screen_signs).await)
}

pub(super) async fn follow(context: Context, configs: watch::Receiver<Arc<Config>>) {
    let mut observer = observer(&context.options);
    let mut last = None;
    loop {
        let config = configs.borrow().clone();
        context.send_new(&mut last, observer.observe(&config.screen_signs).await, Event::Fleet).await;
        tokio::time::sleep(PAUSE).await;
    }
}
