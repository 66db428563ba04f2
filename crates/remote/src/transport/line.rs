//! One start of a host's command, up to its greeting.

use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use forge_host::files;
use forge_host::process::{Group, Variables};
use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::{Failure, last_words};
use super::route::Route;
use crate::wire::lines::{self, NoGreeting};
use crate::wire::messages::{Greeting, PROTOCOL};

/// Longer than ssh takes to give up, so that its own reason is the one shown.
const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const ERRORS_KEPT: usize = 8 * 1024;

/// A peer that has greeted.
pub struct Line {
    pub greeting: Greeting,
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
    pub program: Program,
}

/// The command that carries a line. Dropping this kills it with all its children.
pub struct Program {
    child: Child,
    errors: Arc<Mutex<Vec<u8>>>,
    reading_errors: AbortOnDropHandle<()>,
    _group: Group,
}

impl Line {
    pub async fn open(route: &Route, variables: &Variables) -> Result<Self, Failure> {
        let mut command = route.command(variables).map_err(Failure::new)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| {
            let program = command.as_std().get_program().display();
            Failure::new(format_args!("{program} could not be run: {}", files::describe(&error)))
        })?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Failure::new("Its command has no pipes"));
        };
        let mut program = Program::new(child, errors);
        let mut output = BufReader::new(output);
        let mut noise = Vec::new();
        let greeted = timeout(GREETING_TIMEOUT, lines::read_greeting(&mut output, &mut noise)).await;
        let noise = files::decode(noise);
        match greeted {
            Ok(Ok(greeting)) if greeting.protocol == PROTOCOL => Ok(Self { greeting, input, output, program }),
            Ok(Ok(greeting)) => Err(Failure::of_another_protocol(route, &greeting)),
            Ok(Err(NoGreeting::TooMuchNoise)) => {
                Err(Failure::new(format_args!("It prints too much before FORGE's greeting: {}", last_words(&noise))))
            }
            Ok(Err(NoGreeting::Ended)) => {
                let (status, errors) = program.end().await;
                Err(Failure::of_an_early_end(route, status, &format!("{noise}\n{errors}")))
            }
            Err(_) => {
                let last = last_words(&format!("{noise}\n{}", program.errors()));
                Err(Failure::new(format_args!("FORGE did not greet within {} s. {last}", GREETING_TIMEOUT.as_secs())))
            }
        }
    }
}

impl Program {
    fn new(child: Child, mut pipe: ChildStderr) -> Self {
        let errors = Arc::new(Mutex::new(Vec::new()));
        let kept = errors.clone();
        let reading = tokio::spawn(async move {
            let mut piece = vec![0; ERRORS_KEPT];
            while let Ok(length @ 1..) = pipe.read(&mut piece).await {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend(&piece[..length]);
                let excess = kept.len().saturating_sub(ERRORS_KEPT);
                kept.drain(..excess);
            }
        });
        Self { _group: Group::led_by(&child), child, errors, reading_errors: AbortOnDropHandle::new(reading) }
    }

    fn errors(&self) -> String {
        files::decode(self.errors.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }

    /// For one that has closed its output: its exit status, and the end of what it has complained of.
    async fn end(&mut self) -> (Option<i32>, String) {
        let (status, _) =
            tokio::join!(timeout(EXIT_TIMEOUT, self.child.wait()), timeout(EXIT_TIMEOUT, &mut self.reading_errors));
        (status.ok().and_then(|status| status.ok()?.code()), self.errors())
    }

    /// A peer never ends by itself, so any end is a lost connection, whatever its status.
    pub async fn lost(mut self) -> Failure {
        match self.end().await {
            (_, errors) if errors.trim().is_empty() => Failure::new("The connection was lost"),
            (_, errors) => Failure::new(format_args!("The connection was lost. {}", last_words(&errors))),
        }
    }
}
