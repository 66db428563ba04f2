//! Gathers the accounts: those of FORGE's own environment, those in the settings, and those that agents were seen to use.

use std::io;
use std::path::{Path, PathBuf};

use forge_agents::{Homes, programs};
use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::format::list;
use forge_model::health::{Source, Warning};
use forge_model::ids::AccountName;
use forge_model::refuse;
use forge_model::worker::{Account, AccountFolder, Accounts, Agent};
use serde::{Deserialize, Serialize};

use crate::environment::Environment;

/// Past this, those whose folders have gone are dropped. A script can give each agent a temporary one.
const MOST_REMEMBERED: usize = 100;

/// An entry of `accounts` in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccountSetting {
    pub name: AccountName,
    pub agent: Agent,
    pub folder: PathBuf,
}

/// An entry of `accounts.json`.
#[derive(Serialize, Deserialize)]
struct Remembered {
    agent: Agent,
    folder: AccountFolder,
}

/// Says what is wrong with the first entry that cannot stand.
pub(crate) fn check(settings: &[AccountSetting]) -> Result<(), String> {
    for (place, AccountSetting { name, agent, folder }) in settings.iter().enumerate() {
        let earlier = &settings[..place];
        let has_its_folder = |other: &&AccountSetting| {
            other.agent == *agent && files::real_path(&other.folder) == files::real_path(folder)
        };
        if name.as_str().trim().is_empty() {
            return Err(format!("The account in {} needs a name", folder.display()));
        } else if Homes::variable_of(*agent).is_none() {
            return Err(format!("The account {name} is of {}, which keeps no folder that FORGE reads", agent.title()));
        } else if earlier.iter().any(|other| other.name.as_str().eq_ignore_ascii_case(name.as_str())) {
            return Err(format!("Two accounts are named {name}"));
        } else if let Some(other) = earlier.iter().find(has_its_folder) {
            return Err(format!("The accounts {} and {name} have one folder, {}", other.name, folder.display()));
        }
    }
    Ok(())
}

impl Environment {
    /// It is named after its folder.
    pub fn account_at(&self, agent: Agent, folder: AccountFolder) -> Account {
        let mut homes = Homes::default();
        homes.add(agent, &folder, &self.home);
        let first = homes.of(agent).next().unwrap_or(&self.home);
        let name = first.strip_prefix(&self.home).map_or_else(|_| first.into(), |rest| Path::new("~").join(rest));
        let homes = homes.of(agent).map(files::real_path).collect();
        Account { name: name.display().to_string().into(), agent, folder, homes }
    }

    /// One for each agent, as an agent that FORGE starts would have it.
    fn own_accounts(&self) -> Accounts {
        let own = |(agent, _)| {
            let given = self.path_in(Homes::variable_of(agent)?);
            Some(self.account_at(agent, given.map_or(AccountFolder::Usual, AccountFolder::Given)))
        };
        Accounts(programs::all().filter_map(own).collect())
    }

    pub(crate) fn accounts(&self, settings: &[AccountSetting]) -> Accounts {
        let Accounts(mut all) = self.own_accounts();
        for AccountSetting { name, agent, folder } in settings {
            let given = self.account_at(*agent, AccountFolder::Given(folder.clone()));
            let usual = self.account_at(*agent, AccountFolder::Usual);
            let account = if usual.homes.first() == given.homes.first() { usual } else { given };
            match all.iter_mut().find(|known| known.shares_a_home_with(&account)) {
                Some(known) => known.name = name.clone(),
                None => all.push(Account { name: name.clone(), ..account }),
            }
        }
        for account in self.remembered_accounts().unwrap_or_default().into_iter().filter(exists) {
            if !all.iter().any(|known| known.shares_a_home_with(&account)) {
                all.push(account);
            }
        }
        Accounts(all)
    }

    /// Those that FORGE's own environment gives.
    pub fn agent_homes(&self) -> Homes {
        self.homes_of(&self.own_accounts())
    }

    pub fn homes_of(&self, accounts: &Accounts) -> Homes {
        let mut homes = Homes::default();
        accounts.0.iter().for_each(|account| homes.add(account.agent, &account.folder, &self.home));
        homes
    }

    /// Also those whose folders are away, as on a disk that is not mounted.
    fn remembered_accounts(&self) -> io::Result<Vec<Account>> {
        let text = files::read_optional_text(&self.accounts_file(), MIB)?.filter(|text| !text.trim().is_empty());
        let entries: Vec<Remembered> = serde_json::from_str(text.as_deref().unwrap_or("[]"))?;
        Ok(entries.into_iter().map(|entry| self.account_at(entry.agent, entry.folder)).collect())
    }

    pub(crate) fn problem_with_remembered_accounts(&self) -> Option<Warning> {
        let message = format!("The accounts in this file are not read: {}", self.remembered_accounts().err()?);
        Some(Warning::new(Source::Costs, message).in_file(&self.accounts_file()))
    }

    /// Has its logs read from now on, also once its agents have ended.
    pub fn remember_account(&self, account: &Account) -> io::Result<()> {
        let mut all = self.remembered_accounts()?;
        if all.iter().any(|known| known.shares_a_home_with(account)) {
            return Ok(());
        }
        if all.len() >= MOST_REMEMBERED {
            all.retain(exists);
        }
        all.push(account.clone());
        let entries: Vec<_> =
            all.into_iter().map(|Account { agent, folder, .. }| Remembered { agent, folder }).collect();
        files::create_private_folder(&self.forge_home)?;
        files::replace(&self.accounts_file(), &serde_json::to_vec_pretty(&entries)?)
    }

    /// The account that a person means by a name or a folder, for `agent` if they have chosen one.
    pub fn choose_account(&self, all: &Accounts, typed: &str, agent: Option<Agent>) -> Result<Account, Refusal> {
        let typed = typed.trim();
        let path = self.resolve(typed.as_ref());
        let is_named = |account: &&Account| account.name.as_str().eq_ignore_ascii_case(typed);
        let is_there = |account: &&Account| {
            account.folder == AccountFolder::Given(path.clone()) || account.homes.contains(&files::real_path(&path))
        };
        let Some(account) = all.0.iter().find(is_named).or_else(|| all.0.iter().find(is_there)) else {
            let names: Vec<String> = all
                .0
                .iter()
                .filter(|one| exists(one) && agent.is_none_or(|agent| agent == one.agent))
                .map(|one| one.name.to_string())
                .collect();
            let others = if names.is_empty() { String::new() } else { format!("use {}, or ", list(&names, "or")) };
            refuse!("There is no account {typed}; {others}add it under `accounts` in config.yaml");
        };
        if let Some(other) = agent.filter(|&agent| agent != account.agent) {
            refuse!("{} is an account of {}, and not of {}", account.name, account.agent.title(), other.title());
        }
        // The agent would make it, and start with no sign-in.
        if let AccountFolder::Given(folder) = &account.folder
            && !folder.is_dir()
        {
            refuse!("The account {} has no folder {}", account.name, folder.display());
        }
        Ok(account.clone())
    }
}

pub fn exists(account: &Account) -> bool {
    account.homes.iter().any(|home| home.is_dir())
}
