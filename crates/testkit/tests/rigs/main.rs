//! The rigs for other machines, with plain programs in place of FORGE, and the files in `deploy/`.

#![expect(clippy::unwrap_used, reason = "a failure here is the failure of a test")]

mod cluster;
mod deploy;
mod ssh;

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

/// Starts a command that ends in `cat`, and waits until that answers.
fn start_echo(command: &mut Command) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_echoes(&mut child);
    child
}

fn assert_echoes(child: &mut Child) {
    let mut echo = [0; 5];
    child.stdin.as_mut().unwrap().write_all(b"ping\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut echo).unwrap();
    assert_eq!(&echo, b"ping\n");
}

/// What a command that must fail says.
#[track_caller]
fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?} succeeded");
    String::from_utf8(output.stderr).unwrap()
}
