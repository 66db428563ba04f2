//! Each person's conversations, and the tools behind chat and MCP.

mod acting;
mod agents;
mod answering;
mod asking;
mod choice;
mod conversation_tools;
mod conversations;
mod names;
mod reading;
mod scripts;
mod spending;
mod tables;
mod task_tools;
mod toolbox;

pub use agents::{Caller, mcp_server};
pub use conversations::{
    answerer, chat_lines, chat_view, follow_chat, latest_chat, render_words, send_to_chat, stop_answer,
};
pub use names::completions;
pub use scripts::Request;
