//! One scripted worker. It runs in a tmux pane until the demo's server is killed.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};

use super::backlog::Claim;
use super::cards::Cards;
use super::cast::{self, CAST, Habit, Part, Project};
use super::logs::{Activity, Logs};
use super::terminal::Terminal;
use super::tracker::Tracker;

const COMMANDS: [&str; 6] =
    ["rg -n TODO src", "git diff --stat", "cargo check", "cargo test", "git log --oneline -5", "cargo clippy"];
const DAWDLING: SignedDuration = SignedDuration::from_mins(3);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(10);
const GLANCE: Duration = Duration::from_millis(200);
const RISKY_COMMAND: &str = "sqlx migrate run --database-url $STAGING_URL";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(long)]
    name: String,
    /// On the command line because that is where FORGE finds a real agent's.
    #[arg(long)]
    model: String,
    #[arg(long)]
    root: PathBuf,
}

enum Queue {
    Beads(Tracker),
    Cards(Cards),
}

impl Queue {
    /// The worker's own task, or if `helps_itself` a free one.
    async fn claim(&self, part: &Part, helps_itself: bool) -> Result<Option<Claim>> {
        match self {
            Self::Beads(tracker) => Ok(tracker.claim(part.name)?.map(|bead| Claim { id: bead.id, title: bead.title })),
            Self::Cards(cards) => cards.claim(helps_itself).await,
        }
    }

    /// As an agent would type it.
    fn command(&self, arguments: &str) -> String {
        format!("{} {arguments}", if matches!(self, Self::Beads(_)) { "br" } else { "forge task" })
    }

    async fn close(&self, id: &str) -> Result<()> {
        match self {
            Self::Beads(tracker) => tracker.close(id),
            Self::Cards(cards) => cards.close(id).await,
        }
    }
}

pub async fn work(arguments: &Arguments) -> Result<()> {
    let cast = CAST.iter().find(|part| part.name == arguments.name);
    let folder = std::env::current_dir()?;
    let part = cast.unwrap_or_else(|| cast::extra(&arguments.name, &arguments.model, &folder));
    let queue = match part.project {
        Project::Storefront => Queue::Cards(Cards::of(&arguments.root, part.project, part.name)?),
        Project::Payments => Queue::Beads(Tracker::of(&arguments.root, part.project)),
    };
    let mut logs = Logs::open(&arguments.root, part)?;
    let terminal = Terminal::open(if part.program == "codex" { '›' } else { '❯' })?;
    terminal.say(format!("{} ({}), scripted for the FORGE demo", part.name, arguments.model));

    // The demo opens on a fleet that has been at work for a while.
    let mut since = Timestamp::now() - SignedDuration::from_mins(cast.map_or(0, |_| fastrand::i64(4..24)));
    for minutes in (1..cast.map_or(0, |_| fastrand::i64(60..160))).rev() {
        logs.record_call(any_command(), since - SignedDuration::from_mins(minutes))?;
    }
    let mut last_finished = Timestamp::now();
    loop {
        let helps_itself = part.habit != Habit::Dawdles || Timestamp::now() > last_finished + DAWDLING;
        let Some(bead) = queue.claim(part, helps_itself).await? else {
            logs.announce(Activity::Idle, since)?;
            pause(2..4).await;
            continue;
        };
        terminal.say(format!("\x1b[1mWork on {}: {}\x1b[m", bead.id, bead.title));
        logs.record_call(&queue.command(&format!("update {} --status in_progress", bead.id)), since)?;
        if part.habit == Habit::Asks {
            let call = logs.start_call(RISKY_COMMAND, since + Duration::from_secs(1))?;
            terminal.change(|display| display.asking = Some(RISKY_COMMAND));
            logs.announce(Activity::AskingPermission, since)?;
            while terminal.look().asking.is_some() {
                tokio::time::sleep(GLANCE).await;
            }
            logs.end_call(&call, false, Timestamp::now())?;
        }
        terminal.change(|display| (display.is_working, display.has_heard) = (true, false));
        logs.announce(Activity::WorkingOn(&bead.id), Timestamp::now())?;
        if part.habit == Habit::Crashes {
            bail!("the connection to the model was reset");
        }
        for _ in (0..fastrand::u8(4..24)).take_while(|_| terminal.look().is_working) {
            let command = any_command();
            terminal.say(format!("Bash({command})"));
            let call = logs.start_call(command, Timestamp::now())?;
            let failed = command == "cargo test" && fastrand::bool();
            tokio::time::sleep(Duration::from_millis(fastrand::u64(1_500..5_000))).await;
            logs.end_call(&call, failed, Timestamp::now())?;
            terminal.show_result(failed);
        }
        if terminal.look().is_working {
            logs.record_call(&queue.command(&format!("close {}", bead.id)), Timestamp::now())?;
            queue.close(&bead.id).await?;
            terminal.change(|display| display.is_working = false);
        } else {
            logs.announce(Activity::Idle, Timestamp::now())?;
            // As a real one does, it waits to be told. Nobody may come, so not for ever.
            let gives_up = Timestamp::now() + LONGEST_WAIT;
            while !std::mem::take(&mut terminal.look().has_heard) && Timestamp::now() < gives_up {
                tokio::time::sleep(GLANCE).await;
            }
        }
        since = Timestamp::now();
        last_finished = since;
    }
}

fn any_command() -> &'static str {
    COMMANDS[fastrand::usize(..COMMANDS.len())]
}

async fn pause(seconds: Range<u64>) {
    tokio::time::sleep(Duration::from_secs(fastrand::u64(seconds))).await;
}
