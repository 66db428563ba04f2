//! The demo's folder, which holds everything that it makes.

use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use forge_host::process::Variables;
use forge_settings::Environment;

pub const FOLDER_PREFIX: &str = "forge-demo-";
/// Waits for its input to close, which happens however the demo ends, `kill -9` included.
/// A worker or a run may write once more as it is ended, so the folder is removed until it stays away.
const JANITOR: &str = r#"read -r _
    for socket in "$1"/tmux.sock "$1"/*/tmux.sock; do tmux -S "$socket" kill-server; done
    for _ in 1 2 3 4 5 6 7 8 9 10; do rm -rf "$1"; sleep 0.3; [ -e "$1" ] || break; done"#;

pub struct Scratch {
    root: PathBuf,
    janitor: Child,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix(FOLDER_PREFIX).permissions(fs::Permissions::from_mode(0o700)).tempdir()?;
        let root = folder.path().canonicalize()?;
        let mut janitor = Command::new("/bin/sh");
        janitor
            .args(["-c", JANITOR, "janitor"])
            .arg(&root)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let path =
            env::var_os("PATH").into_iter().chain(["/usr/bin:/bin".into()]).collect::<Vec<_>>().join(":".as_ref());
        // In a group of its own, so that Ctrl-C does not reach it.
        let janitor = janitor.env("PATH", path).process_group(0).spawn()?;
        let _ = folder.keep();
        Ok(Self { root, janitor })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Nothing of the user's but a few programs, the time zone and the language. Their own br or bd must not be found.
    pub fn environment(&self) -> anyhow::Result<Environment> {
        let programs = self.root.join("bin");
        fs::create_dir(&programs)?;
        for name in ["tmux", "git", "sh", "sleep", "cat", "sed", "tr"] {
            if let Some(program) = Variables::of_this_process().find(name) {
                symlink(program, programs.join(name))?;
            }
        }
        if let Some(kept) = env::var_os("FORGE_DEMO_HOME") {
            fs::create_dir_all(home(&self.root))?;
            symlink(kept, home(&self.root).join(".forge"))?;
        }
        environment(&self.root, "you")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first.
        let _ = self.janitor.wait();
    }
}

pub fn environment(root: &Path, actor: &str) -> anyhow::Result<Environment> {
    let kept = ["TZ", "LANG"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let own = [("HOME", home(root)), ("PATH", root.join("bin")), ("FORGE_TMUX_SOCKET", root.join("tmux.sock"))];
    let variables =
        kept.chain(own.map(|(name, path)| (name, OsString::from(path)))).chain([("FORGE_ACTOR", actor.into())]);
    Ok(Environment::new(variables.collect(), projects(root))?)
}

pub fn link_to_this_program(root: &Path, name: &str) -> io::Result<PathBuf> {
    let link = root.join(name);
    if !link.exists() {
        symlink(env::current_exe()?, &link)?;
    }
    Ok(link)
}

pub fn home(root: &Path) -> PathBuf {
    root.join("home")
}

pub fn projects(root: &Path) -> PathBuf {
    home(root).join("code")
}

pub fn write_script(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, text)?;
    fs::set_permissions(file, fs::Permissions::from_mode(0o755))
}
