//! Wording shared by the pages and the command line.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// What is shown for a value that is not known. Never show zero instead.
pub const UNKNOWN: &str = "–";

pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| UNKNOWN.into(), |value| value.to_string())
}

pub fn non_empty(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}

/// The time between two instants in its largest whole unit, such as `22 min`.
pub fn span(from: Timestamp, to: Timestamp) -> String {
    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;
    const DAY: u64 = 24 * HOUR;
    const YEAR: u64 = 365 * DAY;
    match to.as_second().abs_diff(from.as_second()) {
        seconds @ ..MINUTE => format!("{seconds} s"),
        seconds @ MINUTE..HOUR => format!("{} min", seconds / MINUTE),
        seconds @ HOUR..DAY => format!("{} h", seconds / HOUR),
        seconds @ DAY..YEAR => format!("{} d", seconds / DAY),
        seconds => format!("{} y", seconds / YEAR),
    }
}

/// A length of time in two units at most, such as `1 h 20 min`.
pub fn duration(seconds: u64) -> String {
    let minutes = seconds / 60;
    let hours = seconds / 3_600;
    match seconds {
        ..60 => format!("{seconds} s"),
        60..3_600 => format!("{minutes} min"),
        3_600..86_400 => format!("{hours} h {} min", minutes % 60),
        _ => format!("{} d {} h", hours / 24, hours % 24),
    }
}

/// Like [`span`], with tenths for what takes only seconds.
pub fn lasted(from: Timestamp, to: Timestamp) -> String {
    match to.as_millisecond().abs_diff(from.as_millisecond()) / 100 {
        tenths @ ..100 => format!("{}.{} s", tenths / 10, tenths % 10),
        _ => span(from, to),
    }
}

/// An instant as seen from `now`: `now`, `22 min ago` or `in 3 d`.
pub fn relative(at: Timestamp, now: Timestamp) -> String {
    match now.as_second() - at.as_second() {
        -5..=5 => "now".into(),
        6.. => format!("{} ago", span(at, now)),
        _ => format!("in {}", span(now, at)),
    }
}

/// `2027-03-02 09:00 CET`. It names the zone, since someone in another may read it later.
pub fn time_in(zone: &TimeZone, at: Timestamp) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%F %R %Z").to_string()
}

/// A count with thousands separators.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::with_capacity(digits.len() * 4 / 3);
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A large count in at most four figures, such as `12.4k`.
pub fn compact(count: u64) -> String {
    let (unit, suffix) = match count {
        ..1_000 => return count.to_string(),
        1_000..1_000_000 => (1_000, 'k'),
        1_000_000..1_000_000_000 => (1_000_000, 'M'),
        _ => (1_000_000_000, 'B'),
    };
    format!("{}.{}{suffix}", count / unit, count % unit / (unit / 10))
}

/// `1 task`, `7 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// `a`, `a or b`, `a, b or c`.
pub fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] => format!("{} {conjunction} {last}", first.join(", ")),
    }
}

/// The first few, and how many more there are.
pub fn some_of(items: &[impl ToString]) -> String {
    const NAMED: usize = 5;
    let more = (items.len() > NAMED).then(|| format!("{} more", items.len() - NAMED));
    list(&items.iter().take(NAMED).map(ToString::to_string).chain(more).collect::<Vec<_>>(), "and")
}

/// `812 B`, `4.2 KB`, `120.0 MB`.
pub fn bytes(count: u64) -> String {
    let units = [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")];
    match units.into_iter().find(|&(unit, _)| count >= unit) {
        Some((unit, name)) => format!("{}.{} {name}", count / unit, count % unit * 10 / unit),
        None => format!("{count} B"),
    }
}

/// At most `limit` characters of `text`, with an ellipsis if it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// On one line. Titles come from agents, and an escape sequence in one would drive the reader's terminal, or turn its text around.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), " ")
}

/// `text` with `~` for the home folder, wherever a path starts with that. It is for reading, and is no key.
pub fn from_home(text: &str, home: &str) -> String {
    let home = home.trim_end_matches('/');
    if home.is_empty() {
        return text.into();
    }
    let is_in_a_name = |c: char| c.is_alphanumeric() || "-_.~+@".contains(c);
    let mut shown = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(home) {
        let end = start + home.len();
        let starts_a_path = !text[..start].ends_with(|c| is_in_a_name(c) || c == '/');
        // A full stop may end the sentence.
        let ends_a_name = !text[end..].trim_start_matches('.').starts_with(is_in_a_name);
        if starts_a_path && ends_a_name {
            shown += &text[copied..start];
            shown.push('~');
            copied = end;
        }
    }
    shown + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_home_folder_itself_becomes_a_tilde() {
        assert_eq!(from_home("/home/é/a:3 is in /home/é. (/home/é/b c)", "/home/é/"), "~/a:3 is in ~. (~/b c)");
        let others = "/home/éve/a /mnt/home/é/a /home/é.old/a file:///home/é/a";
        assert_eq!(from_home(others, "/home/é"), others);
        assert_eq!(from_home("/etc/hosts", "/"), "/etc/hosts");
    }

    #[test]
    fn relative_times_use_the_largest_whole_unit() {
        let now = Timestamp::from_second(100_000_000).unwrap();
        let seen = |ago: i64| relative(Timestamp::from_second(100_000_000 - ago).unwrap(), now);
        assert_eq!(
            [2, 59, 60, 7_199, 86_400, 40_000_000, -300].map(seen),
            ["now", "59 s ago", "1 min ago", "1 h ago", "1 d ago", "1 y ago", "in 5 min"]
        );
    }

    #[test]
    fn counts_are_grouped_or_compacted() {
        assert_eq!([0, 999, 1_000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([999, 1_000, 12_460, 999_999, 3_200_000].map(compact), ["999", "1.0k", "12.4k", "999.9k", "3.2M"]);
    }

    #[test]
    fn shortening_respects_characters() {
        assert_eq!(shorten("größer", 3), "grö…");
        assert_eq!(shorten("größer", 6), "größer");
    }
}
