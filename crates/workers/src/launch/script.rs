//! Runs a custom launcher, by the FORGE terminal app's protocol.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits};
use forge_model::action::Refusal;
use forge_model::lenient::Scalar;
use forge_model::refuse;
use serde::Deserialize;

use super::request::{Launch, Launched, Means, Script, last_words};
use crate::tmux::{LAUNCH_BEAD, literal};

const HEADER_BYTES: u64 = 1024;
/// How long its session must last to count as started.
const TRIAL: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    session: Scalar,
    worker_id: Scalar,
    pid: Scalar,
    error: Scalar,
}

impl Script {
    /// Checks that it can be run.
    pub fn at(path: &Path) -> Result<Self, Refusal> {
        let shown = path.display();
        let unreadable =
            |error| Refusal::new(format_args!("The launcher {shown} cannot be read: {}", files::describe(&error)));
        if !path.metadata().map_err(unreadable)?.is_file() {
            refuse!("The launcher {shown} is not a file");
        }
        if !process::is_executable(path) {
            refuse!("The launcher {shown} is not executable; run chmod +x on it");
        }
        let mut header = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut header))
            .map_err(unreadable)?;
        let header = String::from_utf8_lossy(&header);
        let first = header.split('\n').next().unwrap_or_default();
        if first.starts_with("\u{feff}#!") || (first.starts_with("#!") && first.ends_with('\r')) {
            refuse!("The launcher {shown} has Windows line ends or a byte order mark, so the system cannot run it");
        }
        let is_from_init = header.lines().any(|line| line.starts_with('#') && line.contains("forge init"));
        Ok(Self { path: path.into(), is_positional: is_from_init && !header.contains("--model") })
    }

    pub(super) fn words(&self, launch: &Launch) -> Vec<String> {
        let values = [launch.model.clone(), Some(launch.folder.display().to_string()), Some(launch.session.clone())];
        let values =
            values.into_iter().map(Option::unwrap_or_default).chain(launch.bead.iter().map(ToString::to_string));
        let flags = ["--model=", "--workspace=", "--session-name=", "--bead-ref="].into_iter().zip(values);
        let arguments = flags.map(|(flag, value)| if self.is_positional { value } else { format!("{flag}{value}") });
        [self.path.display().to_string()].into_iter().chain(arguments).collect()
    }

    pub(super) async fn run(
        &self,
        launch: &Launch,
        means: Means<'_>,
        sessions_before: &[String],
    ) -> Result<Launched, Refusal> {
        let name = self.path.file_name().unwrap_or_default().display();
        let mut command = means.variables.command_at(&self.path);
        command.args(&self.words(launch)[1..]).current_dir(&launch.folder).envs(launch.variables());
        // So that the script's plain `tmux` reaches the server that FORGE watches.
        command.envs(means.tmux.socket().map(|socket| ("TMUX", format!("{},0,0", socket.display()))));
        let limits = Limits { deadline: means.deadline, output_bytes: MIB };
        let output = process::launch(&mut command, limits).await.map_err(Refusal::new)?;
        let stdout = files::decode(output.stdout);
        let said = last_words(if output.stderr.trim().is_empty() { &stdout } else { &output.stderr });
        let Some(status) = output.status else {
            refuse!("{name} had not finished after {} s, and was stopped{said}", means.deadline.as_secs());
        };
        if !status.success() {
            refuse!("{name} failed ({status}){said}");
        }
        let session = session_in(&stdout).or_else(|cause| refuse!("{name} {cause}{}", last_words(&output.stderr)))?;
        // tmux stores these two as underscores.
        let session = session.unwrap_or_else(|| launch.session.clone()).replace(['.', ':'], "_");
        tokio::time::sleep(TRIAL).await;
        let panes = means.tmux.panes().await.map_err(Refusal::new)?;
        let own: Vec<_> = panes.iter().filter(|pane| pane.session == session).collect();
        let wrong = match own.iter().find(|pane| !pane.dead) {
            _ if sessions_before.contains(&session) => Some("that session was there before"),
            _ if own.is_empty() => Some("tmux has no such session"),
            None => Some("that has already ended"),
            Some(_) => None,
        };
        if let Some(wrong) = wrong {
            refuse!("{name} says that it started {session}, but {wrong}{}", last_words(&output.stderr));
        }
        for (pane, bead) in own.iter().filter_map(|pane| Some((pane.id.target(), launch.bead.as_ref()?))) {
            // A pane that has just gone needs no tag.
            let _ = means.tmux.run(["set", "-p", "-t", &pane, "--", LAUNCH_BEAD, &literal(bead.as_str())]).await;
        }
        Ok(Launched { session, caution: None })
    }
}

/// The session that a launcher says it started, if it names one; or what is wrong with its answer.
fn session_in(stdout: &str) -> Result<Option<String>, String> {
    let Some(json) = stdout.find('{').zip(stdout.rfind('}')).and_then(|(start, end)| stdout.get(start..=end)) else {
        return match stdout.trim() {
            "" => Err("printed nothing; it must print JSON with a pid and a session".into()),
            name if name.contains('\n') => Err(format!("printed no JSON{}", last_words(name))),
            name => Ok(Some(name.into())),
        };
    };
    // The scripts that the terminal app writes can print this bare word as the pid.
    let reply =
        serde_json::from_str::<Reply>(json).or_else(|_| serde_json::from_str(&json.replace(": unknown", ": null")));
    let reply = reply.map_err(|error| format!("printed JSON that cannot be read ({error})"))?;
    match reply.error.into_text() {
        Some(error) => Err(format!("failed{}", last_words(&error))),
        None if reply.pid.whole() == Some(0) => Err("reported no process".into()),
        None => Ok(reply.session.into_text().or(reply.worker_id.into_text())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_launchers_answer_is_understood() {
        for stdout in [
            "Starting…\r\n{\"pid\": 7, \"session\": \"a\", \"worker_id\": \"b\", \"error\": null}\r\n",
            "{\"worker_id\": \"a\", \"pid\": unknown, \"status\": \"spawned\"}\nAttach with tmux.",
            " a\n",
        ] {
            assert_eq!(session_in(stdout), Ok(Some("a".into())), "{stdout}");
        }
        assert_eq!(session_in(r#"{"pid":0,"session":"","error":"No key"}"#), Err("failed: No key".into()));
        assert!(["", "{pid}", r#"{"pid":0,"session":"a"}"#, "} {\nx"].iter().all(|stdout| session_in(stdout).is_err()));
    }

    #[test]
    fn fuzz_an_answer() {
        let good = [
            "Starting…\n{\"pid\":7,\"session\":\"a\",\"error\":null}",
            "{\"worker_id\": \"a\", \"pid\": unknown}",
            "a\n",
        ];
        forge_testkit::fuzz_text(&good, |stdout| assert_ne!(session_in(stdout), Ok(Some(String::new()))));
    }
}
