//! A host's side of runs whose home is another machine. `away` is the other side.
//!
//! Each job has a folder and a process of its own, so it goes on while no connection does.

mod folder;
mod guest_loop;
mod leftovers;
mod reception;

pub use folder::{Guests, LEASE};
pub use guest_loop::{CHECK_VARIABLE, GUEST_LOOP, Meter};
