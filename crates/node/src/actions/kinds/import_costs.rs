//! Adds the calls in the terminal app's database to the ledger.

use std::path::PathBuf;

use forge_costs::terminal_app;
use forge_model::action::{Plan, Refusal};
use forge_model::format::counted;
use forge_model::refuse;
use serde::{Deserialize, Serialize};

use super::import_beads::plan_to_import;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ImportCostsWork {
    file: PathBuf,
}

pub fn plan(planner: &Planner<'_>, file: PathBuf) -> Result<(Plan, ImportCostsWork), Refusal> {
    Ok((
        plan_to_import(planner, &file, format!("Add the calls in {} to the ledger", file.display()))?,
        ImportCostsWork { file },
    ))
}

impl Work for ImportCostsWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { file } = self;
        let imported = terminal_app::import(&execution.node.store, &file).await;
        let terminal_app::Imported { rows, distinct, undated } =
            imported.or_else(|cause| refuse!("{} cannot be imported: {cause}", file.display()))?;
        execution.done(format!(
            "Imported {} from the {} of {}; the rest were copies, or parts of a total",
            counted(distinct - undated, "record"),
            counted(rows as usize, "row"),
            file.display()
        ));
        let left_out =
            (undated > 0).then(|| format!("Left out {} whose time cannot be read", counted(undated, "record")));
        execution.result.cautions.extend(left_out);
        Ok(())
    }
}
