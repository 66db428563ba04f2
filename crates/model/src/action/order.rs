//! What can be done to a worker.

use serde::{Deserialize, Serialize};

use super::{Refusal, TEXT_LIMIT, Wording};
use crate::format::{grouped, shorten};
use crate::refuse;
use crate::worker::Prompt;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// `prompt` is what the person saw. Nothing is sent to any other.
    Answer {
        prompt: Prompt,
        option: usize,
    },
    Message {
        text: String,
    },
    Interrupt,
    Kill,
}

impl Order {
    /// The order as it will be carried out. A message loses its control characters, which would be keys and not text.
    pub fn checked(self) -> Result<Self, Refusal> {
        match self {
            Self::Answer { prompt, option } if option >= prompt.options.len() => {
                refuse!("The prompt has no such option")
            }
            Self::Message { text } if text.len() > TEXT_LIMIT => {
                refuse!("The message is longer than the limit of {} bytes", grouped(TEXT_LIMIT as u64))
            }
            Self::Message { text } => {
                let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\t', "    ");
                match text.replace(|c: char| c.is_control() && c != '\n', "").trim() {
                    "" => refuse!("The message is empty"),
                    text => Ok(Self::Message { text: text.into() }),
                }
            }
            order => Ok(order),
        }
    }

    /// `subject` is a name, or a count of workers.
    pub fn wording(&self, subject: &str) -> Wording {
        let (to_do, done, rest) = match self {
            Self::Answer { prompt, option } => {
                let chosen = prompt.options.get(*option).map_or("", String::as_str);
                ("Answer", "Answered", format!("{subject} with {:?}", shorten(chosen, 60)))
            }
            Self::Message { .. } => ("Send", "Sent", format!("a message to {subject}")),
            Self::Interrupt => ("Interrupt", "Interrupted", subject.into()),
            Self::Kill => ("Stop", "Stopped", subject.into()),
        };
        Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
    }
}
