//! Tells from a process's arguments what it is.

use std::path::Path;

use forge_model::worker::Agent;

use crate::program::CommandLine;
use crate::programs;

/// The parts of a release's file name that follow the command, besides a version.
const RELEASE_WORDS: [&str; 22] = [
    "code",
    "cli",
    "x86_64",
    "x64",
    "amd64",
    "aarch64",
    "arm64",
    "unknown",
    "linux",
    "musl",
    "gnu",
    "apple",
    "darwin",
    "macos",
    "pc",
    "windows",
    "win32",
    "msvc",
    "baseline",
    "main",
    "wrapped",
    "unwrapped",
];
const SHELLS: [&str; 12] = ["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "csh", "tcsh", "nu", "pwsh", "elvish"];
const RUNTIMES: [&str; 5] = ["node", "nodejs", "bun", "deno", "python"];
const VIEWERS: [&str; 18] = [
    "vi",
    "vim",
    "nvim",
    "view",
    "nano",
    "pico",
    "emacs",
    "emacsclient",
    "hx",
    "helix",
    "kak",
    "micro",
    "ed",
    "less",
    "more",
    "man",
    "top",
    "htop",
];

/// What a process is to FORGE.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Agent(Agent),
    /// A shell that reads commands from a person.
    Shell,
    /// An editor or pager. What runs inside one cannot be reached by typing into its pane.
    Viewer,
    Other,
}

pub fn role(arguments: &[String]) -> Role {
    // A process that sets its own title can leave it, spaces and all, as the only argument.
    let title: Vec<String>;
    let arguments = match arguments {
        [only] if !only.starts_with('/') && only.contains(' ') => {
            title = only.split_whitespace().map(String::from).collect();
            &title
        }
        _ => arguments,
    };
    let Some((program, rest)) = arguments.split_first() else { return Role::Other };
    let name = without_version(&file_name(program)).to_owned();
    let is_shell = SHELLS.contains(&name.as_str());
    let script = script(&name, rest);
    let runs_inline_code =
        rest.iter().take_while(|argument| argument.starts_with('-')).any(|flag| is_inline_code(flag));
    let interprets = (is_shell || RUNTIMES.contains(&name.as_str())) && !runs_inline_code;

    let named = agent_named(program).or_else(|| agent_of_script(script.filter(|_| interprets)?));
    let is_a_namesake = |agent| programs::of(agent).command_line().is_a_namesake.is_some_and(|test| test(arguments));

    if let Some(agent) = named.filter(|&agent| !is_a_namesake(agent)) {
        Role::Agent(agent)
    } else if is_shell && script.is_none() {
        Role::Shell
    } else if VIEWERS.contains(&name.as_str()) {
        Role::Viewer
    } else {
        Role::Other
    }
}

/// The first argument that is not the interpreter's own.
fn script<'a>(interpreter: &str, arguments: &'a [String]) -> Option<&'a String> {
    let takes_a_value = |flag: &str| interpreter.starts_with("node") && ["-r", "--require", "--import"].contains(&flag);
    let is_a_subcommand = |word: &str| matches!(interpreter, "bun" | "deno") && word == "run";
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if takes_a_value(argument) {
            arguments.next();
        } else if !argument.starts_with('-') && !is_a_subcommand(argument) {
            return Some(argument);
        }
    }
    None
}

/// `sh -c`, `bash -lc` and `node -e` take code, not the name of a script.
fn is_inline_code(flag: &str) -> bool {
    flag == "-e" || (!flag.starts_with("--") && flag.ends_with('c'))
}

/// A program's name without its folder, extension, or the `-` that marks a login shell.
fn file_name(path: &str) -> String {
    let file = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let file = file.trim_start_matches(['-', '.']).to_ascii_lowercase();
    let stem =
        [".exe", ".js", ".mjs", ".basic", ".tiny", ".gtk3", ".nox"].iter().find_map(|end| file.strip_suffix(end));
    stem.unwrap_or(&file).into()
}

fn without_version(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// The first agent whose command line passes a test.
fn agent_with(test: impl Fn(CommandLine) -> bool) -> Option<Agent> {
    programs::all().find(|(_, program)| test(program.command_line())).map(|(agent, _)| agent)
}

/// The agent that a program's file is, if the file alone can tell that.
pub fn agent_of_program(path: &str) -> Option<Agent> {
    agent_named(path).filter(|&agent| programs::of(agent).command_line().is_a_namesake.is_none())
}

/// By a file's name, or by where it is installed.
fn agent_named(path: &str) -> Option<Agent> {
    let is_in = |versions| Path::new(path).parent().is_some_and(|folder| folder.ends_with(versions));
    if let Some(agent) = agent_with(|line| line.versions_folder.is_some_and(is_in)) {
        return Some(agent);
    }
    let name = file_name(path);
    let mut parts = name.split(['-', '.']);
    let first = without_version(parts.next()?);
    let is_a_number = |part: &str| part.trim_start_matches('v').parse::<u32>().is_ok();
    let names_a_release = parts.all(|part| RELEASE_WORDS.contains(&part) || is_a_number(part));
    agent_with(|line| names_a_release && line.command == first)
}

fn agent_of_script(script: &str) -> Option<Agent> {
    agent_with(|line| line.package.is_some_and(|package| script.contains(package))).or_else(|| agent_named(script))
}

/// The model that an agent was started with.
pub fn model(agent: Agent, arguments: &[String]) -> Option<&str> {
    option(arguments, "--model").or_else(|| option(arguments, programs::of(agent).command_line().short_model_flag?))
}

/// Whether these are the arguments of a server that works for all of an agent's processes.
pub fn is_shared_server(agent: Agent, arguments: &[String]) -> bool {
    let server = programs::of(agent).command_line().shared_server;
    server.is_some() && arguments.get(1).map(String::as_str) == server
}

/// The value of `NAME=VALUE` or `NAME VALUE`.
pub fn option<'a>(arguments: &'a [String], name: &str) -> Option<&'a str> {
    let value = arguments.iter().enumerate().find_map(|(index, argument)| match argument.strip_prefix(name)? {
        "" => arguments.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    });
    value.filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[track_caller]
    fn check(expected: Role, lines: &[&str]) {
        for line in lines {
            assert_eq!(role(&words(line)), expected, "{line}");
        }
    }

    #[test]
    fn a_title_that_a_process_set_is_its_command_line() {
        assert_eq!(role(&["claude --model opus".into()]), Role::Agent(Agent::ClaudeCode));
    }

    #[test]
    fn mentioning_an_agent_is_not_being_one() {
        check(Role::Viewer, &["vim claude", "/usr/bin/vim.basic CLAUDE.md", "less /usr/bin/codex"]);
        check(
            Role::Other,
            &["tail -f claude", "grep -r claude", "sh -c claude", "node server.js claude", "claude-monitor"],
        );
        check(
            Role::Other,
            &["codex-linux-sandbox", "codex-code-mode-host", "/opt/tool/versions/2.1.358", "sh claude.sh"],
        );
    }

    #[test]
    fn another_program_with_an_agents_name_is_not_that_agent() {
        check(Role::Other, &["pi 1000", "python3 pi", "node pi.js", "sh ./pi", "./pi4", "pi-arm64", "pip install"]);
        check(Role::Other, &["copilot svc deploy", "copilot-language-server --stdio"]);
        assert_eq!(agent_of_program("/usr/bin/pi"), None);
    }

    #[test]
    fn a_shell_is_a_person_only_at_its_prompt() {
        check(Role::Shell, &["-bash", "/bin/zsh -l", "bash --norc -i"]);
        check(Role::Other, &["bash loop.sh", "bash -lc work"]);
    }

    #[test]
    fn the_model_comes_from_either_flag() {
        assert_eq!(model(Agent::ClaudeCode, &words("claude --model=opus")), Some("opus"));
        assert_eq!(model(Agent::Codex, &words("codex -m gpt-6-sol")), Some("gpt-6-sol"));
        assert_eq!(model(Agent::Aider, &words("python -m aider --model-settings x")), None);
    }
}
