//! The views that people make: gets each widget's rows, sums them and draws them.

mod drawing;
mod evaluating;
mod fields;
mod listing;
mod page;
mod sources;

pub use listing::{OneView, ViewListing, one_view, view_listing};
pub use page::{view_outline, widget};
