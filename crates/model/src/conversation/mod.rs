//! Agents' conversations: the beads that each worked on, and what is listed and read of them.

mod clue;
#[cfg(not(target_family = "wasm"))]
pub mod history;
mod listing;
mod message;
mod stretch;

pub use clue::{Clue, names_in};
pub use listing::{ConversationQuery, ConversationsView, Found, Log, Summary};
pub use message::{BeadStretch, Details, Message, Reading, Role, Subagent, ToolUse, Transcript, TranscriptView};
pub use stretch::{Stretch, StretchSource, Thread};
