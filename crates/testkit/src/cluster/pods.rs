//! What the stand-in holds.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::exec::Connection;
use crate::Scratch;

pub const NAMESPACE: &str = "agents";

#[derive(Default)]
pub struct State {
    pub pods: BTreeMap<String, Pod>,
    pub is_failing: bool,
    pub has_stopped: bool,
}

pub struct Pod {
    pub phase: String,
    labels: BTreeMap<String, String>,
    variables: Vec<(&'static str, String)>,
    home: PathBuf,
    /// A process is reaped only after it has left this list, so no id here can be another's.
    execs: Vec<(Pid, Arc<Connection>)>,
}

impl Pod {
    pub fn new(labels: &[(&str, &str)], scratch: &Scratch) -> Self {
        Self {
            phase: "Running".into(),
            labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            variables: scratch.variables(),
            home: scratch.path("home"),
            execs: Vec::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.phase == "Running"
    }

    /// Knows `key`, `key=value` and `key!=value`, joined by commas.
    pub fn matches(&self, selector: &str) -> bool {
        let has = |key: &str, value: &str| self.labels.get(key).is_some_and(|own| own == value);
        selector.split_terminator(',').all(|term| {
            if let Some((key, value)) = term.split_once("!=") {
                !has(key, value)
            } else if let Some((key, value)) = term.split_once('=') {
                has(key, value.trim_start_matches('='))
            } else {
                self.labels.contains_key(term)
            }
        })
    }

    pub fn to_json(&self, name: &str) -> Value {
        let ready = if self.is_running() { "True" } else { "False" };
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": NAMESPACE, "labels": self.labels},
            "spec": {"containers": [{"name": "worker", "image": "stand-in"}]},
            "status": {"phase": self.phase, "conditions": [{"type": "Ready", "status": ready}]},
        })
    }

    pub fn spawn(&mut self, words: &[&str], input: Stdio, connection: &Arc<Connection>) -> io::Result<Child> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.variables.clone()).current_dir(&self.home);
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let child = command.spawn()?;
        self.execs.push((Pid::from_child(&child), Arc::clone(connection)));
        Ok(child)
    }

    pub fn forget(&mut self, process: Pid) {
        self.execs.retain(|(own, _)| *own != process);
    }

    pub fn connections(&self) -> Vec<Arc<Connection>> {
        self.execs.iter().map(|(_, connection)| Arc::clone(connection)).collect()
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        for (process, _) in &self.execs {
            // It may have ended already.
            let _ = kill_process_group(*process, Signal::KILL);
        }
    }
}
