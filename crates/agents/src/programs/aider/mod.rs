//! Aider. FORGE knows only its process.

use crate::program::{CommandLine, Program};

pub(super) struct Aider;

impl Program for Aider {
    fn command_line(&self) -> CommandLine {
        // To Aider `-m` is a message, and to Python a module.
        CommandLine { command: "aider", ..CommandLine::default() }
    }
}
