//! One machine: its sources, its state, and carrying out actions there. It never knows who is looking.
//!
//! Data goes one way: `sources` feed the `state`, which the `recorder` writes down and subscribers are sent.

mod accounts;
mod actions;
pub mod checkup;
mod editor;
mod launchers;
pub mod machine;
mod neighbours;
mod next_up;
mod node;
pub mod planning;
mod planning_files;
mod publisher;
mod queries;
mod readers;
mod recorder;
mod resources;
pub mod runs;
mod snapshot;
mod sources;
mod state;
mod traces;
mod workspace_settings;

pub use neighbours::Reach;
pub use node::Node;
pub use sources::Scope;
