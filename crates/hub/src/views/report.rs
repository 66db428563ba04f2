//! Answers the Report page.

use forge_model::live::Topic;
use forge_model::report::{ReportQuestion, ReportView};

use crate::report::{Period, report};
use crate::session::{PAGE_WAIT, PAGE_WAIT_FOR_COSTS, Session};

/// The rest are on the Tasks page, and in the Markdown.
const MOST_CLOSED: usize = 25;

pub async fn report_view(session: &Session, question: ReportQuestion) -> ReportView {
    session.settled(Topic::Workers, PAGE_WAIT).await;
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT_FOR_COSTS).await;
    let workspaces = snapshot.boards.iter().map(|board| board.workspace.name.clone()).collect();
    let now = session.clone().in_zone(question.zone.clone()).now();
    match Period::asked_for(&question, &now) {
        Ok(period) => {
            let report =
                report(&snapshot, &session.reports(&snapshot), &period, question.workspace.as_ref(), MOST_CLOSED).await;
            let [first_day, last_day] = period.days();
            ReportView { report: Ok(report), days: [first_day, last_day.or(Some(now.date()))], workspaces }
        }
        Err(cause) => ReportView { report: Err(cause.to_string()), days: [None; 2], workspaces },
    }
}
