//! Gives the executor its tasks: all that knows both a run and a bead is here.

mod author;
mod context;
mod epic;
mod executor;
mod from_the_agent;
mod job;
mod observer;
mod orders;
mod reviver;
mod run_loop;
mod settings;
mod spending;
mod start;

pub(crate) use context::Runs;
pub use from_the_agent::{note_answer_heard, own_check};
pub use reviver::revive;
pub(crate) use reviver::revive_lost_loops;
pub use run_loop::run_loop;
pub(crate) use settings::settings_for;
pub(crate) use start::{new_id, spec_for, usual_check};
