//! The fleet's figures, and sending them to an OpenTelemetry collector. Spans are sent by each node.

use std::sync::Arc;
use std::time::Duration;

use forge_costs::CostQuery;
use forge_model::attention::attention;
use forge_model::health::Warning;
use forge_model::live::Topic;
use forge_model::peer::Client;
use forge_model::spend::{GroupBy, SpendStatus};
use forge_model::{TimeZone, Timestamp};
use forge_render::figures::{Figure, figures};
use forge_settings::Environment;
use forge_telemetry::Collector;
use tokio::sync::watch;

use crate::costs::Reports;
use crate::snapshot::Snapshot;

const PAUSE: Duration = Duration::from_secs(30);

pub async fn figures_of(snapshot: &Snapshot, reports: &Reports<'_>, spend_status: Option<&SpendStatus>) -> Vec<Figure> {
    let all =
        CostQuery { by: GroupBy::Model.into(), since: None, until: None, zone: TimeZone::UTC, filters: Vec::new() };
    let by_model = if reports.are_open() { reports.reporter.report(&all, &snapshot.observed).await.ok() } else { None };
    let items = attention(snapshot.situation(Timestamp::now()));
    figures(snapshot, &items, by_model.as_ref().map(|report| &report.rows[..]), spend_status)
}

/// Nothing is kept for a collector that is away: the next figures replace those that it missed.
pub async fn keep_sending_metrics(
    node: Client,
    mut snapshots: watch::Receiver<Arc<Snapshot>>,
    environment: Arc<Environment>,
    problem: watch::Sender<Option<Warning>>,
) {
    let started_at = Timestamp::now();
    let is_read = |snapshot: &Arc<Snapshot>| snapshot.has_read(Topic::Workers) && snapshot.has_read(Topic::Costs);
    let _ = tokio::time::timeout(PAUSE, snapshots.wait_for(is_read)).await;
    loop {
        let snapshot = snapshots.borrow().clone();
        let endpoint = snapshot.config.otlp_endpoint.clone();
        let mut outcome = Ok(());
        if let Some(collector) = endpoint.as_ref().and_then(|address| Collector::at(&address.0, &environment.variables))
        {
            let reports = Reports::new(&snapshot.observed, &snapshot.config, &node);
            let figures = figures_of(&snapshot, &reports, snapshot.spend_status.as_deref()).await;
            outcome = collector.send_metrics(figures, started_at).await;
        }
        drop(snapshot);
        problem.send_replace(outcome.err());
        let _ = tokio::time::timeout(PAUSE, snapshots.wait_for(|later| later.config.otlp_endpoint != endpoint)).await;
    }
}
