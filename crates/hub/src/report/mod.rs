//! Makes a report of a period, for a page, a listing or a schedule.

mod period;
mod projects;

pub use period::Period;
pub use projects::report;
