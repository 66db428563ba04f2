//! When a report is sent.

use std::str::FromStr;

use forge_model::{BadValue, Timestamp};
use jiff::civil::{Time, Weekday};
use jiff::{ToSpan, ZonedDateTime};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Parsed;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// `alerts.report` in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schedule {
    at: Time,
    /// With none, it is every day.
    days: Vec<Weekday>,
}

impl Schedule {
    /// The times at which it was due up to `now`, the latest first.
    pub fn times_before(&self, now: &ZonedDateTime) -> impl Iterator<Item = Timestamp> {
        let days = now.date().series((-1).days());
        let days = days.filter(|day| self.days.is_empty() || self.days.contains(&day.weekday()));
        let times = days.filter_map(|day| now.time_zone().to_timestamp(day.to_datetime(self.at)).ok());
        times.filter(|&time| time <= now.timestamp())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleSection {
    at: Parsed<TimeOfDay>,
    days: Option<Vec<Parsed<Day>>>,
}

impl ScheduleSection {
    pub fn on_the_days_of(self, other: Option<Self>) -> Self {
        Self { days: other.and_then(|other| other.days), ..self }
    }
}

impl From<ScheduleSection> for Schedule {
    fn from(ScheduleSection { at: Parsed(TimeOfDay(at)), days }: ScheduleSection) -> Self {
        Self { at, days: days.into_iter().flatten().map(|Parsed(Day(day))| day).collect() }
    }
}

struct TimeOfDay(Time);

impl FromStr for TimeOfDay {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let time = Time::strptime("%H:%M", text.trim());
        time.map(Self).map_err(|_| BadValue::new(text, "a time of day", "a form such as 09:00 or 17:30"))
    }
}

struct Day(Weekday);

impl FromStr for Day {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let word = text.trim().to_ascii_lowercase();
        let found =
            DAYS.iter().zip(Weekday::Monday.cycle_forward()).find(|(day, _)| word.len() >= 3 && day.starts_with(&word));
        found.map(|(_, day)| Self(day)).ok_or_else(|| BadValue::among(text, "a day", DAYS.map(|day| &day[..3])))
    }
}

#[cfg(test)]
mod tests {
    use forge_model::TimeZone;

    use super::*;

    #[test]
    fn it_keeps_to_its_days_and_to_the_zones_clock() {
        let schedule =
            Schedule::from(serde_saphyr::from_str::<ScheduleSection>("{at: 9:00, days: [Mon, friday]}").unwrap());
        // The clocks went back on the Sunday before.
        let early_on_friday: Timestamp = "2026-10-30T07:59:00Z".parse().unwrap();
        let now = early_on_friday.to_zoned_datetime(TimeZone::get("Europe/Berlin").unwrap());
        let times: Vec<String> = schedule.times_before(&now).take(2).map(|time| time.to_string()).collect();
        assert_eq!(times, ["2026-10-26T08:00:00Z", "2026-10-23T07:00:00Z"]);
        for wrong in ["{at: '25:00'}", "{at: '09:00', days: [t]}", "{days: [mon]}"] {
            assert!(serde_saphyr::from_str::<ScheduleSection>(wrong).is_err(), "{wrong}");
        }
    }
}
