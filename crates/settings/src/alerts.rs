//! Where alerts go, and for what.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::attention::Need;
use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantArray;
use url::Url;

use crate::schedule::{Schedule, ScheduleSection};
use crate::values::{Parsed, Within, or};

/// `alerts` in the settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Alerts {
    pub channels: Vec<Channel>,
    /// Where people's own topics are made. `None` is the public server.
    pub ntfy_server: Option<Channel>,
    /// An alert in ntfy carries the prompt, and its answers as buttons.
    pub ntfy_answers: bool,
    /// Those that are trusted besides the browser makers' own.
    pub push_services: Vec<Address>,
    /// The address of this FORGE, as the alert's reader reaches it.
    pub link: Option<Address>,
    pub kinds: Vec<Need>,
    /// A person at the desk gets this long to deal with it first.
    pub delay: Duration,
    /// When a report goes to the same channels.
    pub report: Option<Schedule>,
    /// An epic's run, or a run of the ready tasks, is reported there too when it comes to rest.
    pub reports_runs: bool,
}

/// A kind of place that alerts go to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    Ntfy,
    Slack,
    Discord,
    Webhook,
}

/// A web address. A webhook's is its password, so only its host is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(pub Url);

impl Address {
    /// The address of a page under this one. `path` starts with a slash.
    pub fn with_path(&self, path: &str) -> String {
        format!("{}{path}", self.0.as_str().trim_end_matches('/'))
    }

    /// Whether only this machine can reach it.
    pub fn is_loopback(&self) -> bool {
        matches!(self.0.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
    }
}

impl FromStr for Address {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let start = text.split(['/', '@', '?']).next().unwrap_or_default();
        url.map(Self).ok_or_else(|| BadValue::new(start, "the start of a web address", "http:// or https://"))
    }
}

impl From<Address> for Url {
    fn from(address: Address) -> Self {
        address.0
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())
    }
}

/// One place that alerts are sent to.
#[derive(Clone, PartialEq, Eq)]
pub struct Channel {
    pub service: Service,
    pub address: Address,
    pub token: Option<String>,
}

impl Channel {
    /// Whose form its messages take. Discord refuses any but its own, also when its address is given as `webhook`.
    pub fn form(&self) -> Service {
        let url = &self.address.0;
        let host = url.host_str().unwrap_or_default().trim_start_matches("ptb.").trim_start_matches("canary.");
        match (self.service, host) {
            (Service::Webhook, "hooks.slack.com") => Service::Slack,
            (Service::Webhook, "discord.com" | "discordapp.com") if !url.path().ends_with("/slack") => Service::Discord,
            (service, _) => service,
        }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.service, self.address)
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AlertsSection {
    pub ntfy: Option<Parsed<Address>>,
    pub ntfy_server: Option<Parsed<Address>>,
    pub ntfy_token: Option<String>,
    pub ntfy_answers: Option<bool>,
    pub slack: Option<Parsed<Address>>,
    pub discord: Option<Parsed<Address>>,
    pub webhook: Option<Parsed<Address>>,
    pub push_services: Option<Vec<Parsed<Address>>>,
    pub link: Option<Parsed<Address>>,
    pub kinds: Option<Vec<Parsed<Need>>>,
    pub delay_seconds: Option<Parsed<Within<0, 86_400>>>,
    pub report: Option<ScheduleSection>,
    pub run_reports: Option<bool>,
}

impl From<AlertsSection> for Alerts {
    fn from(section: AlertsSection) -> Self {
        let channel =
            |service, address: Option<Parsed<Address>>, token| Some(Channel { service, address: address?.0, token });
        let topic = section.ntfy.as_ref().map(|Parsed(Address(topic))| topic);
        let of_the_topic = topic.and_then(|topic| topic.join(".").ok()).map(Address);
        let ntfy_server = section.ntfy_server.map(|server| server.0).or(of_the_topic).map(|address| {
            // The token is the topic's, and no other server gets it.
            let is_its_server = topic.is_none_or(|topic| topic.origin() == address.0.origin());
            Channel { service: Service::Ntfy, token: section.ntfy_token.clone().filter(|_| is_its_server), address }
        });
        let channels = [
            channel(Service::Ntfy, section.ntfy, section.ntfy_token),
            channel(Service::Slack, section.slack, None),
            channel(Service::Discord, section.discord, None),
            channel(Service::Webhook, section.webhook, None),
        ];
        let usual_kinds = || Need::VARIANTS.iter().copied().filter(|&kind| kind != Need::IdleWithReadyWork).collect();
        Self {
            channels: channels.into_iter().flatten().collect(),
            ntfy_server,
            ntfy_answers: section.ntfy_answers.unwrap_or(false),
            push_services: section.push_services.into_iter().flatten().map(|service| service.0).collect(),
            link: section.link.map(|link| link.0),
            kinds: section.kinds.map_or_else(usual_kinds, |kinds| kinds.into_iter().map(|kind| kind.0).collect()),
            delay: Duration::from_secs(or(section.delay_seconds, 10).into()),
            report: section.report.map(Into::into),
            reports_runs: section.run_reports.unwrap_or(true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Alerts {
        serde_saphyr::from_str::<AlertsSection>(text).unwrap().into()
    }

    #[test]
    fn a_chat_services_address_is_known_as_a_webhook_too() {
        let form = |address| read(&format!("webhook: https://{address}")).channels[0].form();
        let addresses =
            ["discord.com/api/webhooks/1/a", "discord.com/api/webhooks/1/a/slack", "hooks.slack.com/services/a"];
        assert_eq!(addresses.map(form), [Service::Discord, Service::Webhook, Service::Slack]);
    }

    #[test]
    fn the_token_goes_only_to_the_server_of_its_topic() {
        let server =
            |text: &str| read(text).ntfy_server.map(|server| (server.address.0.to_string(), server.token.is_some()));
        let topic = "ntfy_token: tk\nntfy: https://a.example/ntfy/topic";
        assert_eq!(server(topic), Some(("https://a.example/ntfy/".into(), true)));
        assert_eq!(
            server(&format!("{topic}\nntfy_server: https://b.example")),
            Some(("https://b.example/".into(), false))
        );
        assert_eq!(server("ntfy_token: tk"), None);
    }
}
