//! What travels between a hub and `forge peer`: a greeting, and then one line of JSON for each message.

pub mod changes;
pub mod lines;
pub mod messages;
pub mod picture;
