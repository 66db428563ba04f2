//! What the Settings page shows, and the changes that it asks for.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One tab of the page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Section {
    #[default]
    Workspaces,
    Alerts,
    Budgets,
    Subscriptions,
    Prices,
    Runs,
    Chat,
    Accounts,
    Hosts,
    Score,
    /// It has no settings, and all of the doctor's findings.
    Doctor,
}

/// What has been typed into each field, by its key.
pub type Values = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SettingsChange {
    /// An empty value takes the page's own away.
    Set(Values),
    /// Adds an entry to a section's list, or changes the one that it `replaces`.
    Put {
        section: Section,
        replaces: Option<String>,
        values: Values,
    },
    Remove {
        section: Section,
        name: String,
    },
}

impl SettingsChange {
    pub fn add_workspace(path: String) -> Self {
        Self::Put { section: Section::Workspaces, replaces: None, values: [("path".into(), path)].into() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SectionView {
    pub introduction: String,
    pub settings: Vec<Setting>,
    pub list: Option<List>,
}

/// One field of a form.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub label: String,
    pub hint: String,
    pub input: Input,
    /// What holds while it is empty.
    pub usual: String,
    /// `None` if it holds a secret, which the browser never gets.
    pub text: Option<String>,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    Text,
    Number,
    Secret,
    /// Its text is `true` or `false`.
    Switch,
    Choice(Vec<String>),
}

/// Where a value comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    Default,
    /// The user's own file of this name.
    File(String),
    Page,
    /// The page's value is used in place of one in `config.yaml`, which is given unless it is a secret.
    PageOverFile(Option<String>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    /// As in "Add a workspace".
    pub adding: String,
    pub fields: Vec<Setting>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub detail: String,
    pub origin: Origin,
    /// `None` if the form cannot change it.
    pub values: Option<Values>,
}

/// A folder that agents have worked in.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FoundProject {
    pub path: String,
    /// It has beads or cards.
    pub has_tasks: bool,
    /// How many are at work there now.
    pub workers: usize,
    pub last_call_at: Option<Timestamp>,
}
