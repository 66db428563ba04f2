//! A time as people type one.

use forge_model::spend::parse_day;
use forge_model::{BadValue, Timestamp, lenient};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

/// A day, or a time with no zone, is in this machine's zone.
pub fn parse_when(text: &str) -> Result<Timestamp, BadValue> {
    parse_when_in(&TimeZone::system(), text)
}

pub(crate) fn parse_when_in(zone: &TimeZone, text: &str) -> Result<Timestamp, BadValue> {
    let local = |time: jiff::civil::DateTime| zone.to_timestamp(time).ok();
    let from_now = || {
        let length: SignedDuration =
            text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_add(length).ok()
    };
    (text.parse().ok())
        .or_else(|| local(text.parse().ok()?))
        .or_else(|| local(parse_day(text).ok()?.into()))
        .or_else(from_now)
        .or_else(|| lenient::instant(text))
        .ok_or_else(|| BadValue::new(text, "a time", "a form such as 2027-03-02, 2027-03-02T09:00 or 3d"))
}

pub(crate) fn moment() -> forge_store::shares::Moment {
    forge_store::shares::Moment {
        clock: Timestamp::now(),
        boot: forge_host::clock::boot(),
        uptime: forge_host::clock::uptime(),
    }
}
