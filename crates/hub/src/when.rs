//! A time as people type one.

use forge_model::spend::parse_day;
use forge_model::{BadValue, Timestamp, lenient};
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ToSpan, ZonedDateTime};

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
        .or_else(|| next_time_of_day(zone, text, Timestamp::now()))
        .or_else(from_now)
        .or_else(|| lenient::instant(text))
        .ok_or_else(|| BadValue::new(text, "a time", "a form such as 2027-03-02, 2027-03-02T09:00, 07:00 or 3d"))
}

/// `07:00`, `7:00` or `7am`, today or else tomorrow.
fn next_time_of_day(zone: &TimeZone, text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.replace(' ', "");
    let time = ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"].iter().find_map(|form| Time::strptime(form, &text).ok())?;
    let today = zone.to_datetime(now).date();
    let days = [today, today.tomorrow().ok()?];
    days.into_iter().filter_map(|day| zone.to_timestamp(day.to_datetime(time)).ok()).find(|&at| at > now)
}

/// A time in the past. A day, or a time with no zone, is in this machine's zone.
pub fn parse_since(text: &str) -> Result<Timestamp, BadValue> {
    parse_since_at(&ZonedDateTime::now(), text)
}

pub(crate) fn parse_since_at(now: &ZonedDateTime, text: &str) -> Result<Timestamp, BadValue> {
    let text = text.trim();
    let local = |time: jiff::civil::DateTime| now.time_zone().to_timestamp(time).ok();
    let ago = || {
        let length = text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        now.timestamp().checked_sub(length.abs()).ok()
    };
    let allowed = "a day such as 2027-03-02, a time, a length such as 12h or 3d, today, yesterday or week";
    (text.parse().ok())
        .or_else(|| local(text.parse().ok()?))
        .or_else(|| local(parse_day_at(now.date(), text).ok()?.into()))
        .or_else(ago)
        .ok_or_else(|| BadValue::new(text, "a time in the past", allowed))
}

/// Also by a word. A week begins on Monday.
pub(crate) fn parse_day_at(today: Date, text: &str) -> Result<Date, BadValue> {
    match text.trim().to_ascii_lowercase().as_str() {
        "today" => Ok(today),
        "yesterday" => Ok(today.saturating_sub(1.days())),
        "week" => Ok(today.saturating_sub(today.weekday().to_monday_zero_offset().days())),
        _ => parse_day(text),
    }
}

pub(crate) fn moment() -> forge_store::shares::Moment {
    forge_store::shares::Moment {
        clock: Timestamp::now(),
        boot: forge_host::clock::boot(),
        uptime: forge_host::clock::uptime(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_past_time_is_read_in_the_askers_zone() {
        let thursday_night: Timestamp = "2026-10-01T23:30:00Z".parse().unwrap();
        let now = thursday_night.to_zoned_datetime(TimeZone::get("Europe/Berlin").unwrap());
        let cases = [
            ("today", "2026-10-01T22:00:00Z"),
            ("Yesterday", "2026-09-30T22:00:00Z"),
            ("week", "2026-09-27T22:00:00Z"),
            ("2026-01-05", "2026-01-04T23:00:00Z"),
            ("2026-01-05T09:00", "2026-01-05T08:00:00Z"),
            ("2026-01-05T09:00:00Z", "2026-01-05T09:00:00Z"),
            ("12h", "2026-10-01T11:30:00Z"),
        ];
        for (text, expected) in cases {
            assert_eq!(parse_since_at(&now, text).unwrap().to_string(), expected, "{text}");
        }
        assert!(["soon", "", "9999999y"].iter().all(|text| parse_since_at(&now, text).is_err()));
    }

    #[test]
    fn a_time_of_day_is_the_next_one() {
        let evening: Timestamp = "2027-03-02T21:00:00Z".parse().unwrap();
        let next = |text| next_time_of_day(&TimeZone::UTC, text, evening).unwrap().to_string();
        assert_eq!(["07:00", "7:00", "7 am", "7AM"].map(next), ["2027-03-03T07:00:00Z"; 4]);
        assert_eq!(["23:30", "11:30pm"].map(next), ["2027-03-02T23:30:00Z"; 2]);
    }
}
