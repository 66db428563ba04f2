//! What a server says of a pull request, and what its run should do about that.

use std::fmt::Write;

use super::{Feedback, Publication, PullRequestState, Rejection, Wait};
use crate::format::{shorten, some_of};
use crate::ids::CommitId;

/// In characters. A prompt has room for so much, and the comments that do not fit wait for the next round.
const ROOM_FOR_COMMENTS: usize = 12_000;
const ROOM_FOR_LOGS: usize = 8_000;
const LONGEST_COMMENT: usize = 6_000;

/// One reading of a pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    pub state: PullRequestState,
    pub head: CommitId,
    pub merge_commit: Option<CommitId>,
    /// Only git can say for sure.
    pub may_conflict: bool,
    /// Why it must not be merged although the server might, such as its being a draft.
    pub hindrance: Option<String>,
    /// The base's rules ask for more than it has.
    pub lacks_approval: bool,
    /// The base's rules want it to have all of the base.
    pub is_behind: bool,
    pub is_in_merge_queue: bool,
    /// Those of `head`.
    pub checks: Vec<Check>,
    /// The names of those that the base's rules ask for, in which `*` stands for anything.
    pub required_checks: Vec<String>,
    /// Only those of trusted authors, oldest first.
    pub comments: Vec<ReviewComment>,
    pub untrusted: Vec<String>,
    /// Those whose latest verdict is a request for changes, trusted or not.
    pub objectors: Vec<String>,
    pub reviewers: Vec<String>,
}

impl Sighting {
    /// With nothing on it.
    pub fn bare(state: PullRequestState, head: CommitId) -> Self {
        Self {
            state,
            head,
            merge_commit: None,
            may_conflict: false,
            hindrance: None,
            lacks_approval: false,
            is_behind: false,
            is_in_merge_queue: false,
            checks: Vec::new(),
            required_checks: Vec::new(),
            comments: Vec::new(),
            untrusted: Vec::new(),
            objectors: Vec::new(),
            reviewers: Vec::new(),
        }
    }

    fn checks_that(&self, result: CheckResult) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.result == result)
    }

    fn names_of(&self, result: CheckResult) -> Vec<String> {
        self.checks_that(result).map(|check| check.name.clone()).collect()
    }

    pub fn has_pending_checks(&self) -> bool {
        self.checks_that(CheckResult::Pending).next().is_some()
    }

    fn absent(&self, wanted: &[String]) -> Vec<String> {
        let is_absent = |pattern: &&String| {
            let matcher = wildmatch::WildMatch::new(pattern);
            !self.checks.iter().any(|check| check.name == **pattern || matcher.matches(&check.name))
        };
        wanted.iter().filter(is_absent).cloned().collect()
    }
}

/// One of the server's checks on a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub result: CheckResult,
    pub summary: String,
    pub link: String,
    /// The server's id of the job that has its log.
    pub job: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckResult {
    Pending,
    Passed,
    Failed,
    /// It was cancelled or waits for a person, which is nothing that an agent can mend.
    Halted,
}

/// A review's own words, a comment on a line, or one in the conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReviewComment {
    /// It stays the same when the text is edited.
    pub key: String,
    pub author: String,
    /// A file, with its line if that is known.
    pub place: Option<String>,
    /// The commit that its author saw.
    pub commit: Option<CommitId>,
    pub text: String,
}

/// What the run knows besides.
#[derive(Debug, Clone, Copy)]
pub struct Circumstances<'a> {
    pub publication: &'a Publication,
    /// The checks have been as they are for a whole poll. One that has passed can be about to start another.
    pub have_checks_settled: bool,
    /// The time in which checks may still appear is over.
    pub are_checks_overdue: bool,
    /// The commit has a file that sets up CI.
    pub has_ci: bool,
    /// By `--approve`, or by a person's word.
    pub may_merge: bool,
    /// A person has said so for this very work, and so also without the checks that nothing requires.
    pub is_told_to_merge: bool,
}

/// What to do about an open pull request whose head is the run's own.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    SendBack { checks: Vec<&'a Check>, comments: Vec<&'a ReviewComment> },
    Wait(Wait),
    Merge,
}

fn key_of(check: &Check, head: &CommitId) -> String {
    format!("check:{head}:{}", check.name)
}

pub fn verdict_on<'a>(seen: &'a Sighting, known: Circumstances<'_>) -> Verdict<'a> {
    let is_new = |key: &String| !known.publication.handled.contains(key);
    let checks: Vec<&Check> =
        seen.checks_that(CheckResult::Failed).filter(|check| is_new(&key_of(check, &seen.head))).collect();
    let comments = those_that_fit(seen.comments.iter().filter(|comment| is_new(&comment.key)));
    // Others may be about to fail too, and one attempt can mend them all.
    if seen.has_pending_checks() && !known.have_checks_settled && comments.is_empty() && !checks.is_empty() {
        return Verdict::Wait(Wait::Checks { names: seen.names_of(CheckResult::Pending) });
    }
    if !checks.is_empty() || !comments.is_empty() {
        return Verdict::SendBack { checks, comments };
    }
    if let Some(wait) = wait_for_checks(seen, known) {
        return Verdict::Wait(wait);
    }
    if !seen.objectors.is_empty() {
        return Verdict::Wait(Wait::SecondReview { from: seen.objectors.clone() });
    }
    if seen.is_in_merge_queue {
        return Verdict::Wait(Wait::Merge);
    }
    if !known.may_merge || seen.lacks_approval {
        return Verdict::Wait(Wait::Review { from: seen.reviewers.clone() });
    }
    // One may be an objection. Whoever opened a pull request cannot request changes on it, and can only comment.
    let unanswered = &known.publication.handled[known.publication.answered..];
    if !known.is_told_to_merge && seen.comments.iter().any(|comment| unanswered.contains(&comment.key)) {
        return Verdict::Wait(Wait::Refused { reason: "its agent has had a comment, and changed nothing".into() });
    }
    // Asking again would go round for ever with a queue that keeps throwing it out.
    let was_thrown_out = known.publication.merging.as_ref() == Some(&seen.head);
    match seen.hindrance.clone() {
        Some(reason) => Verdict::Wait(Wait::Refused { reason }),
        None if was_thrown_out => Verdict::Wait(Wait::Refused { reason: "it has left the merge queue".into() }),
        None => Verdict::Merge,
    }
}

/// `None` if they have all passed.
fn wait_for_checks(seen: &Sighting, known: Circumstances<'_>) -> Option<Wait> {
    let failed = seen.names_of(CheckResult::Failed);
    if !failed.is_empty() {
        return Some(Wait::FailedChecks { names: failed });
    }
    if seen.has_pending_checks() {
        return Some(Wait::Checks { names: seen.names_of(CheckResult::Pending) });
    }
    // A run that was cancelled for a later one has that one's name.
    let mut halted = seen.names_of(CheckResult::Halted);
    halted.retain(|name| !seen.names_of(CheckResult::Passed).contains(name));
    if !halted.is_empty() {
        return Some(Wait::MissingChecks { names: halted });
    }
    let mut names = seen.absent(&seen.required_checks);
    if !known.is_told_to_merge {
        names.extend(seen.absent(&known.publication.failed_checks));
    }
    names.sort();
    names.dedup();
    let has_none = seen.checks.is_empty() && !known.is_told_to_merge;
    if known.are_checks_overdue && (!names.is_empty() || (has_none && known.has_ci)) {
        return Some(Wait::MissingChecks { names });
    }
    let may_have_more = (has_none && !known.are_checks_overdue) || !known.have_checks_settled;
    (!names.is_empty() || may_have_more).then_some(Wait::Checks { names })
}

fn those_that_fit<'a>(comments: impl Iterator<Item = &'a ReviewComment>) -> Vec<&'a ReviewComment> {
    let mut used = 0;
    let fits = |comment: &&ReviewComment| {
        used += comment.text.chars().count().min(LONGEST_COMMENT) + 100;
        used <= ROOM_FOR_COMMENTS
    };
    comments.take_while(fits).collect()
}

/// `checks` come with their logs, which may be empty.
pub fn feedback_from(
    number: u64,
    head: &CommitId,
    checks: &[(&Check, String)],
    comments: &[&ReviewComment],
) -> Feedback {
    let failed_checks: Vec<String> = checks.iter().map(|(check, _)| check.name.clone()).collect();
    let mut authors: Vec<&str> = comments.iter().map(|comment| comment.author.as_str()).collect();
    authors.sort_unstable();
    authors.dedup();
    let failures = (!checks.is_empty()).then(|| format!("has failed {}", some_of(&failed_checks)));
    let remarks = (!comments.is_empty()).then(|| format!("has comments from {}", some_of(&authors)));
    let news: Vec<String> = failures.into_iter().chain(remarks).collect();

    let mut detail = String::new();
    for comment in comments {
        let place = comment.place.as_ref().map(|place| format!(", on {place}")).unwrap_or_default();
        let earlier = comment.commit.as_ref().filter(|commit| *commit != head);
        let when = if earlier.is_some() { ", before the latest push" } else { "" };
        let text = shorten(comment.text.trim(), LONGEST_COMMENT).replace('\n', "\n> ");
        let _ = write!(detail, "{}{place}{when}:\n> {text}\n\n", comment.author);
    }
    for (check, log) in checks {
        let end = &log[log.ceil_char_boundary(log.len().saturating_sub(ROOM_FOR_LOGS / checks.len()))..];
        let summary = shorten(check.summary.trim(), ROOM_FOR_LOGS / 2 / checks.len());
        let parts = [&format!("The check {} failed on {head:.10}.", check.name), &summary, &check.link, end.trim()];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let _ = write!(detail, "{}\n\n", parts.join("\n"));
    }
    let reason = format!("Pull request #{number} {}", news.join(", and "));
    let of_checks = checks.iter().map(|(check, _)| key_of(check, head));
    Feedback {
        rejection: Rejection { reason, detail: detail.trim_end().into() },
        keys: of_checks.chain(comments.iter().map(|comment| comment.key.clone())).collect(),
        // A server may have checked the merge with the base.
        is_behind: !failed_checks.is_empty(),
        failed_checks,
        is_conflict: false,
    }
}

#[cfg(test)]
mod tests {
    use super::CheckResult::{Failed, Passed, Pending};
    use super::*;

    fn with_checks(checks: &[(&str, CheckResult)]) -> Sighting {
        let check = |&(name, result): &(&str, CheckResult)| Check {
            name: name.into(),
            result,
            summary: String::new(),
            link: String::new(),
            job: None,
        };
        Sighting { checks: checks.iter().map(check).collect(), ..Sighting::bare(PullRequestState::Open, "head".into()) }
    }

    fn settled(publication: &Publication) -> Circumstances<'_> {
        Circumstances {
            publication,
            have_checks_settled: true,
            are_checks_overdue: false,
            has_ci: false,
            may_merge: true,
            is_told_to_merge: false,
        }
    }

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn checks_that_have_not_appeared_have_not_passed() {
        let publication = Publication::default();
        let early = settled(&publication);
        let late = Circumstances { are_checks_overdue: true, ..early };
        let none = with_checks(&[]);
        assert_eq!(verdict_on(&none, early), Verdict::Wait(Wait::Checks { names: Vec::new() }));
        assert_eq!(verdict_on(&none, late), Verdict::Merge);
        let with_ci = Circumstances { has_ci: true, ..late };
        assert_eq!(verdict_on(&none, with_ci), Verdict::Wait(Wait::MissingChecks { names: Vec::new() }));
        assert_eq!(verdict_on(&none, Circumstances { is_told_to_merge: true, ..with_ci }), Verdict::Merge);

        let some = Sighting { required_checks: names(&["lint*", "test"]), ..with_checks(&[("lint (push)", Passed)]) };
        assert_eq!(verdict_on(&some, early), Verdict::Wait(Wait::Checks { names: names(&["test"]) }));
        let told = Circumstances { is_told_to_merge: true, ..late };
        assert_eq!(verdict_on(&some, told), Verdict::Wait(Wait::MissingChecks { names: names(&["test"]) }));

        let green = with_checks(&[("lint", Passed)]);
        let fresh = Circumstances { have_checks_settled: false, ..early };
        assert_eq!(verdict_on(&green, fresh), Verdict::Wait(Wait::Checks { names: Vec::new() }));
        let after_a_failure = Publication { failed_checks: names(&["test"]), ..Publication::default() };
        let wait = Wait::Checks { names: names(&["test"]) };
        assert_eq!(verdict_on(&green, settled(&after_a_failure)), Verdict::Wait(wait));
    }

    #[test]
    fn a_failure_is_sent_once_for_each_commit() {
        let mut seen = with_checks(&[("test", Failed), ("deploy", Pending)]);
        let mut publication = Publication::default();
        let Verdict::SendBack { checks, .. } = verdict_on(&seen, settled(&publication)) else { panic!("not sent") };
        let log = "start\n".to_owned() + &"é".repeat(9_000) + "\nthe end";
        let feedback = feedback_from(7, &seen.head, &[(checks[0], log)], &[]);
        assert_eq!(feedback.rejection.reason, "Pull request #7 has failed test");
        assert!(feedback.rejection.detail.ends_with("the end") && !feedback.rejection.detail.contains("start"));

        publication.handled = feedback.keys;
        let wait = Wait::FailedChecks { names: names(&["test"]) };
        assert_eq!(verdict_on(&seen, settled(&publication)), Verdict::Wait(wait));
        seen.head = "later".into();
        assert!(matches!(verdict_on(&seen, settled(&publication)), Verdict::SendBack { .. }));
    }

    #[test]
    fn comments_that_do_not_fit_in_one_prompt_come_in_the_next() {
        let comment = |number: usize| ReviewComment {
            key: number.to_string(),
            author: "reviewer".into(),
            place: None,
            commit: None,
            text: "x".repeat(5_000),
        };
        let seen = Sighting { comments: (0..3).map(comment).collect(), ..with_checks(&[]) };
        let mut publication = Publication::default();
        let mut rounds = Vec::new();
        while let Verdict::SendBack { comments, .. } = verdict_on(&seen, settled(&publication)) {
            rounds.push(comments.len());
            publication.handled.extend(feedback_from(1, &seen.head, &[], &comments).keys);
        }
        assert_eq!(rounds, [2, 1]);
    }

    #[test]
    fn nothing_is_merged_past_a_request_for_changes_or_twice_into_a_queue() {
        let mut publication = Publication::default();
        let green = with_checks(&[("test", Passed)]);
        let objected = Sighting { objectors: names(&["reviewer"]), ..green.clone() };
        let told = Circumstances { is_told_to_merge: true, ..settled(&publication) };
        assert_eq!(verdict_on(&objected, told), Verdict::Wait(Wait::SecondReview { from: names(&["reviewer"]) }));
        let unasked = Circumstances { may_merge: false, ..settled(&publication) };
        assert_eq!(verdict_on(&green, unasked), Verdict::Wait(Wait::Review { from: Vec::new() }));

        publication.merging = Some(green.head.clone());
        assert!(matches!(verdict_on(&green, settled(&publication)), Verdict::Wait(Wait::Refused { .. })));
    }
}
