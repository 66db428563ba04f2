//! Finds, in a shell command that an agent ran, the beads that it took and gave up.

use std::path::Path;

use crate::ids::TaskId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Took(TaskId),
    GaveUp(TaskId),
}

/// Each command that takes a bead has one of these, so text with none need not be parsed.
pub const SIGNS: [&str; 3] = ["claim", "progress", "--continue"];

const TRACKERS: [&str; 4] = ["bd", "br", "bead", "beads"];
/// What can come before a program in a command.
const PREFIXES: [&str; 11] = ["env", "command", "exec", "time", "timeout", "nice", "if", "then", "else", "do", "{"];
/// The flags that take no value. Any other takes the next word, unless it has `=`.
const SWITCHES: [&str; 16] = [
    "--claim",
    "--claim-next",
    "--continue",
    "--json",
    "--robot",
    "--force",
    "-f",
    "--quiet",
    "-q",
    "--verbose",
    "-v",
    "--sandbox",
    "--no-daemon",
    "--no-db",
    "--suggest-next",
    "--drop",
];

/// The steps that worked. The tracker's own words say so where they are in `output`, since a pipe can hide its
/// failure and a later command can fail after it. Otherwise it goes by whether the whole command `failed`.
pub fn steps(command: &str, output: &str, failed: bool) -> Vec<Step> {
    let has_worked = |step: &Step| {
        let (Step::Took(id) | Step::GaveUp(id)) = step;
        let about_it = output.lines().filter(|line| line.contains(id.as_str()));
        let says = |words: &[&str]| {
            about_it.clone().any(|line| words.iter().any(|word| line.trim_start_matches(['✓', ' ']).starts_with(word)))
        };
        let is_refused =
            says(&["Error", "error"]) || (matches!(step, Step::Took(_)) && output.contains("already claimed"));
        !is_refused && (!failed || says(&["Updated", "Claimed", "Closed"]))
    };
    let commands = simple_commands(command);
    commands.iter().filter_map(|one| Some(of_one(&shlex::split(one)?, output))).flatten().filter(has_worked).collect()
}

/// Whether a command can have any steps, whatever it prints.
pub fn may_have_steps(command: &str) -> bool {
    !steps(command, "Claimed issue: any", false).is_empty()
}

/// Either id may have been typed without its prefix.
pub fn is_same(one: &TaskId, other: &TaskId) -> bool {
    is_short_for(one.as_str(), other.as_str()) || is_short_for(other.as_str(), one.as_str())
}

/// The tracker answers with the whole id, however it was typed.
pub fn in_full(typed: TaskId, output: &str) -> TaskId {
    let mut words = output.split(|c: char| !is_in_ids(c)).map(|word| word.trim_end_matches('.'));
    words.find(|word| is_id(word) && is_short_for(typed.as_str(), word)).map_or(typed, TaskId::from)
}

fn is_short_for(typed: &str, whole: &str) -> bool {
    whole.strip_suffix(typed).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('-'))
}

fn of_one(words: &[String], output: &str) -> Vec<Step> {
    let is_prefix = |word: &&str| PREFIXES.contains(word) || word.contains('=') || word.starts_with(char::is_numeric);
    let mut words = words.iter().map(String::as_str).skip_while(is_prefix);
    let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();
    let (mut plain, mut flags) = (Vec::new(), Vec::new());
    while let Some(word) = words.next().filter(|word| !word.contains('>') || word.starts_with('-')) {
        match word.split_once('=') {
            _ if !word.starts_with('-') => plain.push(word),
            Some(flag) => flags.push(flag),
            None => flags.push((word, if SWITCHES.contains(&word) { "" } else { words.next().unwrap_or_default() })),
        }
    }
    let (verb, ids) = match &plain[..] {
        [verb, ids @ ..] if TRACKERS.contains(&program) => (*verb, ids),
        // FORGE's own command can have any name.
        ["task", verb @ ("update" | "close"), ids @ ..] if program != "echo" => (*verb, ids),
        _ => return Vec::new(),
    };
    let flag = |names: &[&str]| flags.iter().find(|(name, _)| names.contains(name)).map(|&(_, value)| value);
    let each = |step: fn(TaskId) -> Step| ids.iter().filter(|id| is_id(id)).map(move |&id| step(id.into()));
    let printed = || claimed_in(output).map(Step::Took);
    match (verb, flag(&["--status", "-s"])) {
        _ if flag(&["--help", "-h"]).is_some() => Vec::new(),
        ("ready", _) if flag(&["--claim"]).is_some() => printed().into_iter().collect(),
        ("claim", _) if ids.is_empty() => printed().into_iter().collect(),
        ("claim", _) | ("update", Some("in_progress" | "in-progress")) => each(Step::Took).collect(),
        ("update", _) if flag(&["--claim"]).is_some() => each(Step::Took).collect(),
        ("close" | "done", _) => {
            let next = flag(&["--claim-next", "--continue"]).and_then(|_| announced_in(output));
            each(Step::GaveUp).chain(next.map(Step::Took)).collect()
        }
        ("release" | "defer", _) | ("update", Some(_)) => each(Step::GaveUp).collect(),
        _ => Vec::new(),
    }
}

/// A variable or a substitution is not.
fn is_id(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric) && word.chars().all(is_in_ids)
}

fn is_in_ids(c: char) -> bool {
    c.is_alphanumeric() || "-._".contains(c)
}

fn claimed_in(output: &str) -> Option<TaskId> {
    announced_in(output)
        .or_else(|| Some(output.split_once("\"id\":")?.1.split('"').nth(1).filter(|id| is_id(id))?.into()))
}

/// From a line such as `✓ Claimed issue: shop-q94 — Title`.
fn announced_in(output: &str) -> Option<TaskId> {
    let (_, rest) = output.split_once("laimed ")?.1.lines().next()?.split_once("issue: ")?;
    Some(rest.split_whitespace().next().filter(|id| is_id(id))?.into())
}

/// Splits at each `;`, `&`, `|`, bracket and line end outside quotes, and leaves out here-documents.
fn simple_commands(script: &str) -> Vec<String> {
    let (mut commands, mut current) = (Vec::new(), String::new());
    let (mut quote, mut document_end) = (None, None::<&str>);
    for line in script.lines() {
        if let Some(end) = document_end {
            document_end = (line.trim() != end).then_some(end);
            continue;
        }
        let mut characters = line.char_indices();
        let mut goes_on = false;
        while let Some((at, c)) = characters.next() {
            match (c, quote) {
                ('\\', None | Some('"')) => match characters.next() {
                    Some((_, escaped)) => current.extend([c, escaped]),
                    None => goes_on = true,
                },
                ('\'' | '"', _) if quote.is_none_or(|open| open == c) => {
                    quote = quote.xor(Some(c));
                    current.push(c);
                }
                ('#', None) if current.is_empty() || current.ends_with(' ') => break,
                (';' | '&' | '|' | '(' | ')' | '`', None) => commands.push(std::mem::take(&mut current)),
                ('<', None | Some('"')) if line[at..].starts_with("<<") && !line[..at].ends_with('<') => {
                    let word = line[at + 2..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                    document_end =
                        word.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|end| !end.is_empty());
                }
                _ => current.push(c),
            }
        }
        if quote.is_none() && !goes_on {
            commands.push(std::mem::take(&mut current));
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(command: &str, output: &str, expected: &str) {
        let word = |step| match step {
            Step::Took(id) => format!("+{id}"),
            Step::GaveUp(id) => format!("-{id}"),
        };
        assert!(expected.is_empty() || may_have_steps(command), "{command}");
        assert!(!expected.contains('+') || SIGNS.iter().any(|sign| command.contains(sign)), "{command}");
        assert_eq!(
            steps(command, output, output.starts_with("Exit")).into_iter().map(word).collect::<Vec<_>>().join(" "),
            expected,
            "{command}"
        );
    }

    #[test]
    fn claims_are_found_however_they_are_typed() {
        for command in [
            "bd update a-1 --claim",
            "bd update --claim a-1 --json 2>&1 | head",
            "cd shop&&BEADS_ACTOR=me /usr/bin/br --actor me update 'a-1' --status=in_progress",
            "timeout 30 bd -C shop update a-1 \\\n  -s in_progress --notes \"a > b; bd close a-9\"",
            "/opt/panel task update a-1 --status in_progress",
            "cat > f <<'EOF'\nit's bd close a-1\nEOF\nbd update a-1 --claim # not a-2",
        ] {
            check(command, "", "+a-1");
        }
        check("bd ready --claim", "✓ Claimed issue: a-2 — Title", "+a-2");
        check("bd ready --claim --json", "[\n  {\n    \"id\": \"a-2\",", "+a-2");
        check("bd close a-1 a-2 -r Done; bd update a-3 --claim", "", "-a-1 -a-2 +a-3");
        check("bd update a-1 --status open", "", "-a-1");
        check("bd update a-1 --claim && make", "Exit code 2\n✓ Updated issue: a-1 — Title\nmake: ***", "+a-1");
        check("bd update a-1 --claim && make", "Exit code 1", "");
        check("bd update a-1 --claim 2>&1 | head", "Error claiming a-1: issue already claimed by dev", "");
    }

    #[test]
    fn mentioning_a_claim_is_not_making_one() {
        for command in [
            "echo bd update a-1 --claim",
            "git commit -m 'x; bd update a-1 --claim'",
            "git commit -m \"$(cat <<'EOF'\n\"\nbd update a-1 --claim\nEOF\n)\"",
            "bd update $id --claim",
            "bd update a-1 --priority 1",
            "bd list --status in_progress",
            "bd ready --claim",
        ] {
            check(command, "No ready work", "");
        }
    }
}
