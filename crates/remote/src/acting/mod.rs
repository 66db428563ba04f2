//! An action on any machine: each part of it is planned and carried out where its task, worker or run is.

mod assigning;
mod confirming;
mod parts;
mod planning;
mod routing;

pub use confirming::{confirm, recall};
pub use planning::plan;
