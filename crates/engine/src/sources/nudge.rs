//! Asks a source to read at once, so that a person sees their own change without waiting for a poll.

use std::time::Duration;

use tokio::sync::{broadcast, mpsc};

/// It is told when the read that it asked for has been published.
pub type Asker = mpsc::Sender<()>;

#[derive(Debug, Clone)]
pub struct Nudge(broadcast::Sender<Asker>);

pub struct Asks(broadcast::Receiver<Asker>);

impl Default for Nudge {
    fn default() -> Self {
        Self(broadcast::Sender::new(64))
    }
}

impl Nudge {
    /// The read is asked for at once. The future waits until it has been published.
    pub fn read_again(&self) -> impl Future<Output = ()> + use<> {
        let (asker, mut caught_up) = mpsc::channel(1);
        // With no source to hear it, there is nothing to wait for.
        let _ = self.0.send(asker);
        async move { _ = caught_up.recv().await }
    }

    pub fn listen(&self) -> Asks {
        Asks(self.0.subscribe())
    }
}

impl Asks {
    /// All who have asked, as soon as anyone has; or nobody, after `patience`.
    pub async fn within(&mut self, patience: Duration) -> Vec<Asker> {
        let first = tokio::time::timeout(patience, self.0.recv()).await.ok().and_then(Result::ok);
        first.into_iter().chain(std::iter::from_fn(|| self.0.try_recv().ok())).collect()
    }
}
