//! Gives each new worker a worktree, so that no two share a checkout.

use std::path::{Path, PathBuf};

use forge_host::process::Variables;
use forge_model::action::{Plan, Refusal, Spawn, Step};
use forge_model::refuse;
use forge_model::worker::{Worker, WorkerState};
use forge_model::workspace::Tracker;
use forge_runs::{Git, WorkerTree, usual_setup};
use forge_settings::Launcher;
use forge_tasks::Location;
use serde::{Deserialize, Serialize};

use super::planner::{BoardAt, Planner};
use super::starting::Site;
use crate::workspace_settings::setup_for;

/// The folder that workers are to start in, and how a worktree is made of it.
pub struct Ground<'a> {
    folder: &'a Path,
    /// `None` if they start in the folder itself.
    recipe: Option<Recipe>,
}

struct Recipe {
    checkout: Git,
    /// The folder that the worktrees go in.
    parent: PathBuf,
    /// With the folder that it runs in, from the top.
    setup: Option<(String, PathBuf)>,
    /// For a tracker that would otherwise use the worktree's own copy.
    beads: Option<PathBuf>,
}

/// One worker's worktree, which has yet to be made.
#[derive(Debug, Serialize, Deserialize)]
pub struct NewTree {
    tree: WorkerTree,
    /// Where in it the worker starts.
    folder: PathBuf,
    setup: Option<(String, PathBuf)>,
}

impl<'a> Ground<'a> {
    pub async fn survey(
        planner: &Planner<'_>,
        spawn: &Spawn,
        folder: &'a Path,
        workspace: Option<BoardAt<'_>>,
        launcher: &Launcher,
        plan: &mut Plan,
    ) -> Result<Self, Refusal> {
        let git = Git::at(&planner.environment.variables, folder);
        let checkout = match git.top().await {
            Ok(top) if top.commit_of("HEAD").await.is_some() => Some(top),
            _ => None,
        };
        let top = checkout.as_ref().map_or(folder, |checkout| &checkout.folder);
        let is_there = |worker: &Worker| {
            let is_inside = worker.folder.as_ref().is_some_and(|own| Path::new(own) == folder);
            let pane = worker.pane_among(&planner.snapshot.fleet.panes);
            let is_replaced = worker.session.is_some() && worker.session == spawn.name;
            worker.state != WorkerState::Dead
                && !is_replaced
                && (is_inside || pane.is_some_and(|pane| pane.checkout.as_deref() == Some(top)))
        };
        let would_share = spawn.count > 1 || planner.snapshot.workers.iter().any(is_there);
        // A worktree that the user has made is meant for a worker, and a custom launcher may make its own.
        let is_usual = would_share || (launcher.agent.is_some() && !git.is_linked().await);
        let checkout = match (spawn.has_a_worktree, checkout) {
            (Some(true), None) => {
                refuse!("{} is in no git repository with a commit, so it has no worktrees", folder.display())
            }
            (None, None) if would_share => {
                plan.cautions.push(format!(
                    "{} is in no git repository with a commit, so its workers share it",
                    folder.display()
                ));
                None
            }
            (wanted, checkout) => checkout.filter(|_| wanted.unwrap_or(is_usual)),
        };
        let Some(checkout) = checkout else { return Ok(Self { folder, recipe: None }) };

        let location = workspace.map(|(_, location)| location);
        let project = location.map_or(checkout.folder.as_path(), Location::root);
        let command = spawn.setup.clone().or_else(|| setup_for(&planner.snapshot.config, location));
        if let (None, Some(usual)) = (&command, usual_setup(project)) {
            plan.cautions
                .push(format!("There is no set-up, so a worktree has no dependencies; --setup '{usual}' may suit it"));
        }
        let within = project.strip_prefix(&checkout.folder).unwrap_or(Path::new("")).to_owned();
        let with_beads = workspace.filter(|(board, _)| board.workspace.tracker != Tracker::Cards);
        let recipe = Recipe {
            parent: planner.snapshot.places.worktrees_of(project),
            setup: command.filter(|command| !command.trim().is_empty()).map(|command| (command, within)),
            beads: with_beads.map(|(_, location)| location.beads().into()),
            checkout,
        };
        Ok(Self { folder, recipe: Some(recipe) })
    }

    pub async fn tree_for(&self, session: &str, plan: &mut Plan) -> Result<Option<NewTree>, Refusal> {
        let Some(Recipe { checkout, parent, setup, .. }) = &self.recipe else { return Ok(None) };
        let tree = WorkerTree::choose(checkout, parent, session).await?;
        let from = tree.base.as_ref().map(|base| format!(" from the last commit of {base}")).unwrap_or_default();
        plan.steps.push(Step::Write(format!("Give {session} a worktree, on the new branch {}{from}", tree.branch)));
        plan.steps.extend(setup.iter().map(|(command, _)| Step::Write(format!("Set it up:\n{command}"))));
        let inside = |relative: &Path| tree.top.join(relative).components().collect::<PathBuf>();
        Ok(Some(NewTree {
            folder: inside(self.folder.strip_prefix(&checkout.folder).unwrap_or(Path::new(""))),
            setup: setup.as_ref().map(|(command, within)| (command.clone(), inside(within))),
            tree,
        }))
    }

    pub fn site<'s>(&'s self, tree: Option<&'s NewTree>) -> Site<'s> {
        let project = self.folder;
        let Some(NewTree { tree, folder, .. }) = tree else {
            return Site { folder: project, project, unmade: None, variables: Vec::new() };
        };
        let beads = self.recipe.as_ref().and_then(|recipe| Some(("BEADS_DIR", recipe.beads.as_deref()?)));
        let variables = [("FORGE_WORKSPACE", project)].into_iter().chain(beads);
        let variables = variables.map(|(name, path)| (name.into(), path.display().to_string())).collect();
        Site { folder, project, unmade: Some((&tree.top, &tree.checkout)), variables }
    }
}

impl NewTree {
    pub async fn make(&self, variables: &Variables) -> Result<(), Refusal> {
        self.tree
            .make(variables, self.setup.as_ref().map(|(command, folder)| (command.as_str(), folder.as_path())))
            .await?;
        // Git has no folder that is empty or not committed.
        std::fs::create_dir_all(&self.folder).map_err(|error| Refusal::new(forge_host::files::describe(&error)))
    }

    /// For a worker that did not start.
    pub async fn discard_if_untouched(&self, variables: &Variables) {
        if self.tree.is_untouched(variables).await {
            // What stays behind is cleared away later.
            let _ = self.tree.remove(variables).await;
        }
    }
}
