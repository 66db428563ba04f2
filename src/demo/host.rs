//! The demo's second machine: another home and tmux server, which a real `forge peer` serves.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use forge_settings::{Environment, HostEntry};

use super::scratch;

const NAME: &str = "big";
const LINK: &str = "to-big";

/// It has the same layout as the demo's own.
pub fn root(demos_root: &Path) -> PathBuf {
    demos_root.join(NAME)
}

pub fn add(demos_root: &Path, hub: &Environment) -> Result<()> {
    let root = root(demos_root);
    fs::create_dir_all(scratch::projects(&root))?;
    symlink(demos_root.join("bin"), root.join("bin"))?;
    let script = format!(
        "#!/bin/sh\nroot=${{HOME%/home}}/{NAME}\n\
         HOME=$root/home FORGE_TMUX_SOCKET=$root/tmux.sock exec \"$root/claude\" peer\n"
    );
    scratch::write_script(&root.join("bin").join(LINK), &script)?;
    let entry = HostEntry {
        name: NAME.into(),
        command: Some(vec![LINK.into()]),
        workspaces: Some(vec!["~/code".into()]),
        ..HostEntry::default()
    };
    Ok(hub.change_added_hosts(|entries| *entries = vec![entry])?)
}
