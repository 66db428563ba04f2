//! All that a link which is limited to some workspaces does not get is taken away here.
//!
//! A session has two sources, the snapshot and the node, and such a link's session has a narrowed one of each. Views,
//! listings, tools and streams need do nothing. What is not named here is left out or refused, so a new field, query or
//! action does not reach such a link until it has been given a rule.

mod actions;
mod conversations;
mod peer;
mod sight;
mod snapshot;
mod spend;

pub use peer::NarrowedPeer;
pub use sight::Narrowing;
pub use spend::without_shared_limits;
