//! A scripted worker's screen. It looks enough like an agent's for FORGE to read it, and takes the same keys.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::termios::{self, OptionalActions};

const OPTIONS: [&str; 2] = ["Yes", "No"];

#[derive(Debug, Default)]
pub struct Display {
    /// The agent's own sign for its input box.
    cursor: char,
    /// The lines that have yet to be drawn.
    log: Vec<String>,
    /// How many rows of the last drawing lie under the log, to be drawn over.
    rows_below: usize,
    draft: String,
    is_pasting: bool,
    /// An interruption clears it.
    pub is_working: bool,
    /// A command that needs permission. An answer clears it.
    pub asking: Option<&'static str>,
    /// A message that has come.
    pub heard: Option<String>,
    selected: usize,
}

#[derive(Clone)]
pub struct Terminal(Arc<Mutex<Display>>);

impl Terminal {
    pub fn open(cursor: char) -> io::Result<Self> {
        let mut modes = termios::tcgetattr(io::stdin())?;
        modes.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
        let terminal = Self(Arc::new(Mutex::new(Display { cursor, ..Display::default() })));
        let keyboard = terminal.clone();
        std::thread::spawn(move || {
            let mut keys = [0; 4096];
            while let Ok(count @ 1..) = io::stdin().read(&mut keys) {
                keyboard.change(|display| display.take(&String::from_utf8_lossy(&keys[..count])));
            }
        });
        Ok(terminal)
    }

    pub fn look(&self) -> MutexGuard<'_, Display> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change(&self, change: impl FnOnce(&mut Display)) {
        let mut display = self.look();
        change(&mut display);
        // Its pane has gone, and it is about to be killed.
        let _ = io::stdout().write_all(display.drawn().as_bytes()).and_then(|()| io::stdout().flush());
    }

    pub fn say(&self, line: String) {
        self.change(|display| display.log.push(format!("\x1b[36m•\x1b[m {line}")));
    }

    pub fn show_result(&self, failed: bool) {
        let result = if failed { "\x1b[31mExit code 1" } else { "\x1b[32mDone" };
        self.change(|display| display.log.push(format!("  └  {result}\x1b[m")));
    }
}

impl Display {
    fn take(&mut self, keys: &str) {
        match (keys, self.asking) {
            ("\x1b[A" | "\x1b[B", Some(_)) => self.selected = (self.selected + 1) % OPTIONS.len(),
            ("\r", Some(_)) => {
                self.log.push(format!("• You answered {}", OPTIONS[std::mem::take(&mut self.selected)]));
                self.asking = None;
            }
            (_, Some(_)) => {}
            ("\x1b", None) => self.is_working = false,
            ("\r", None) if !self.is_pasting => {
                self.heard = Some(self.draft.clone());
                self.log.push(format!("• Noted: {:.100}", std::mem::take(&mut self.draft)));
            }
            // Arrows and other keys that are not text.
            (key, None) if !self.is_pasting && key.starts_with(char::is_control) && !key.contains("\x1b[200~") => {}
            (text, None) => {
                self.is_pasting = (self.is_pasting || text.contains("\x1b[200~")) && !text.contains("\x1b[201~");
                self.draft += &text.replace("\x1b[200~", "").replace("\x1b[201~", "").replace(char::is_control, " ");
            }
        }
    }

    fn drawn(&mut self) -> String {
        let rule = format!("\x1b[90m{}\x1b[m", "─".repeat(100));
        let option =
            |(index, words)| format!(" {} {}. {words}", if index == self.selected { '❯' } else { ' ' }, index + 1);
        let bottom = match self.asking {
            Some(command) => {
                let options: Vec<String> = OPTIONS.into_iter().enumerate().map(option).collect();
                format!(" Bash command\n {command}\n\n Do you want to proceed?\n{}", options.join("\n"))
            }
            None => format!(
                "{} {:.70}\n{rule}\n{}",
                self.cursor,
                self.draft,
                if self.is_working { "  working · esc to interrupt" } else { "" }
            ),
        };
        let below = format!("\n{rule}\n{bottom}");
        let up = "\x1b[A".repeat(std::mem::replace(&mut self.rows_below, below.matches('\n').count()));
        let new: String = self.log.drain(..).map(|line| line + "\n").collect();
        format!("\x1b[?2004h{up}\r\x1b[J{new}{below}").replace('\n', "\r\n")
    }
}
