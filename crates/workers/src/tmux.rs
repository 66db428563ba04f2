//! Talks to one tmux server.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, RunError, Variables};
use forge_model::Timestamp;
use forge_model::ids::{ConversationId, TaskId};
use forge_model::worker::{Agent, PaneId};

const LIMITS: Limits = Limits { deadline: Duration::from_secs(5), output_bytes: 16 * MIB };
const NUMBERS: [&str; 7] =
    ["pid", "start_time", "pane_id", "pane_pid", "pane_dead", "pane_dead_status", "window_activity"];
const TEXTS: [&str; 10] = [
    "session_name",
    "pane_current_command",
    "pane_current_path",
    "pane_title",
    "@bead",
    LAUNCH_BEAD,
    LAUNCH_AGENT,
    RESUMED,
    "window_name",
    "automatic-rename",
];
/// The pane option that stands for `--bead-ref`, which the agents themselves do not take.
pub(crate) const LAUNCH_BEAD: &str = "@forge_launch_bead";
/// The pane option that says what ran in a pane that has died.
pub(crate) const LAUNCH_AGENT: &str = "@forge_agent";
/// The pane option that names the conversation which it was restored in. Some agents hide their arguments.
pub(crate) const RESUMED: &str = "@forge_resumed";
const SCROLLBACK_LINES: &str = "-1000";
/// tmux takes no command of over 16 KB, and asking for one capture takes about 80 bytes.
const CAPTURES_IN_A_CALL: usize = 100;
/// tmux 3.4 prints this with a backslash before it, as it does any value that looks like a variable.
const LIKE_A_VARIABLE: &str = "$a";
const NO_SUCH_PANE: &str = "can't find pane";
/// How tmux says that there is no server, or that it has no sessions.
const NO_PANES: [&str; 5] =
    ["no server running", "(No such file or directory)", "no current target", "no sessions", "server exited"];

/// One tmux server, which need not be running.
#[derive(Debug, Clone)]
pub struct Tmux {
    variables: Variables,
    socket: Option<PathBuf>,
}

/// Why tmux gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("tmux failed ({0})")]
    Refused(String),
    #[error("tmux listed its panes in a form that FORGE does not know")]
    Nonsense,
}

/// A pane as tmux describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ListedPane {
    pub id: PaneId,
    pub pid: u32,
    pub dead: bool,
    pub exit_status: Option<i32>,
    pub last_output: Option<Timestamp>,
    pub session: String,
    pub window: Option<String>,
    pub command: String,
    pub folder: Option<PathBuf>,
    pub title: String,
    pub bead_tag: Option<TaskId>,
    pub launch_bead: Option<TaskId>,
    pub launch_agent: Option<Agent>,
    pub resumed: Option<ConversationId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Screen,
    WithScrollback,
}

impl Tmux {
    /// With no `socket`, the server that plain `tmux` would use.
    pub fn new(variables: Variables, socket: Option<PathBuf>) -> Self {
        Self { variables, socket }
    }

    /// Runs one tmux command and gives what it printed.
    pub async fn run<A: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = A>) -> Result<String, TmuxError> {
        let mut tmux = self.variables.command("tmux")?;
        // Without `-u` and a UTF-8 locale, tmux prints tabs and all non-ASCII text as `_`.
        tmux.arg("-u");
        if let Some(socket) = &self.socket {
            tmux.arg("-S").arg(socket);
        }
        let output = process::run(tmux.args(arguments), LIMITS).await?;
        if output.status.success() {
            Ok(files::decode(output.stdout))
        } else {
            Err(TmuxError::Refused(output.complaint()))
        }
    }

    pub(crate) fn socket(&self) -> Option<&Path> {
        self.socket.as_deref()
    }

    /// The same for a command that prints names or values, which are given as they are whatever the version.
    pub(crate) async fn values(&self, arguments: &[&str]) -> Result<String, TmuxError> {
        let printed = self.run([&["display", "-p", LIKE_A_VARIABLE, ";"], arguments].concat()).await?;
        match printed.split_once('\n') {
            Some((LIKE_A_VARIABLE, values)) => Ok(values.into()),
            Some((sample, values)) if without_escapes(sample) == LIKE_A_VARIABLE => Ok(without_escapes(values)),
            _ => Err(TmuxError::Nonsense),
        }
    }

    /// By a listing, since tmux takes a name as a prefix, a pattern or an id.
    pub(crate) async fn sessions(&self) -> Result<Vec<String>, TmuxError> {
        Ok(self.list(&["list-sessions", "-F", "#{session_name}"]).await?.lines().map(name_as_given).collect())
    }

    async fn list(&self, arguments: &[&str]) -> Result<String, TmuxError> {
        match self.values(arguments).await {
            Err(TmuxError::Refused(reason)) if has_no_panes(&reason) => Ok(String::new()),
            outcome => outcome,
        }
    }

    /// The rows of each pane, with their colours, as far as tmux gives them; and why it stopped, if it has failed.
    pub(crate) async fn capture(&self, panes: &[(PaneId, Extent)]) -> (Vec<Option<String>>, Option<TmuxError>) {
        let mut captures = Vec::new();
        for batch in panes.chunks(CAPTURES_IN_A_CALL) {
            let end = captures.len() + batch.len();
            match self.capture_together(batch).await {
                Ok(rows) => captures.extend(rows.into_iter().map(Some)),
                // A pane that has just gone fails its batch, and the next look will not ask for it.
                Err(TmuxError::Refused(reason)) if reason.contains(NO_SUCH_PANE) || has_no_panes(&reason) => {}
                Err(cause) => return (captures, Some(cause)),
            }
            captures.resize(end, None);
        }
        (captures, None)
    }

    async fn capture_together(&self, panes: &[(PaneId, Extent)]) -> Result<Vec<String>, TmuxError> {
        // New each time, so that no pane can print it.
        let divider = format!("forge-{}", fastrand::u64(..));
        let commands = panes.iter().map(|(pane, extent)| {
            let start = if *extent == Extent::Screen { "0" } else { SCROLLBACK_LINES };
            ["capture-pane", "-p", "-e", "-S", start, "-t", &pane.target(), ";", "display", "-p", &divider]
                .map(String::from)
                .to_vec()
        });
        let printed = self.run(commands.collect::<Vec<_>>().join(&";".to_owned())).await?;
        Ok(printed.split_terminator(&format!("{divider}\n")).map(Into::into).collect())
    }

    /// With the screen below it. What is behind the alternate screen is another program's, so there is none then.
    pub(crate) async fn scrollback(&self, pane: PaneId) -> Option<String> {
        let target = pane.target();
        let is_alternate = ["display", "-p", "-t", &target, "#{alternate_on}", ";"];
        let capture = ["capture-pane", "-p", "-e", "-S", SCROLLBACK_LINES, "-t", &target];
        let printed = self.run([&is_alternate[..], &capture].concat()).await.ok()?;
        printed.strip_prefix("0\n").map(Into::into)
    }

    pub(crate) async fn panes(&self) -> Result<Vec<ListedPane>, TmuxError> {
        let numbers = NUMBERS.map(|name| format!("#{{{name}}}"));
        // tmux does not escape these, so the separators are taken out of them.
        let texts = TEXTS.map(|name| format!("#{{s/[\t\n]/ /:{name}}}"));
        let listing = self.list(&["list-panes", "-a", "-F", &[&numbers[..], &texts].concat().join("\t")]).await?;
        parse(&listing).ok_or(TmuxError::Nonsense)
    }
}

fn has_no_panes(complaint: &str) -> bool {
    NO_PANES.iter().any(|sign| complaint.contains(sign))
}

/// tmux 3.4 adds a backslash before each `$` that a name or a brace follows, and escapes no other backslash.
fn without_escapes(printed: &str) -> String {
    let mut pieces = printed.split("\\$");
    let mut value = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let was_escaped = piece.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '{');
        value += if was_escaped { "$" } else { "\\$" };
        value += piece;
    }
    value
}

/// tmux stores a session's name with each backslash doubled, and up to 3.4 with one before a `$` too.
fn name_as_given(stored: &str) -> String {
    stored.split(r"\\").map(|piece| piece.replace(r"\$", "$")).collect::<Vec<_>>().join("\\")
}

fn parse(listing: &str) -> Option<Vec<ListedPane>> {
    let mut panes: Vec<ListedPane> = listing.lines().map(parse_pane).collect::<Option<_>>()?;
    // Grouped sessions list their panes once each.
    let mut seen = HashSet::new();
    panes.retain(|pane| seen.insert(pane.id));
    Some(panes)
}

fn parse_pane(line: &str) -> Option<ListedPane> {
    let fields: [&str; NUMBERS.len() + TEXTS.len()] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
    let [
        server_pid,
        started,
        pane,
        pid,
        dead,
        status,
        activity,
        session,
        command,
        folder,
        title,
        tag,
        launch_bead,
        agent,
        resumed,
        window,
        is_named_by_tmux,
    ] = fields;
    let bead = |option: &str| Some(option.trim()).filter(|bead| !bead.is_empty()).map(Into::into);
    let id = PaneId {
        server_pid: server_pid.parse().ok()?,
        server_started: started.parse().ok()?,
        number: pane.strip_prefix('%')?.parse().ok()?,
    };
    Some(ListedPane {
        id,
        pid: pid.parse().unwrap_or(0),
        dead: dead == "1",
        exit_status: status.parse().ok(),
        last_output: activity.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()),
        session: name_as_given(session),
        window: (is_named_by_tmux != "1" && !window.trim().is_empty()).then(|| name_as_given(window.trim())),
        command: command.into(),
        folder: (!folder.is_empty()).then(|| folder.into()),
        title: title.into(),
        bead_tag: bead(tag),
        launch_bead: bead(launch_bead),
        launch_agent: agent.parse().ok(),
        resumed: (!resumed.is_empty()).then(|| resumed.into()),
    })
}

/// tmux ends a command at an argument that ends in a semicolon.
pub(crate) fn literal(word: &str) -> String {
    word.strip_suffix(';').map_or_else(|| word.into(), |start| format!("{start}\\;"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tmux_3_4_printed_is_read_as_it_was_given() {
        assert_eq!(
            without_escapes(r"a\$b \${c} $1 \$_x \\$y \\\$z \n \$1 é$é $"),
            r"a$b ${c} $1 $_x \$y \\$z \n \$1 é$é $"
        );
        assert_eq!(name_as_given(&without_escapes(r"s\\$x\\y")), r"s$x\y");
    }

    #[tokio::test]
    async fn a_variable_of_the_server_is_read_as_it_was_set() {
        let scratch = forge_testkit::Scratch::default();
        let rules = r#"{"$schema":"a\\$b"}"#;
        scratch.tmux(&["new-session", "-d", "cat", ";", "set-environment", "-g", "RULES", rules]);
        let tmux = Tmux::new(scratch.variables().into_iter().collect(), Some(scratch.path("tmux.sock")));
        assert_eq!(tmux.values(&["show-environment", "-g", "RULES"]).await.unwrap(), format!("RULES={rules}\n"));
    }

    #[test]
    fn fuzz_a_listing() {
        let good =
            "17\t1800000000\t%3\t99\t0\t\t1800000009\tapi\tclaude\t/code\t✳ Claude\tbd-1\t\tclaude-code\t\tapi\t0\n";
        assert!(parse(good).is_some());
        forge_testkit::fuzz_text(&[good, &good.repeat(3)], |listing| {
            assert!(parse(listing).is_none_or(|panes| panes.len() <= listing.lines().count()));
        });
    }
}
