//! Looks at tmux and the status files. tmux has no cheap way to announce changes, so this polls.

use std::time::Duration;

use forge_workers::Observer;

use super::Context;
use crate::Options;
use crate::state::Event;

const PAUSE: Duration = Duration::from_secs(1);

fn observer(options: &Options) -> Observer {
    let environment = &options.environment;
    Observer::new(environment.tmux(), environment.status_folder(), environment.claude_folders())
}

pub async fn read_once(options: &Options) -> Event {
    Event::Fleet(observer(options).observe().await)
}

pub(super) async fn follow(context: Context) {
    let mut observer = observer(&context.options);
    let mut last = None;
    loop {
        context.send_new(&mut last, observer.observe().await, Event::Fleet).await;
        tokio::time::sleep(PAUSE).await;
    }
}
