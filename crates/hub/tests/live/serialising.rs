//! A stand-in for a connection to another machine: all that passes between the hub and its node becomes JSON on the way.

use async_trait::async_trait;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::{PlanId, WorkerId};
use forge_model::peer::{Answer, Asker, Executed, Peer, Planned, Query, ScreenUpdates, Update};
use forge_node::Node;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

fn sent<T: Serialize + DeserializeOwned>(value: T) -> T {
    serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap()
}

#[derive(Debug)]
pub struct Serialising {
    node: Node,
    updates: watch::Sender<Update>,
}

impl Serialising {
    pub fn new(node: Node) -> Self {
        let mut from_the_node = node.subscribe();
        let updates = watch::Sender::new(sent(from_the_node.borrow_and_update().clone()));
        let to_the_hub = updates.clone();
        tokio::spawn(async move {
            while from_the_node.changed().await.is_ok() {
                to_the_hub.send_replace(sent(from_the_node.borrow_and_update().clone()));
            }
        });
        Self { node, updates }
    }
}

#[async_trait]
impl Peer for Serialising {
    fn subscribe(&self) -> watch::Receiver<Update> {
        self.updates.subscribe()
    }

    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates {
        self.node.subscribe_to_screen(sent(worker))
    }

    async fn query(&self, query: Query) -> Result<Answer, Refusal> {
        let answer = self.node.query(sent(query)).await;
        self.updates.send_replace(sent(self.node.subscribe().borrow().clone()));
        sent(answer)
    }

    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal> {
        sent(self.node.plan(sent(asker), sent(via), sent(id), sent(action)).await)
    }

    async fn confirm(&self, asker: Asker, work: String) -> Executed {
        sent(self.node.confirm(sent(asker), work).await)
    }
}
