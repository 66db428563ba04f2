//! Where a run stands, in words.

use super::{Attempt, Run, RunSpec, RunState};
use crate::format::counted;

impl Run {
    /// One line on where it stands.
    pub fn status(&self) -> String {
        if let Some(reason) = &self.reason {
            let has_not_heard = self.inner.awaits_its_host && self.is_held() && self.needs_a_loop();
            return match has_not_heard {
                true => format!("{reason}, but {} does not answer, so its agent may still be at work", self.spec.host),
                false => reason.clone(),
            };
        }
        let RunSpec { base, settings, .. } = &self.spec;
        let attempt = format!("Attempt {} of {}", self.failures + 1, settings.max_attempts);
        match self.state {
            RunState::Working if self.inner.is_finishing => "It starts no more tasks, and ends after these".into(),
            RunState::Working if self.inner.is_idle => "No task can start now. It starts each as soon as it can".into(),
            RunState::Working if self.is_a_parent() => "It starts each task when that is ready".into(),
            RunState::Starting | RunState::Checking if self.spec.source.is_some() => "It is being checked".into(),
            RunState::Starting | RunState::Working => attempt,
            RunState::Checking => format!("{attempt} is being checked"),
            RunState::Review => self.review_status(),
            RunState::Proposed => self.pull_request_status(),
            RunState::Blocked if self.decision.is_some() => self.pull_request_status(),
            RunState::Queued => format!("It waits for its turn to land on {base}"),
            RunState::Landing if self.check.is_some() => format!("Its merge with {base} is being checked"),
            RunState::Landing => format!("It is being merged into {base}"),
            _ => self.attempts.last().map(Attempt::summary).unwrap_or_default(),
        }
    }

    fn review_status(&self) -> String {
        let verdict = match (&self.submission, &self.check) {
            (Some(work), _) if work.is_all_left_out() => "All of its work is left out of the merge",
            (Some(work), _) if work.is_empty() => "It has nothing to merge",
            (_, Some(_)) => "The check has passed",
            (_, None) => "Finished, with no check",
        };
        let mut sentences = vec![verdict.to_owned()];
        sentences.extend(self.opinion().map(|opinion| opinion.verdict.sentence().into()));
        let held = self.submission.as_ref().map_or(0, |work| work.held_back().count());
        if held > 0 {
            sentences.push(format!("FORGE has held back {}", counted(held, "item")));
        }
        sentences.join(". ")
    }
}
