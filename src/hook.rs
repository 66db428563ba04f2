//! `forge hook`

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use forge_model::action::Action;
use forge_model::live::Topic;
use forge_settings::Environment;

use crate::Folders;
use crate::output::{self, Format};

/// A hook's input can hold a whole prompt or a tool's output.
const INPUT_LIMIT: u64 = 16 << 20;
/// A busy database must not hold up the agent's screen.
const RECORDING_LIMIT: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A shell command that gets the same input, such as your own status line
    #[arg(long, value_name = "CMD", group = "job", allow_hyphen_values = true)]
    then: Option<String>,
    /// Make this Claude Code's status line, in front of any that you have
    #[arg(long, group = "job")]
    install: bool,
    /// Undo that
    #[arg(long, group = "job")]
    uninstall: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Arguments { then, install, uninstall, yes, format }: Arguments) -> anyhow::Result<()> {
    if install || uninstall {
        let session = Folders::default().options()?.look(&[Topic::Workers]).await?;
        return crate::run::confirm(&session, Action::StatusLine { is_wanted: install }, yes, format).await.map(drop);
    }
    // It never fails and prints nothing of its own on stdout, since an agent takes either for an instruction.
    let mut input = Vec::new();
    let read = io::stdin().take(INPUT_LIMIT).read_to_end(&mut input).map(drop);
    let passed_on = read.and_then(|()| then.map_or(Ok(()), |command| pass_on(&command, &input)));
    for problem in [passed_on.map_err(Into::into), record(&input).await].into_iter().filter_map(Result::err) {
        output::tell("warning", &problem);
    }
    Ok(())
}

async fn record(input: &[u8]) -> anyhow::Result<()> {
    let environment = Environment::of_this_process()?;
    Ok(tokio::time::timeout(RECORDING_LIMIT, forge_node::machine::record_hook(&environment, input)).await??)
}

fn pass_on(command: &str, input: &[u8]) -> io::Result<()> {
    let mut shell = Command::new("/bin/sh").args(["-c", command]).stdin(Stdio::piped()).spawn()?;
    // It need not read its input.
    let _ = shell.stdin.take().map(|mut pipe| pipe.write_all(input));
    shell.wait().map(drop)
}
