//! The formats of br, bd and bead-rs.

pub mod dolt;
pub mod external;
pub mod jsonl;
pub mod layout;
mod record;
