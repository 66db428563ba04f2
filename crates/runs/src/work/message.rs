//! Commit messages in the repository's own style. Each comes as several, best first, for a hook to choose from.

use std::sync::LazyLock;

use forge_model::action::Refusal;
use forge_model::run::RunSpec;
use forge_model::task::Kind;
use regex::Regex;

use crate::git::Git;

/// In characters, for a subject and for each line of a body.
const WIDTH: usize = 72;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    /// As in `fix: round the totals`.
    Conventional,
}

impl Style {
    /// By most of the latest subjects, or by commitlint's being set up.
    pub async fn of(git: &Git, base: &str) -> Result<Self, Refusal> {
        static CONVENTIONAL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[a-z]+(\([^)]+\))?!?: \S").expect("it is a literal"));
        let subjects =
            git.lines(&["log", "--no-show-signature", "--no-merges", "-20", "--format=%s", base, "--"]).await?;
        let conventional = subjects.iter().filter(|subject| CONVENTIONAL.is_match(subject)).count();
        let has_commitlint = git.ask(&["ls-tree", "--name-only", base]).await?.contains("commitlint");
        Ok(if has_commitlint || conventional * 2 > subjects.len() { Self::Conventional } else { Self::Plain })
    }

    /// For the work itself. `own` are the subjects of the commits that it replaces, oldest first.
    pub fn for_work(self, spec: &RunSpec, report: &str, own: &[String]) -> Vec<String> {
        let task = &spec.task;
        let title = spec.title.trim();
        let kind = match &spec.kind {
            Some(Kind::Bug) => "fix",
            Some(Kind::Chore) => "chore",
            _ => "feat",
        };
        let summary = in_lower_case(title.trim_end_matches('.'));
        let mut subjects = [title.into(), fitted(&format!("{kind}: {summary}"))].to_vec();
        if self == Self::Conventional {
            subjects.reverse();
        }
        subjects.extend([fitted(&format!("{kind}({task}): {summary}")), fitted(&format!("{task}: {title}"))]);
        // One commit's subject is for all of the work, and whoever wrote it has read the project's rules.
        let place = if own.len() == 1 { 0 } else { subjects.len() };
        subjects.splice(place..place, own.iter().take(3).cloned());

        let steps: String = own.iter().filter(|_| own.len() > 1).map(|subject| format!("- {subject}\n")).collect();
        let tasks = spec.source.as_ref().map_or(std::slice::from_ref(task), |source| &source.tasks);
        let trailers: String = tasks.iter().map(|task| format!("Task: {task}\n")).collect();
        let parts = [report.trim(), steps.trim(), trailers.trim()];
        let body = parts.iter().filter(|part| !part.is_empty()).map(|part| textwrap::fill(part, WIDTH));
        let body = body.collect::<Vec<_>>().join("\n\n");
        let whole = subjects.iter().map(|subject| format!("{subject}\n\n{body}"));
        whole.chain(subjects.iter().cloned()).collect()
    }

    /// For its merge. The hook has accepted `of_the_work` before.
    pub fn for_merge(self, spec: &RunSpec, branch: &str, of_the_work: &str) -> Vec<String> {
        let task = &spec.task;
        let title = spec.title.trim();
        let mut messages =
            [format!("Merge {task}: {title}"), fitted(&format!("chore: merge {task}, {}", in_lower_case(title)))]
                .to_vec();
        if self == Self::Conventional {
            messages.reverse();
        }
        messages.extend([format!("Merge branch '{branch}'"), of_the_work.into()]);
        messages
    }
}

/// A first word such as `API` is put in lower case whole.
fn in_lower_case(title: &str) -> String {
    let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
    first.to_lowercase() + rest
}

fn fitted(subject: &str) -> String {
    let first_line = textwrap::wrap(subject, WIDTH).into_iter().next().unwrap_or_default();
    first_line.trim_end_matches(['.', ',']).into()
}
