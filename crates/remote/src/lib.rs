//! Other machines. [`serve`] is a machine's end of a connection, and [`AllHosts`] makes one node of this machine and its hosts.
//!
//! A host is not trusted. It only ever answers, and all that it says is put under its own name before anyone sees it.

mod acting;
mod all_hosts;
mod clones;
mod copying;
mod following;
mod homes;
mod hosts;
mod joining;
mod layout;
mod network;
mod project;
mod queries;
mod remote;
mod saved;
mod serving;
mod status;
mod transport;
mod wire;

pub use all_hosts::AllHosts;
pub use hosts::Hosts;
pub use network::Showing;
pub use remote::Remote;
pub use serving::serve;
pub use transport::{Failure, Installation, try_host};
