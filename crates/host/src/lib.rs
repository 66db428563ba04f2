//! The operating system, with the care that a long-running observer needs.

pub mod clock;
pub mod descendants;
pub mod files;
pub mod follow;
pub mod process;
pub mod source;
pub mod sqlite;
mod threads;
pub mod watch;

pub use threads::blocking;

/// This machine's name, in lower case.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().to_ascii_lowercase()
}
