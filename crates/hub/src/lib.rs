//! What people see. It joins what a node has observed to its own records, and owns access, alerts, chat and reports.
//!
//! It reaches a node only through [`forge_model::peer`], and reads no workspace, pane or agent's log.

mod access;
pub mod actions;
pub mod alerts;
pub mod chat;
mod chat_channels;
mod chat_log;
mod checkup;
mod commands;
mod conversations;
mod costs;
mod join;
mod lessons;
pub mod listings;
mod narrowing;
mod own_records;
pub mod own_views;
mod parameters;
mod prices;
mod proposals;
mod report;
mod session;
pub mod settings_page;
mod snapshot;
mod spend_status;
mod start;
mod streams;
mod telemetry;
mod todays_spend;
pub mod views;
mod web;
mod when;

pub use access::{Access, AccessError, Secret, SignIn};
pub use checkup::checkup;
pub use prices::update_prices;
pub use session::Session;
pub use snapshot::Snapshot;
pub use start::start;
pub use streams::{Changes, ScreenChanges, Status};
pub use when::{parse_since, parse_when};
