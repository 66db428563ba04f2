//! Keeps one connection to a host: pings it, takes in what it sends, and starts again when it is lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use forge_host::files::MIB;
use forge_host::source::Mode;
use forge_model::Timestamp;
use forge_model::format::shorten;
use tokio::io::AsyncBufRead;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep};

use super::link::Link;
use crate::status::Presence;
use crate::transport::{Failure, Line};
use crate::wire::lines;
use crate::wire::messages::{FromPeer, Hello, ToPeer};
use crate::wire::picture::Picture;

const PING: Duration = Duration::from_secs(2);
/// After this much silence its rows are stale, and after the longer time the connection is given up.
const STALE_AFTER: Duration = Duration::from_secs(6);
const LOST_AFTER: Duration = Duration::from_secs(20);
/// It doubles with each try that fails.
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(15);
const SAVE_PAUSE: Duration = Duration::from_secs(10);
/// A saved picture's age is right to within this, even if the hub is killed.
const QUIET_SAVE_PAUSE: Duration = Duration::from_mins(5);
/// A smaller difference may be the network's.
const LEAST_CLOCK_LEAD: i64 = 30;

const MOST_WORKERS: usize = 1_000;
const MOST_WORKSPACES: usize = 1_000;
const LARGEST_PICTURE: u64 = 128 * MIB;
/// The picture's size is measured again once this much has been added to it.
const MEASURE_AFTER: u64 = 16 * MIB;
/// A longer message is parsed where that holds up no other host.
const LONG_MESSAGE: usize = 256 * 1024;

pub async fn keep_talking(link: Arc<Link>) {
    let mut statuses = link.status.subscribe();
    let mut retry = FIRST_RETRY;
    while statuses.wait_for(|status| status.presence == Presence::Present).await.is_ok() {
        let began = Instant::now();
        let heard = watch::Sender::new((began, Timestamp::now()));
        let failure = tokio::select! {
            failure = talk(&link, &heard) => failure,
            _ = statuses.wait_for(|status| status.presence != Presence::Present) => Failure::new("Its pod is not running"),
        };
        link.update(|status| {
            if status.is_live() {
                status.as_of = Some(heard.borrow().1);
            }
            status.is_answering = false;
            status.problem = Some(failure.sentence);
            status.version = failure.version.or(status.version.take());
        });
        // Afterwards, so that whoever waits for a reply finds the cause.
        link.set_outgoing(None);
        link.save().await;
        link.update(|status| status.is_current = false);
        retry = if began.elapsed() > LOST_AFTER { FIRST_RETRY } else { LAST_RETRY.min(retry * 2) };
        sleep(retry).await;
    }
}

/// When the host was last heard, by a steady clock and by the wall's.
type Heard = watch::Sender<(Instant, Timestamp)>;

async fn talk(link: &Link, heard: &Heard) -> Failure {
    let Line { greeting, mut input, mut output, program } =
        match Line::open(&link.route, &link.settings.environment.variables).await {
            Ok(line) => line,
            Err(failure) => return failure,
        };
    heard.send_replace((Instant::now(), Timestamp::now()));
    let (outgoing, mut to_write) = mpsc::unbounded_channel();
    let hello = Hello {
        follows: link.settings.mode == Mode::Server,
        workspaces: link.route.setting.workspaces.clone(),
        boards: link.wanted_boards(),
    };
    // The receiver is right here.
    let _ = outgoing.send(ToPeer::Hello(hello));
    link.set_outgoing(Some(outgoing.clone()));
    link.update(|status| {
        status.is_answering = true;
        status.connections += 1;
        status.version = Some(shorten(&greeting.version, 40));
    });
    let writing = async {
        while let Some(message) = to_write.recv().await
            && lines::write(&mut input, &message).await.is_ok()
        {}
        // What the host last said tells why.
        std::future::pending().await
    };
    let failure = tokio::select! {
        failure = listen(link, &mut output, heard) => failure,
        failure = keep_time(link, &outgoing, heard) => Some(failure),
        never = writing => never,
        never = save_now_and_then(link) => never,
    };
    match failure {
        Some(failure) => failure,
        None => program.lost().await,
    }
}

/// Pings, says which screens are watched, and notices silence.
async fn keep_time(link: &Link, outgoing: &mpsc::UnboundedSender<ToPeer>, heard: &Heard) -> Failure {
    let mut watched = BTreeSet::new();
    loop {
        let (last, as_of) = *heard.borrow();
        let silence = Failure::new("The connection has gone silent");
        if last.elapsed() > LOST_AFTER {
            return silence;
        }
        if last.elapsed() > STALE_AFTER && link.status.borrow().is_answering {
            link.update(|status| {
                status.as_of = if status.is_current { Some(as_of) } else { status.as_of };
                status.is_answering = false;
                status.problem = Some(silence.sentence);
            });
        }
        let wanted = BTreeSet::from_iter(link.screens.watched());
        // These fail only as the connection ends.
        if wanted != watched {
            watched.clone_from(&wanted);
            let _ = outgoing.send(ToPeer::Watch(wanted));
        }
        let _ = outgoing.send(ToPeer::Ping);
        let _ = tokio::time::timeout(PING, link.screens_changed.notified()).await;
    }
}

async fn save_now_and_then(link: &Link) -> Option<Failure> {
    let mut statuses = link.status.subscribe();
    loop {
        let _ = tokio::time::timeout(QUIET_SAVE_PAUSE, statuses.changed()).await;
        // A command saves what it has read.
        if link.settings.mode == Mode::Server {
            link.save().await;
        }
        sleep(SAVE_PAUSE).await;
    }
}

/// `None` if the host's output has ended.
async fn listen(link: &Link, output: &mut (impl AsyncBufRead + Unpin), heard: &Heard) -> Option<Failure> {
    let note_a_sign_of_life = || {
        heard.send_replace((Instant::now(), Timestamp::now()));
        if !link.status.borrow().is_answering {
            link.update(|status| status.is_answering = true);
        }
    };
    let mut picture = Picture::default();
    let mut unmeasured = 0;
    loop {
        let line = match lines::read(output, note_a_sign_of_life).await {
            Ok(line) => line?,
            Err(error) => return Some(Failure::new(format_args!("What it sends cannot be read: {error}"))),
        };
        let length = line.len();
        let parse = move || serde_json::from_slice(&line).map_err(|_| Failure::of_nonsense(&line));
        let parsed = if length > LONG_MESSAGE { forge_host::blocking(parse).await } else { parse() };
        match parsed {
            Err(failure) => return Some(failure),
            Ok(FromPeer::Failed(cause)) => return Some(Failure::of_its_node(&cause)),
            Ok(FromPeer::Pong(now)) => note_its_clock(link, now),
            Ok(FromPeer::Reply(number, reply)) => link.take_reply(number, *reply),
            Ok(FromPeer::Screen(worker, closeup)) => link.screens.publish([(worker, closeup)].into()),
            Ok(FromPeer::Changes(changes)) => {
                changes.apply(&mut picture);
                unmeasured += length as u64;
                let shown = Arc::new(picture.clone());
                if let Err(failure) = check_size(shown.clone(), &mut unmeasured).await {
                    return Some(failure);
                }
                link.update(|status| {
                    status.picture = Some(shown);
                    status.is_current = true;
                });
            }
        }
    }
}

async fn check_size(picture: Arc<Picture>, unmeasured: &mut u64) -> Result<(), Failure> {
    if picture.workers.len() > MOST_WORKERS || picture.outline.checkouts.len() > MOST_WORKSPACES {
        return Err(Failure::new(format_args!(
            "It tells of more than {MOST_WORKERS} workers or {MOST_WORKSPACES} workspaces"
        )));
    }
    if *unmeasured > MEASURE_AFTER {
        *unmeasured = 0;
        let size = forge_host::blocking(move || serde_json::to_vec(&picture).map_or(0, |json| json.len())).await;
        if size as u64 > LARGEST_PICTURE {
            return Err(Failure::new(format_args!(
                "Its tasks, workers and runs take more than {} MiB",
                LARGEST_PICTURE / MIB
            )));
        }
    }
    Ok(())
}

fn note_its_clock(link: &Link, its_time: Timestamp) {
    let lead = its_time.as_second() - Timestamp::now().as_second();
    let lead = (lead.abs() >= LEAST_CLOCK_LEAD).then_some(lead);
    let known = link.status.borrow().clock_lead;
    // The figure that is shown stays put while only the delay varies.
    if lead.is_some() != known.is_some()
        || lead.zip(known).is_some_and(|(now, was)| (now - was).abs() >= LEAST_CLOCK_LEAD)
    {
        link.update(|status| status.clock_lead = lead);
    }
}
