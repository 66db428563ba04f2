//! A zone's day and month, as spans of time.

use std::ops::Range;

use forge_model::Timestamp;
use jiff::ZonedDateTime;
use jiff::civil::Date;

/// Where one zone's day and month begin and end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Calendar {
    pub today: Range<Timestamp>,
    pub month: Range<Timestamp>,
}

impl Calendar {
    pub fn at(now: &ZonedDateTime) -> Self {
        let start_of =
            |day: Date| day.to_zoned_datetime(now.time_zone().clone()).map_or(now.timestamp(), |at| at.timestamp());
        let end_of = |day: Date| start_of(day.tomorrow().unwrap_or(day));
        let today = now.date();
        Self {
            today: start_of(today)..end_of(today),
            month: start_of(today.first_of_month())..end_of(today.last_of_month()),
        }
    }

    pub fn month_so_far(&self) -> Range<Timestamp> {
        self.month.start..self.today.end
    }
}
