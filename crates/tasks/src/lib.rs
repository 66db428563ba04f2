//! Finds task stores and reads them. It never writes in a tracker's `.beads/`.

mod beads;
mod discover;
mod reader;

pub use discover::{Discovery, Location, discover, locate};
pub use reader::{Reading, StoreReader};
