//! Names and ids, each its own type so that one cannot stand in for another.

use std::borrow::Borrow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(#[schemars(with = "String")] SmolStr);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// A browser or an ntfy topic that one person's alerts go to.
    DeviceId
);
text_id!(
    /// A view's file name, without its ending.
    ViewName
);
text_id!(
    /// A task's id within its store. It is opaque: no rule reads meaning into its spelling.
    TaskId
);
text_id!(
    /// A workspace's folder name, with as many parent folders as it takes to be unique.
    WorkspaceName
);
text_id!(
    /// A tmux server and pane, or the status file or the background job of a worker that has no pane.
    WorkerId
);
text_id!(
    /// The id that an agent program gives one conversation.
    ConversationId
);
text_id!(
    /// An account's name in the settings, or else its folder.
    AccountName
);
text_id!(
    /// One of a conversation's subagents: the name of its log, or its session in a database.
    SubagentId
);

text_id!(
    /// A planned action. It can be confirmed once.
    PlanId
);

/// A task among all workspaces. The same id in two workspaces is two tasks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TaskKey {
    pub workspace: WorkspaceName,
    pub id: TaskId,
}

text_id!(
    /// What an item in the inbox is about. It stays the same for as long as that lasts.
    CauseId
);
text_id!(
    /// One run of a task or an epic. It is also the name of the run's folder.
    RunId
);
text_id!(
    /// One planning of a goal or a task. It is also the name of its folder.
    PlanningId
);
text_id!(
    /// One of a person's conversations in chat.
    ChatId
);
text_id!(
    /// A named link. It is no secret.
    ShareId
);
text_id!(
    /// A git commit's full hash.
    CommitId
);
text_id!(
    /// The hash of a commit's files, which two commits can share.
    TreeId
);

text_id!(
    /// A host's name in the settings, `GROUP:POD` for a pod, or `local`.
    HostName
);
