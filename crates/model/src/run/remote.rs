//! How a run's work lands, and where its pull request is opened.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;

/// How work that has passed gets onto the base.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Land {
    /// Through the local queue.
    #[default]
    Merge,
    PullRequest,
}

impl FromStr for Land {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a way to land")
    }
}

/// The program that hosts a repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ServerKind {
    GitHub,
    Gitea,
    /// It has Gitea's API.
    Forgejo,
}

impl FromStr for ServerKind {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a kind of server")
    }
}

/// Where a run pushes. It holds no credentials. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Remote {
    /// As git knows it, such as `origin`.
    pub name: String,
    /// The name that the base has there.
    pub base: String,
    pub kind: ServerKind,
    /// Of the server's pages, with no slash at its end.
    pub server: String,
    /// As `owner/name`.
    pub repository: String,
}

impl Remote {
    /// Where git keeps what it has fetched of the base.
    pub fn base_reference(&self) -> String {
        format!("refs/remotes/{}/{}", self.name, self.base)
    }

    /// The server's own word for it is not taken, since it becomes a link.
    pub fn url_of(&self, number: u64) -> String {
        let pulls = if self.kind == ServerKind::GitHub { "pull" } else { "pulls" };
        format!("{}/{}/{pulls}/{number}", self.server, self.repository)
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}/{})", self.name, self.server, self.repository)
    }
}

/// `pull_requests` in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequestSettings {
    /// Whose comments reach an agent, besides those of the repository's own team.
    pub trusted: Vec<String>,
    pub poll: Duration,
    /// How long after a push a check may still appear.
    pub checks_wait: Duration,
    pub servers: Vec<ServerSetting>,
}

/// A server that is listed in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerSetting {
    /// With no slash at its end.
    pub url: String,
    pub kind: ServerKind,
    /// The host that its SSH remotes name, if that is another.
    pub ssh_host: Option<String>,
    pub token_file: Option<PathBuf>,
}

impl PullRequestSettings {
    pub fn trusts(&self, login: &str) -> bool {
        self.trusted.iter().any(|name| name.eq_ignore_ascii_case(login))
    }
}
