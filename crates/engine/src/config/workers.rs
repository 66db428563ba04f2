//! The YAML form of the settings for starting workers and for alerts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::attention::Need;
use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantArray;

use super::file::Parsed;
use crate::alerts::{Address, Alerts, Channel, Service};
use crate::launchers::Launcher;

#[derive(Deserialize, JsonSchema)]
pub struct LauncherEntry {
    executable: Option<PathBuf>,
    models: Option<Vec<String>>,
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
}

/// A whole number in this range.
pub struct Within<const LEAST: u32, const MOST: u32>(pub u32);

impl<const LEAST: u32, const MOST: u32> FromStr for Within<LEAST, MOST> {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let number = text.parse().ok().filter(|number| (LEAST..=MOST).contains(number));
        number
            .map(Self)
            .ok_or_else(|| BadValue::new(text, "allowed here", format!("a whole number from {LEAST} to {MOST}")))
    }
}

pub fn or<const LEAST: u32, const MOST: u32>(given: Option<Parsed<Within<LEAST, MOST>>>, usual: u32) -> u32 {
    given.map_or(usual, |Parsed(Within(number))| number)
}

pub fn launchers(entries: BTreeMap<String, LauncherEntry>, resolve: impl Fn(&Path) -> PathBuf) -> Vec<Launcher> {
    let launcher = |(name, entry): (String, LauncherEntry)| {
        Some(Launcher {
            name,
            agent: None,
            program: resolve(&entry.executable?),
            models: entry.models.unwrap_or_default(),
        })
    };
    entries.into_iter().filter_map(launcher).collect()
}

pub fn alerts(section: AlertsSection) -> Alerts {
    let channel =
        |service, address: Option<Parsed<Address>>, token| Some(Channel { service, address: address?.0, token });
    let channels =
        [channel(Service::Ntfy, section.ntfy, section.ntfy_token), channel(Service::Webhook, section.webhook, None)];
    let usual_kinds = || Need::VARIANTS.iter().copied().filter(|&kind| kind != Need::IdleWithReadyWork).collect();
    Alerts {
        channels: channels.into_iter().flatten().collect(),
        link: section.link.map(|link| link.0),
        kinds: section.kinds.map_or_else(usual_kinds, |kinds| kinds.into_iter().map(|kind| kind.0).collect()),
        delay: Duration::from_secs(or(section.delay_seconds, 10).into()),
    }
}
