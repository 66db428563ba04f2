//! Who is told, where, and of what. Each person hears only of what their link shows.

use std::sync::Arc;

use forge_costs::parse_zone;
use forge_model::Timestamp;
use forge_model::access::{Right, Who};
use forge_model::alerts::{Choices, Device, PushSubscription, Reach};
use forge_model::attention::{Item, Need, attention};
use forge_model::ids::DeviceId;
use forge_model::privacy::Private;
use forge_settings::{Alerts, Channel};

use crate::narrowing::Narrowing;
use crate::snapshot::Snapshot;

pub struct Recipient {
    pub who: Who,
    pub choices: Choices,
    pub routes: Vec<Route>,
}

/// One place that a person's alerts go to.
#[derive(Clone, PartialEq)]
pub struct Route {
    /// What has been sent there is stored under this.
    pub key: String,
    /// `None` for a channel in the settings.
    pub device: Option<Device>,
    pub target: Target,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Channel(Channel),
    Push(PushSubscription),
    /// Nothing is sent, since it asks.
    Tab,
}

impl Route {
    pub fn device_id(&self) -> Option<&DeviceId> {
        self.device.as_ref().map(|device| &device.id)
    }

    pub fn name(&self) -> String {
        match (&self.device, &self.target) {
            (None, Target::Channel(channel)) => channel.to_string(),
            (device, _) => device.as_ref().map(|device| device.name.clone()).unwrap_or_default(),
        }
    }
}

/// The owner, and then the holder of each link that has a device.
pub fn recipients(whole: &Snapshot) -> Vec<Recipient> {
    let guests = whole.own.shares.iter().map(|share| Recipient::of(Who::Guest(share.clone()), whole));
    [Recipient::of(Who::Owner, whole)].into_iter().chain(guests.filter(|guest| !guest.routes.is_empty())).collect()
}

impl Recipient {
    /// The channels in the settings are the owner's.
    pub fn of(who: Who, whole: &Snapshot) -> Self {
        let alerts = &whole.config.alerts;
        let person = who.person();
        let channel = |channel: &Channel| Route {
            key: channel.service.to_string(),
            device: None,
            target: Target::Channel(channel.clone()),
        };
        let channels = alerts.channels.iter().filter(|_| who == Who::Owner).map(channel);
        let devices = whole.own.devices.iter().filter(|device| device.person == person);
        let routes = channels.chain(devices.filter_map(|device| route_to(device, alerts))).collect();
        Self { choices: whole.own.choices.get(&person).cloned().unwrap_or_default(), who, routes }
    }

    pub fn items(&self, whole: &Arc<Snapshot>, now: Timestamp) -> Vec<Item> {
        let redacted = Private::new(whole.clone()).redacted_for(&self.who);
        let narrowing = if let Who::Guest(share) = &self.who { Narrowing::of(share) } else { None };
        match narrowing {
            Some(narrowing) => attention(narrowing.sight(&redacted).snapshot().situation(now)),
            None => attention(redacted.situation(now)),
        }
    }

    /// One for each service: its channel in the settings, or else the owner's newest topic.
    /// A topic is shown only once, so whoever has missed one makes another.
    pub fn report_channels(&self) -> Vec<Channel> {
        if self.who != Who::Owner {
            return Vec::new();
        }
        let in_the_settings = self.routes.iter().filter(|route| route.device.is_none());
        let newest_first = self.routes.iter().filter(|route| route.device.is_some()).rev();
        let mut channels: Vec<Channel> = Vec::new();
        for route in in_the_settings.chain(newest_first) {
            if let Target::Channel(channel) = &route.target
                && channels.iter().all(|other| other.service != channel.service)
            {
                channels.push(channel.clone());
            }
        }
        channels
    }

    pub fn wants(&self, kind: Need, alerts: &Alerts) -> bool {
        self.choices.kinds.as_ref().unwrap_or(&alerts.kinds).contains(&kind)
    }

    pub fn is_quiet(&self, now: Timestamp) -> bool {
        let quiet = self.choices.quiet.as_ref();
        quiet.is_some_and(|hours| parse_zone(&hours.zone).is_ok_and(|zone| hours.cover(now, &zone)))
    }

    pub fn gets_buttons(&self, alerts: &Alerts) -> bool {
        alerts.ntfy_answers && self.who.may(Right::Act)
    }
}

fn route_to(device: &Device, alerts: &Alerts) -> Option<Route> {
    let target = match &device.reach {
        Reach::Push(subscription) => Target::Push(subscription.clone()),
        Reach::Tab => Target::Tab,
        Reach::Ntfy(topic) => Target::Channel(alerts.own_topic(topic.parse().ok()?)),
    };
    // With the person, since a browser can pass to another.
    Some(Route { key: format!("{}:{}", device.person, device.id), device: Some(device.clone()), target })
}
