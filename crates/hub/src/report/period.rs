//! The time that a report covers.

use std::ops::Range;

use forge_costs::zone_name;
use forge_model::report::ReportQuestion;
use forge_model::{BadValue, TimeZone, Timestamp, spend};
use jiff::civil::{Date, Time};
use jiff::{SignedDuration, ZonedDateTime};

use crate::when::{parse_day_at, parse_since_at};

/// Its ends are on quarters of an hour, as the ledger's sums are, so that its tasks and its cost are of the same time.
#[derive(Debug, Clone)]
pub struct Period {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub zone: TimeZone,
}

fn start_of_its_quarter(at: Timestamp) -> Timestamp {
    Timestamp::from_second(at.as_second() - at.as_second().rem_euclid(15 * 60)).unwrap_or(at)
}

impl Period {
    pub fn new(since: Option<Timestamp>, until: Option<Timestamp>, zone: TimeZone) -> Self {
        Self { since: since.map(start_of_its_quarter), until: until.map(start_of_its_quarter), zone }
    }

    pub fn asked_for(question: &ReportQuestion, now: &ZonedDateTime) -> Result<Self, BadValue> {
        let start_of = |day: Date| now.time_zone().to_timestamp(day.into()).ok();
        let last_day = question.until.as_deref().map(|day| parse_day_at(now.date(), day)).transpose()?;
        let until = last_day.and_then(|day| start_of(day.tomorrow().ok()?));
        let since = match (&question.since, last_day) {
            (Some(since), _) => Some(parse_since_at(now, since)?),
            (None, Some(_)) => None,
            (None, None) => spend::Range::Week.first_day(now.date()).and_then(start_of),
        };
        // It would read as "nothing was done".
        if let (Some(since), Some(last_day)) = (since, last_day)
            && until.is_some_and(|until| until <= since)
        {
            let first_day = now.time_zone().to_datetime(since).date();
            return Err(BadValue::new(
                &last_day.to_string(),
                "the end of this period",
                format!("{first_day} or a later day"),
            ));
        }
        Ok(Self::new(since, until, now.time_zone().clone()))
    }

    pub fn range(&self) -> Range<Timestamp> {
        self.since.unwrap_or(Timestamp::MIN)..self.until.unwrap_or(Timestamp::MAX)
    }

    /// Its first and last day.
    pub fn days(&self) -> [Option<Date>; 2] {
        let last_second = self.until.and_then(|until| until.checked_sub(SignedDuration::from_secs(1)).ok());
        [self.since, last_second].map(|at| Some(self.zone.to_datetime(at?).date()))
    }

    /// Whole days have no times.
    pub fn words(&self) -> String {
        let end = |at: Option<Timestamp>, day: Option<Date>| {
            let local = self.zone.to_datetime(at?);
            Some(if local.time() == Time::MIN { day?.to_string() } else { local.strftime("%F %R").to_string() })
        };
        let [first_day, last_day] = self.days();
        let words = match (end(self.since, first_day), end(self.until, last_day)) {
            (Some(since), Some(until)) if since == until => since,
            (Some(since), Some(until)) => format!("{since} to {until}"),
            (Some(since), None) => format!("Since {since}"),
            (None, Some(until)) => format!("Up to {until}"),
            (None, None) => "All time".into(),
        };
        format!("{words} ({})", zone_name(&self.zone))
    }
}
