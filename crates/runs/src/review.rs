//! What a run's work changes, for a person to review.

use std::path::Path;

use forge_agents::launch::rewriter_of;
use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::{ChangedFile, Changes, FileChange, FileDiff, Outline, Run, WorkSpan, Workplace};

use crate::checking::names;
use crate::git::Git;
use crate::secrets::scanner_for;

/// In bytes, of the whole patch and of one file's.
const PATCH_LENGTH: usize = 200_000;
/// So many files are open from the start, if each has no more changed lines than this, and is no larger.
const OPEN_FILES: usize = 8;
const OPEN_LINES: usize = 300;
const OPEN_LENGTH: usize = 30_000;
pub(crate) const DIFF: [&str; 6] =
    ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--find-renames"];

/// One run's work, as two commits.
pub struct Review<'a> {
    run: &'a Run,
    place: &'a Workplace,
    git: Git,
    /// A commit or a tree.
    start: String,
    commit: CommitId,
}

impl<'a> Review<'a> {
    /// `all` is oldest first.
    pub async fn of(run: &'a Run, all: &[Run], variables: &Variables) -> Result<Self, Refusal> {
        let spec = &run.spec;
        let Some(place) = &spec.workplace else { refuse!("An epic's run has no changes of its own") };
        let git = Git::at(variables, &spec.workspace_folder).top().await?;
        let latest = all.iter().rfind(|other| other.is_for(&spec.workspace_folder, &spec.task));
        let (start, commit) = match (&run.submission, &run.merge_commit) {
            (Some(work), _) => (work.start.to_string(), work.commit.to_string()),
            (None, Some(merge)) => (format!("{merge}^"), merge.to_string()),
            // The branch is a later run's now.
            (None, None) if latest.is_some_and(|latest| latest.spec.id != spec.id) => {
                refuse!("This run committed nothing that is known to be its own, and a later one has gone on from it")
            }
            (None, None) => {
                let base = format!("refs/heads/{}", spec.base);
                let branch = format!("refs/heads/{}", place.branch);
                (git.ask(&["merge-base", &base, &branch]).await?, branch)
            }
        };
        match git.commit_of(&start).await.zip(git.commit_of(&commit).await) {
            Some((start, commit)) => Ok(Self { run, place, git, start: start.to_string(), commit }),
            None => refuse!("{commit:.10} is no longer in the repository"),
        }
    }

    pub async fn over(self, span: WorkSpan) -> Result<Self, Refusal> {
        let earlier = match (span, &self.run.inner.judged_work) {
            (WorkSpan::Whole, _) => return Ok(self),
            (WorkSpan::SinceReview, Some(earlier)) => earlier,
            (WorkSpan::SinceReview, None) => refuse!("This work has not been reviewed before"),
        };
        if self.git.commit_of(earlier.commit.as_str()).await.is_none() {
            refuse!("The work as it was last reviewed is no longer in the repository");
        }
        if earlier.start.as_str() == self.start {
            return Ok(Self { start: earlier.commit.to_string(), ..self });
        }
        // What the base has gained meanwhile is not the agent's. A conflict still gives a tree, with its markers.
        let merged = self.git.try_to(&["merge-tree", "--write-tree", earlier.commit.as_str(), &self.start]).await?;
        match files::decode(merged.stdout).lines().next() {
            Some(tree) if merged.status.code() <= Some(1) => Ok(Self { start: tree.into(), ..self }),
            _ => refuse!(
                "{} has moved since the last review, and comparing across that takes git 2.38",
                self.run.spec.base
            ),
        }
    }

    /// The branch has a commit that has not been checked.
    pub async fn is_outdated(&self) -> bool {
        self.git.tip_of(&self.place.branch).await.is_some_and(|tip| tip != self.commit)
    }

    /// The files that have been edited in the worktree since the work was committed.
    pub async fn later_edits(&self) -> Vec<String> {
        let edited = self.git.in_folder(&self.place.worktree).edited(Some(self.commit.as_str())).await;
        let mut edited = edited.unwrap_or_default();
        let left_out = || self.run.submission.iter().flat_map(|work| &work.left_out);
        edited.retain(|path| left_out().all(|item| !path.starts_with(&item.path)) && rewriter_of(path).is_none());
        names(&edited)
    }

    async fn diff(&self, options: &[&str], paths: &[&str]) -> Result<String, Refusal> {
        let words = [&DIFF, options, &[self.start.as_str(), self.commit.as_str()]].concat();
        let paths: Vec<_> = paths.iter().map(Into::into).collect();
        Ok(files::decode(self.git.bytes(&words, &paths).await?))
    }

    pub async fn changes(&self) -> Result<Changes, Refusal> {
        let (patch, is_cut) = match self.diff(&[], &[]).await {
            Ok(patch) => cut(patch),
            // It is too large to be read at all.
            Err(_) => (String::new(), true),
        };
        let summary = self.summary().await?;
        let files = self.files().await?;
        Ok(Changes { commit: self.commit.clone(), summary, files, patch, is_cut })
    }

    pub async fn outline(&self) -> Result<Outline, Refusal> {
        let files = self.files().await?;
        let is_short = |file: &&ChangedFile| {
            file.lines_added.zip(file.lines_removed).is_some_and(|(added, removed)| added + removed <= OPEN_LINES)
        };
        let mut opened = Vec::new();
        for file in files.iter().take(OPEN_FILES).filter(is_short) {
            // One that cannot be read says why when it is opened.
            opened.extend(self.diff_of(file).await.ok());
        }
        opened.retain(|diff| diff.patch.len() <= OPEN_LENGTH);
        Ok(Outline { commit: self.commit.clone(), summary: self.summary().await?, files, opened })
    }

    async fn summary(&self) -> Result<String, Refusal> {
        Ok(self.diff(&["--shortstat"], &[]).await?.trim().into())
    }

    async fn files(&self) -> Result<Vec<ChangedFile>, Refusal> {
        let before = self.git.entries(self.start.as_str()).await?;
        let after = self.git.entries(self.commit.as_str()).await?;
        let listing = self.diff(&["--numstat", "-z"], &[]).await?;
        let mut fields = listing.split('\0');
        let mut files = Vec::new();
        while let Some([added, removed, path]) = fields.next().and_then(three_columns) {
            // A renamed file has its two names in fields of their own.
            let old_path = path.is_empty().then(|| fields.next()).flatten();
            let path = if old_path.is_some() { fields.next().unwrap_or_default() } else { path };
            let was = before.get(Path::new(path));
            let is = after.get(Path::new(path));
            files.push(ChangedFile {
                path: path.into(),
                old_path: old_path.map(Into::into),
                change: match (was, is) {
                    _ if old_path.is_some() => FileChange::Renamed,
                    (None, _) => FileChange::Added,
                    (_, None) => FileChange::Deleted,
                    _ => FileChange::Changed,
                },
                size: is.or(was).and_then(|entry| entry.size),
                lines_added: added.parse().ok(),
                lines_removed: removed.parse().ok(),
            });
        }
        Ok(files)
    }

    /// One changed file's diff, or the text of one that was left out, with its secrets masked.
    pub async fn file(&self, path: &str) -> Result<FileDiff, Refusal> {
        if let Some(file) = self.files().await?.iter().find(|file| file.path == path) {
            return self.diff_of(file).await;
        }
        let (patch, is_cut) = cut(self.left_out_text(path)?);
        Ok(FileDiff { path: path.into(), patch, is_cut })
    }

    async fn diff_of(&self, ChangedFile { path, old_path, .. }: &ChangedFile) -> Result<FileDiff, Refusal> {
        let (patch, is_cut) = cut(self.diff(&[], &[old_path.as_ref().unwrap_or(path), path]).await?);
        Ok(FileDiff { path: path.clone(), patch, is_cut })
    }

    fn left_out_text(&self, path: &str) -> Result<String, Refusal> {
        if !self.run.submission.iter().flat_map(|work| &work.left_out).any(|item| item.path == path) {
            refuse!("{path} is neither changed nor left out in this run");
        }
        let folder = self.run.kept.as_ref().filter(|_| self.run.has_ended()).unwrap_or(&self.place.worktree);
        let file = Path::new(folder).join(path);
        // An agent's link could lead to any file of the user's.
        if !file
            .canonicalize()
            .is_ok_and(|real| Path::new(folder).canonicalize().is_ok_and(|top| real.starts_with(top)))
        {
            refuse!("{path} is no longer in {folder}");
        }
        let text = files::read_text(&file, 5 * MIB)
            .or_else(|error| refuse!("It is not shown: {}", files::describe(&error)))?;
        if text.contains('\0') {
            refuse!("It is not shown: it is not text");
        }
        Ok(scanner_for(&self.git.variables, &self.run.spec).mask(&text))
    }
}

pub(crate) fn three_columns(line: &str) -> Option<[&str; 3]> {
    line.splitn(3, '\t').collect::<Vec<_>>().try_into().ok()
}

pub(crate) fn cut(mut patch: String) -> (String, bool) {
    let is_cut = patch.len() > PATCH_LENGTH;
    patch.truncate(patch.floor_char_boundary(PATCH_LENGTH));
    (patch, is_cut)
}
