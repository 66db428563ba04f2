//! The agent's work in its worktree: what it is, what of it may go into git, and what becomes of the rest.

mod branches;
mod commit;
mod keep;
mod message;
mod screen;
mod start;
mod survey;

pub(crate) use message::Style;
pub(crate) use survey::{files_at, has_unpushed, has_work_of_its_own, is_in_a_store, perhaps_by_hand};
