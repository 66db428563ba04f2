//! Changes one workspace's tasks, reading them afresh for each change, as a process that outlives any snapshot must.

mod dropping;
mod workspace;

pub use dropping::{GO_AHEAD, left_waiting};
pub use workspace::{WorkspaceEditor, find};
