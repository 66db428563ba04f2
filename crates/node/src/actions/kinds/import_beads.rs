//! Adds the beads in a file to a folder's cards.

use std::path::{Path, PathBuf};

use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::format::counted;
use forge_model::refuse;
use forge_tasks::cards;
use serde::{Deserialize, Serialize};

use super::init_cards::hidden_store;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ImportBeadsWork {
    folder: PathBuf,
    file: PathBuf,
}

pub fn plan(planner: &Planner<'_>, folder: PathBuf, file: PathBuf) -> Result<(Plan, ImportBeadsWork), Refusal> {
    let step = format!("Add the beads in {} to {}", file.display(), cards::folder_of(&folder).display());
    Ok((plan_to_import(planner, &file, step)?, ImportBeadsWork { folder, file }))
}

pub fn plan_to_import(planner: &Planner<'_>, file: &Path, step: String) -> Result<Plan, Refusal> {
    if planner.via != Via::CommandLine {
        refuse!("Only the command line can name a file to import");
    }
    Ok(planner.titled(format!("Import {}", file.display()), vec![Step::Write(step)]))
}

impl Work for ImportBeadsWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { folder, file } = self;
        let imported = cards::import(&folder, &file, &execution.environment.actor()).await?;
        let cards::Imported { added, updated, unchanged, newer, warnings } = imported;
        let total = counted(added + updated + unchanged + newer, "bead");
        let store = cards::folder_of(&folder);
        execution.done(format!(
            "Imported {total} into {}: {added} added, {updated} updated, {} left as they were",
            store.display(),
            unchanged + newer
        ));
        let kept =
            (newer > 0).then(|| format!("Kept {} that changed later than the file's copy", counted(newer, "card")));
        let replaced = (updated > 0).then(|| "What the updated cards said before is in today's history file".into());
        execution.result.cautions.extend(replaced);
        execution
            .result
            .cautions
            .extend(warnings.iter().map(ToString::to_string).chain(kept).chain(hidden_store(&folder)));
        Ok(())
    }
}
