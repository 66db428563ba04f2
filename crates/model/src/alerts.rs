//! Where one person's alerts go, and what they have chosen to hear of.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::access::SharedLink;
use crate::action::Report;
use crate::attention::Need;
use crate::ids::{CauseId, DeviceId};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// `None` goes by the settings.
    pub kinds: Option<Vec<Need>>,
    pub quiet: Option<QuietHours>,
}

/// Alerts wait from `from` to `until`, which may be on the next day.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuietHours {
    pub from: Time,
    pub until: Time,
    /// The name of the person's time zone.
    pub zone: String,
}

impl QuietHours {
    pub fn cover(&self, now: Timestamp, zone: &TimeZone) -> bool {
        let time = zone.to_datetime(now).time();
        if self.from <= self.until {
            (self.from..self.until).contains(&time)
        } else {
            time >= self.from || time < self.until
        }
    }
}

/// What a browser gives for pushing to it. Its keys are in URL-safe Base64.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushSubscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

/// How a device is reached. All but `Tab` hold a secret.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Push(PushSubscription),
    /// A browser that asks for its alerts, while a tab is open.
    Tab,
    /// The address of a topic.
    Ntfy(String),
}

impl std::fmt::Debug for Reach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Push(_) => "Push",
            Self::Tab => "Tab",
            Self::Ntfy(_) => "Ntfy",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device {
    pub id: DeviceId,
    /// As `Who::person` has it.
    pub person: String,
    pub name: String,
    pub reach: Reach,
    /// Why alerts are not arriving, or cannot be pushed.
    pub problem: Option<String>,
}

/// A browser that has been allowed to show notifications.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Browser {
    /// It made this itself.
    pub id: DeviceId,
    pub name: String,
    pub push: Option<PushSubscription>,
}

/// What a person can ask for on the Alerts page. It is about their own alerts alone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum AlertRequest {
    Choose(Choices),
    AddBrowser(Browser),
    AddNtfy,
    Remove(DeviceId),
    Test,
}

impl std::fmt::Debug for AlertRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("AlertRequest")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlertReply {
    pub report: Report,
    /// A new topic, which is shown only now.
    pub topic: Option<SharedLink>,
}

/// All that the Alerts page shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlertsView {
    pub destinations: Vec<Destination>,
    /// Each with its label, and whether it is chosen.
    pub kinds: Vec<(Need, String, bool)>,
    pub quiet: Option<QuietHours>,
    /// The server's public key, which a browser subscribes with.
    pub push_key: String,
    /// The host that a new topic would be on.
    pub ntfy_host: String,
    /// Whether this person's alerts in ntfy have prompts and buttons.
    pub has_buttons: bool,
    /// The address in alerts is one that no phone can reach.
    pub is_link_local: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Destination {
    /// `None` for a channel in the settings.
    pub device: Option<DeviceId>,
    pub name: String,
    pub detail: String,
    /// False for a browser that only asks.
    pub is_sent_to: bool,
    pub problem: Option<String>,
}

/// What a browser shows. These fields are read by the service worker and by `notify.js`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// A later one with the same tag replaces it.
    pub tag: String,
    pub title: String,
    pub body: String,
    /// The path that a tap opens.
    pub page: String,
}

/// What an open tab is to show and to take back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TabNews {
    pub due: Vec<Notice>,
    /// The tags of all items that still need the person.
    pub open: Vec<String>,
}

/// The page on which this item is open.
pub fn page_of(item: &CauseId) -> String {
    format!("/?{}", form_urlencoded::Serializer::new(String::new()).append_pair("item", item.as_str()).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quiet_hours_can_pass_midnight_and_go_by_their_zone() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let covered = |from: &str, until: &str| {
            let hours = QuietHours { from: from.parse().unwrap(), until: until.parse().unwrap(), zone: String::new() };
            ["19:59", "20:00", "04:59", "05:00"]
                .map(|utc| hours.cover(format!("2027-01-02T{utc}Z").parse().unwrap(), &zone))
        };
        assert_eq!(covered("22:00", "07:00"), [false, true, true, false]);
        assert_eq!(covered("07:00", "22:00"), [true, false, false, true]);
    }
}
