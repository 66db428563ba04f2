//! Today and this month, as the person who asks has them. A snapshot holds the server's, which serve whoever shares them.

use std::collections::HashMap;
use std::sync::Arc;

use forge_costs::Calendar;
use forge_model::live::Topic;
use forge_model::spend::Limits;
use forge_model::spend::usage::Today;
use forge_model::worker::Worker;
use jiff::ZonedDateTime;

use crate::session::Session;
use crate::snapshot::Snapshot;

/// `None` while the ledger cannot be read.
pub async fn today(session: &Session, snapshot: &Snapshot) -> Option<Arc<Today>> {
    let calendar = Calendar::at(&session.now());
    if !snapshot.today_freshness.has_data() {
        return None;
    }
    if snapshot.today.period == calendar.today {
        return Some(snapshot.today.clone());
    }
    let key = (calendar, snapshot.revisions.get(Topic::Costs));
    if let Some(known) = session.hub.other_zones.days.get(&key) {
        return Some(known);
    }
    let today = session.reports(snapshot).reporter.day(key.0.today.clone()).await.ok()?;
    Some(session.hub.other_zones.days.keep(key, Arc::new(today)))
}

/// The workers, each with what it has spent on the asker's day.
pub async fn workers_today(session: &Session, snapshot: &Snapshot) -> Vec<Worker> {
    let today = today(session, snapshot).await;
    let midnight = Calendar::at(&session.now()).today.start;
    let mut namesakes = HashMap::<&str, usize>::new();
    for worker in snapshot.workers.iter() {
        *namesakes.entry(&worker.name).or_default() += 1;
    }
    let spent = |worker: &Worker| {
        let Some(run) = snapshot.runs.all.iter().find(|run| Some(&run.spec.id) == worker.run.as_ref()) else {
            let today = today.as_ref()?;
            let conversation = worker.conversation.as_ref()?;
            let mut totals = today.by_conversation.get(conversation).map(|spend| spend.totals).unwrap_or_default();
            // The ledger knows workers by name, which the panes of one session share.
            if namesakes[worker.name.as_str()] == 1 {
                totals += today.outside(conversation, &worker.name);
            }
            return Some(totals);
        };
        // A run's journal has its whole spend, and no days.
        let whole = worker.today?;
        if run.started_at >= midnight {
            return Some(whole);
        }
        let in_its_workspace = today.as_ref()?.by_worker.get(&run.spec.workspace_folder);
        Some(in_its_workspace.and_then(|workers| workers.get(&run.spec.worker)).copied().unwrap_or_default())
    };
    snapshot.workers.iter().map(|worker| Worker { today: spent(worker), ..worker.clone() }).collect()
}

/// The budgets are everyone's, and the outlook is for the asker's month and workspaces.
pub async fn limits(session: &Session, snapshot: &Snapshot) -> Limits {
    let limits = snapshot.limits();
    let now = session.now();
    let calendar = Calendar::at(&now);
    let needs_its_own = session.is_limited() || calendar != Calendar::at(&ZonedDateTime::now());
    let Some(of_the_server) = limits.outlook.filter(|_| needs_its_own) else {
        return limits;
    };
    let key = (calendar, of_the_server);
    if let Some(known) = session.hub.other_zones.outlooks.get(&key) {
        return Limits { outlook: Some(known), ..limits };
    }
    let outlook = session.reports(snapshot).outlook(&now).await.ok();
    Limits { outlook: outlook.map(|outlook| session.hub.other_zones.outlooks.keep(key, outlook)), ..limits }
}
