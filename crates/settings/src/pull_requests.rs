//! How runs deal with the servers that they open pull requests on.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::run::{PullRequestSettings, ServerKind, ServerSetting};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::values::{Parsed, Within, or};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PullRequestsSection {
    trusted: Option<Vec<String>>,
    poll_seconds: Option<Parsed<Within<1, 3_600>>>,
    checks_wait_seconds: Option<Parsed<Within<0, 86_400>>>,
    servers: Option<Vec<ServerEntry>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ServerEntry {
    url: Parsed<ServerUrl>,
    kind: Parsed<ServerKind>,
    ssh_host: Option<String>,
    token_file: Option<PathBuf>,
}

/// It is shown and goes into journals, so it may hold no credentials.
struct ServerUrl(String);

impl FromStr for ServerUrl {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let is_plain = |url: &Url| {
            let has_more = !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some();
            matches!(url.scheme(), "http" | "https") && !has_more
        };
        match Url::parse(text).ok().filter(is_plain) {
            Some(url) => Ok(Self(url.as_str().trim_end_matches('/').into())),
            None => {
                Err(BadValue::new("url", "a server's address", "one like https://git.example.com, with no password"))
            }
        }
    }
}

impl PullRequestsSection {
    pub fn into_settings(self, resolve: impl Fn(&Path) -> PathBuf) -> PullRequestSettings {
        let server = |ServerEntry { url: Parsed(ServerUrl(url)), kind: Parsed(kind), ssh_host, token_file }| {
            ServerSetting { url, kind, ssh_host, token_file: token_file.as_deref().map(&resolve) }
        };
        PullRequestSettings {
            trusted: self.trusted.unwrap_or_default(),
            poll: Duration::from_secs(or(self.poll_seconds, 30).into()),
            checks_wait: Duration::from_secs(or(self.checks_wait_seconds, 300).into()),
            servers: self.servers.into_iter().flatten().map(server).collect(),
        }
    }
}
