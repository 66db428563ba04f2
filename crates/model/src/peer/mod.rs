//! All that passes between a hub and a node. It can all be serialised, so a node can be on another machine.

mod acting;
mod lookups;
mod observed;
mod protocol;
mod screens;

pub use acting::{Affected, Asker, Executed, Planned, StepResult, TaskChanged};
pub use observed::{Observed, Places, Recorded, Running, Update};
pub use protocol::{Answer, Client, Peer, Query, RunWork, ScreenUpdates};
pub use screens::WatchedScreens;
