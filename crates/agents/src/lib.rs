//! What each agent program looks like from outside. Text in, values out: this crate opens no files.

pub mod claude;
pub mod command_line;
pub mod screen;
