//! Finds, in a shell command that an agent ran, the commits that it made and the branch that it went to.

use std::path::Path;

use super::shell::simple_commands;

/// The words after `verb`, if these are of that git command.
fn arguments<'a>(words: &'a [String], verbs: &[&str]) -> Option<&'a [String]> {
    let (program, mut rest) = words.split_first()?;
    if Path::new(program).file_name()? != "git" {
        return None;
    }
    loop {
        rest = match rest {
            [flag, _, after @ ..] if flag == "-C" || flag == "-c" => after,
            [flag, after @ ..] if flag.starts_with('-') => after,
            [verb, after @ ..] if verbs.contains(&verb.as_str()) => return Some(after),
            _ => return None,
        };
    }
}

/// Whether a command may commit, or change the branch.
pub fn may_commit_or_switch(command: &str) -> bool {
    simple_commands(command).iter().any(|one| arguments(&one.words(), &["commit", "checkout", "switch"]).is_some())
}

/// The message of each commit that it made. Git's own words say whether it did, unless it was told to be quiet.
pub fn commit_messages(command: &str, output: &str, failed: bool) -> Vec<String> {
    // As in `[main 1a2b3c4] Round the totals`.
    let subject = |line: &str| {
        let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
        let (_, id) = place.rsplit_once(' ')?;
        (id.len() >= 7 && id.chars().all(|c| c.is_ascii_hexdigit())).then(|| subject.to_owned())
    };
    let mut subjects = output.lines().filter_map(subject);
    let mut messages = Vec::new();
    for one in simple_commands(command) {
        let words = one.words();
        let Some(arguments) = arguments(&words, &["commit"]) else { continue };
        let subject = subjects.next();
        if subject.is_some() || !(failed || output.contains("nothing to commit") || output.contains("nothing added")) {
            messages.push([subject.unwrap_or_default(), arguments.join(" "), one.document].join("\n"));
        }
    }
    messages
}

/// The last that git says it has switched to.
pub fn branch_in(output: &str) -> Option<&str> {
    output.lines().rev().find_map(|line| line.strip_prefix("Switched to ")?.split('\'').nth(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::names_in;

    #[test]
    fn a_commit_is_known_by_its_whole_message_and_by_nothing_around_it() {
        let names = |command, output, failed| {
            let messages = commit_messages(command, output, failed);
            messages.iter().flat_map(|message| names_in(message)).map(|name| name.to_string()).collect::<Vec<_>>()
        };
        let in_a_document =
            "git add b-2 && git -C x commit -m \"$(cat <<'EOF'\nRound it\n\nRefs: a-1\nEOF\n)\" && bd show c-3";
        assert_eq!(names(in_a_document, "[main 1a2b3c4] Round it", false), ["a-1"]);
        assert_eq!(names("git commit -qm 'Fix a-1'", "", false), ["a-1"]);
        assert_eq!(
            names("git commit -m \"Fix $id\" && git push", "[main (root-commit) 1a2b3c4] Fix a-1\nfatal", true),
            ["a-1"]
        );
        assert_eq!(names("git commit -m 'Fix a-1' | cat", "nothing to commit, working tree clean", false), [""; 0]);
        assert_eq!(names("git log --grep commit a-1", "", false), [""; 0]);
        assert_eq!(branch_in("Switched to a new branch 'fix/a-1'\n"), Some("fix/a-1"));
    }
}
