//! Lets an agent in a sandbox use `forge ask` and `forge task`. It leaves a request in a folder, and its supervisor runs that.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_model::run::guest::{GuestReply, GuestRequest};
use tokio::time::{Instant, sleep};

/// It names the folder, for an agent that needs one.
pub const REQUESTS_VARIABLE: &str = "FORGE_RUN_REQUESTS";
/// What every other agent may run by itself.
const ALLOWED: [&str; 2] = ["ask", "task"];
const POLL: Duration = Duration::from_millis(50);
const PICK_UP_TIMEOUT: Duration = Duration::from_secs(20);

/// Has the supervisor run FORGE with these arguments, prints what that prints, and gives its exit status.
pub async fn forward(folder: &Path, arguments: &[String]) -> io::Result<u8> {
    let stem = folder.join(format!("{:016x}", fastrand::u64(..)));
    files::replace(&stem.with_extension("request"), &serde_json::to_vec(arguments)?)?;
    let deadline = Instant::now() + PICK_UP_TIMEOUT;
    while !stem.with_extension("err").exists() {
        // One that has been taken for a home on another machine waits for that.
        if Instant::now() > deadline && fs::remove_file(stem.with_extension("request")).is_ok() {
            return Err(io::Error::other("the run's attempt has ended, so nothing was done"));
        }
        sleep(POLL).await;
    }
    let mut output = File::open(stem.with_extension("out"))?;
    let mut errors = File::open(stem.with_extension("err"))?;
    loop {
        let status = fs::read_to_string(stem.with_extension("status"));
        io::copy(&mut output, &mut io::stdout())?;
        io::stdout().flush()?;
        io::copy(&mut errors, &mut io::stderr())?;
        match status {
            Ok(status) => return Ok(status.parse().unwrap_or(1)),
            Err(_) => sleep(POLL).await,
        }
    }
}

/// The supervisor's end.
pub(super) struct Requests {
    folder: Option<PathBuf>,
    /// The stems of those that are being run, by process id.
    running: HashMap<u32, PathBuf>,
}

impl Requests {
    pub fn of_this_process() -> Self {
        Self { folder: std::env::var_os(REQUESTS_VARIABLE).map(Into::into), running: HashMap::new() }
    }

    /// Starts each new request. The supervisor waits for the processes.
    pub fn serve(&mut self) {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let new = entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "request"));
        for request in new.collect::<Vec<_>>() {
            match start(&request) {
                Ok(pid) => drop(self.running.insert(pid, request)),
                Err(_) => report(&request, 1),
            }
        }
    }

    pub fn finish(&mut self, pid: u32, status: i32) {
        if let Some(request) = self.running.remove(&pid) {
            report(&request, status);
        }
    }
}

fn start(request: &Path) -> io::Result<u32> {
    let text = files::read_text(request, MIB);
    fs::remove_file(request)?;
    // These must be new files, since the agent could have left links to others.
    let output = files::create_private(&request.with_extension("out"))?;
    let mut errors = files::create_private(&request.with_extension("err"))?;
    let arguments: Vec<String> = serde_json::from_str(&text?)?;
    if !arguments.first().is_some_and(|command| ALLOWED.contains(&command.as_str())) {
        writeln!(errors, "error: only `ask` and `task` are passed on from a sandbox")?;
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // By the name that it was started with, which still holds after an upgrade.
    let mut forge = Command::new(std::env::args_os().next().unwrap_or_default());
    forge.args(arguments).env_remove(REQUESTS_VARIABLE).stdin(Stdio::null()).stdout(output).stderr(errors);
    Ok(forge.spawn()?.id())
}

/// For a guest's agent, whose requests its home runs. They then wait for as long as that takes.
pub(crate) fn take_for_the_home(folder: &Path) {
    for request in files::list(folder).into_iter().filter(|path| path.extension().is_some_and(|end| end == "request")) {
        // Its agent may just have withdrawn it.
        let _ = fs::rename(&request, request.with_extension("taken"));
    }
}

pub(crate) fn waiting_for_the_home(folder: &Path) -> Vec<GuestRequest> {
    let read = |path: PathBuf| {
        let number = u64::from_str_radix(path.file_name()?.to_str()?.strip_suffix(".taken")?, 16).ok()?;
        Some(GuestRequest { number, arguments: serde_json::from_str(&files::read_text(&path, MIB).ok()?).ok()? })
    };
    files::list(folder).into_iter().filter_map(read).collect()
}

/// A reply that has been given before changes nothing.
pub(crate) fn give_the_homes_reply(folder: &Path, reply: &GuestReply) -> io::Result<()> {
    let stem = folder.join(format!("{:016x}", reply.number));
    if !stem.with_extension("taken").exists() {
        return Ok(());
    }
    for (extension, text) in [("out", &reply.output), ("status", &reply.status.to_string()), ("err", &reply.errors)] {
        files::replace(&stem.with_extension(extension), text.as_bytes())?;
    }
    fs::remove_file(stem.with_extension("taken"))
}

/// Another machine's agent gets at its own workspace only.
pub(crate) fn is_allowed_from_a_host(arguments: &[String]) -> bool {
    let names_a_workspace = arguments.iter().any(|word| word == "--workspace" || word.starts_with("--workspace="));
    arguments.first().is_some_and(|command| ALLOWED.contains(&command.as_str())) && !names_a_workspace
}

fn report(request: &Path, status: i32) {
    // If this fails, the agent's command waits until its own time limit.
    let _ = files::replace(&request.with_extension("status"), status.to_string().as_bytes());
}
