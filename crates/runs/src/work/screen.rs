//! Keeps secrets, very large files and the check's own output out of a commit, unless a person has let them in.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::run::Exclusion;
use forge_secrets::Scanner;

use super::survey::{Survey, describe, files_at};
use crate::executor::Executor;
use crate::git::Git;
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::secrets::scanner_for;

const LARGE_FILE: u64 = 5 * MIB;
/// Of the files that the work deletes, so many are taken as what a new file may have been renamed from.
const MOST_RENAME_SOURCES: usize = 200;

struct Screen<'a> {
    git: &'a Git,
    survey: &'a Survey,
    scanner: Scanner,
}

impl Screen<'_> {
    async fn objection_to(&self, path: &Path) -> Result<Option<Exclusion>, Refusal> {
        let file = self.git.folder.join(path);
        let facts = fs::symlink_metadata(&file).map_err(|error| unusable(&file, &error))?;
        if !facts.is_file() {
            return Ok(None);
        }
        let size_before = self.survey.tracked.get(path).and_then(|entry| entry.size).unwrap_or_default();
        if facts.len() > LARGE_FILE.max(2 * size_before) {
            return Ok((!self.may_be_large(path).await?).then_some(Exclusion::Large));
        }
        let text = files::decode(fs::read(&file).map_err(|error| unusable(&file, &error))?);
        let findings = self.scanner.find(&path.to_string_lossy(), &text);
        let before = if findings.is_empty() { Vec::new() } else { self.earlier_texts(path).await? };
        let is_old = |secret: &str| match secret {
            "" => self.survey.tracked.contains_key(path),
            _ => before.iter().any(|text| text.contains(secret)),
        };
        let new = findings.into_iter().find(|finding| !is_old(&text[finding.range.clone()]));
        Ok(new.map(|finding| {
            let line = text[..finding.range.start].matches('\n').count() + 1;
            Exclusion::Secret { rule: finding.kind, line }
        }))
    }

    /// Git LFS keeps it outside the repository, or the repository has it already under another name.
    async fn may_be_large(&self, path: &Path) -> Result<bool, Refusal> {
        let path = [path.to_owned()];
        let has_lfs = self.git.ask(&["config", "--get-regexp", r"^filter\.lfs\.(clean|process)$"]).await.is_ok();
        if has_lfs && self.git.bytes(&["check-attr", "filter"], &path).await?.ends_with(b": lfs\n") {
            return Ok(true);
        }
        let id = files::decode(self.git.bytes(&["hash-object"], &path).await?);
        Ok(self.survey.tracked.values().any(|entry| entry.id == id.trim()))
    }

    /// What the base has at this path, or may have had under another name.
    async fn earlier_texts(&self, path: &Path) -> Result<Vec<String>, Refusal> {
        let deleted = self.survey.deleted.iter().take(MOST_RENAME_SOURCES).map(PathBuf::as_path);
        let entries = [path].into_iter().chain(deleted).filter_map(|path| self.survey.tracked.get(path));
        let mut texts = Vec::new();
        for entry in entries.filter(|entry| entry.size.is_some()) {
            texts.push(self.git.ask(&["cat-file", "blob", &entry.id]).await?);
        }
        Ok(texts)
    }

    /// An agent program's own bookkeeping in its settings is no part of the work.
    async fn is_bookkeeping(&self, path: &Path) -> Result<bool, Refusal> {
        let Some((entry, agent)) = self.survey.tracked.get(path).zip(forge_agents::launch::rewriter_of(path)) else {
            return Ok(false);
        };
        let before = self.git.ask(&["cat-file", "blob", &entry.id]).await?;
        let after = files::read_text(&self.git.folder.join(path), MIB).unwrap_or_default();
        Ok(agent.is_only_bookkeeping(&before, &after))
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    /// Sets apart what may not be committed, and takes back what a person has included.
    pub(super) async fn screen(&self, git: &Git, survey: &mut Survey) -> Result<(), Refusal> {
        let scanner = scanner_for(&self.machine.variables, &self.run.spec);
        // These are screened too: a person's word for an ignored file, or for a folder, is none for a secret in it.
        let is_included = |path: &PathBuf, why: &mut Exclusion| self.is_included(git, path, why);
        for (path, _) in survey.apart.extract_if(.., is_included).collect::<Vec<_>>() {
            survey.changed.extend(files_at(&git.folder, &path));
        }
        let screen = Screen { git, survey, scanner };
        let mut passed = Vec::new();
        let mut held = Vec::new();
        let mut bookkeeping = Vec::new();
        for path in BTreeSet::from_iter(survey.changed.iter().cloned()) {
            if screen.is_bookkeeping(&path).await? {
                bookkeeping.push(path);
                continue;
            }
            let is_output = self.run.inner.check_outputs.iter().any(|name| path == Path::new(name));
            let as_output = (is_output && !survey.tracked.contains_key(&path)).then_some(Exclusion::CheckOutput);
            let mut objections = as_output.into_iter().chain(screen.objection_to(&path).await?);
            match objections.find(|why| !self.is_included(git, &path, why)) {
                Some(why) => held.push((path, why)),
                None => passed.push(path),
            }
        }
        survey.provided.extend(bookkeeping);
        survey.apart.extend(held);
        survey.changed = passed;
        Ok(())
    }

    fn is_included(&self, git: &Git, path: &Path, why: &Exclusion) -> bool {
        let mut words = self.run.inner.included.iter().filter(|file| Path::new(&file.path) == path);
        // To overrule holding a file back, the person must have been told why it was.
        words.any(|file| {
            let was_told = file.why == *why || !why.is_held_back();
            why.can_be_included() && was_told && file.version == describe(&git.folder, path, why.clone()).version
        })
    }
}
