//! A running FORGE server, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::Agent;

use crate::eventually;

/// The server is killed when this is dropped.
pub struct Served {
    child: Child,
    client: Agent,
    /// As it was printed, with the token.
    pub link: String,
}

impl Served {
    /// `command` must end in FORGE's own path and arguments, and become that process.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.args(["--no-open", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
        let greeting = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().expect("it printed no link");
        let link = greeting.unwrap().rsplit(' ').next().unwrap().into();
        Self { child, client: Agent::config_builder().proxy(None).build().into(), link }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub fn open(&self, path: &str) -> impl BufRead + Send + use<> {
        let (origin, token) = self.link.split_once("/?token=").unwrap();
        let request = self.client.get(format!("{origin}{path}")).header("authorization", format!("Bearer {token}"));
        BufReader::new(request.call().unwrap().into_body().into_reader())
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        std::io::read_to_string(self.open(path)).unwrap()
    }

    /// A listing under `/api/v1/`.
    #[track_caller]
    pub fn json(&self, listing: &str) -> Value {
        serde_json::from_str(&self.text(&format!("/api/v1/{listing}"))).unwrap()
    }

    /// As [`Self::json`], for whoever has this token.
    #[track_caller]
    pub fn json_as(&self, token: &str, listing: &str) -> Value {
        let request = self.client.get(self.api(listing)).header("authorization", format!("Bearer {token}"));
        serde_json::from_reader(request.call().unwrap().into_body().into_reader()).unwrap()
    }

    /// Gives the status too, and takes none for a failure.
    #[track_caller]
    pub fn post_as(&self, token: &str, route: &str, body: &Value) -> (u16, Value) {
        let request = self.client.post(self.api(route)).header("authorization", format!("Bearer {token}"));
        let request = request.config().http_status_as_error(false).build().content_type("application/json");
        let response = request.send(body.to_string()).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.into_body().into_reader()).unwrap())
    }

    fn api(&self, route: &str) -> String {
        format!("{}/api/v1/{route}", self.link.split_once("/?token=").unwrap().0)
    }

    /// Asks it to stop, as a service manager does.
    pub fn stop(&mut self) -> ExitStatus {
        signal(self.pid(), Signal::TERM);
        eventually("the server has ended", || self.child.try_wait().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Only for a process that the test has started.
pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}
