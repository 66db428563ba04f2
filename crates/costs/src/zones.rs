//! Time zones by name. One with no name of its own goes by its offset.

use forge_model::{BadValue, Timestamp};
use jiff::tz::{Offset, TimeZone};

/// As `Europe/Berlin` or `UTC+05:30`.
pub fn zone_name(zone: &TimeZone) -> String {
    if let Some(name) = zone.iana_name() {
        return if name == "Etc/UTC" { "UTC" } else { name }.into();
    }
    let minutes = zone.to_offset(Timestamp::now()).seconds() / 60;
    let sign = if minutes < 0 { '-' } else { '+' };
    if minutes == 0 { "UTC".into() } else { format!("UTC{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60) }
}

/// It takes all that [`zone_name`] gives.
pub fn parse_zone(text: &str) -> Result<TimeZone, BadValue> {
    let name = text.trim();
    let system = TimeZone::system();
    if name == zone_name(&system) {
        return Ok(system);
    }
    let zone = TimeZone::get(name).ok().or_else(|| offset(name).map(TimeZone::fixed));
    zone.ok_or_else(|| BadValue::new(text, "a time zone", "a name such as Europe/Berlin or UTC"))
}

/// The ledger's sums are by quarters of an hour, as every real offset is.
fn offset(name: &str) -> Option<Offset> {
    let (sign, length) = name.strip_prefix("UTC")?.split_at_checked(1)?;
    let (hours, minutes) = length.split_once(':')?;
    let hours = i32::from(hours.parse::<u8>().ok()?);
    let minutes = i32::from(minutes.parse::<u8>().ok().filter(|minutes| [0, 15, 30, 45].contains(minutes))?);
    let seconds = (hours * 60 + minutes) * 60;
    match sign {
        "+" => Offset::from_seconds(seconds).ok(),
        "-" => Offset::from_seconds(-seconds).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zones_name_gives_it_back() {
        for name in ["Asia/Karachi", "UTC", "UTC+05:45", "UTC-03:30"] {
            assert_eq!(zone_name(&parse_zone(name).unwrap()), name);
        }
        assert!(["UTC+05:07", "UTC+99:00", "UTCé5:00", "Mars"].iter().all(|name| parse_zone(name).is_err()));
    }
}
