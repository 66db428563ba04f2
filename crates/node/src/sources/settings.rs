//! Reloads the settings when one of their files is saved.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::source;
use forge_host::watch::{Folder, Subscription, Wake};

use super::context::Context;
use crate::state::Event;

const POLL: Duration = Duration::from_secs(5);
/// Editors empty or remove the file for a moment, and that must not be taken for the last good settings.
const SAVE_TIME: Duration = Duration::from_millis(150);

pub struct SettingsSource {
    context: Context,
    subscription: Subscription,
    views: Option<PathBuf>,
}

impl SettingsSource {
    pub fn new(context: Context) -> Self {
        Self { subscription: context.watcher.subscribe(POLL), context, views: None }
    }
}

impl source::Source for SettingsSource {
    async fn read(&mut self, _: bool) {
        let folder = self.context.settings.environment.real_forge_home();
        // A folder that is not there would be polled each second. Its parent says when it is made.
        let views = folder.join("views").canonicalize().ok();
        let folders = [Some(folder), views.clone()].into_iter().flatten().map(Folder::Flat).collect();
        self.views = views;
        // Without a watch this polls, and the other sources report the cause.
        let _ = self.subscription.follow(folders).await;
        tokio::time::sleep(SAVE_TIME).await;
        self.context.settings.reload();
        self.context.publisher.publish(Event::Tick).await;
    }

    async fn changed(&mut self) {
        let environment = &self.context.settings.environment;
        let files = [
            environment.config_file(),
            environment.page_settings_file(),
            environment.views_folder(),
            environment.prices_file(),
            environment.subscriptions_file(),
            environment.accounts_file(),
            environment.hosts_file(),
        ];
        let is_settings = |path: &PathBuf| {
            path.parent() == self.views.as_deref() || files.iter().any(|file| file.file_name() == path.file_name())
        };
        while matches!(self.subscription.wake().await, Wake::Changed(paths) if !paths.iter().any(is_settings)) {}
    }
}
