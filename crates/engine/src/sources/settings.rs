//! Reloads the settings when one of their files is saved.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forge_host::watch::{Folder, Wake};
use tokio::sync::watch;

use super::Context;
use crate::Config;
use crate::state::Event;

const POLL: Duration = Duration::from_secs(5);
/// Editors empty or remove the file for a moment, and that must not be taken for the last good settings.
const SAVE_TIME: Duration = Duration::from_millis(150);

pub(super) async fn follow(context: Context, good: watch::Sender<Arc<Config>>) {
    let environment = &context.options.environment;
    let mut subscription = context.watcher.subscribe(POLL);
    let mut last = Some(Ok(good.borrow().clone()));
    let files = [environment.config_file(), environment.prices_file(), environment.subscriptions_file()];
    let is_settings = |path: &PathBuf| files.iter().any(|file| file.file_name() == path.file_name());
    loop {
        let folder = environment.forge_home.canonicalize().unwrap_or_else(|_| environment.forge_home.clone());
        // Without a watch this polls, and the other sources report the cause.
        let _ = subscription.follow(vec![Folder::Flat(folder)]).await;
        tokio::time::sleep(SAVE_TIME).await;
        let loaded = Config::load(environment).map(Arc::new);
        if let Some(config) = loaded.as_ref().ok().filter(|&config| *config != *good.borrow()) {
            good.send_replace(config.clone());
        }
        context.send_new(&mut last, loaded, Event::Config).await;
        while matches!(subscription.wake().await, Wake::Changed(paths) if !paths.iter().any(is_settings)) {}
    }
}
