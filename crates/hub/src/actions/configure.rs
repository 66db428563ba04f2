//! Changes the settings from the page.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::PlanId;
use forge_model::settings::{Section, SettingsChange};
use forge_settings::page;

use crate::session::Session;

pub async fn plan(session: &Session, id: PlanId, change: &SettingsChange) -> Result<Plan, Refusal> {
    let environment = session.hub.settings.environment.clone();
    let file = match change {
        SettingsChange::Put { section: Section::Hosts, .. }
        | SettingsChange::Remove { section: Section::Hosts, .. } => environment.hosts_file(),
        _ => environment.page_settings_file(),
    };
    let change = change.clone();
    let wording = forge_host::blocking(move || page::check(&change, &environment)).await?;
    Ok(Plan::new(id, wording.to_do, vec![Step::Write(format!("Change {}, and nothing else", file.display()))]))
}

pub async fn carry_out(session: &Session, change: SettingsChange) -> Result<String, Refusal> {
    let settings = session.hub.settings.clone();
    let changing = move || page::change(&change, &settings.environment).inspect(|_| settings.reload());
    Ok(forge_host::blocking(changing).await?.done)
}
