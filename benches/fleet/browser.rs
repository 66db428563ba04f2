//! Has `end2end/bench.mjs` measure in Chromium.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use forge_testkit::Served;
use serde::de::DeserializeOwned;

/// The browser stays open until this is dropped.
pub struct Browser(Child);

impl Browser {
    pub fn start(served: &Served, job: &[&str]) -> Self {
        let mut node = Command::new("node");
        node.arg("end2end/bench.mjs").arg(&served.link).args(job).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(node.spawn().unwrap())
    }

    pub fn answers<T: DeserializeOwned>(&mut self) -> impl Iterator<Item = T> {
        BufReader::new(self.0.stdout.as_mut().unwrap())
            .lines()
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }

    pub fn answer<T: DeserializeOwned>(&mut self) -> T {
        self.answers().next().expect("the browser gave no answer")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes its input, which tells it to end.
        let _ = self.0.wait();
    }
}
