//! Something that is read again and again, by one task, so that it has at most one read in flight and one pending.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

/// When sources are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// At the start, whenever they change, and when someone asks.
    Server,
    /// Only when someone asks, and each time afresh, since much may have been missed in between.
    Command,
}

/// Something that is polled.
pub trait Source: Send + 'static {
    /// Reads, and publishes what it found. `is_early` if someone who has just changed it asked for this read.
    fn read(&mut self, is_early: bool) -> impl Future<Output = ()> + Send;

    /// Ends when the next read is due. It is dropped if someone asks first.
    fn changed(&mut self) -> impl Future<Output = ()> + Send;

    /// The least time before the next read.
    fn rest(&self) -> Duration {
        Duration::ZERO
    }
}

/// Each is dropped when the read that it asked for has ended.
type Request = oneshot::Sender<()>;

/// The task that reads one source. It ends when this is dropped.
#[derive(Debug)]
pub struct SourceTask {
    requests: mpsc::UnboundedSender<Request>,
    _task: AbortOnDropHandle<()>,
}

impl SourceTask {
    pub fn spawn<S: Source>(mode: Mode, new_source: impl Fn() -> S + Send + 'static) -> Self {
        let (requests, mut received) = mpsc::unbounded_channel();
        let task = match mode {
            Mode::Server => tokio::spawn(follow(new_source(), received)),
            Mode::Command => tokio::spawn(async move {
                while let Some(_request) = received.recv().await {
                    new_source().read(false).await;
                }
            }),
        };
        Self { requests, _task: AbortOnDropHandle::new(task) }
    }

    /// The read is asked for at once. The future waits for its end.
    pub fn read_again(&self) -> impl Future<Output = ()> + use<> {
        let (request, ended) = oneshot::channel();
        // If the task has gone, so does the request, and there is nothing to wait for.
        let _ = self.requests.send(request);
        async move { _ = ended.await }
    }
}

async fn follow(mut source: impl Source, mut requests: mpsc::UnboundedReceiver<Request>) {
    let mut waiting = Vec::new();
    loop {
        source.read(!waiting.is_empty()).await;
        waiting.clear();
        let rested_at = tokio::time::Instant::now() + source.rest();
        tokio::select! {
            Some(request) = requests.recv() => waiting.push(request),
            () = source.changed() => {}
        }
        if rested_at > tokio::time::Instant::now() {
            tokio::time::sleep_until(rested_at).await;
        }
        waiting.extend(std::iter::from_fn(|| requests.try_recv().ok()));
    }
}
