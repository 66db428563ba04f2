//! What can be done to a worker.

use serde::{Deserialize, Serialize};

use super::{Refusal, TEXT_LIMIT, Wording};
use crate::format::{grouped, shorten};
use crate::ids::{ConversationId, HostName, TaskId, WorkerId};
use crate::refuse;
use crate::run::Land;
use crate::worker::{Key, Prompt, Worker, WorkerState, tick_box};

/// Something to do to a worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// `prompt` is what the person saw. Nothing is sent to any other.
    Answer {
        prompt: Prompt,
        option: usize,
    },
    /// Answers a question in the person's own words.
    Reply {
        prompt: Prompt,
        text: String,
    },
    Message {
        text: String,
    },
    /// Empties its input box. `text` is what the person saw there, and nothing else is cleared.
    Clear {
        text: String,
    },
    /// `prompt` is the one that the person saw, if any.
    Press {
        key: Key,
        prompt: Option<Prompt>,
    },
    Interrupt,
    /// Interrupts it, and offers it no work.
    Pause,
    /// Ends a pause, or tries again after a usage limit.
    Resume,
    Kill,
}

/// A person's correction of what a worker is associated with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reassociation {
    /// `None` says that it is on no bead.
    Bead(Option<TaskId>),
    Conversation(ConversationId),
    /// Drops the corrections, so that FORGE goes by its own evidence again.
    Automatic,
}

/// Workers to start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spawn {
    /// With none, they start on the machine that is the workspace's home.
    pub host: Option<HostName>,
    /// The hub sets it if `bead` has its home on another machine. It assigns it there, and this is its message.
    pub brief: Option<String>,
    /// An agent or a custom launcher. With none, it goes by the model.
    pub launcher: Option<String>,
    /// By its name or its folder. It also says which agent.
    pub account: Option<String>,
    pub model: Option<String>,
    /// A workspace's name or path. The command line can also give any folder.
    pub workspace: String,
    pub count: usize,
    pub bead: Option<TaskId>,
    /// The session's name, or for several the start of their names.
    pub name: Option<String>,
    /// Its first message, which follows its task's.
    pub prompt: Option<String>,
    /// Where in the workspace it starts.
    pub subfolder: Option<String>,
    /// Whether each gets a worktree of its own. With none, it does wherever two could share a checkout.
    pub has_a_worktree: Option<bool>,
    /// For its worktree. With none it is the settings', and an empty one asks for none.
    pub setup: Option<String>,
}

/// Stops a worker, and starts another on its task and in its folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandOver {
    pub worker: WorkerId,
    /// These four are the new worker's, as in a [`Spawn`]. With no agent, account or model, it is of the same agent.
    pub launcher: Option<String>,
    pub account: Option<String>,
    pub model: Option<String>,
    pub name: Option<String>,
}

/// Puts a branch through a run's check, review and queue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// A workspace's name. The command line can also give any folder.
    pub workspace: String,
    pub branch: String,
    /// These two are the settings' if they are not given. An empty one asks for none.
    pub check: Option<String>,
    pub setup: Option<String>,
    pub approves: bool,
    pub land: Option<Land>,
}

impl Order {
    /// The order as it will be carried out.
    pub fn checked(self) -> Result<Self, Refusal> {
        match self {
            Self::Answer { prompt, option } if option >= prompt.options.len() => {
                refuse!("The prompt has no such option")
            }
            Self::Answer { prompt, option } if !prompt.may_choose(option) => {
                refuse!("FORGE has only a part of what this would approve, so it sends no approval")
            }
            Self::Clear { text } if text.trim().is_empty() => refuse!("There is no text to clear"),
            Self::Reply { prompt, text } => Ok(Self::Reply { prompt, text: Self::plain_text(&text)? }),
            Self::Message { text } => Ok(Self::Message { text: Self::plain_text(&text)? }),
            order => Ok(order),
        }
    }

    /// Without its control characters, which would be keys and not text.
    pub fn plain_text(text: &str) -> Result<String, Refusal> {
        if text.len() > TEXT_LIMIT {
            refuse!("The message is longer than the limit of {} bytes", grouped(TEXT_LIMIT as u64));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\t', "    ");
        match text.replace(|c: char| c.is_control() && c != '\n', "").trim() {
            "" => refuse!("The message is empty"),
            text => Ok(text.into()),
        }
    }

    /// The workers that are meant when this is given to all.
    pub fn all_among(&self, workers: &[Worker]) -> Vec<WorkerId> {
        use WorkerState::{Dead, Limited, Paused, Stuck, Working};
        let is_meant = |worker: &&Worker| match self {
            _ if worker.is_a_job || worker.stale_since.is_some() => false,
            Self::Interrupt => matches!(worker.state, Working | Stuck) && worker.pane.is_some(),
            Self::Resume if worker.run.is_some() => false,
            Self::Resume => {
                matches!(worker.state, Limited | Paused) || (worker.paused_at.is_some() && worker.state != Dead)
            }
            _ => !matches!(worker.state, Dead | Paused),
        };
        workers.iter().filter(is_meant).map(|worker| worker.id.clone()).collect()
    }

    /// `subject` is a name, or a count of workers.
    pub fn wording(&self, subject: &str) -> Wording {
        let (to_do, done, rest) = match self {
            Self::Answer { prompt, option } => {
                let chosen = prompt.options.get(*option).map_or("", String::as_str);
                match tick_box(chosen) {
                    Some((false, words)) => ("Tick", "Ticked", format!("{:?} for {subject}", shorten(words, 60))),
                    Some((true, words)) => ("Untick", "Unticked", format!("{:?} for {subject}", shorten(words, 60))),
                    None => ("Answer", "Answered", format!("{subject} with {:?}", shorten(chosen, 60))),
                }
            }
            Self::Reply { text, .. } => ("Answer", "Answered", format!("{subject} with {:?}", shorten(text, 60))),
            Self::Message { .. } => ("Send", "Sent", format!("a message to {subject}")),
            Self::Clear { .. } => ("Clear", "Cleared", format!("the input box of {subject}")),
            Self::Interrupt => ("Interrupt", "Interrupted", subject.into()),
            Self::Press { key, .. } => ("Press", "Pressed", format!("{key} in {subject}")),
            Self::Pause => ("Pause", "Paused", subject.into()),
            Self::Resume => ("Resume", "Resumed", subject.into()),
            Self::Kill => ("Stop", "Stopped", subject.into()),
        };
        Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
    }
}
