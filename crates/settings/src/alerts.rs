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
    Webhook,
}

/// A web address. A webhook's is its password, so only its host is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(pub Url);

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
    ntfy: Option<Parsed<Address>>,
    ntfy_token: Option<String>,
    webhook: Option<Parsed<Address>>,
    link: Option<Parsed<Address>>,
    kinds: Option<Vec<Parsed<Need>>>,
    delay_seconds: Option<Parsed<Within<0, 86_400>>>,
    report: Option<ScheduleSection>,
    run_reports: Option<bool>,
}

impl From<AlertsSection> for Alerts {
    fn from(section: AlertsSection) -> Self {
        let channel =
            |service, address: Option<Parsed<Address>>, token| Some(Channel { service, address: address?.0, token });
        let channels = [
            channel(Service::Ntfy, section.ntfy, section.ntfy_token),
            channel(Service::Webhook, section.webhook, None),
        ];
        let usual_kinds = || Need::VARIANTS.iter().copied().filter(|&kind| kind != Need::IdleWithReadyWork).collect();
        Self {
            channels: channels.into_iter().flatten().collect(),
            link: section.link.map(|link| link.0),
            kinds: section.kinds.map_or_else(usual_kinds, |kinds| kinds.into_iter().map(|kind| kind.0).collect()),
            delay: Duration::from_secs(or(section.delay_seconds, 10).into()),
            report: section.report.map(Into::into),
            reports_runs: section.run_reports.unwrap_or(true),
        }
    }
}
