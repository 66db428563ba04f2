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
use super::stories::Step;
use super::terminal::Terminal;
use super::tracker::Tracker;

/// Each with what it prints, and what the agent says before it.
const COMMANDS: [(&str, &str, &str); 6] = [
    (
        "rg -n TODO src",
        "src/totals.rs:41:    // TODO: round once, on the sum",
        "I'll see what has been left to do here.",
    ),
    ("git diff --stat", " 2 files changed, 18 insertions(+), 5 deletions(-)", "Let me check how much I have changed."),
    ("cargo check", "    Finished `dev` profile in 2.41s", "That should compile now."),
    ("cargo test", "test result: ok. 48 passed; 0 failed", "Now the tests."),
    (
        "git log --oneline -5",
        "4be07d1 Use the order's currency in emails",
        "The history may say why it was written this way.",
    ),
    ("cargo clippy", "    Finished `dev` profile in 3.02s", "One more check for warnings."),
];
const FAILED_TESTS: &str =
    "test totals::rounds_once ... FAILED\n  left: 1999\n right: 2000\n\ntest result: FAILED. 47 passed; 1 failed";
const DAWDLING: SignedDuration = SignedDuration::from_mins(3);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(10);
const GLANCE: Duration = Duration::from_millis(200);
const QUESTION: &str = "The old rows have no currency, and the migration needs one. I can fill in **EUR**, or look up each row's order, \
    which takes about an hour.\n\nWhich should I do?";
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
        Project::Payments | Project::Search => Queue::Beads(Tracker::of(&arguments.root, part.project)),
    };
    let mut logs = Logs::open(&arguments.root, part)?;
    let terminal = Terminal::open(if part.program == "codex" { '›' } else { '❯' })?;
    terminal.say(format!("{} ({}), scripted for the FORGE demo", part.name, arguments.model));

    // The demo opens on a fleet that has been at work for a while.
    let mut since = Timestamp::now() - SignedDuration::from_mins(cast.map_or(0, |_| fastrand::i64(4..10)));
    let earlier = cast.map_or(0, |_| fastrand::i64(60..160));
    if earlier > 0 {
        let prompt =
            format!("You are {}. Get to know this project, and then take the tasks that I give you.", part.name);
        logs.tell(Step::Prompt(prompt), since - SignedDuration::from_mins(earlier))?;
    }
    for minutes in (1..earlier).rev() {
        let (command, output, _) = any_command();
        logs.record_call(command, output, since - SignedDuration::from_mins(minutes))?;
    }
    // So that the inbox has two workers on one file.
    if let Some((_, places)) = [("opus-alpha", 2), ("sonnet-charlie", 3)].iter().find(|(name, _)| *name == part.name) {
        let [old, new] = ["round(sum)".into(), format!("round(sum, {places})")];
        logs.tell(Step::Edit { file: "src/cart/totals.js".into(), old, new }, since)?;
    }
    let mut has_a_question = part.habit == Habit::Wonders;
    let mut last_finished = Timestamp::now();
    loop {
        let helps_itself = part.habit != Habit::Dawdles || Timestamp::now() > last_finished + DAWDLING;
        let Some(bead) = queue.claim(part, helps_itself).await? else {
            logs.announce(Activity::Idle, since)?;
            pause(2..4).await;
            continue;
        };
        logs.show_status(&arguments.root).await?;
        terminal.say(format!("\x1b[1mWork on {}: {}\x1b[m", bead.id, bead.title));
        logs.tell(Step::Prompt(format!("Work on {}: {}", bead.id, bead.title)), since)?;
        logs.record_call(&queue.command(&format!("update {} --status in_progress", bead.id)), "", since)?;
        if part.habit == Habit::Asks {
            let call = logs.start_call(RISKY_COMMAND, since + Duration::from_secs(1))?;
            terminal.change(|display| display.asking = Some(RISKY_COMMAND));
            logs.announce(Activity::AskingPermission, since)?;
            while terminal.look().asking.is_some() {
                tokio::time::sleep(GLANCE).await;
            }
            logs.end_call(&call, "", false, Timestamp::now())?;
        }
        if std::mem::take(&mut has_a_question) {
            ask_in_words(&terminal, &mut logs, since + Duration::from_secs(2)).await?;
        }
        terminal.change(|display| (display.is_working, display.heard) = (true, None));
        logs.announce(Activity::WorkingOn(&bead.id), Timestamp::now())?;
        if part.habit == Habit::Crashes {
            bail!("the connection to the model was reset");
        }
        for step in (0..fastrand::u8(4..24)).take_while(|_| terminal.look().is_working) {
            let (command, output, words) = any_command();
            if step % 3 == 0 {
                logs.tell(Step::Say(words.into()), Timestamp::now())?;
            }
            terminal.say(format!("Bash({command})"));
            let call = logs.start_call(command, Timestamp::now())?;
            let failed = command == "cargo test" && fastrand::bool();
            tokio::time::sleep(Duration::from_millis(fastrand::u64(1_500..5_000))).await;
            logs.end_call(&call, if failed { FAILED_TESTS } else { output }, failed, Timestamp::now())?;
            terminal.show_result(failed);
        }
        if terminal.look().is_working {
            logs.record_call(&queue.command(&format!("close {}", bead.id)), "", Timestamp::now())?;
            logs.tell(
                Step::Say(format!("I have closed {}, **{}**. The tests pass.", bead.id, bead.title)),
                Timestamp::now(),
            )?;
            queue.close(&bead.id).await?;
            terminal.change(|display| display.is_working = false);
        } else {
            logs.announce(Activity::Idle, Timestamp::now())?;
            // As a real one does, it waits to be told. Nobody may come, so not for ever.
            let gives_up = Timestamp::now() + LONGEST_WAIT;
            while terminal.look().heard.take().is_none() && Timestamp::now() < gives_up {
                tokio::time::sleep(GLANCE).await;
            }
        }
        since = Timestamp::now();
        last_finished = since;
    }
}

async fn ask_in_words(terminal: &Terminal, logs: &mut Logs, at: Timestamp) -> Result<()> {
    terminal.say(QUESTION.replace("**", ""));
    logs.tell(Step::Say(QUESTION.into()), at)?;
    logs.announce(Activity::Idle, at)?;
    loop {
        let heard = terminal.look().heard.take();
        match heard {
            Some(reply) => return logs.tell(Step::Prompt(reply), Timestamp::now()),
            None => tokio::time::sleep(GLANCE).await,
        }
    }
}

fn any_command() -> (&'static str, &'static str, &'static str) {
    COMMANDS[fastrand::usize(..COMMANDS.len())]
}

async fn pause(seconds: Range<u64>) {
    tokio::time::sleep(Duration::from_secs(fastrand::u64(seconds))).await;
}
