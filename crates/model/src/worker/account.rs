//! Accounts. An agent keeps one sign-in and its logs in a folder, so each such folder is an account.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Agent;
use crate::ids::AccountName;

/// How an agent is sent to an account's folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AccountFolder {
    /// Its variable is not set. Claude Code looks for its sign-in elsewhere if that names the same folder.
    Usual,
    /// The variable's value, with no link resolved: on macOS the sign-in is kept under a hash of it.
    Given(PathBuf),
}

/// One sign-in of one agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub name: AccountName,
    pub agent: Agent,
    pub folder: AccountFolder,
    /// Where its logs are, with links resolved, as the ledger has it.
    pub homes: Vec<PathBuf>,
}

impl Account {
    pub fn shares_a_home_with(&self, other: &Self) -> bool {
        self.agent == other.agent && self.homes.iter().any(|home| other.homes.contains(home))
    }
}

/// An agent's first is the one that FORGE's own environment gives it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accounts(pub Vec<Account>);

impl Accounts {
    pub fn of(&self, agent: Agent) -> impl Iterator<Item = &Account> {
        self.0.iter().filter(move |account| account.agent == agent)
    }

    /// The one whose home is this, or holds it.
    pub fn holding(&self, agent: Agent, path: &Path) -> Option<&Account> {
        let homes = self.of(agent).flat_map(|account| account.homes.iter().map(move |home| (home, account)));
        homes.filter(|(home, _)| path.starts_with(home)).max_by_key(|(home, _)| *home).map(|(_, account)| account)
    }

    /// Whose quota a call or a limit counts in. What came from no account's folder, as chat's calls do, is the first one's.
    pub fn charged_for(&self, agent: Agent, home: Option<&str>) -> Option<&Account> {
        match home {
            Some(home) => self.holding(agent, home.as_ref()),
            None => self.of(agent).next(),
        }
    }

    /// Its name, if its agent has others to tell it from.
    pub fn label(&self, account: &Account) -> Option<AccountName> {
        self.of(account.agent).nth(1).map(|_| account.name.clone())
    }

    /// Those that have a label, for a person to choose from.
    pub fn choices(&self) -> Vec<(Agent, AccountName)> {
        self.0.iter().filter_map(|account| Some((account.agent, self.label(account)?))).collect()
    }
}
