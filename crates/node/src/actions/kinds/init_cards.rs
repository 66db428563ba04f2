//! Starts cards in a folder.

use std::path::{Path, PathBuf};

use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::refuse;
use forge_tasks::cards;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct InitCardsWork {
    folder: PathBuf,
    prefix: Option<String>,
}

pub fn plan(planner: &Planner<'_>, folder: PathBuf, prefix: Option<String>) -> Result<(Plan, InitCardsWork), Refusal> {
    let is_shown = planner.snapshot.searched.as_ref().is_some_and(|searched| searched.contains(&folder));
    if planner.via != Via::CommandLine && !is_shown {
        refuse!("{} is not one of the folders that FORGE was started with", folder.display());
    }
    prefix.as_deref().map_or(Ok(()), cards::check_prefix)?;
    let step =
        Step::Write(format!("Create {}, with empty files for tasks and epics", cards::folder_of(&folder).display()));
    let plan = planner.titled(format!("Start cards in {}", folder.display()), vec![step]);
    Ok((Plan { cautions: hidden_store(&folder).into_iter().collect(), ..plan }, InitCardsWork { folder, prefix }))
}

impl Work for InitCardsWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { folder, prefix } = self;
        let verb = if cards::exist_in(&folder) { "There are already" } else { "Started" };
        cards::init(&folder, prefix.as_deref()).await?;
        execution.done(format!("{verb} cards in {}", cards::folder_of(&folder).display()));
        execution.result.cautions.extend(hidden_store(&folder));
        execution.result.affected.new_workspace = folder.canonicalize().ok();
        Ok(())
    }
}

/// Says so if cards in this folder are shown in place of its beads, or of a store further up.
pub fn hidden_store(folder: &Path) -> Option<String> {
    let above = folder.parent().filter(|_| !folder.join(".git").exists()).and_then(forge_tasks::locate);
    if let Some(above) = above {
        return Some(format!(
            "{} has tasks too; commands in {} use these cards instead",
            above.root().display(),
            folder.display()
        ));
    }
    let location = forge_tasks::locate(folder)
        .filter(|found| Ok(found.root()) == folder.canonicalize().as_deref().map_err(drop))?;
    location.has_beads().then(|| {
        format!(
            "{} also has beads, and FORGE shows cards in their place; to see the beads, set this workspace's `tracker` in config.yaml",
            folder.display()
        )
    })
}
