//! The words that a run publishes: a commit's message, and its pull request's title and body.

use std::path::Path;

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::format::{list, shorten};
use forge_model::run::{Exclusion, Submission};

use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::secrets::scanner_for;

/// In characters. Gitea takes 255.
const LONGEST_TITLE: usize = 200;

fn files_with_secrets(work: &Submission) -> impl Iterator<Item = &str> {
    work.left_out.iter().filter(|item| matches!(item.why, Exclusion::Secret { .. })).map(|item| item.path.as_str())
}

impl<J: Job, O: Observer> Executor<J, O> {
    /// An agent can quote a secret that only its file gives away. So if one was held back, only the subject is public, without it.
    pub(super) async fn public_message(&self, work: &Submission) -> Result<String, Refusal> {
        let message = self.checkout().message_of(&work.commit).await?;
        if files_with_secrets(work).next().is_none() {
            return Ok(self.masked(&message));
        }
        let scanner = scanner_for(&self.machine.variables, &self.run.spec);
        let worktree = Path::new(&self.workplace()?.worktree);
        let mut subject = scanner.mask(message.lines().next().unwrap_or_default());
        for path in files_with_secrets(work) {
            let text = files::read_text(&worktree.join(path), 64 * MIB).unwrap_or_default();
            for finding in scanner.find(path, &text).into_iter().filter(|finding| !finding.range.is_empty()) {
                subject = subject.replace(&text[finding.range], "[secret]");
            }
        }
        Ok(subject)
    }

    /// The title is the commit's subject, which is in the project's style and which a squash will keep.
    pub(super) async fn title_and_body(&self, work: &Submission) -> Result<(String, String), Refusal> {
        let message = self.public_message(work).await?;
        let title = shorten(message.lines().next().unwrap_or_default(), LONGEST_TITLE);
        let report = if files_with_secrets(work).next().is_none() { self.public_report() } else { String::new() };
        let spec = &self.run.spec;
        let tasks = spec.source.as_ref().map_or(std::slice::from_ref(&spec.task), |source| &source.tasks);
        let tasks: Vec<String> = tasks.iter().map(|task| format!("`{task}`")).collect();
        let purpose = if tasks.is_empty() { String::new() } else { format!(" for {}", list(&tasks, "and")) };
        let check = if self.run.check.is_some() { "It has passed the run's own check" } else { "The run had no check" };
        let footer =
            format!("FORGE opened this{purpose}. {check}. Review comments and failed checks go back to its agent.");
        Ok((title, format!("{report}\n\n{footer}").trim().into()))
    }
}
