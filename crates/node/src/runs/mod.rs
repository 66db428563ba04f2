//! Gives the executor its tasks: all that knows both a run and a bead is here.

mod author;
mod context;
mod destination;
mod epic;
mod executor;
mod fleet_look;
mod from_the_agent;
mod guests;
mod held_tasks;
mod host;
mod job;
mod observer;
mod orders;
mod parent;
mod placing;
mod ready;
mod reviver;
mod run_loop;
mod settings;
mod spending;
mod start;
mod tokens;

pub(crate) use context::Runs;
pub(crate) use destination::{Publishing, choose_remote};
pub use fleet_look::StartNode;
pub use from_the_agent::{note_answer_heard, own_check};
pub use guests::guest_loop;
pub(crate) use held_tasks::held_tasks;
pub(crate) use placing::{place_run, placement_in_words};
pub use reviver::revive;
pub(crate) use reviver::revive_lost_loops;
pub use run_loop::run_loop;
pub(crate) use settings::{settings_for, settings_for_ready};
pub(crate) use spending::{Origin, SpendCounter};
pub(crate) use start::{new_id, spec_for, usual_check};
