//! Runs the views' commands. Only asking starts one, so none runs while nobody looks, and all who look share one run.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, RunError, Variables};
use forge_model::Timestamp;
use forge_secrets::mask;
use forge_settings::views::Command;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Past this, those that nobody is looking at are forgotten. Each edit of a command makes another.
const MOST_REMEMBERED: usize = 100;

/// What an asker does while a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Waits,
    /// A page, which asks again when the command has ended.
    TakesTheLatest,
}

#[derive(Debug, Clone)]
pub struct Printed {
    pub rows: Vec<Value>,
    /// Those of all rows, in their order.
    pub fields: Vec<String>,
    pub at: Timestamp,
}

type Outcome = Result<Printed, String>;

#[derive(Debug, Clone, Default)]
struct Progress {
    latest: Option<Outcome>,
    phase: Phase,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Due,
    Running,
    Resting,
}

#[derive(Debug, Default)]
struct Timer {
    progress: watch::Sender<Progress>,
    task: Option<JoinHandle<()>>,
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.task.iter().for_each(JoinHandle::abort);
    }
}

#[derive(Debug)]
pub struct Commands {
    variables: Variables,
    timers: Mutex<HashMap<Command, Timer>>,
    changes: watch::Sender<u64>,
}

impl Commands {
    pub fn new(variables: Variables) -> Self {
        Self { variables, timers: Mutex::default(), changes: watch::Sender::default() }
    }

    /// It rises when a command has ended, and when it is due again, so that whoever is looking asks.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    /// `None` until it has ended once.
    pub async fn output(&self, command: &Command, patience: Patience) -> Option<Outcome> {
        let mut progress = self.start_if_due(command);
        if patience == Patience::Waits {
            progress.wait_for(|progress| progress.phase != Phase::Running).await.ok()?;
        }
        progress.borrow().latest.clone()
    }

    fn start_if_due(&self, command: &Command) -> watch::Receiver<Progress> {
        let mut timers = self.timers.lock().unwrap_or_else(PoisonError::into_inner);
        if timers.len() > MOST_REMEMBERED {
            timers.retain(|other, timer| other == command || timer.progress.borrow().phase != Phase::Due);
        }
        let timer = timers.entry(command.clone()).or_default();
        if timer.progress.borrow().phase == Phase::Due {
            timer.progress.send_modify(|progress| progress.phase = Phase::Running);
            let turn =
                run_and_rest(command.clone(), self.variables.clone(), timer.progress.clone(), self.changes.clone());
            timer.task = Some(tokio::spawn(turn));
        }
        timer.progress.subscribe()
    }
}

async fn run_and_rest(
    command: Command,
    variables: Variables,
    progress: watch::Sender<Progress>,
    changes: watch::Sender<u64>,
) {
    let rows = run(&command, &variables).await;
    progress.send_replace(Progress { latest: Some(rows), phase: Phase::Resting });
    changes.send_modify(|count| *count += 1);
    tokio::time::sleep(command.every).await;
    progress.send_modify(|progress| progress.phase = Phase::Due);
    changes.send_modify(|count| *count += 1);
}

async fn run(command: &Command, variables: &Variables) -> Outcome {
    if !command.folder.is_dir() {
        return Err(format!("There is no folder {}", command.folder.display()));
    }
    let mut shell = variables.command_at("/bin/sh".as_ref());
    shell.args(["-c", &command.line]).current_dir(&command.folder);
    let output = match process::run(&mut shell, Limits { deadline: command.deadline, output_bytes: MIB }).await {
        Ok(output) => output,
        Err(RunError::TimedOut { deadline, .. }) => {
            return Err(format!("The command was stopped after {} s", deadline.as_secs()));
        }
        Err(RunError::TooMuchOutput { .. }) => return Err("The command printed more than 1 MiB".into()),
        Err(cause) => return Err(cause.to_string()),
    };
    if !output.status.success() {
        return Err(format!("The command failed: {}", mask(&output.complaint())));
    }
    rows_in(&files::decode(output.stdout)).map_err(|cause| format!("The command did not print JSON: {cause}"))
}

/// A command's output, for the order of its fields. A [`Value`] sorts them.
#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    List(Vec<IndexMap<String, IgnoredAny>>),
    One(IndexMap<String, IgnoredAny>),
}

/// A list, one value, or a value on each line. A value that is no object is a row with the field `value`.
fn rows_in(text: &str) -> serde_json::Result<Printed> {
    let mut list = Vec::new();
    for printed in Deserializer::from_str(text).into_iter() {
        match printed? {
            Value::Array(rows) => list.extend(rows),
            one => list.push(one),
        }
    }
    let rows = list.into_iter().map(|row| if row.is_object() { row } else { json!({"value": row}) }).collect();
    let mut fields = IndexSet::new();
    for printed in Deserializer::from_str(text).into_iter() {
        match printed {
            Ok(Names::List(rows)) => fields.extend(rows.into_iter().flat_map(IndexMap::into_keys)),
            Ok(Names::One(row)) => fields.extend(row.into_keys()),
            Err(_) => drop(fields.insert("value".into())),
        }
    }
    Ok(Printed { rows, fields: fields.into_iter().collect(), at: Timestamp::now() })
}
