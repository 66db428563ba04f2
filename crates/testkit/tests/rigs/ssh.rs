use std::fs;

use forge_testkit::{Network, Scratch, SshHost, eventually};

use crate::{assert_echoes, complaint, start_echo};

const OPTIONS: [&str; 5] = ["-T", "-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-oConnectTimeout=2", "--"];

#[test]
fn real_ssh_reaches_hosts_that_are_apart() {
    let hub = Scratch::default();
    let Some(network) = Network::start(&hub) else { return };
    let alpha = network.add_host("alpha");
    let beta = network.add_host("beta");
    let ssh = |host: &SshHost, line: &str| {
        let mut command = hub.command("ssh");
        command.args(OPTIONS).args([host.destination(), line]);
        command
    };
    let said = |host: &SshHost, line: &str| hub.run("", "ssh", &[&OPTIONS[..], &[host.destination(), line]].concat());

    let environment = said(&alpha, "env");
    for (name, value) in alpha.scratch.variables() {
        assert!(environment.lines().any(|line| line == format!("{name}={value}")), "{name} in {environment}");
    }
    assert_eq!(said(&beta, "cat /proc/sys/kernel/hostname"), "beta\n");
    assert_eq!(alpha.run("work", "bash", &["-c", "pwd -P"]).trim(), alpha.scratch.path("work").to_str().unwrap());

    let marker = alpha.scratch.write("marker", "");
    let marker = marker.to_str().unwrap();
    let pane = alpha.tmux(&["new-session", "-d", "-P", "-F", "#{pane_pid}", "tail", "-f", marker]);
    let look = format!("cat /proc/{}/cmdline; true", pane.trim());
    eventually("a login sees the pane", || said(&alpha, &look).contains(marker).then_some(()));
    assert!(!said(&beta, &look).contains(marker));

    beta.print_at_login("Welcome");
    assert_eq!(said(&beta, "echo hello"), "Welcomehello\n");
    beta.forget_key();
    assert!(complaint(&mut ssh(&beta, "true")).contains("Host key verification failed"));
    beta.trust_key();

    let mut echo = start_echo(&mut ssh(&alpha, "cat"));
    alpha.cut();
    complaint(&mut ssh(&alpha, "true"));
    said(&beta, "true");
    alpha.restore();
    assert_echoes(&mut echo);
    assert!(echo.wait().unwrap().success());

    let mut inside = start_echo(&mut alpha.command("cat"));
    drop(alpha);
    eventually("the host's program has ended", || inside.try_wait().unwrap());
    let mut command_lines = fs::read_dir("/proc").unwrap().flat_map(|entry| fs::read(entry?.path().join("cmdline")));
    assert!(!command_lines.any(|line| String::from_utf8_lossy(&line).contains(marker)));
}
