//! Where alerts go, and for what.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::attention::Need;
use forge_model::format::shorten;
use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantArray;
use url::Url;

use crate::schedule::{Schedule, ScheduleSection};
use crate::values::{Parsed, Problem, Within, or};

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

    /// With no password and no query.
    pub fn without_secrets(&self) -> Self {
        let mut url = self.0.clone();
        // These fail only for an address with no host.
        let _ = url.set_password(None).and(url.set_username(""));
        url.set_query(None);
        url.set_fragment(None);
        Self(url)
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
        // It may be a token in the wrong place.
        let start = shorten(text.split(['/', '@', '?']).next().unwrap_or_default(), 8);
        url.map(Self).ok_or_else(|| BadValue::new(&start, "the start of a web address", "http:// or https://"))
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

impl Alerts {
    /// One of the people's own topics. On the server in the settings it gets that server's password and token.
    pub fn own_topic(&self, topic: Address) -> Channel {
        let Some(server) = self.ntfy_server.as_ref().filter(|server| server.address.0.origin() == topic.0.origin())
        else {
            return Channel { service: Service::Ntfy, address: topic, token: None };
        };
        let mut channel = server.clone();
        channel.address.0.set_path(topic.0.path());
        channel
    }
}

fn server_of(Address(topic): &Address) -> Address {
    let mut server = topic.clone();
    server.set_path(topic.path().trim_end_matches('/').rsplit_once('/').map_or("", |(above, _)| above));
    Address(server)
}

impl TryFrom<AlertsSection> for Alerts {
    type Error = Problem;

    fn try_from(section: AlertsSection) -> Result<Self, Problem> {
        let channel =
            |service, address: Option<Parsed<Address>>, token| Some(Channel { service, address: address?.0, token });
        if let (Some(Parsed(topic)), Some(Parsed(server)), Some(_)) =
            (&section.ntfy, &section.ntfy_server, &section.ntfy_token)
            && topic.0.origin() != server.0.origin()
        {
            let message =
                "There is one `ntfy_token`, so the topic in `alerts.ntfy` must be on the server in `ntfy_server`";
            return Err(Problem { message: message.into(), line: None });
        }
        let of_the_topic = section.ntfy.as_ref().map(|topic| Parsed(server_of(&topic.0)));
        let ntfy_server = channel(Service::Ntfy, section.ntfy_server.or(of_the_topic), section.ntfy_token.clone());
        let channels = [
            channel(Service::Ntfy, section.ntfy, section.ntfy_token),
            channel(Service::Slack, section.slack, None),
            channel(Service::Discord, section.discord, None),
            channel(Service::Webhook, section.webhook, None),
        ];
        let usual_kinds = || Need::VARIANTS.iter().copied().filter(|&kind| kind != Need::IdleWithReadyWork).collect();
        Ok(Self {
            channels: channels.into_iter().flatten().collect(),
            ntfy_server,
            ntfy_answers: section.ntfy_answers.unwrap_or(false),
            push_services: section.push_services.into_iter().flatten().map(|service| service.0).collect(),
            // The link that FORGE prints has the owner's token in it, and is easily pasted here.
            link: section.link.map(|link| link.0.without_secrets()),
            kinds: section.kinds.map_or_else(usual_kinds, |kinds| kinds.into_iter().map(|kind| kind.0).collect()),
            delay: Duration::from_secs(or(section.delay_seconds, 10).into()),
            report: section.report.map(Into::into),
            reports_runs: section.run_reports.unwrap_or(true),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Alerts {
        serde_saphyr::from_str::<AlertsSection>(text).unwrap().try_into().unwrap()
    }

    #[test]
    fn a_chat_services_address_is_known_as_a_webhook_too() {
        let form = |address| read(&format!("webhook: https://{address}")).channels[0].form();
        let addresses =
            ["discord.com/api/webhooks/1/a", "discord.com/api/webhooks/1/a/slack", "hooks.slack.com/services/a"];
        assert_eq!(addresses.map(form), [Service::Discord, Service::Webhook, Service::Slack]);
    }

    #[test]
    fn a_servers_secrets_go_to_that_server_alone_and_are_in_no_address_that_is_shown() {
        let alerts = read(
            "{ntfy: 'https://me:pw@a.example/ntfy/topic/?auth=x', ntfy_token: tk, link: 'http://me:pw@b.example/?token=t#k'}",
        );
        assert_eq!(alerts.link.as_ref().unwrap().with_path("/answer"), "http://b.example/answer");
        let shown = alerts.ntfy_server.as_ref().unwrap().address.without_secrets().with_path("/own");
        assert_eq!(shown, "https://a.example/ntfy/own");
        let sent_to = |topic: &str| {
            let Channel { address, token, .. } = alerts.own_topic(topic.parse().unwrap());
            (address.0.to_string(), token.is_some())
        };
        assert_eq!(sent_to(&shown), ("https://me:pw@a.example/ntfy/own?auth=x".into(), true));
        assert_eq!(sent_to("https://b.example/own"), ("https://b.example/own".into(), false));

        let two_servers = "{ntfy: 'https://a.example/topic', ntfy_server: 'https://b.example', ntfy_token: tk}";
        assert!(Alerts::try_from(serde_saphyr::from_str::<AlertsSection>(two_servers).unwrap()).is_err());
    }
}
