//! The other machines: those under `hosts` in the settings, and those that `forge hosts add` has put in `hosts.json`.

use std::io;
use std::path::PathBuf;

use forge_host::files::{self, Lock, MIB};
use forge_model::action::Refusal;
use forge_model::ids::HostName;
use forge_model::refuse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::environment::Environment;

/// One host, or one group of pods, as it is written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostEntry {
    pub name: String,
    pub ssh: Option<String>,
    pub kubectl: Option<Pods>,
    pub command: Option<Vec<String>>,
    /// FORGE's path there.
    pub forge: Option<String>,
    pub workspaces: Option<Vec<PathBuf>>,
}

/// The pods of a cluster that are hosts. What is left out is as `kubectl` has it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pods {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub selector: String,
    pub container: Option<String>,
}

/// A host, once its entry has been checked.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "HostEntry")]
pub struct HostSetting {
    pub name: HostName,
    pub way: HostWay,
    /// FORGE's path there, if it is not on the `PATH` or in `~/.local/bin`.
    pub forge: Option<String>,
    /// As the host is to read them. With none, it goes by its own settings.
    pub workspaces: Vec<PathBuf>,
}

/// How a host is reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostWay {
    Ssh(String),
    Kubectl(Pods),
    /// A program and its arguments, which end up running `forge peer`.
    Command(String, Vec<String>),
}

impl TryFrom<HostEntry> for HostSetting {
    type Error = Refusal;

    fn try_from(entry: HostEntry) -> Result<Self, Refusal> {
        let name = HostName::checked(entry.name.trim()).map_err(Refusal::new)?;
        let way = match (entry.ssh, entry.kubectl, entry.command.as_deref()) {
            (Some(destination), None, None) => HostWay::Ssh(checked_destination(destination.trim())?),
            (None, Some(pods), None) if pods.selector.trim().is_empty() => {
                refuse!("The host {name} needs a selector, such as app=forge-worker")
            }
            (None, Some(pods), None) => HostWay::Kubectl(pods),
            (None, None, Some(_)) if entry.forge.is_some() => refuse!("The host {name} names FORGE in its command"),
            (None, None, Some([program, arguments @ ..])) => HostWay::Command(program.clone(), arguments.into()),
            _ => refuse!("The host {name} needs exactly one of ssh, kubectl and command"),
        };
        Ok(Self { name, way, forge: entry.forge, workspaces: entry.workspaces.unwrap_or_default() })
    }
}

fn checked_destination(given: &str) -> Result<String, Refusal> {
    if given.is_empty() || given.starts_with('-') || given.contains(|c: char| c.is_whitespace() || c.is_control()) {
        refuse!(
            "{given:?} is not an SSH destination; use a form such as me@big.example, and put options in ~/.ssh/config"
        );
    }
    Ok(given.into())
}

pub(crate) fn check_names(hosts: &[HostSetting]) -> Result<(), String> {
    for (place, host) in hosts.iter().enumerate() {
        if hosts[..place].iter().any(|other| other.name.is_meant_by(host.name.as_str())) {
            return Err(format!("Two hosts are named {}", host.name));
        }
    }
    Ok(())
}

impl Environment {
    pub fn hosts_file(&self) -> PathBuf {
        self.forge_home.join("hosts.json")
    }

    /// For what the hub keeps of each host.
    pub fn hosts_folder(&self) -> PathBuf {
        self.forge_home.join("hosts")
    }

    pub(crate) fn added_hosts<T: serde::de::DeserializeOwned>(&self) -> io::Result<Vec<T>> {
        let text = files::read_optional_text(&self.hosts_file(), MIB)?.filter(|text| !text.trim().is_empty());
        Ok(serde_json::from_str(text.as_deref().unwrap_or("[]"))?)
    }

    /// Changes the list in `hosts.json`.
    pub fn change_added_hosts(&self, change: impl FnOnce(&mut Vec<HostEntry>)) -> io::Result<()> {
        files::create_private_folder(&self.forge_home)?;
        let _turn = Lock::wait_for(&self.hosts_file().with_extension("lock"))?;
        let mut entries = self.added_hosts()?;
        change(&mut entries);
        files::replace(&self.hosts_file(), &serde_json::to_vec_pretty(&entries)?)
    }
}
