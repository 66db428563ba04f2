//! What the Settings page shows, and the changes that it makes.

mod changing;
mod describing;
mod entries;
#[cfg(test)]
mod tests;

pub use changing::{Wording, change, check};
pub use describing::describe;
