//! Plannings on this machine: the process that holds a planner to its caps, and storing what it proposed.

mod answer;
mod listener;
mod planner_loop;
mod prompt;
mod storing;

pub use crate::planning_files::Plannings;
pub use answer::{proposal_in, written};
pub use planner_loop::planner_loop;
pub(crate) use planner_loop::{consultant, start_loop};
pub(crate) use storing::{change_for, new_epic, store, task_to_fill_in, texts_of};
