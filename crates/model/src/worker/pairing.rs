//! Guesses which conversation is whose, for agents that leave no exact sign of it.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::Certainty::Inferred;
use super::{Agent, Candidate, Evidence};
use crate::ids::ConversationId;

/// Codex and Gemini CLI open a conversation as they start, which takes this long on a busy machine.
pub const START_UP: SignedDuration = SignedDuration::from_secs(20);
/// A title in a pane is cut at about this many characters.
const SHOWN_OF_A_TITLE: usize = 24;

/// An agent process.
#[derive(Debug, Clone, Copy)]
pub struct Seeker<'a> {
    pub agent: Agent,
    /// Whether it opens a conversation as it starts, and not only at the first message.
    pub opens_at_start: bool,
    pub folder: &'a Path,
    pub started_at: Timestamp,
    pub pane_title: &'a str,
    pub arguments: &'a [String],
    /// The one that FORGE named on its command line, which it may have hidden since.
    pub resumed: Option<&'a ConversationId>,
    /// The conversations that it could be in, the latest written first. It has none if its own is known.
    pub candidates: &'a [Candidate],
}

type Sign = fn(&Seeker<'_>, &Candidate) -> bool;

/// For each seeker, its conversation if that can be told. No conversation goes to two.
pub fn pair<'a>(seekers: &[Seeker<'a>]) -> Vec<Option<(&'a Candidate, Evidence)>> {
    let mut paired: Vec<Option<(&Candidate, Evidence)>> = vec![None; seekers.len()];
    let is_alone = |seeker: &Seeker<'_>| {
        seekers.iter().filter(|other| (other.agent, other.folder) == (seeker.agent, seeker.folder)).count() == 1
    };
    for (index, seeker) in seekers.iter().enumerate().filter(|(_, seeker)| is_alone(seeker)) {
        let best = seeker.candidates.iter().find(|one| is_titled(seeker, one)).or(seeker.candidates.first());
        let reason = format!("It is the only {} in its folder, and this was written there", seeker.agent.title());
        paired[index] = best.map(|best| (best, Inferred.because(reason)));
    }
    let signs: [(Sign, &str); 3] = [
        (is_titled, "Its pane's title is this conversation's"),
        (is_named, "Its command line names this conversation"),
        (began_with, "This conversation began in its folder as it started"),
    ];
    for (sign, reason) in signs {
        let is_free = |one: &&Candidate| paired.iter().flatten().all(|(taken, _)| taken.id != one.id);
        let open = seekers.iter().enumerate().filter(|&(index, _)| paired[index].is_none());
        let fits: Vec<(usize, &Candidate)> = open
            .flat_map(|(index, seeker)| {
                seeker.candidates.iter().filter(is_free).filter(|one| sign(seeker, one)).map(move |one| (index, one))
            })
            .collect();
        for &(index, one) in &fits {
            if fits.iter().filter(|(other, its)| *other == index || its.id == one.id).count() == 1 {
                paired[index] = Some((one, Inferred.because(reason)));
            }
        }
    }
    paired
}

fn is_titled(seeker: &Seeker<'_>, candidate: &Candidate) -> bool {
    let Some(title) = candidate.title.as_deref() else { return false };
    seeker.pane_title.split(" | ").any(|part| {
        // Less the spinner before it, and the dots after one that is cut.
        let [part, title] = [part, title].map(|text| text.trim_matches(|c: char| !c.is_alphanumeric()));
        !part.is_empty() && (part == title || (part.chars().count() >= SHOWN_OF_A_TITLE && title.starts_with(part)))
    })
}

fn is_named(seeker: &Seeker<'_>, candidate: &Candidate) -> bool {
    names(seeker.arguments, seeker.resumed, candidate)
}

pub fn names(arguments: &[String], resumed: Option<&ConversationId>, candidate: &Candidate) -> bool {
    resumed == Some(&candidate.id)
        || arguments.iter().any(|argument| argument.rsplit('=').next() == Some(candidate.id.as_str()))
}

fn began_with(seeker: &Seeker<'_>, candidate: &Candidate) -> bool {
    let delay = candidate.started_at.duration_since(seeker.started_at);
    seeker.opens_at_start && !delay.is_negative() && delay <= START_UP
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Agents as `(start, pane title, argument)` in one folder, where `a`, `b` and `c` began at 3, 103 and 500.
    fn paired(agents: &[(i64, &str, &str)]) -> Vec<Option<String>> {
        let candidates = [("c", 500, "Tidy"), ("b", 103, "Round the totals"), ("a", 3, "Tidy")]
            .map(|(id, second, title)| Candidate { id: id.into(), title: Some(title.into()), started_at: at(second) });
        let arguments: Vec<[String; 1]> = agents.iter().map(|agent| [agent.2.into()]).collect();
        let seeker = |(&(started, pane_title, _), arguments): (&(i64, _, _), _)| Seeker {
            agent: Agent::Codex,
            opens_at_start: true,
            folder: Path::new("/w"),
            started_at: at(started),
            pane_title,
            resumed: None,
            arguments,
            candidates: &candidates,
        };
        let seekers: Vec<Seeker<'_>> = agents.iter().zip(arguments.iter().map(|one| &one[..])).map(seeker).collect();
        pair(&seekers).into_iter().map(|found| found.map(|(one, _)| one.id.to_string())).collect()
    }

    #[track_caller]
    fn check(agents: &[(i64, &str, &str)], expected: &[Option<&str>]) {
        assert_eq!(paired(agents).iter().map(Option::as_deref).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_lone_agent_has_the_latest_conversation_of_its_folder() {
        check(&[(0, "", "")], &[Some("c")]);
    }

    #[test]
    fn neighbours_are_told_apart_by_title_command_line_or_start() {
        check(&[(0, "", ""), (100, "", "")], &[Some("a"), Some("b")]);
        check(&[(0, "⠋ Round the totals | w", ""), (0, "", "--session=c")], &[Some("b"), Some("c")]);
    }

    #[test]
    fn neighbours_that_cannot_be_told_apart_get_nothing() {
        check(&[(0, "Tidy | w", ""), (1, "Tidy | w", "")], &[None, None]);
    }
}
