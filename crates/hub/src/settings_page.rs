//! Answers the Settings page, which is the owner's alone.

use forge_model::access::Right;
use forge_model::action::Refusal;
use forge_model::health::Check;
use forge_model::live::Topic;
use forge_model::settings::{FoundProject, Section, SectionView};

use crate::checkup::checkup;
use crate::session::{PAGE_WAIT, Session};

pub async fn settings_section(session: &Session, section: Section) -> Result<SectionView, Refusal> {
    session.who.check(Right::Share)?;
    let environment = session.hub.settings.environment.clone();
    forge_host::blocking(move || forge_settings::page::describe(section, &environment)).await
}

pub async fn findings(session: &Session, section: Section) -> Result<Vec<Check>, Refusal> {
    session.who.check(Right::Share)?;
    session.settled(Topic::Workers, PAGE_WAIT).await;
    Ok([session.hub.node.checkup(section).await?, checkup(session, section)].concat())
}

pub async fn found_projects(session: &Session) -> Result<Vec<FoundProject>, Refusal> {
    session.who.check(Right::Share)?;
    session.settled(Topic::Workers, PAGE_WAIT).await;
    session.hub.node.found_projects().await
}
