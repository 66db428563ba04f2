//! Answers a person's message with a model or without one. It knows the tools' names and arguments, and never runs one itself.

pub mod api;
mod claude;
mod history;
mod interpreter;
pub mod mcp;
mod provider;
pub mod tools;

pub use claude::{ClaudeCommand, RELAY, relay};
pub use interpreter::Interpreter;
pub use provider::{AnswerContext, Provider};
