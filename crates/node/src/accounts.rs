//! Takes in the accounts that agents are seen to use, and sends an agent to one.

use forge_agents::Homes;
use forge_host::files;
use forge_host::process::Variables;
use forge_model::health::{Source, Warning};
use forge_model::worker::{Account, AccountFolder, Agent};
use forge_settings::{Settings, account_exists};

/// Remembers those that are new, so that the settings then have them.
pub fn take_in(settings: &Settings, seen: impl IntoIterator<Item = (Agent, AccountFolder)>) -> Result<(), Warning> {
    let environment = &settings.environment;
    let known = settings.config().accounts.clone();
    let mut has_new = false;
    for (agent, folder) in seen {
        if known.of(agent).any(|account| account.folder == folder) {
            continue;
        }
        let account = environment.account_at(agent, folder);
        if !account_exists(&account) || known.0.iter().any(|other| other.shares_a_home_with(&account)) {
            continue;
        }
        environment.remember_account(&account).map_err(|error| {
            let message = format!("The logs in {} are not read: {}", account.name, files::describe(&error));
            Warning::new(Source::Costs, message).in_file(&environment.accounts_file())
        })?;
        has_new = true;
    }
    if has_new {
        settings.reload();
    }
    Ok(())
}

/// As an agent on that account is to have them.
pub fn variables_for(account: Option<&Account>, variables: &Variables) -> Variables {
    match account.and_then(|account| Some((&account.folder, Homes::variable_of(account.agent)?))) {
        Some((AccountFolder::Usual, name)) => variables.without(&[name]),
        Some((AccountFolder::Given(folder), name)) => variables.with(name, &folder.to_string_lossy()),
        None => variables.clone(),
    }
}
