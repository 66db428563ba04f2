//! The action pipeline: plan, confirm, execute, audit. The page, the command line and chat all come through here.

mod configure;
mod confirming;
mod entries;
mod kinds;
mod own_views;
mod planning;
mod share;
mod snooze;
mod unanswered;

pub use confirming::{act, cancel, confirm, confirm_from_page, confirm_to_the_end, submit};
pub use planning::plan;
pub(crate) use planning::plan_life;
pub use share::shares;
pub(crate) use unanswered::{keep_settling, settle_unanswered};
