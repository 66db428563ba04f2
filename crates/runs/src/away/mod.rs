//! The home's side of a run whose agent works on another machine. `guests` is the other side.
//!
//! The worktree here is the run's own, as for any run. Each attempt sends its files away, and gets them back changed.
//! A host only ever answers, so a lost connection is made up for by asking again.

mod attempts;
mod check;
mod errands;
mod visit;
