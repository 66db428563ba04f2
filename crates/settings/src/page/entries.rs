//! The entries of a list that are FORGE's own to change.

use forge_model::action::Refusal;
use forge_model::settings::{Section, Values};

use crate::environment::Environment;
use crate::hosts::HostEntry;
use crate::page_file::PageSettings;
use crate::page_file::written::flattened;

pub fn own_entries(section: Section, page: &PageSettings, environment: &Environment) -> Result<Vec<Values>, Refusal> {
    if section != Section::Hosts {
        return Ok(page.entries(section).into());
    }
    let hosts = environment.added_hosts::<HostEntry>().map_err(Refusal::new)?;
    Ok(hosts.iter().map(|host| flattened(&serde_json::json!(host), "name")).collect())
}
