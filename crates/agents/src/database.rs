//! How to ask the SQLite database of an agent that keeps no log files.

/// Queries for the caller to run. Times are in milliseconds.
///
/// A message's data is read by the agent's usage reader. That and a part's data are read by [`crate::Program::events`].
#[derive(Debug)]
pub struct Database {
    /// In the agent's home.
    pub file: &'static str,
    /// Id, folder, title, start and last change of the conversations changed since `?1`, but for subagents'.
    pub conversations: &'static str,
    /// Session, start, last change and data of the tool calls and texts in conversation `?1` or its subagents, changed since `?2`.
    pub changed_parts: &'static str,
    /// The data of the last messages of conversation `?1`, latest first.
    pub last_messages: &'static str,
    /// Row, last change, session, its parent and data of at most `?3` messages with usage, after row `?1` and changed
    /// since `?2`. They are in the order of writing, so that a fork's copies come after their originals.
    pub usage: &'static str,
    /// Message, its time, its data, and the data of each of its parts that may be a prompt or a command; of session `?1`, in order.
    pub clues: &'static str,
    /// The time and data of each part of session `?1`, in order.
    pub transcript: &'static str,
}
