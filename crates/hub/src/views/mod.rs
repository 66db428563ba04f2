//! Answers the pages' questions. Each takes the asker's session, since what is left out depends on that.

mod conversations;
mod costs;
mod feed;
mod graph;
mod metrics;
mod overview;
mod places;
mod planning;
mod report;
mod runs;
mod search;
mod shares;
mod task;
mod tasks;
mod workers;

pub use conversations::{conversation_details, conversations_view, transcript_view};
pub use costs::costs_view;
pub(crate) use feed::entries;
pub use feed::{digest, feed_view, recent};
pub use graph::graph_view;
pub use metrics::metrics_view;
pub(crate) use overview::attention_items;
pub use overview::{frame, inbox_rows, overview};
pub use planning::{planning_detail, plannings_view};
pub use report::report_view;
pub(crate) use runs::lane;
pub use runs::{changed_file, changes, run_choices, run_detail, run_replay, run_report, runs_view};
pub use search::search;
pub use shares::shares_view;
pub use task::task_detail;
pub(crate) use task::task_record;
pub use tasks::tasks_view;
pub use workers::{plain_screen, spawn_choices, worker_detail, workers_view};
