//! Answers the Costs page.

use forge_model::live::Topic;
use forge_model::spend::{CostsQuestion, CostsView};

use super::places::log_folders;
use crate::session::{PAGE_WAIT, PAGE_WAIT_FOR_COSTS, Session};
use crate::todays_spend::limits;

pub async fn costs_view(session: &Session, question: CostsQuestion) -> CostsView {
    session.settled(Topic::Tasks, PAGE_WAIT).await;
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT_FOR_COSTS).await;
    let viewer = session.clone().in_zone(question.zone.clone());
    let reports = session.reports(&snapshot);
    let mut limits = limits(&viewer, &snapshot).await;
    let is_unfiltered = question.filters.is_empty();
    let period = if reports.are_open() { Some(reports.period(question, viewer.zone()).await) } else { None };
    // The outlook is summed less often, and must not give the month that is shown a second figure.
    let today = viewer.now().date();
    if let (Some(Ok(shown)), Some(outlook)) = (&period, &mut limits.outlook)
        && is_unfiltered
        && (shown.since, shown.until) == (today.first_of_month(), today)
    {
        outlook.month = shown.totals;
    }
    CostsView {
        period,
        zone: viewer.zone_name(),
        limits,
        freshness: snapshot.today_freshness.clone(),
        progress: snapshot.progress,
        prices_as_of: reports.reporter.prices.as_of.clone(),
        searched: log_folders(&snapshot.places),
    }
}
