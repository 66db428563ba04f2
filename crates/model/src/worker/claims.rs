//! Finds, in a shell command that an agent ran, the beads that it took and gave up.

use std::path::Path;

use super::shell::simple_commands;
use crate::ids::TaskId;

/// What a shell command did to an agent's claims.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Took(TaskId),
    Closed(TaskId),
    /// Released, deferred or handed in.
    GaveUp(TaskId),
}

/// What became of a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Worked,
    Refused,
    /// It may have failed, or never have been run.
    Unclear,
}

/// The words with which the trackers, and FORGE's own command, start to say that they have done something.
const SUCCESSES: [&str; 9] =
    ["Updated", "Claimed", "Unclaimed", "Closed", "Deferred", "Moved", "Made", "Released", "Dropped"];
const FAILURES: [&str; 3] = ["Error", "error", "cannot "];
/// What can come before the first word of a tracker's answer.
const MARKS: [char; 3] = ['✓', '*', ' '];
const TRACKERS: [&str; 4] = ["bd", "br", "bead", "beads"];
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
    let tried = tried_steps(command, output, failed).into_iter();
    tried.filter_map(|(step, outcome)| (outcome == Outcome::Worked).then_some(step)).collect()
}

/// Each step that a command has, and what became of it.
pub fn tried_steps(command: &str, output: &str, failed: bool) -> Vec<(Step, Outcome)> {
    let commands = tracker_commands(command);
    let starts_with =
        |line: &str, words: &[&str]| words.iter().any(|word| line.trim_start_matches(MARKS).starts_with(word));
    let has_a_line = |words: &[&str]| output.lines().any(|line| starts_with(line, words));
    let is_silenced =
        command.contains(">/dev/null") || command.contains("> /dev/null") || commands.iter().any(Command::is_quiet);
    // The status is that of the last part, which runs whatever became of the tracker's.
    let can_hide_a_failure = command.trim().contains(['|', ';', '\n']) && !output.trim().is_empty();
    let has_not_run = output.contains("command not found") || output.contains("running in background");
    // Once one of several alternatives has worked, the others are not run.
    let may_be_skipped = command.contains("||") && has_a_line(&SUCCESSES);
    let is_in_doubt =
        failed || has_not_run || may_be_skipped || (can_hide_a_failure && (!is_silenced || has_a_line(&FAILURES)));
    let outcome = |step: &Step| {
        let (Step::Took(id) | Step::Closed(id) | Step::GaveUp(id)) = step;
        let says = |words: &[&str]| output.lines().any(|line| line.contains(id.as_str()) && starts_with(line, words));
        // An id that came from the output is of a step that worked, whatever became of others in the same loop.
        let was_typed = commands.iter().flat_map(|command| &command.ids).any(|typed| typed == id.as_str());
        let is_taken = matches!(step, Step::Took(_)) && was_typed && output.contains("already claimed");
        let is_listed_so = |status| listed_with(status, output).iter().any(|listed| is_short_for(id.as_str(), listed));
        let is_confirmed = match step {
            Step::Took(_) => is_listed_so("in_progress"),
            Step::Closed(_) => is_listed_so("closed"),
            Step::GaveUp(_) => ["open", "deferred", "blocked"].into_iter().any(is_listed_so),
        };
        if says(&FAILURES) || (is_taken && !says(&SUCCESSES)) {
            Outcome::Refused
        } else if says(&SUCCESSES) || is_confirmed || !was_typed || !is_in_doubt {
            Outcome::Worked
        } else {
            Outcome::Unclear
        }
    };
    let of_one = |(place, command): (usize, &Command)| command.steps(&ids_of(&commands, place, output), output);
    commands.iter().enumerate().flat_map(of_one).map(|step| (step.clone(), outcome(&step))).collect()
}

/// Whether a command runs a tracker, if only to read.
pub fn uses_a_tracker(command: &str) -> bool {
    !tracker_commands(command).is_empty()
}

/// Either id may have been typed without its prefix.
pub fn is_same(one: &TaskId, other: &TaskId) -> bool {
    is_short_for(one.as_str(), other.as_str()) || is_short_for(other.as_str(), one.as_str())
}

/// The tracker answers with the whole id, however it was typed.
pub fn in_full(typed: TaskId, output: &str) -> TaskId {
    let lines = output.lines().filter(|line| line.contains(typed.as_str()));
    let mut words = lines.flat_map(|line| line.split(|c: char| !is_in_ids(c))).map(|word| word.trim_end_matches('.'));
    words.find(|word| is_id(word) && is_short_for(typed.as_str(), word)).map_or(typed, TaskId::from)
}

fn is_short_for(typed: &str, whole: &str) -> bool {
    whole.strip_suffix(typed).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('-'))
}

/// One run of a tracker.
struct Command {
    verb: String,
    /// As they were typed, so some can be variables.
    ids: Vec<String>,
    flags: Vec<(String, String)>,
}

fn tracker_commands(script: &str) -> Vec<Command> {
    simple_commands(script).iter().filter_map(|one| Command::parse(&one.words())).collect()
}

impl Command {
    fn parse(words: &[String]) -> Option<Self> {
        let mut words = words.iter().map(String::as_str);
        let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or_default();
        let mut plain = Vec::new();
        let mut flags = Vec::new();
        while let Some(word) = words.next().filter(|word| !word.contains('>') || word.starts_with('-')) {
            match word.split_once('=') {
                _ if !word.starts_with('-') => plain.push(word),
                Some(flag) => flags.push(flag),
                None => {
                    flags.push((word, if SWITCHES.contains(&word) { "" } else { words.next().unwrap_or_default() }))
                }
            }
        }
        let (verb, ids) = match &plain[..] {
            [verb, ids @ ..] if TRACKERS.contains(&program) => (*verb, ids),
            // FORGE's own command can have any name.
            ["task", verb @ ("update" | "close"), ids @ ..] if program != "echo" => (*verb, ids),
            _ => return None,
        };
        // With no id, bd takes the bead that it last touched, which is as good as a variable.
        let ids = if ids.is_empty() && ["update", "close"].contains(&verb) { &["$last"] } else { ids };
        Some(Self {
            verb: verb.into(),
            ids: ids.iter().filter(|id| is_id(id) || id.contains('$')).map(|&id| id.into()).collect(),
            flags: flags.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        })
    }

    fn flag(&self, names: &[&str]) -> Option<&str> {
        self.flags.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value.as_str())
    }

    fn is_quiet(&self) -> bool {
        self.flag(&["--quiet", "-q"]).is_some()
    }

    fn steps(&self, ids: &[&str], output: &str) -> Vec<Step> {
        let each = |step: fn(TaskId) -> Step| ids.iter().map(move |&id| step(id.into()));
        let printed = || claimed_in(output).map(Step::Took);
        match (self.verb.as_str(), self.flag(&["--status", "-s"])) {
            _ if self.flag(&["--help", "-h"]).is_some() => Vec::new(),
            ("ready", _) if self.flag(&["--claim"]).is_some() => printed().into_iter().collect(),
            ("claim", _) if ids.is_empty() => printed().into_iter().collect(),
            ("claim", _) | ("update", Some("in_progress" | "in-progress")) => each(Step::Took).collect(),
            ("update", _) if self.flag(&["--claim"]).is_some() => each(Step::Took).collect(),
            ("close" | "done", _) => {
                let next = self.flag(&["--claim-next", "--continue"]).and_then(|_| announced_in(output));
                each(Step::Closed).chain(next.map(Step::Took)).collect()
            }
            ("update", Some("closed" | "done")) => each(Step::Closed).collect(),
            ("release" | "unclaim" | "defer", _) | ("update", Some(_)) => each(Step::GaveUp).collect(),
            _ => Vec::new(),
        }
    }

    /// The word with which the tracker says that it worked, and the status that it leaves.
    fn outcome(&self) -> Option<(&'static str, Option<&str>)> {
        match self.verb.as_str() {
            "update" if self.flag(&["--claim"]).is_some() => Some(("Updated", Some("in_progress"))),
            "update" => Some(("Updated", self.flag(&["--status", "-s"]))),
            "close" | "done" => Some(("Closed", Some("closed"))),
            "defer" => Some(("Deferred", Some("deferred"))),
            _ => None,
        }
    }
}

/// The beads of the command at `place`. For a variable they are those that the output names, if it leaves no doubt.
fn ids_of<'a>(commands: &'a [Command], place: usize, output: &'a str) -> Vec<&'a str> {
    let command = &commands[place];
    let mut ids: Vec<&str> = command.ids.iter().map(String::as_str).filter(|id| is_id(id)).collect();
    if ids.len() == command.ids.len() {
        return ids;
    }
    let Some((word, status)) = command.outcome() else { return ids };
    if command.flag(&["--json"]).is_some() {
        let listed = status.map(|status| listed_with(status, output)).unwrap_or_default();
        // More than were asked for are another command's list.
        return if listed.len() == command.ids.len() { listed } else { ids };
    }
    // Each update is answered in the same words, be it a claim or not.
    let typed_in = |commands: &'a [Command]| -> Vec<&'a str> {
        let alike = commands.iter().filter(|other| other.outcome().is_some_and(|(other, _)| other == word));
        alike.flat_map(|other| &other.ids).map(String::as_str).collect()
    };
    let typed = typed_in(commands);
    let answered = answered_with(word, output);
    if answered.len() == typed.len() {
        return answered.into_iter().skip(typed_in(&commands[..place]).len()).take(command.ids.len()).collect();
    }
    // A loop or a list gives more answers, and a failure fewer.
    let (plain, mut variables): (Vec<&str>, Vec<&str>) = typed.into_iter().partition(|id| is_id(id));
    variables.dedup();
    if variables.len() == 1 {
        ids.extend(answered.into_iter().filter(|id| !plain.iter().any(|typed| is_short_for(typed, id))));
        ids.dedup();
    }
    ids
}

/// From lines such as `✓ Updated issue: shop-q94 — Title` and `✓ Closed shop-q94 — Title: Done`.
fn answered_with<'a>(word: &str, output: &'a str) -> Vec<&'a str> {
    let id_in = |line: &'a str| {
        let rest = line.trim_start_matches(MARKS).strip_prefix(word)?.strip_prefix(' ')?;
        let id = rest.trim_start_matches("issue: ").split([' ', ':']).next()?;
        (is_id(id) && id.contains('-')).then_some(id)
    };
    output.lines().filter_map(id_in).collect()
}

/// The beads that have this status in JSON output, which other text can surround or cut short.
fn listed_with<'a>(status: &str, output: &'a str) -> Vec<&'a str> {
    let id_in = |bead: &'a str| {
        let id = bead.split('"').nth(1)?;
        let own_status = bead.split_once("\"status\":")?.1.split('"').nth(1)?;
        (is_id(id) && own_status == status).then_some(id)
    };
    let mut ids: Vec<&str> = output.split("\"id\":").skip(1).filter_map(id_in).collect();
    ids.dedup();
    ids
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

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(command: &str, output: &str, expected: &str) {
        let word = |step| match step {
            Step::Took(id) => format!("+{id}"),
            Step::Closed(id) | Step::GaveUp(id) => format!("-{id}"),
        };
        assert!(expected.is_empty() || uses_a_tracker(command), "{command}");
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
        let either = "bd update a-1 --claim || bd update a-2 --claim";
        check(either, "✓ Updated issue: a-1 — Title", "+a-1");
        check(either, "Error claiming a-1: issue already claimed by dev\n✓ Updated issue: a-2 — Title", "+a-2");
        check("bd update a-1 --claim && make", "Exit code 2\n✓ Updated issue: a-1 — Title\nmake: ***", "+a-1");
        check("bd update a-1 --claim && make", "Exit code 1", "");
        check("bd update a-1 --claim 2>&1 | head", "Error claiming a-1: issue already claimed by dev", "");
    }

    #[test]
    fn a_step_whose_failure_could_be_hidden_needs_the_trackers_word() {
        let piped = "bd update a-1 --claim 2>&1 | tail";
        for output in ["Error: no beads database found", "bash: bd: command not found", "Usage: bd update"] {
            check(piped, output, "");
        }
        check(piped, "✓ Updated issue: a-1 — One", "+a-1");
        check(piped, r#"[{"id": "a-1", "status": "in_progress"}]"#, "+a-1");
        check("make && bd close a-1 && bd update a-2 --claim; git status", "make: *** [test]\nOn branch main", "");
        check("bd close a-1 | tail", "cannot close blocked issue: a-1 is blocked by [a-2]", "");
        check("bd update a-1 --claim", "Command running in background with ID: b7", "");
        check("bd update a-1 --claim -q; git status", "On branch main", "+a-1");
        check("bd unclaim a-1", "✓ Unclaimed a-1", "-a-1");
        check("bd close", "✓ Closed a-1 — One: Closed", "-a-1");
    }

    /// The outputs are those of bd 1.3.0.
    #[test]
    fn the_tracker_names_the_bead_that_a_variable_held() {
        let [one, two] = ["✓ Updated issue: a-1 — One\n", "✓ Updated issue: a-2 — Two\n"];
        for id in ["$id", "\"${id}\"", "a-$n", "$(bd ready --json | jq -r '.[0].id')", "\"$(cat id)\"", "`cat id`"] {
            check(&format!("bd update {id} --claim"), one, "+a-1");
        }
        check("bd close $ids -r Done", "✓ Closed a-1 — One: Done\n✓ Closed a-2 — Two: Done", "-a-1 -a-2");
        check("bd defer $id", "* Deferred a-1", "-a-1");
        check("bd update $old -s open; bd update $new --claim", &[one, two].concat(), "-a-1 +a-2");
        check("bd update $id --claim; bd update $other -p 1", &[one, two].concat(), "+a-1");
        check("bd update $id --claim && make", &format!("Exit code 2\n{one}"), "+a-1");

        let json = |id, status| format!("[\n  {{\n    \"id\": \"{id}\",\n    \"status\": \"{status}\"\n  }}\n]\n");
        check(
            "bd ready --json; bd update $id --claim --json",
            &(json("a-2", "open") + &json("a-1", "in_progress")),
            "+a-1",
        );
        check("bd close $id --json", &json("a-1", "closed"), "-a-1");

        let refused = format!("Error updating a-1: issue already claimed by dev\n{two}");
        check("for id in a-1 a-2; do bd update $id --claim && break; done", &refused, "+a-2");
        check("bd update $id --claim; bd update $other -p 1", &refused, "");
        check("bd update $id --claim -q; bd update a-2 -p 1", two, "");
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
