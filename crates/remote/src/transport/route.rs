//! The command that reaches one host.

use forge_host::process::{RunError, Variables};
use forge_model::ids::HostName;
use forge_settings::{HostSetting, HostWay, Pods};
use tokio::process::Command;

/// On the command line these come before the user's own SSH settings, of which all others apply.
const SSH_OPTIONS: [&str; 11] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=3",
    // A stale shared connection hangs all that use it.
    "ControlPath=none",
    "RemoteCommand=none",
    // A host gets no way to this machine's keys, screen or ports.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "Tunnel=no",
];

/// Where `forge hosts install` puts FORGE, from the home folder. It is looked in first, so what is installed is what runs.
pub const OWN_FOLDER: &str = ".local/bin";

/// One host, or one pod of a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub setting: HostSetting,
    pub pod: Option<String>,
}

impl Route {
    pub fn name(&self) -> HostName {
        self.pod.as_ref().map_or_else(|| self.setting.name.clone(), |pod| self.setting.name.pod(pod))
    }

    pub fn command(&self, variables: &Variables) -> Result<Command, RunError> {
        let forge = self.setting.forge.as_deref();
        match &self.setting.way {
            HostWay::Ssh(destination) => {
                let usual = format!(r#"env PATH="$HOME/{OWN_FOLDER}:$PATH" forge"#);
                ssh(destination, &format!("{} peer", forge.map_or(usual, remote_path)), variables)
            }
            HostWay::Kubectl(pods) => {
                let mut command = kubectl(pods, variables)?;
                command.args(["exec", "-i"]).args(&self.pod);
                command.args(pods.container.iter().map(|name| format!("--container={name}")));
                command.args(["--", forge.unwrap_or("forge"), "peer"]);
                Ok(command)
            }
            HostWay::Command(program, arguments) => {
                let from_home = program.strip_prefix("~/").zip(variables.get("HOME"));
                let mut command = match from_home {
                    Some((rest, home)) => variables.command_at(&std::path::Path::new(home).join(rest)),
                    None if program.contains('/') => variables.command_at(program.as_ref()),
                    None => variables.command(program)?,
                };
                command.args(arguments);
                Ok(command)
            }
        }
    }
}

/// `line` is for the host's shell.
pub fn ssh(destination: &str, line: &str, variables: &Variables) -> Result<Command, RunError> {
    let mut command = variables.command("ssh")?;
    command.arg("-T").args(SSH_OPTIONS.iter().flat_map(|option| ["-o", option])).args(["--", destination, line]);
    Ok(command)
}

pub fn kubectl(pods: &Pods, variables: &Variables) -> Result<Command, RunError> {
    let mut command = variables.command("kubectl")?;
    command.args(pods.context.iter().flat_map(|name| ["--context", name]));
    command.args(pods.namespace.iter().flat_map(|name| ["--namespace", name]));
    Ok(command)
}

/// As one word for the host's shell, which starts in the home folder.
pub fn remote_path(path: &str) -> String {
    let path = path.strip_prefix("~/").map_or_else(|| path.into(), |rest| format!("./{rest}")).replace('\0', "");
    shlex::try_quote(&path).unwrap_or_default().into()
}
