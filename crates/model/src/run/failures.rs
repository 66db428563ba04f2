//! When several tasks fail in the same way, the cause is seldom in the tasks.

use jiff::Timestamp;

use super::{PauseCause, ReviewVerdict, Run, RunEvent, RunState};
use crate::format::some_of;

/// So many in a row pause the run that started them.
const MOST_ALIKE: usize = 3;

impl Run {
    /// Why it has given up, if it has: it has used its attempts, has met trouble, or has a reviewer that failed.
    pub fn failure(&self) -> Option<String> {
        match self.stage {
            _ if self.has_ended() => None,
            _ if self.inner.pause == Some(PauseCause::Trouble) => self.reason.clone(),
            RunState::Failed => Some(self.attempts.last()?.summary()),
            _ => self.lacks_a_verdict().then(|| ReviewVerdict::Unknown.sentence().into()),
        }
    }

    /// When its work passed, or it gave up.
    fn judged_at(&self) -> Option<Timestamp> {
        if self.inner.pause == Some(PauseCause::Trouble) {
            return Some(self.since);
        }
        let is_judged = self.has_succeeded() || self.has_passed() || self.stage == RunState::Failed;
        self.attempts.last().filter(|_| is_judged)?.ended_at
    }

    /// The pause that is due if its latest tasks, since it was last resumed, have failed in one way.
    pub fn pause_for_failures(&self, all: &[Self]) -> Option<RunEvent> {
        let mut judged: Vec<&Self> =
            self.children(all).filter(|child| child.judged_at() > self.inner.resumed_at).collect();
        judged.sort_by_key(|child| child.judged_at());
        let latest = judged.last_chunk::<MOST_ALIKE>()?;
        let [.., last] = latest;
        if !latest.iter().all(|child| fail_alike(child, last)) {
            return None;
        }
        // Several workers can fail between two looks.
        let alike: Vec<&Self> = judged.iter().copied().filter(|child| fail_alike(child, last)).collect();
        let tasks: Vec<_> = alike.iter().map(|child| &child.spec.task).collect();
        Some(RunEvent::Paused {
            reason: format!("{} have failed in the same way: {}", some_of(&tasks), last.failure()?),
            cause: PauseCause::Failures(alike.iter().map(|child| child.spec.id.clone()).collect()),
            detail: last.output_of_failure().into(),
        })
    }

    fn output_of_failure(&self) -> &str {
        match self.attempts.last() {
            Some(attempt) if self.stage == RunState::Failed => attempt.output_of_failure(),
            _ if let Some(opinion) = self.opinion().filter(|_| self.lacks_a_verdict()) => &opinion.findings,
            _ => &self.detail,
        }
    }

    /// Its failure is one of those that have paused `parent`, whose item in the inbox stands for them all.
    pub fn has_failed_with(&self, parent: &Self) -> bool {
        let Some(PauseCause::Failures(alike)) = &parent.inner.pause else { return false };
        let came_later = self.spec.parent.as_ref() == Some(&parent.spec.id) && self.judged_at() > Some(parent.since);
        self.failure().is_some() && (alike.contains(&self.spec.id) || came_later)
    }

    pub fn has_failed_with_others(&self, all: &[Self]) -> bool {
        all.iter().any(|parent| self.has_failed_with(parent))
    }
}

/// A word that names each one's own task, as the path of its worktree does, is no difference.
fn fail_alike(one: &Run, other: &Run) -> bool {
    let Some((ones, others)) = one.failure().zip(other.failure()) else { return false };
    let names_it = |word: &str, run: &Run| {
        let worktree = run.spec.workplace.as_ref().map(|place| place.worktree.as_str());
        word.contains(run.spec.task.as_str()) || worktree.is_some_and(|worktree| word.contains(worktree))
    };
    let is_same = |(a, b): (&str, &str)| a == b || (names_it(a, one) && names_it(b, other));
    ones.split(' ').count() == others.split(' ').count() && ones.split(' ').zip(others.split(' ')).all(is_same)
}
