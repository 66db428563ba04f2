//! How all that a run has started is found, to be ended.

use std::ffi::OsString;
use std::path::Path;

use forge_host::descendants::end_chosen;
use forge_host::process::Variables;
use forge_model::ids::RunId;

pub use forge_model::run::RUN_VARIABLE;
/// A copy of `FORGE_HOME` has runs with the same ids, and this tells their programs apart.
const FOLDER_VARIABLE: &str = "FORGE_RUN_FOLDER";

pub(crate) struct RunMark {
    id: String,
    folder: String,
}

impl RunMark {
    pub(crate) fn new(id: &RunId, folder: &Path) -> Self {
        // Each loop may have been given another spelling of the folder.
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        Self { id: id.to_string(), folder: folder.display().to_string() }
    }

    pub(crate) fn of_this_process() -> Result<Self, std::env::VarError> {
        Ok(Self { id: std::env::var(RUN_VARIABLE)?, folder: std::env::var(FOLDER_VARIABLE)? })
    }

    pub(crate) fn added_to(&self, variables: &Variables) -> Variables {
        variables.with(RUN_VARIABLE, &self.id).with(FOLDER_VARIABLE, &self.folder)
    }

    pub(crate) async fn end_programs(&self) {
        end_chosen(|environment| self.is_in(environment)).await;
    }

    /// An agent's sandbox passes on only the id, so the folder can only rule a process out.
    fn is_in(&self, environment: &[OsString]) -> bool {
        let value_of =
            |name: &str| environment.iter().find_map(|entry| entry.to_str()?.strip_prefix(name)?.strip_prefix('='));
        value_of(RUN_VARIABLE) == Some(&self.id) && value_of(FOLDER_VARIABLE).is_none_or(|folder| folder == self.folder)
    }
}
