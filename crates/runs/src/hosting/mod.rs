//! The server that hosts a repository: GitHub through `gh`, and Gitea or Forgejo through their API. It knows nothing of runs.

mod address;
mod api;
mod fault;
mod finding;
mod gitea;
mod github;
mod poller;
mod records;
mod server;
mod tokens;
mod transfer;
mod transport;
mod watch;

pub(crate) use fault::Fault;
pub use finding::{Destination, find_destination};
pub(crate) use poller::Poller;
pub(crate) use records::MergeAnswer;
pub(crate) use server::Server;
pub use tokens::TOKEN_VARIABLES;
pub(crate) use tokens::{OWN_TOKEN_VARIABLE, without_tokens};
pub(crate) use watch::Watch;
