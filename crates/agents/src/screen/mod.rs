//! Screen text in, state out.

mod input;
mod line;
mod menu;
mod prompt;
mod quoted;
mod reader;
mod reset;
mod state;
mod stop;
#[cfg(test)]
mod tests;
mod whole;
mod work;

use forge_model::worker::{Agent, WorkerState};

pub use line::plain;
pub use reset::reset_time;
pub use state::read;
pub use whole::{whole_from_log, whole_from_scrollback};

pub use crate::look::{LinePattern, Meaning, Sign};
use crate::programs;

/// How an agent is driven.
#[derive(Debug, Clone, Copy)]
pub struct Keys {
    /// Its questions are columns all the same.
    pub menus_are_rows: bool,
    /// How many times Escape must be pressed to interrupt it.
    pub interrupt_presses: usize,
}

/// `None` for an agent whose screen FORGE cannot read.
pub fn keys(agent: Agent) -> Option<Keys> {
    programs::of(agent).look().map(|look| Keys {
        menus_are_rows: look.row_menu.is_some(),
        interrupt_presses: look.interrupt_presses.unwrap_or(1),
    })
}

/// The state that an agent has put in its pane's title.
pub fn read_title(agent: Agent, title: &str) -> Option<WorkerState> {
    programs::of(agent).look()?.titles.iter().find(|(_, pattern)| pattern.0.is_match(title)).map(|&(state, _)| state)
}
