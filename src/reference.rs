//! `forge completions` and `forge manual`, both made from the command line's own definition.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::CommandLine;

pub fn completions(shell: Shell) -> anyhow::Result<()> {
    let own_path = std::env::args_os().next().unwrap_or_default();
    let mut script = Vec::new();
    let name = Path::new(&own_path).file_name().and_then(|name| name.to_str()).unwrap_or("forge");
    clap_complete::generate(shell, &mut public_commands(), name, &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn manual(folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(public_commands(), folder))
        .with_context(|| format!("the pages cannot be written in {}", folder.display()))
}

/// clap's completions would offer the hidden ones too.
fn public_commands() -> clap::Command {
    let all = CommandLine::command();
    clap::Command::new("forge")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
}
