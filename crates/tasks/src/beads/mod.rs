//! The stores of br, bd and bead-rs.

pub mod arguments;
pub mod backstage;
pub mod dolt;
pub mod external;
mod graph;
pub mod installed;
pub mod kept;
pub mod layout;
pub mod recent;
mod reply;
pub mod routes;
pub mod series;
pub mod server_mode;
pub mod tracker;
