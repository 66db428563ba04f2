//! Answers through a model's HTTP API.

mod answering;
mod anthropic;
pub(crate) mod events;
mod openai;
mod reply;
mod transport;

pub use anthropic::Anthropic;
pub use openai::OpenAi;
pub use transport::{Endpoint, Key, host_of};
