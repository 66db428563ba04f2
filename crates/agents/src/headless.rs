//! Reads what a headless agent prints. A shell command may wrap any of them, so each line is known by its own form.

use std::sync::LazyLock;

use forge_model::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;

pub use crate::printed::Printed;
use crate::printed::Record;
use crate::{launch, programs, screen};

/// `now` is the time of a record that has none.
pub fn read(line: &[u8], now: Timestamp) -> Vec<Printed> {
    let Some(record) = Record::parse(line, now) else {
        return vec![Printed::Plain(screen::plain(&String::from_utf8_lossy(line)))];
    };
    if record.kind == "error" {
        return record.failure();
    }
    programs::all().find_map(|(_, program)| program.printed(&record)).unwrap_or_default()
}

/// `Some` if a failed agent's error is a usage limit, with the time of its reset if it names one.
pub fn usage_limit(error: &str, now: Timestamp) -> Option<Option<Timestamp>> {
    static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"usage limit|(hit|reached) your .*limit|limit reached.*reset|request rejected \(429\)|exhausted your .*(quota|capacity)";
        Regex::new(&format!("(?i){signs}")).expect("its parts are literals")
    });
    let line = error.lines().find(|line| LIMIT.is_match(line))?;
    // Older versions of Claude Code end it with the time in seconds.
    let stated = line.rsplit_once('|').and_then(|(_, seconds)| forge_model::lenient::instant(seconds));
    Some(stated.or_else(|| screen::reset_time(line, now, &TimeZone::system())))
}

/// Whether a failed agent's error is about its key, its credit or its model, which no further attempt would mend.
pub fn is_locked_out(error: &str) -> bool {
    static LOCKED_OUT: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"not logged in|/login|invalid (x-)?api.key|api key not valid|\b401\b|credit balance|quota exceeded|out of .*credits";
        Regex::new(&format!("(?i){signs}")).expect("its parts are literals")
    });
    LOCKED_OUT.is_match(error)
}

/// Whether a tool's argument is the path of a file that it writes, or a list of such.
pub fn writes_files(tool: &str) -> bool {
    launch::all().any(|(_, launch)| launch.writing_tools().iter().any(|name| name.eq_ignore_ascii_case(tool)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejection_is_no_stop_while_overage_pays_for_the_calls() {
        let limit = |is_using_overage: bool| {
            let info = serde_json::json!({"status": "rejected", "resetsAt": 1_800_000_000, "isUsingOverage": is_using_overage});
            let line = serde_json::json!({"type": "rate_limit_event", "rate_limit_info": info}).to_string();
            read(line.as_bytes(), Timestamp::UNIX_EPOCH)
        };
        assert_eq!(limit(true), [Printed::Limit(None)]);
        assert_eq!(limit(false), [Printed::Limit(Timestamp::from_second(1_800_000_000).ok())]);
    }

    #[test]
    fn a_usage_limit_is_told_from_other_errors() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let wait = |error| usage_limit(error, now).map(|end| end.map(|end| end.duration_since(now).as_secs()));
        assert_eq!(wait("Claude AI usage limit reached|1800000060"), Some(Some(60)));
        assert_eq!(wait("You've hit your usage limit. Try again in 2 hours."), Some(Some(7_200)));
        assert_eq!(wait("API Error: Request rejected (429)"), Some(None));
        assert_eq!(wait("test rate_limit failed: expected 429"), None);
    }
}
