//! Tells people what needs them, wherever they have asked to be told, and takes their answers.

mod alerter;
mod buttons;
mod causes;
mod courier;
mod delivery;
mod failure;
mod forms;
mod message;
mod personal;
mod push;
mod recipients;
mod run_reports;
mod scheduled;
mod sending;

pub(crate) use alerter::Alerter;
pub use buttons::{ANSWER_PATH, answer};
pub use personal::{alerts_view, change_alerts, tab_news};
