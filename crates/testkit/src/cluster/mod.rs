//! A stand-in for a Kubernetes API server, on loopback, with which the real kubectl lists pods and runs commands in them.
//!
//! It has no sign-in, and its pods are no containers: each is only the environment of a [`Scratch`].

mod api;
mod exec;
mod pods;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::json;

use crate::{Scratch, peer};
use pods::{Pod, State};

/// The stand-in stops when this is dropped, and the commands in its pods are killed.
pub struct Cluster {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Cluster {
    pub const CONTEXT: &str = "test";
    /// Every other namespace is empty.
    pub const NAMESPACE: &str = pods::NAMESPACE;

    /// Gives the hub the real kubectl, and a `~/.kube/config`. `None` if the test must be skipped.
    pub fn start(hub: &Scratch) -> Option<Self> {
        hub.install("kubectl", &peer("FORGE_TEST_KUBECTL")?);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": Self::CONTEXT,
            "clusters": [{"name": "stand-in", "cluster": {"server": format!("http://{address}")}}],
            "contexts": [{"name": Self::CONTEXT, "context": {"cluster": "stand-in"}}],
        });
        hub.write("home/.kube/config", config.to_string());

        let state = Arc::default();
        let served = Arc::clone(&state);
        thread::spawn(move || serve(&listener, &served));
        Some(Self { address, state })
    }

    /// A running pod, in place of any other of that name. Its commands start in the scratch's home.
    pub fn add_pod(&self, name: &str, labels: &[(&str, &str)], scratch: &Scratch) {
        self.state().pods.insert(name.into(), Pod::new(labels, scratch));
    }

    /// Kills each command in it, with its process group. A tmux server has left that group, and ends with its scratch.
    pub fn remove_pod(&self, name: &str) {
        self.state().pods.remove(name).expect("there is no such pod");
    }

    /// Such as `Pending`. A pod takes new commands only while it is `Running`.
    pub fn set_phase(&self, name: &str, phase: &str) {
        self.state().pods.get_mut(name).expect("there is no such pod").phase = phase.into();
    }

    /// Closes each WebSocket with no status, as when a kubelet restarts. The commands see the end of their input.
    pub fn close_execs_silently(&self, name: &str) {
        let connections = self.state().pods[name].connections();
        for connection in connections {
            connection.close();
        }
    }

    /// While it fails, each new request gets a 503. Commands that are running go on.
    pub fn set_failing(&self, failing: bool) {
        self.state().is_failing = failing;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // A test that failed while it held the lock must still clean up.
        self.state.clear_poison();
        self.state().pods.clear();
        self.state().has_stopped = true;
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(listener: &TcpListener, state: &Arc<Mutex<State>>) {
    for stream in listener.incoming().flatten() {
        if state.lock().unwrap().has_stopped {
            return;
        }
        let state = Arc::clone(state);
        thread::spawn(move || api::answer(stream, &state));
    }
}
