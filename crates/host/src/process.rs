//! Child processes that cannot hang FORGE, flood it or be left behind.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::files::{self, MIB};

const STDERR_LIMIT: u64 = MIB;

/// Environment variables. They are passed around as a value, so that the demo and the tests can give their own.
#[derive(Clone, Default)]
pub struct Variables(Arc<[(OsString, OsString)]>);

impl Variables {
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// A variable's value. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| &**value).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.without(&[name]).iter().chain([(name.as_ref(), value.as_ref())]).collect()
    }

    pub fn without(&self, names: &[&str]) -> Self {
        self.iter().filter(|(name, _)| names.iter().all(|unwanted| name != unwanted)).collect()
    }

    /// Where `program` is on `PATH`. Relative entries are ignored: they would run programs out of a workspace.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.get("PATH")?).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(program)).find(|path| is_executable(path))
    }

    /// A command for a program on `PATH`, with exactly these variables.
    pub fn command(&self, program: &str) -> Result<Command, RunError> {
        let path = self.find(program).ok_or_else(|| RunError::NotInstalled { program: program.into() })?;
        Ok(self.command_at(&path))
    }

    pub fn command_at(&self, path: &Path) -> Command {
        let mut command = Command::new(path);
        command.env_clear().envs(self.iter());
        command
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl std::fmt::Debug for Variables {
    /// Names only: the values can be credentials.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// How long a child may run, and how much it may print.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub deadline: Duration,
    pub output_bytes: u64,
}

/// How a child ended, and what it printed.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    /// Why the program says it failed, in one line.
    pub fn complaint(&self) -> String {
        let mut lines = self.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let line = lines.clone().find(|line| line.starts_with("Error")).or_else(|| lines.next());
        line.map_or_else(|| format!("it ended with {}", self.status), |line| line.chars().take(300).collect())
    }
}

/// Why a child gave no [`Output`].
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{program} is not installed, or not on PATH")]
    NotInstalled { program: String },
    #[error("{program} did not answer within {} s", deadline.as_secs())]
    TimedOut { program: String, deadline: Duration },
    #[error("{program} printed more than {} MiB", limit / MIB)]
    TooMuchOutput { program: String, limit: u64 },
    #[error("{program} could not be run: {}", files::describe(source))]
    Io { program: String, source: io::Error },
}

/// Runs a command with no input. Past a limit, or if the future is dropped, it is killed with all its children.
pub async fn run(command: &mut Command, limits: Limits) -> Result<Output, RunError> {
    run_with_input(command, Stdio::null(), limits).await
}

pub async fn run_with_input(command: &mut Command, input: Stdio, limits: Limits) -> Result<Output, RunError> {
    let program = name_of(command);
    let io_error = |source| RunError::Io { program: program.clone(), source };
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let mut child = command.spawn().map_err(io_error)?;
    let mut group = Group::led_by(&child);

    let read = async |pipe: Option<Box<dyn AsyncRead + Send + Unpin>>, limit: u64| {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            pipe.take(limit + 1).read_to_end(&mut bytes).await.map_err(io_error)?;
        }
        if bytes.len() as u64 > limit {
            Err(RunError::TooMuchOutput { program: program.clone(), limit })
        } else {
            Ok(bytes)
        }
    };
    let finish = async {
        let stdout = read(child.stdout.take().map(|pipe| Box::new(pipe) as _), limits.output_bytes);
        let stderr = read(child.stderr.take().map(|pipe| Box::new(pipe) as _), STDERR_LIMIT);
        let (stdout, stderr) = tokio::try_join!(stdout, stderr)?;
        let status = child.wait().await.map_err(io_error)?;
        Ok(Output { status, stdout, stderr: files::decode(stderr) })
    };
    let timed_out = |_| RunError::TimedOut { program: program.clone(), deadline: limits.deadline };
    let output = tokio::time::timeout(limits.deadline, finish).await.map_err(timed_out)??;
    group.0 = None;
    Ok(output)
}

/// What a program that starts others printed.
#[derive(Debug)]
pub struct Launched {
    /// `None` if it was killed at its deadline.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Like [`run`], for a program whose children are to outlive it. They may keep its output open, so that goes to files.
pub async fn launch(command: &mut Command, limits: Limits) -> Result<Launched, RunError> {
    let program = name_of(command);
    let io_error = |source| RunError::Io { program: program.clone(), source };
    let stdout = tempfile::tempfile().map_err(io_error)?;
    let stderr = tempfile::tempfile().map_err(io_error)?;
    command.stdout(stdout.try_clone().map_err(io_error)?).stderr(stderr.try_clone().map_err(io_error)?);
    let mut child = command.stdin(Stdio::null()).process_group(0).kill_on_drop(true).spawn().map_err(io_error)?;
    let mut group = Group::led_by(&child);
    let size = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
    let flood = async {
        while size(&stdout).max(size(&stderr)) <= limits.output_bytes {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let status = tokio::select! {
        ended = tokio::time::timeout(limits.deadline, child.wait()) => ended.ok().transpose().map_err(io_error)?,
        () = flood => return Err(RunError::TooMuchOutput { program, limit: limits.output_bytes }),
    };
    if status.is_some() {
        group.0 = None;
    }
    let read = |file: &File| {
        let mut bytes = vec![0; size(file).min(limits.output_bytes) as usize];
        file.read_exact_at(&mut bytes, 0).map(|()| bytes).map_err(io_error)
    };
    Ok(Launched { status, stdout: read(&stdout)?, stderr: files::decode(read(&stderr)?) })
}

/// A program that is talked to through pipes. Dropping this kills it with all its children.
pub struct Talk {
    child: Child,
    errors: File,
    _group: Group,
}

pub fn talk(command: &mut Command) -> io::Result<(Talk, ChildStdin, ChildStdout)> {
    let errors = tempfile::tempfile()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((Talk { _group: Group::led_by(&child), child, errors }, input, output))
}

impl Talk {
    /// Why it has closed its output.
    pub async fn complaint(&mut self) -> String {
        let Ok(Ok(status)) = tokio::time::timeout(Duration::from_secs(2), self.child.wait()).await else {
            return "its output cannot be read".into();
        };
        let mut start = vec![0; 4_096];
        let length = self.errors.read_at(&mut start, 0).unwrap_or_default();
        start.truncate(length);
        Output { status, stdout: Vec::new(), stderr: files::decode(start) }.complaint()
    }
}

fn name_of(command: &Command) -> String {
    Path::new(command.as_std().get_program()).file_name().unwrap_or_default().display().to_string()
}

/// Kills a process group when dropped.
#[derive(Debug)]
pub struct Group(Option<Pid>);

impl Group {
    pub fn led_by(child: &Child) -> Self {
        Self(child.id().and_then(|pid| Pid::from_raw(pid.try_into().ok()?)))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            // It fails only if the group has already gone.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// One that has already gone counts as killed.
pub fn kill(pid: u32) -> io::Result<()> {
    match pid.try_into().ok().and_then(Pid::from_raw).map(|pid| rustix::process::kill_process(pid, Signal::KILL)) {
        Some(Err(cause)) if cause != rustix::io::Errno::SRCH => Err(cause.into()),
        _ => Ok(()),
    }
}

/// Whether a process with this id exists, whoever owns it.
pub fn exists(pid: u32) -> bool {
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, deadline: Duration) -> Result<Output, RunError> {
        let variables: Variables = [("PATH", "/usr/bin:/bin"), ("WORD", "hello")].into_iter().collect();
        run(variables.command("sh")?.args(["-c", script]), Limits { deadline, output_bytes: MIB }).await
    }

    #[tokio::test]
    async fn a_child_gets_only_the_given_variables() {
        let output = shell("echo $WORD$HOME; echo; echo Error: no >&2; exit 3", Duration::from_secs(60)).await.unwrap();
        assert_eq!((output.stdout.trim_ascii(), output.status.code()), (&b"hello"[..], Some(3)));
        assert_eq!(output.complaint(), "Error: no");
    }

    #[tokio::test]
    async fn a_deadline_kills_grandchildren_too() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("pid");
        let error = shell(&format!("sleep 600 & echo $! > {}; wait", lock.display()), Duration::from_secs(2)).await;
        assert_eq!(error.unwrap_err().to_string(), "sh did not answer within 2 s");
        let pid = std::fs::read_to_string(lock).unwrap();
        let state = format!("while ps -o stat= -p {} | grep -qv Z; do sleep 0.1; done", pid.trim());
        assert!(shell(&state, Duration::from_secs(30)).await.unwrap().status.success());
    }

    #[tokio::test]
    async fn endless_output_is_cut_off() {
        let error = shell("yes", Duration::from_secs(60)).await.unwrap_err();
        assert_eq!(error.to_string(), "sh printed more than 1 MiB");
    }

    #[test]
    fn a_missing_program_is_named() {
        assert_eq!(Variables::default().command("bd").unwrap_err().to_string(), "bd is not installed, or not on PATH");
    }
}
