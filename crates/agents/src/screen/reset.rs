//! Reads when a usage limit ends from the words that announce it.

use std::sync::LazyLock;

use forge_model::Timestamp;
use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use regex::{Captures, Regex};

static WAIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\bin ~?((?:\d+ ?[dhms][a-z]*,? ?)+)").expect("it is a literal"));
static PART_OF_A_WAIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\d+) ?([dhms])").expect("it is a literal"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let day = r"(?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?)?";
    let time = r"(?<hour>\d{1,2})(?::(?<minute>\d\d))? ?(?<half>[ap])m";
    Regex::new(&format!(r"(?i)\b(?:resets|at) {day}{time}(?: \((?<zone>[^)]+)\))?")).expect("its parts are literals")
});

/// `shown` is when the words appeared. A time with no zone is in `local`, as agents print it.
pub fn reset_time(words: &str, shown: Timestamp, local: &TimeZone) -> Option<Timestamp> {
    match CLOCK.captures(words) {
        Some(clock) => by_the_clock(&clock, shown, local),
        None => shown.checked_add(wait(&WAIT.captures(words)?[1].to_ascii_lowercase())?).ok(),
    }
}

fn wait(parts: &str) -> Option<SignedDuration> {
    let seconds = |part: Captures<'_>| {
        let unit = [("d", 86_400), ("h", 3_600), ("m", 60)].into_iter().find(|(unit, _)| *unit == &part[2]);
        Some(i64::from(part[1].parse::<u16>().ok()?) * unit.map_or(1, |(_, seconds)| seconds))
    };
    PART_OF_A_WAIT.captures_iter(parts).map(seconds).sum::<Option<i64>>().map(SignedDuration::from_secs)
}

fn by_the_clock(clock: &Captures<'_>, shown: Timestamp, local: &TimeZone) -> Option<Timestamp> {
    let text = |name| clock.name(name).map(|found| found.as_str());
    let zone = text("zone").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(|| local.clone());
    let hour = text("hour")?.parse::<i8>().ok()? % 12 + if text("half")?.eq_ignore_ascii_case("p") { 12 } else { 0 };
    let time = Time::new(hour, text("minute").map_or(Ok(0), str::parse).ok()?, 0, 0).ok()?;
    let today = zone.to_datetime(shown).date();
    let days = match text("month").zip(text("day")) {
        None => [Some(today), today.tomorrow().ok()],
        Some((month, day)) => {
            let year = text("year").map_or(Ok(today.year()), str::parse).ok()?;
            [year, year + 1].map(|year| Date::strptime("%b %d %Y", format!("{month} {day} {year}")).ok())
        }
    };
    // The time is rounded to a minute, so it may be just past.
    let is_to_come = |at: &Timestamp| at.duration_since(shown) > -SignedDuration::from_mins(1);
    days.into_iter().flatten().filter_map(|day| zone.to_timestamp(day.to_datetime(time)).ok()).find(is_to_come)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_wording_gives_the_next_such_time() {
        let shown = "2026-12-25T10:00:00Z".parse().unwrap();
        let local = TimeZone::fixed(jiff::tz::offset(1));
        for (words, expected) in [
            ("You've hit your 5-hour limit · resets 12:53pm (UTC)", Some("2026-12-25T12:53:00Z")),
            ("You've hit your limit · resets 3am (UTC)", Some("2026-12-26T03:00:00Z")),
            ("You've hit your weekly limit · resets Jan 2, 12am (UTC)", Some("2027-01-02T00:00:00Z")),
            ("purchase more credits or try again at 12:53 PM.", Some("2026-12-25T11:53:00Z")),
            ("or try again at Dec 28th, 2026 9:05 AM.", Some("2026-12-28T08:05:00Z")),
            ("rate limit. [retrying in 33s attempt #5]", Some("2026-12-25T10:00:33Z")),
            ("Try again in 1 day 2 hours 5 minutes.", Some("2026-12-26T12:05:00Z")),
            ("Usage limit reached for all Pro models.", None),
            ("resets 99:99pm", None),
        ] {
            assert_eq!(reset_time(words, shown, &local), expected.map(|at| at.parse().unwrap()), "{words}");
        }
    }
}
