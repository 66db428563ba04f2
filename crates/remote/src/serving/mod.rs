//! `forge peer`: serves one node to the hub that has started it.

mod orders;
mod picturing;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use forge_host::source::Mode;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::WorkerId;
use forge_model::peer::{Client, ScreenUpdates};
use forge_settings::Settings;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::wire::lines;
use crate::wire::messages::{FromPeer, Greeting, PROTOCOL, Reply, Request, ToPeer, VERSION};
use orders::Orders;
use picturing::Picturer;

/// A dropped connection does not end the program at its far end, so that ends itself once the pings have stopped.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// `start` makes the node, given its mode and the folders that the hub has named.
pub async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    mut output: impl AsyncWrite + Send + Unpin + 'static,
    start: impl FnOnce(Mode, Vec<PathBuf>) -> Result<(Client, Settings), Refusal>,
) -> io::Result<()> {
    lines::greet(&mut output, &Greeting { protocol: PROTOCOL, version: VERSION.into() }).await?;
    let mut input = BufReader::new(input);
    let Some(ToPeer::Hello(hello)) = receive(&mut input).await? else { return Ok(()) };
    let (node, settings) = match start(if hello.follows { Mode::Server } else { Mode::Command }, hello.workspaces) {
        Ok(started) => started,
        Err(cause) => return lines::write(&mut output, &FromPeer::Failed(cause.to_string())).await,
    };
    let (outgoing, mut to_write) = mpsc::channel(16);
    let (received, incoming) = mpsc::channel(16);
    let confirming = TaskTracker::new();
    let server = Server {
        node,
        orders: Orders::in_folder(settings.environment.forge_home.join("orders")),
        picturer: Picturer::new(settings, hello.boards),
        outgoing: outgoing.clone(),
        screens: HashMap::new(),
        answering: JoinSet::new(),
        confirming: confirming.clone(),
    };
    let writing = async {
        while let Some(message) = to_write.recv().await {
            lines::write(&mut output, &message).await?;
        }
        Ok(())
    };
    let ended = tokio::select! {
        ended = writing => ended,
        ended = listen(&mut input, received, outgoing) => ended,
        () = server.run(incoming) => Ok(()),
    };
    // An order that has begun is carried out to its end, although nobody is there to hear of it.
    confirming.close();
    confirming.wait().await;
    ended
}

async fn receive(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<ToPeer>> {
    let line = tokio::time::timeout(LONGEST_SILENCE, lines::read(input, || {})).await.unwrap_or(Ok(None))?;
    Ok(line.map(|line| serde_json::from_slice(&line)).transpose()?)
}

/// A ping is answered here, so that slow work does not make the host seem lost.
async fn listen(
    input: &mut (impl AsyncBufRead + Unpin),
    received: mpsc::Sender<ToPeer>,
    outgoing: mpsc::Sender<FromPeer>,
) -> io::Result<()> {
    while let Some(message) = receive(input).await? {
        match message {
            // If the queue is full, what is in it will do for an answer.
            ToPeer::Ping => drop(outgoing.try_send(FromPeer::Pong(Timestamp::now()))),
            message => received.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe)?,
        }
    }
    Ok(())
}

struct Server {
    node: Client,
    orders: Orders,
    picturer: Picturer,
    outgoing: mpsc::Sender<FromPeer>,
    screens: HashMap<WorkerId, AbortOnDropHandle<()>>,
    answering: JoinSet<FromPeer>,
    confirming: TaskTracker,
}

impl Server {
    async fn run(mut self, mut incoming: mpsc::Receiver<ToPeer>) {
        let mut updates = self.node.subscribe();
        loop {
            let mut reply = None;
            tokio::select! {
                Some(message) = incoming.recv() => {
                    self.take(message);
                    continue;
                }
                Some(Ok(answered)) = self.answering.join_next() => reply = Some(answered),
                Ok(()) = updates.changed() => {}
                else => return,
            }
            // What a request has made the node read goes before its reply.
            let update = updates.borrow_and_update().clone();
            let changes = self.picturer.changes(&update).await.map(|changes| FromPeer::Changes(Box::new(changes)));
            for message in changes.into_iter().chain(reply) {
                if self.outgoing.send(message).await.is_err() {
                    return;
                }
            }
        }
    }

    fn take(&mut self, message: ToPeer) {
        match message {
            ToPeer::Hello(_) | ToPeer::Ping => {}
            ToPeer::Watch(workers) => self.watch(workers),
            ToPeer::Request(number, request) => {
                if let Request::Boards(folders) = &*request {
                    self.picturer.wanted_boards.clone_from(folders);
                }
                let answering = answer(self.node.clone(), self.orders.clone(), self.confirming.clone(), *request);
                self.answering.spawn(async move { FromPeer::Reply(number, Box::new(answering.await)) });
            }
        }
    }

    fn watch(&mut self, workers: BTreeSet<WorkerId>) {
        self.screens.retain(|worker, _| workers.contains(worker));
        for worker in workers {
            self.screens.entry(worker).or_insert_with_key(|worker| {
                let closeups = self.node.subscribe_to_screen(worker.clone());
                AbortOnDropHandle::new(tokio::spawn(pass_on(worker.clone(), closeups, self.outgoing.clone())))
            });
        }
    }
}

async fn pass_on(worker: WorkerId, mut closeups: ScreenUpdates, outgoing: mpsc::Sender<FromPeer>) {
    closeups.mark_changed();
    while closeups.changed().await.is_ok() {
        let latest = closeups.borrow_and_update().clone();
        if let Some(closeup) = latest {
            // This fails only as the peer ends.
            let _ = outgoing.send(FromPeer::Screen(worker.clone(), closeup)).await;
        }
    }
}

async fn answer(node: Client, orders: Orders, confirming: TaskTracker, request: Request) -> Result<Reply, Refusal> {
    match request {
        Request::Boards(_) => Ok(Reply::Done),
        Request::Query(query) => node.query(query).await.map(Reply::Answer),
        Request::Plan { asker, via, id, action } => node.plan(asker, via, id, action).await.map(Reply::Planned),
        Request::Recall(order) => orders.recall(&order),
        Request::Confirm { order, asker, work } => {
            let carrying_out = confirming.spawn(async move {
                let reply = orders.carry_out_once(&order, node.confirm(asker, work)).await;
                if let Ok(Reply::Executed(executed)) = &reply {
                    // If this fails, the change reaches the hub a little later.
                    let _ = node.catch_up(executed.affected.clone()).await;
                }
                reply
            });
            carrying_out.await.map_err(Refusal::new)?
        }
    }
}
