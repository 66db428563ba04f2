//! Adds a project of a Ringmaster database to a folder's cards.

use std::path::PathBuf;

use forge_model::action::{Plan, Refusal};
use forge_model::format::counted;
use forge_tasks::cards::{self, FromRingmaster};
use serde::{Deserialize, Serialize};

use super::import_beads::plan_to_import;
use super::init_cards::hidden_store;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ImportRingmasterWork {
    folder: PathBuf,
    file: PathBuf,
    project: Option<String>,
}

pub fn plan(
    planner: &Planner<'_>,
    folder: PathBuf,
    file: PathBuf,
    project: Option<String>,
) -> Result<(Plan, ImportRingmasterWork), Refusal> {
    let step = format!("Add a project's tasks in {} to {}", file.display(), cards::folder_of(&folder).display());
    Ok((plan_to_import(planner, &file, step)?, ImportRingmasterWork { folder, file, project }))
}

impl Work for ImportRingmasterWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { folder, file, project } = self;
        let imported =
            cards::import_from_ringmaster(folder.clone(), file, project, execution.environment.actor()).await?;
        let FromRingmaster { project, cards: added, asks, left_alone, cautions } = imported;
        let asks = if asks == 1 { "1 decision or question".into() } else { format!("{asks} decisions and questions") };
        let store = cards::folder_of(&folder);
        execution.done(format!(
            "Imported {project} into {}: {} and {asks} added, {left_alone} left as they were",
            store.display(),
            counted(added, "card")
        ));
        execution.result.cautions.extend(cautions.into_iter().chain(hidden_store(&folder)));
        Ok(())
    }
}
