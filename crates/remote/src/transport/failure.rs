//! Says in one sentence why a host does not answer.

use forge_model::format::shorten;
use forge_settings::HostWay;

use super::route::Route;
use crate::wire::messages::{Greeting, VERSION};

const QUOTE_LENGTH: usize = 300;
/// What ssh gives for its own failures, and a shell for a command that it cannot find or cannot run.
const SSH_FAILED: i32 = 255;
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;

/// Why there is no connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub sentence: String,
    /// The host was reached, and lacks only the right FORGE.
    pub needs_forge: bool,
    /// That of its FORGE, if it has said.
    pub version: Option<String>,
}

impl Failure {
    pub(crate) fn new(sentence: impl ToString) -> Self {
        Self { sentence: sentence.to_string(), needs_forge: false, version: None }
    }

    fn lacking_forge(route: &Route, what: &str) -> Self {
        let remedy = match route.setting.way {
            HostWay::Ssh(_) => format!("run `forge hosts install {}`", route.setting.name),
            HostWay::Kubectl(_) => format!("build the pods' image with FORGE {VERSION}"),
            HostWay::Command(..) => format!("its command must run `forge peer` of FORGE {VERSION}"),
        };
        Self { needs_forge: true, ..Self::new(format_args!("{what}; {remedy}")) }
    }

    pub(crate) fn of_another_protocol(route: &Route, greeting: &Greeting) -> Self {
        let version = shorten(&greeting.version, 40);
        let what = format!(
            "It has another version of FORGE, {version} with protocol {}, which this one cannot talk to",
            greeting.protocol
        );
        Self { version: Some(version), ..Self::lacking_forge(route, &what) }
    }

    pub(crate) fn of_its_node(cause: &str) -> Self {
        Self::new(format_args!("FORGE cannot start there: {}", last_words(cause)))
    }

    pub(crate) fn of_nonsense(line: &[u8]) -> Self {
        if line.starts_with(b"{") {
            return Self::new("It sent a message that this version of FORGE cannot read; give it the same version");
        }
        let start = forge_host::files::decode(line[..line.len().min(QUOTE_LENGTH)].into());
        Self::new(format_args!("Something else there prints in the middle of FORGE's messages: {}", last_words(&start)))
    }

    /// For a command that ended with no greeting, given its exit status and all that it printed.
    pub(crate) fn of_an_early_end(route: &Route, status: Option<i32>, printed: &str) -> Self {
        let says = |words: &str| printed.contains(words);
        let last = last_words(printed);
        if let (HostWay::Ssh(destination), Some(SSH_FAILED)) = (&route.setting.way, status) {
            return Self::new(match () {
                () if says("IDENTIFICATION HAS CHANGED") || says("has changed and you have requested") => {
                    format!(
                        "Its host key has changed; find out why, and then mend known_hosts as `ssh {destination}` says"
                    )
                }
                () if says("Host key verification failed") => {
                    format!("Its host key is not known; connect once with `ssh {destination}`, and check the key")
                }
                () if says("Permission denied") => {
                    format!(
                        "It accepts none of your keys, and FORGE types no password; load one with `ssh-add`. {last}"
                    )
                }
                () => format!("SSH cannot reach it. {last}"),
            });
        }
        match status {
            _ if says("the folder peer cannot be read") => {
                Self::lacking_forge(route, "It has an older version of FORGE, which has no `forge peer`")
            }
            _ if says("executable file not found") => Self::lacking_forge(route, "FORGE is not installed there"),
            Some(NOT_FOUND) => {
                Self::lacking_forge(route, &format!("FORGE is not installed there, or was not found ({last})"))
            }
            Some(NOT_RUNNABLE) => Self::lacking_forge(route, &format!("Its FORGE cannot run there ({last})")),
            Some(status) => {
                Self::new(format_args!("Its command ended with status {status}, and FORGE never greeted. {last}"))
            }
            None => Self::new(format_args!("Its command ended, and FORGE never greeted. {last}")),
        }
    }
}

/// The last line that says anything, with nothing in it that could drive a terminal.
pub fn last_words(printed: &str) -> String {
    let is_kubectls_own =
        |line: &&str| line.starts_with("command terminated with") || line.starts_with("Defaulted container");
    let line = printed.lines().map(str::trim).rfind(|line| !line.is_empty() && !is_kubectls_own(line));
    line.map_or_else(|| "It printed nothing".into(), |line| shorten(&line.replace(char::is_control, " "), QUOTE_LENGTH))
}
