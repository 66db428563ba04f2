//! Starts `forge peer` on a host. OpenSSH, `kubectl` or the user's own command does the transport and the sign-in.

mod failure;
mod install;
mod line;
mod pods;
mod route;
mod trial;

pub use failure::Failure;
pub use install::Installation;
pub use line::Line;
pub use pods::{Pod, list_pods};
pub use route::Route;
pub use trial::try_host;
