//! The files in `FORGE_HOME/views`. Each is a title and widgets.

mod reading;
mod saving;
#[cfg(test)]
mod tests;
mod widget;

pub use reading::{View, read_all};
pub use saving::{file_for, remove, save};
pub use widget::{Command, Data, Definition, Key, Mistake, Widget};
