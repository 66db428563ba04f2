//! Values as other programs and people really write them.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Any JSON or YAML value, so that one oddly typed field does not cost its whole record.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Scalar {
    #[default]
    Absent,
    Bool(bool),
    Number(f64),
    Text(String),
    /// A list or an object.
    Compound,
}

impl Scalar {
    /// The value as trimmed text, unless it is absent, blank or compound.
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) if text.trim().is_empty() => None,
            Self::Text(text) if text.trim().len() == text.len() => Some(text),
            Self::Text(text) => Some(text.trim().into()),
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(flag) => Some(flag.to_string()),
            Self::Absent | Self::Compound => None,
        }
    }

    /// The value as prose, whose white space is part of it.
    pub fn into_prose(self) -> String {
        match self {
            Self::Text(text) => text,
            other => other.into_text().unwrap_or_default(),
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Bool(flag) => *flag,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => ["true", "yes", "1"].iter().any(|word| text.trim().eq_ignore_ascii_case(word)),
            Self::Absent | Self::Compound => false,
        }
    }

    /// The value as a whole number, whether it was written as `7`, `7.0` or `"7"`.
    pub fn whole(&self) -> Option<u32> {
        self.large_whole()?.try_into().ok()
    }

    /// Up to a trillion: more than any running total of tokens, and small enough that sums cannot overflow.
    pub fn large_whole(&self) -> Option<u64> {
        let number = match self {
            Self::Number(number) => *number,
            Self::Text(text) => text.trim().parse().ok()?,
            _ => return None,
        };
        (number.fract() == 0.0 && (0.0..=1e12).contains(&number)).then_some(number as u64)
    }

    /// The value as an instant. An absent value is `Ok(None)`.
    pub fn into_instant(self) -> Result<Option<Timestamp>, crate::BadValue> {
        let Some(text) = self.into_text() else { return Ok(None) };
        instant(&text)
            .map(Some)
            .ok_or_else(|| crate::BadValue::new(&text, "a time", "a form such as 2026-03-02T09:00:00Z"))
    }
}

/// Reads an instant in any spelling that has one meaning. A time with no zone is in UTC, as SQLite writes it.
/// It stays a month from either end of time, so that adding to it cannot overflow.
pub fn instant(text: &str) -> Option<Timestamp> {
    const ROOM: SignedDuration = SignedDuration::from_hours(31 * 24);
    exact_instant(text.trim()).map(|instant| instant.clamp(Timestamp::MIN + ROOM, Timestamp::MAX - ROOM))
}

fn exact_instant(text: &str) -> Option<Timestamp> {
    if let Ok(instant) = text.parse() {
        return Some(instant);
    }
    if let Some(instant) = since_epoch(text) {
        return Some(instant);
    }
    if let Ok(zoned) = jiff::fmt::rfc2822::parse(text) {
        return Some(zoned.timestamp());
    }
    // Go prints `2026-03-02 09:00:00 +0000 UTC`.
    let plain = text.trim_end_matches(" UTC").trim_end_matches(" GMT").replace(" +", "+").replace(" -", "-");
    let plain = plain.replace('/', "-");
    let in_utc = |civil: DateTime| TimeZone::UTC.to_timestamp(civil).ok();
    plain.parse().ok().or_else(|| in_utc(plain.parse().ok()?)).or_else(|| {
        let forms = ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"];
        let mut readings =
            forms.iter().filter_map(|form| DateTime::strptime(form, text).ok()).filter(|day| day.year() >= 1000);
        let first = readings.next()?;
        readings.all(|other| other == first).then(|| in_utc(first))?
    })
}

/// Seconds or milliseconds since 1970, told apart by size. Both ranges span 1973 to 5138.
fn since_epoch(text: &str) -> Option<Timestamp> {
    let number: f64 = text.parse().ok()?;
    let milliseconds = match number {
        1e8..1e11 => number * 1e3,
        1e11..1e14 => number,
        _ => return None,
    };
    Timestamp::from_millisecond(milliseconds as i64).ok()
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Scalar, E> {
        Ok(Scalar::Absent)
    }

    fn visit_none<E: de::Error>(self) -> Result<Scalar, E> {
        Ok(Scalar::Absent)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Scalar, E> {
        Ok(Scalar::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Scalar, E> {
        Ok(Scalar::Number(number as f64))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Scalar, E> {
        Ok(Scalar::Number(number as f64))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Scalar, E> {
        Ok(Scalar::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Scalar, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Scalar::Compound)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Scalar, A::Error> {
        IgnoredAny.visit_map(entries).map(|_| Scalar::Compound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instant_has_many_spellings() {
        let expected: Timestamp = "2026-03-02T09:00:00Z".parse().unwrap();
        for text in [
            "2026-03-02T09:00:00.000000000Z",
            "2026-03-02t09:00:00z",
            "2026-03-02T14:30:00+05:30",
            "2026-03-02 09:00:00",
            " 2026-03-02 09:00 ",
            "2026/03/02 09:00:00",
            "2026-03-02 09:00:00 +0000 UTC",
            "2026-03-02 04:00:00 -0500",
            "Mon, 02 Mar 2026 09:00:00 +0000",
            "1772442000",
            "1772442000000",
        ] {
            assert_eq!(instant(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_day_starts_at_midnight() {
        for text in ["2026-03-02", "20260302", "2 Mar 2026", "March 2, 2026"] {
            assert_eq!(instant(text), "2026-03-02T00:00:00Z".parse().ok(), "{text}");
        }
    }

    #[test]
    fn the_ends_of_time_leave_room_for_sums() {
        let week = SignedDuration::from_hours(7 * 24);
        for end in [Timestamp::MIN, Timestamp::MAX] {
            let read = instant(&end.to_string()).unwrap();
            assert!(read.checked_add(week).is_ok() && read.checked_sub(week).is_ok(), "{end}");
            assert_eq!(TimeZone::UTC.to_datetime(read).year().abs(), 9999);
        }
    }

    #[test]
    fn an_ambiguous_day_is_not_guessed() {
        assert_eq!(["01/02/2026", "14/12/26", "soon", "7", "NaN"].map(instant), [None; 5]);
        assert_eq!(["14/12/2026", "12/14/2026", "14.12.2026"].map(instant), [instant("2026-12-14"); 3]);
    }
}
