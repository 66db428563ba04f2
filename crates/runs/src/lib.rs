//! Makes attempts at a job in a git worktree until one passes, and lands it. It knows nothing of tasks or their stores.

mod agent_start;
mod attempt;
mod branches;
mod checking;
mod consulting;
mod decision;
mod executor;
mod git;
mod hosting;
mod job;
mod journal;
mod landing;
mod orders;
mod output;
mod programs;
mod pull_requests;
pub mod review;
mod second_opinion;
mod secrets;
mod source;
mod step;
mod trees;
mod work;
mod working_folder;

pub use branches::{Branches, Head, Refs};
pub use consulting::{Consultant, Listener};
pub use executor::{Executor, Machine};
pub use git::Git;
pub use hosting::{Destination, TOKEN_VARIABLES, find_destination};
pub use job::{Job, JobStatus, Mark, Observer, Speaker, Spend};
pub use journal::{AttemptFolder, JOURNAL_VERSION, Journal, Journals};
pub use programs::{REQUESTS_VARIABLE, RUN_PROGRAM, RUN_VARIABLE, forward, supervise};
pub use secrets::scanner_for;
pub use trees::{WorkerTree, check_room, usual_setup};
pub use working_folder::WorkingFolder;
