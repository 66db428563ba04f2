//! Asks all hosts at once, and goes on without those that are slow.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use forge_host::source::Mode;
use forge_model::ids::HostName;
use forge_model::peer::{Answer, Peer, Query};
use futures::future::join_all;

use crate::layout::Layout;
use crate::network::Network;
use crate::remote::Remote;

/// A page is asked again when anything changes, and a command is not.
const PAGE_WAIT: Duration = Duration::from_secs(1);
const COMMAND_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Asking {
    pub network: Arc<Network>,
    /// Those that have yet to answer a question that was given up. They are not asked another.
    overdue: Arc<Mutex<HashSet<HostName>>>,
}

/// What the hosts have answered.
#[derive(Debug, Default)]
pub struct Answers {
    pub given: Vec<(Layout, Answer)>,
    /// The hosts that were slow or silent.
    pub missing: Vec<HostName>,
}

impl Asking {
    pub fn new(network: Arc<Network>) -> Self {
        Self { network, overdue: Arc::default() }
    }

    fn overdue(&self) -> MutexGuard<'_, HashSet<HostName>> {
        self.overdue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A host for which `question` gives nothing is not asked. One that refuses has no answer, and is not missing.
    pub async fn each(&self, question: impl Fn(&Layout) -> Option<Query>) -> Answers {
        let mut asked = Vec::new();
        for remote in self.network.joined_remotes().into_iter().filter(|remote| !remote.is_gone()) {
            let layout = self.network.layout(remote.name());
            asked.extend(question(&layout).map(|query| async move { (layout, self.one(remote, query).await) }));
        }
        let mut answers = Answers::default();
        for (layout, outcome) in join_all(asked).await {
            match outcome {
                Some(answer) => answers.given.extend(answer.map(|answer| (layout, answer))),
                None => answers.missing.push(layout.host),
            }
        }
        answers
    }

    async fn one(&self, remote: Arc<Remote>, query: Query) -> Option<Option<Answer>> {
        let name = remote.name().clone();
        if !remote.is_answering() || self.overdue().contains(&name) {
            return None;
        }
        let wait = if self.network.settings.mode == Mode::Server { PAGE_WAIT } else { COMMAND_WAIT };
        let mut asking = tokio::spawn(async move {
            let answer = remote.query(query).await.ok();
            (answer.is_some() || remote.is_answering()).then_some(answer)
        });
        if let Ok(answered) = tokio::time::timeout(wait, &mut asking).await {
            return answered.ok()?;
        }
        self.overdue().insert(name.clone());
        let this = self.clone();
        tokio::spawn(async move {
            let _ = asking.await;
            this.overdue().remove(&name);
        });
        None
    }
}
