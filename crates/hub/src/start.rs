//! Starts a hub on a node.

use std::sync::Arc;

use forge_host::source::{Mode, SourceTask};
use forge_model::peer::Client;
use forge_settings::Settings;
use forge_store::Store;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::actions::keep_settling;
use crate::alerts::Alerter;
use crate::commands::Commands;
use crate::join::{Inputs, Join};
use crate::lessons::LessonsSource;
use crate::own_records::OwnRecordsSource;
use crate::session::{Common, Session};
use crate::spend_status::SpendStatusSource;
use crate::telemetry::keep_sending_metrics;

/// It returns the owner's session at once. A server's first snapshots say what is still loading, and a command's hub
/// reads nothing until [`Session::refresh`].
pub fn start(settings: Settings, store: Store, node: Client, is_demo: bool) -> Session {
    let (own_records, own) = watch::channel(Arc::default());
    let (summed, spend_status) = watch::channel(None);
    let (problems, alert_problems) = watch::channel(Vec::new());
    let (learned, lessons) = watch::channel(Arc::default());
    let (telemetry_reporter, telemetry_problem) = watch::channel(None);
    let commands = Commands::new(settings.environment.variables.clone());
    let join = Join::new(Inputs {
        node: node.subscribe(),
        settings: settings.subscribe(),
        own,
        spend_status,
        lessons,
        telemetry_problem,
        alert_problems,
        command_changes: commands.changes(),
    });

    let own_records = Arc::new(SourceTask::spawn(settings.mode, {
        let store = store.clone();
        let updates = node.subscribe();
        let settings = settings.clone();
        move || OwnRecordsSource::new(settings.clone(), store.clone(), updates.clone(), own_records.clone())
    }));
    let spend_status = SourceTask::spawn(settings.mode, {
        let node = node.clone();
        let settings = settings.clone();
        move || SpendStatusSource::new(node.clone(), settings.clone(), summed.clone())
    });
    let lessons = SourceTask::spawn(settings.mode, {
        let updates = node.subscribe();
        let settings = settings.clone();
        move || LessonsSource::new(updates.clone(), settings.clone(), learned.clone())
    });
    let address = watch::Sender::default();
    let tabs = watch::Sender::default();
    let mut tasks = JoinSet::new();
    tasks.spawn(join.clone().follow());
    if settings.mode == Mode::Server {
        let alerter = Alerter {
            store: store.clone(),
            node: node.clone(),
            snapshots: join.subscribe(),
            problems,
            tabs: tabs.clone(),
            environment: settings.environment.clone(),
            own_records: own_records.clone(),
            address: address.subscribe(),
        };
        tasks.spawn(alerter.run());
        tasks.spawn(keep_sending_metrics(
            node.clone(),
            join.subscribe(),
            settings.environment.clone(),
            telemetry_reporter,
        ));
        tasks.spawn(keep_settling(store.clone(), node.clone(), join.subscribe()));
    }
    let common = Common {
        settings,
        store,
        join,
        own_records,
        spend_status,
        lessons,
        is_demo,
        started_at: tokio::time::Instant::now(),
        address,
        tabs,
        commands,
        layouts: Arc::default(),
        chat_channels: Default::default(),
        _tasks: tasks,
    };
    Session::of_the_owner(common, node)
}
