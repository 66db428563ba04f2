//! A report, as JSON and as Markdown.

use forge_costs::parse_zone;
use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::report::{ReportQuestion, WorkReport};
use forge_model::{BadValue, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, read_tasks_and_workers, settle_history};
use super::tasks::check_workspace;
use crate::report::{Period, report};
use crate::session::Session;

/// The reader that `forge report` is in `forge.db`.
const COMMAND_LINE: &str = "command_line";

/// `forge report`
#[derive(Debug, Serialize, JsonSchema)]
pub struct ReportListing {
    #[serde(flatten)]
    pub report: WorkReport,
    pub warnings: Vec<Warning>,
}

impl ReportListing {
    pub fn markdown(&self) -> String {
        forge_render::report::markdown(&self.report)
    }
}

pub async fn report_listing(session: &Session, question: &ReportQuestion) -> Result<ReportListing, BadValue> {
    question.zone.as_deref().map(parse_zone).transpose()?;
    let period = Period::asked_for(question, &session.clone().in_zone(question.zone.clone()).now())?;
    let (_, mut warnings) = read_tasks_and_workers(session).await;
    let (snapshot, of_costs) = read(session, Topic::Costs, Source::Costs).await;
    for warning in of_costs.into_iter().filter(|warning| warning.source == Source::Costs) {
        // A silent host has one for each source.
        if warnings.iter().all(|known| known.message != warning.message) {
            warnings.push(warning);
        }
    }
    warnings.extend(check_workspace(&snapshot, question.workspace.as_ref())?);
    if let Err(cause) = settle_history(session).await {
        warnings.push(Warning::new(Source::Costs, format!("The tasks' costs may be too low: {cause}")));
    }
    let report = report(&snapshot, &session.reports(&snapshot), &period, question.workspace.as_ref(), usize::MAX).await;
    Ok(ReportListing { report, warnings })
}

/// When the command line last had a report that ran up to the present.
pub async fn last_report(session: &Session) -> Result<Option<Timestamp>, Refusal> {
    let until = session.hub.store.reported_until(COMMAND_LINE).await?;
    // One from the future was made while the clock was ahead.
    Ok(until.filter(|&until| until <= Timestamp::now()))
}

pub async fn note_report(session: &Session, until: Timestamp) -> Result<(), Refusal> {
    session.hub.store.set_reported_until(COMMAND_LINE, until).await?;
    Ok(())
}
