//! Asks the person at the terminal, and hears when they interrupt.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::output;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Store,
    Edit,
    SendBack,
    Discard,
    Later,
}

pub struct Terminal {
    interrupt: Signal,
    terminate: Signal,
}

impl Terminal {
    pub fn new() -> io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn interrupted(&mut self) {
        tokio::select! { _ = self.interrupt.recv() => {}, _ = self.terminate.recv() => {} }
    }

    /// `None` if the input ends. An interruption is an error, since the read goes on and would take the next answer.
    pub async fn ask(&mut self, kind: &str, question: &str) -> io::Result<Option<String>> {
        output::tell(kind, &question);
        let reading = forge_host::blocking(|| io::stdin().lines().next().transpose());
        tokio::select! {
            line = reading => line,
            () = self.interrupted() => Err(io::Error::new(io::ErrorKind::Interrupted, "Nothing was stored")),
        }
    }

    pub async fn choose(&mut self) -> io::Result<Choice> {
        loop {
            let answer = self.ask("confirm", "Store this? [y]es, [e]dit, send [b]ack, [n]o, or [L]ater").await?;
            return Ok(match answer.unwrap_or_default().trim().to_ascii_lowercase().as_str() {
                "y" | "yes" => Choice::Store,
                "e" | "edit" => Choice::Edit,
                "b" | "back" | "send back" => Choice::SendBack,
                "n" | "no" => Choice::Discard,
                "" | "l" | "later" => Choice::Later,
                _ => continue,
            });
        }
    }
}
