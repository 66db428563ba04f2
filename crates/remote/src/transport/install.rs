//! Puts FORGE on an SSH host.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, Variables};
use forge_model::action::Refusal;
use forge_model::format::bytes;
use forge_model::refuse;
use forge_settings::{HostSetting, HostWay};

use super::failure::{Failure, last_words};
use super::route::{OWN_FOLDER, Route, remote_path, ssh};
use super::trial::try_host;

const LIMITS: Limits = Limits { deadline: Duration::from_mins(20), output_bytes: MIB };
const SYSTEM_MARKER: &str = "forge-system ";

/// It writes beside the old file, which may be running, and takes its place only once the new one is whole and runs.
const SCRIPT: &str = r#"mkdir -p "$(dirname "$1")" && cat > "$1.new" && test $(wc -c < "$1.new") -eq "$2" && chmod 755 "$1.new" && "$1.new" --version && mv -f "$1.new" "$1" || { rm -f "$1.new"; exit 1; }"#;

/// An upload that has been planned.
#[derive(Debug)]
pub struct Installation {
    route: Route,
    destination: String,
    binary: PathBuf,
    size: u64,
    target: String,
}

impl Installation {
    /// `other` is a binary that a person has chosen in place of this program's `own`.
    pub async fn plan(
        setting: &HostSetting,
        own: &Path,
        other: Option<&Path>,
        variables: &Variables,
    ) -> Result<Self, Refusal> {
        let name = &setting.name;
        let destination = match &setting.way {
            HostWay::Ssh(destination) => destination.clone(),
            HostWay::Kubectl(_) => {
                refuse!("The pods of {name} get FORGE from their image; build that with deploy/Containerfile")
            }
            HostWay::Command(..) => refuse!("FORGE uploads only over SSH; put it where the command of {name} finds it"),
        };
        let binary = other.unwrap_or(own).to_owned();
        let size = match binary.metadata() {
            Ok(facts) if facts.is_file() => facts.len(),
            Ok(_) => refuse!("{} is not a file", binary.display()),
            Err(error) => refuse!("{} cannot be read: {}", binary.display(), files::describe(&error)),
        };
        let target = setting.forge.clone().unwrap_or_else(|| format!("~/{OWN_FOLDER}/forge"));
        let planned = Self { route: Route { setting: setting.clone(), pod: None }, destination, binary, size, target };
        let asked = format!("echo; echo {SYSTEM_MARKER}`uname -sm`");
        let printed = planned.run(&asked, Stdio::null(), variables).await?;
        let Some(system) = printed.lines().find_map(|line| line.strip_prefix(SYSTEM_MARKER)) else {
            refuse!("{name} does not say what system it has. {}", last_words(&printed));
        };
        if other.is_none() && !is_this_system(system) {
            let own = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
            refuse!(
                "{name} is {}, and this FORGE is for {own}; give --from a FORGE that was built for it",
                last_words(system)
            );
        }
        Ok(planned)
    }

    pub fn step(&self) -> String {
        format!("Upload {} ({}) to {} on {}", self.binary.display(), bytes(self.size), self.target, self.destination)
    }

    /// Says what answers afterwards.
    pub async fn carry_out(&self, variables: &Variables) -> Result<String, Refusal> {
        let binary = File::open(&self.binary)
            .or_else(|error| refuse!("{} cannot be read: {}", self.binary.display(), files::describe(&error)))?;
        let line = format!("sh -c '{SCRIPT}' install {} {}", remote_path(&self.target), self.size);
        self.run(&line, binary.into(), variables).await.map_err(|cause| cause.so("what was there is as it was"))?;
        let answer = try_host(&self.route.setting, variables).await;
        answer.or_else(|failure| refuse!("It is uploaded, but does not answer. {}", failure.sentence))
    }

    async fn run(&self, line: &str, input: Stdio, variables: &Variables) -> Result<String, Refusal> {
        let mut command = ssh(&self.destination, line, variables).map_err(Refusal::new)?;
        let output = process::run_with_input(&mut command, input, LIMITS).await.map_err(Refusal::new)?;
        match output.status.code() {
            Some(0) => Ok(files::decode(output.stdout)),
            Some(1) => refuse!("It cannot be written or cannot run there: {}", last_words(&output.stderr)),
            status => refuse!("{}", Failure::of_an_early_end(&self.route, status, &output.stderr).sentence),
        }
    }
}

/// `system` is what `uname -sm` prints.
fn is_this_system(system: &str) -> bool {
    let words = system.trim().to_lowercase().replace("darwin", "macos").replace("arm64", "aarch64");
    words == format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)
}
