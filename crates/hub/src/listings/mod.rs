//! The public JSON. The command line and the HTTP API both give exactly these.

mod conversations;
mod costs;
mod fleet;
mod reading;
mod report;
mod result;
mod runs;
mod tasks;

pub use crate::actions::shares;
pub use crate::parameters::{Parameters, WorkerQuery};
pub use conversations::{ConversationListing, OneConversation, conversation_listing, one_conversation};
pub use costs::{BudgetListing, CostListing, budget_listing, cost_listing, prometheus_text, unread_workspaces};
pub use fleet::{
    AttentionListing, AuditListing, FeedListing, HostListing, ShareListing, WorkerListing, attention_listing,
    audit_listing, feed_listing, host_listing, worker_listing,
};
pub use report::{ReportListing, last_report, note_report, report_listing};
pub use result::ActionResult;
pub use runs::{OneRun, RunListing, one_run, run_listing};
pub use tasks::{
    ForecastListing, OneTask, SuggestionListing, TaskListing, forecast_listing, one_task, suggestion_listing,
    task_listing,
};
