//! What has changed in a folder that someone is working in, committed or not. It writes nothing in the repository.

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::format::counted;
use forge_model::ids::CommitId;
use forge_model::run::{ChangedFile, FileChange, FileDiff, Outline};
use forge_model::{Timestamp, refuse};

use crate::git::Git;
use crate::review::{DIFF, cut, three_columns};
use crate::secrets::scanner_in;

/// An untidy project can have its dependencies untracked.
const MOST_FILES: usize = 300;

/// A checkout, against the commit that it was at when the work began.
pub struct WorkingFolder {
    git: Git,
    start: CommitId,
}

impl WorkingFolder {
    /// With no time, or no reflog, it is against the present commit.
    pub async fn since(variables: &Variables, folder: &str, began_at: Option<Timestamp>) -> Result<Self, Refusal> {
        let Ok(git) = Git::at(variables, folder).top().await else { refuse!("{folder} is in no git repository") };
        let then = began_at.map_or("HEAD".into(), |at| format!("HEAD@{{{}}}", at.strftime("%F %T +0000")));
        match git.commit_of(&then).await.or(git.commit_of("HEAD").await) {
            Some(start) => Ok(Self { git, start }),
            None => refuse!("Its repository has no commit yet"),
        }
    }

    async fn diff(&self, options: &[&str], paths: &[&str]) -> Result<String, Refusal> {
        let words = [&DIFF, options, &["--no-renames", self.start.as_str()]].concat();
        let paths: Vec<_> = paths.iter().map(Into::into).collect();
        Ok(files::decode(self.git.bytes(&words, &paths).await?))
    }

    async fn untracked(&self) -> Result<Vec<String>, Refusal> {
        let listing = self.git.ask(&["ls-files", "--others", "--exclude-standard", "-z"]).await?;
        Ok(listing.split_terminator('\0').map(Into::into).collect())
    }

    /// An agent's link could lead to any file of the user's, so only a plain file has text.
    fn text_of(&self, path: &str) -> Option<String> {
        let file = self.git.folder.join(path);
        let text = file.symlink_metadata().ok()?.is_file().then(|| files::read_text(&file, MIB).ok())??;
        (!text.contains('\0')).then_some(text)
    }

    pub async fn outline(&self) -> Result<Outline, Refusal> {
        let added = self.diff(&["--name-only", "--diff-filter=A", "-z"], &[]).await?;
        let counts = self.diff(&["--numstat", "-z"], &[]).await?;
        let untracked = self.untracked().await?;
        let changed = |path: &str, change, [lines_added, lines_removed]: [Option<usize>; 2]| {
            let size = self.git.folder.join(path).symlink_metadata().ok().map(|file| file.len());
            let change = if size.is_some() { change } else { FileChange::Deleted };
            ChangedFile { path: path.into(), old_path: None, change, size, lines_added, lines_removed }
        };
        let tracked = counts.split('\0').filter_map(three_columns).map(|[more, fewer, path]| {
            let change = if added.split('\0').any(|new| new == path) { FileChange::Added } else { FileChange::Changed };
            changed(path, change, [more.parse().ok(), fewer.parse().ok()])
        });
        let new = untracked.iter().map(|path| {
            changed(path, FileChange::Added, [self.text_of(path).map(|text| text.lines().count()), Some(0)])
        });
        let files: Vec<ChangedFile> = tracked.chain(new).take(MOST_FILES).collect();
        let count = counts.split_terminator('\0').count() + untracked.len();
        let rest = if count > files.len() { format!(" The first {MOST_FILES} are listed.") } else { String::new() };
        let summary = format!(
            "{} changed since {:.8}, the commit that it started from.{rest}",
            counted(count, "file"),
            self.start
        );
        Ok(Outline { commit: self.start.clone(), summary, files, opened: Vec::new() })
    }

    /// With its secrets masked.
    pub async fn file(&self, path: &str) -> Result<FileDiff, Refusal> {
        let scanner = scanner_in(&self.git.variables, [self.git.folder.as_path()]);
        let patch = if self.untracked().await?.iter().any(|own| own == path) {
            let Some(text) = self.text_of(path) else { refuse!("It is not shown: it is not text of at most 1 MiB") };
            scanner.mask(&text).lines().fold(format!("{path}\n"), |patch, line| patch + "+" + line + "\n")
        } else {
            scanner.mask(&self.diff(&[], &[path]).await?)
        };
        let (patch, is_cut) = cut(patch);
        Ok(FileDiff { path: path.into(), patch, is_cut })
    }
}
