//! What each machine is to do for one action.

use forge_model::action::{Action, Refusal};
use forge_model::ids::{HostName, PlanId};
use serde::{Deserialize, Serialize};

/// An action, split by machine.
#[derive(Debug, Default)]
pub struct Split {
    /// Each in its machine's own names.
    pub parts: Vec<(HostName, Action)>,
    /// If the first part assigns a task, the rest follows only once it has, and this undoes it if the rest then fails.
    pub release: Option<Action>,
    /// With none, it is made of the parts' own.
    pub title: Option<String>,
    /// Pods that have gone, and that are to be forgotten.
    pub forgotten: Vec<HostName>,
}

impl Split {
    pub fn on(host: HostName, action: Action) -> Self {
        Self { parts: vec![(host, action)], ..Self::default() }
    }
}

/// What the hub keeps between the plan and its confirmation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    pub plan: PlanId,
    /// Each machine's own work, which only it can read.
    pub parts: Vec<(HostName, String)>,
    pub release: Option<Action>,
    pub forgotten: Vec<HostName>,
    /// Why some machines have no part.
    pub left_out: Vec<Refusal>,
}
