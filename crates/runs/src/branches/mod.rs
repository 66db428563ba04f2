//! The branches that agents and people work on by themselves: what they have, and whether that is merged.

mod listing;
mod merged;
mod refs;
mod spent;

pub use listing::{Branches, Head};
pub(crate) use merged::the_rest_on;
pub use refs::Refs;
