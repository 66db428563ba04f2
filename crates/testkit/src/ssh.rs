//! Hosts with a real sshd, each in namespaces of its own. `ssh-hosts.sh` does the work, for the browser tests too.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use crate::{Scratch, checkout, peer, skip};

/// The hub's side of a network that does not touch this machine's. It lasts until it and all its hosts are dropped.
#[derive(Clone)]
pub struct Network {
    hub: Arc<HubSide>,
}

struct HubSide {
    _namespace: Namespaces,
    folder: tempfile::TempDir,
}

impl Network {
    /// Puts an `ssh` on the hub's `PATH` that reaches the hosts. `None` if the test must be skipped.
    pub fn start(hub: &Scratch) -> Option<Self> {
        peer("FORGE_TEST_SSHD")?;
        if !script("check").output().unwrap().status.success() {
            return skip("the hosts need root, namespaces and veth links");
        }
        let folder = tempfile::Builder::new().prefix("forge-network-").tempdir_in("/tmp").unwrap();
        let namespace = Namespaces::hold(script("hub").arg(folder.path()));
        hub.install("ssh", &folder.path().join("ssh"));
        Some(Self { hub: Arc::new(HubSide { _namespace: namespace, folder }) })
    }

    /// Starts a host whose key the hub knows. A name can be used once.
    pub fn add_host(&self, name: &str) -> SshHost {
        let scratch = Scratch::default();
        let variables = scratch.variables().into_iter().map(|(variable, value)| format!("{variable}={value}"));
        let namespaces = Namespaces::hold(script("host").arg(self.folder()).arg(name).args(variables));
        SshHost { _namespaces: namespaces, scratch, name: name.into(), network: self.clone() }
    }

    fn folder(&self) -> &Path {
        self.hub.folder.path()
    }
}

/// Every process in the host is killed when this is dropped.
pub struct SshHost {
    // First, so that nothing still writes in the scratch folder when that is removed.
    _namespaces: Namespaces,
    /// Its files and its `PATH`. The commands of a `Scratch` run outside the host, so use those below.
    pub scratch: Scratch,
    name: String,
    network: Network,
}

impl SshHost {
    /// What the hub's `ssh` calls it, which is also its host name.
    pub fn destination(&self) -> &str {
        &self.name
    }

    /// As [`Scratch::command`], but inside the host. Killing the child leaves the program running there.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.scratch.command(self.entrance());
        command.arg(self.scratch.path("bin").join(program));
        command
    }

    /// As [`Scratch::run`], but inside the host.
    #[track_caller]
    pub fn run(&self, folder: &str, program: &str, arguments: &[&str]) -> String {
        self.scratch.run(folder, self.entrance().to_str().unwrap(), &[&[program], arguments].concat())
    }

    /// As [`Scratch::tmux`], but a server that this starts is inside the host, and so are its panes.
    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        let socket = self.scratch.path("tmux.sock");
        self.run("", "tmux", &[&["-u", "-f", "/dev/null", "-S", socket.to_str().unwrap()], arguments].concat())
    }

    /// Packets vanish, as when a laptop sleeps. No connection is closed.
    pub fn cut(&self) {
        self.order("cut", &[]);
    }

    pub fn restore(&self) {
        self.order("restore", &[]);
    }

    /// As if nobody had ever connected to it from the hub.
    pub fn forget_key(&self) {
        self.order("forget", &[]);
    }

    pub fn trust_key(&self) {
        self.order("trust", &[]);
    }

    /// Its `.bashrc` then prints exactly this to standard output, before each command.
    pub fn print_at_login(&self, noise: &str) {
        self.order("noise", &[noise]);
    }

    fn entrance(&self) -> PathBuf {
        self.network.folder().join("hosts").join(&self.name).join("enter")
    }

    fn order(&self, verb: &str, arguments: &[&str]) {
        let output = script(verb).arg(self.network.folder()).arg(&self.name).args(arguments).output().unwrap();
        assert!(output.status.success(), "{verb} {}: {}", self.name, String::from_utf8_lossy(&output.stderr));
    }
}

fn script(verb: &str) -> Command {
    let mut command = Command::new(checkout().join("crates/testkit/ssh-hosts.sh"));
    let variables = ["PATH", "FORGE_TEST_SSHD"].map(|name| (name, std::env::var_os(name).unwrap()));
    command.env_clear().envs(variables).arg(verb);
    command
}

/// The script, which keeps its namespaces until its input ends.
struct Namespaces(Child);

impl Namespaces {
    fn hold(script: &mut Command) -> Self {
        let mut held = Self(script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let mut said = String::new();
        BufReader::new(held.0.stdout.as_mut().unwrap()).read_line(&mut said).unwrap();
        assert_eq!(said, "ready\n", "{script:?} failed");
        held
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}
