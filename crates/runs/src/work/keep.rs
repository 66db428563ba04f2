//! What becomes of a worktree. All that the agent wrote and that was not merged is moved to the run's `kept` folder first.

use std::fs;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::{Exclusion, RunEvent};

use super::survey::{files_at, has_unpushed};
use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::trees::{Disposables, Tree, remove_all};

impl<J: Job, O: Observer> Executor<J, O> {
    /// For after a merge. The branch goes too, unless it has moved since or a person has checked it out.
    pub(crate) async fn retire_worktree(&mut self) -> Result<(), Refusal> {
        let tree = self.worktree().await?;
        let checkout = self.checkout();
        let branch = self.workplace()?.branch.clone();
        let tip = checkout.tip_of(&branch).await;
        let landed = self.run.submission.as_ref().map(|work| work.commit.clone()).or(tip.clone());
        let Some(landed) = landed else { return Ok(()) };
        if tip.as_ref().is_some_and(|tip| *tip != landed) {
            refuse!("{branch} has a newer commit");
        }
        if tree.exists() {
            let survey = self.survey_work(&tree, &landed).await?;
            for (path, why) in survey.apart.iter().filter(|(_, why)| !why.is_disposable()) {
                self.keep(&tree, path, why).await?;
            }
            for path in &survey.changed {
                self.move_to_kept(&tree, path)?;
            }
        }
        if self.journal.kept_folder().exists() {
            self.record(RunEvent::Kept { folder: self.journal.kept_folder().display().to_string() }).await?;
        }
        if tree.git.folder.exists() && !tree.git.folder.join(".git").exists() && !tree.is_unfinished() {
            refuse!("it is no longer a git worktree");
        }
        tree.remove(&checkout).await?;
        let is_checked_out = checkout.worktrees().await?.iter().any(|other| other.branch.as_ref() == Some(&branch));
        if tip.is_some() && !is_checked_out {
            checkout.ask(&["update-ref", "-d", &format!("refs/heads/{branch}"), landed.as_str()]).await?;
        }
        Ok(())
    }

    async fn keep(&self, tree: &Tree, path: &Path, why: &Exclusion) -> Result<(), Refusal> {
        let top = &tree.git.folder;
        // A submodule's commits can be in the worktree's own git folder, which goes with it.
        if *why == Exclusion::Submodule
            && top.join(path).join(".git").is_file()
            && has_unpushed(&tree.git.in_folder(path), None).await?
        {
            let bundle = self.free_place(&path.with_added_extension("bundle"))?;
            let words = ["bundle", "create", "--quiet", &bundle.to_string_lossy(), "HEAD", "--branches"];
            tree.git.in_folder(path).ask(&words).await?;
        }
        let mut disposables = Disposables::new(top, [].iter());
        for file in files_at(top, path) {
            let is_inside = |folder: PathBuf| folder.starts_with(path);
            if *why == Exclusion::Vendored || !disposables.dependencies_around(&file).is_some_and(is_inside) {
                self.move_to_kept(tree, &file)?;
            }
        }
        // Git knows a repository by this folder, which may have no file.
        if top.join(path).join(".git/refs").is_dir() {
            let refs = self.journal.kept_folder().join(path).join(".git/refs");
            fs::create_dir_all(&refs).map_err(|error| unusable(&refs, &error))?;
        }
        Ok(())
    }

    /// A place in the `kept` folder for this path, with a number after it if an earlier version is there.
    fn free_place(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let first = self.journal.kept_folder().join(path);
        let folder = first.parent().unwrap_or(&first);
        fs::create_dir_all(folder).map_err(|error| unusable(folder, &error))?;
        let numbered = (2..).map(|number: u32| first.with_added_extension(number.to_string()));
        let mut places = [first.clone()].into_iter().chain(numbered);
        Ok(places.find(|place| fs::symlink_metadata(place).is_err()).unwrap_or_default())
    }

    fn move_to_kept(&self, tree: &Tree, path: &Path) -> Result<(), Refusal> {
        let file = tree.git.folder.join(path);
        // A submodule that is only at another commit has nothing of its own.
        if fs::symlink_metadata(&file).map_or(true, |facts| facts.is_dir()) {
            return Ok(());
        }
        let place = self.free_place(path)?;
        let moved = fs::rename(&file, &place).or_else(|_| fs::copy(&file, &place).and_then(|_| fs::remove_file(&file)));
        moved.map_err(|error| unusable(&file, &error))
    }

    /// Moves to `kept` what is not committed at the paths that a merge is about to write, since git would refuse or overwrite.
    pub(super) async fn clear_the_way(&self, tree: &Tree, incoming: &[PathBuf]) -> Result<(), Refusal> {
        let git = &tree.git;
        // Git merges only from a clean index.
        git.ask(&["reset", "--quiet"]).await?;
        let changed = git.differing(&[]).await?;
        let tracked = git.entries("HEAD").await?;
        for path in incoming.iter().filter(|path| changed.contains(path) || !tracked.contains_key(*path)) {
            self.move_to_kept(tree, path)?;
        }
        let moved: Vec<PathBuf> = changed.into_iter().filter(|path| incoming.contains(path)).collect();
        git.for_each(&["checkout-index", "--force", "--index"], &moved).await
    }

    /// For a run that ends unmerged. Its worktree stays, without what a set-up or a build can make again.
    pub(crate) async fn slim_worktree(&self) -> Result<(), Refusal> {
        let tree = self.worktree().await?;
        if !tree.exists() {
            return Ok(());
        }
        let survey = self.survey_work(&tree, &self.start_of_work(&tree).await?).await?;
        let mut disposables = Disposables::new(&tree.git.folder, survey.tracked.keys());
        let installed = survey.provided.iter().filter(|path| disposables.dependencies_around(path).is_some());
        let made = survey.apart.iter().filter(|(_, why)| why.is_disposable()).map(|(path, _)| path);
        let holds_work = |folder: &Path| survey.apart.keys().any(|path| path != folder && path.starts_with(folder));
        let mut provisions = tree.provisions();
        provisions.setup = None;
        tree.save(&provisions)?;
        let mut going = installed.chain(made).filter(|folder| !holds_work(folder));
        going.try_for_each(|folder| remove_all(&tree.git.folder.join(folder)))
    }
}
