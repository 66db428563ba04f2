//! Deletes what the search index holds, to forget it or to read it anew.

use forge_model::action::{IndexReset, Plan, Refusal, Step};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::machine;
use crate::state::Event;

#[derive(Debug, Serialize, Deserialize)]
pub struct ResetIndexWork(IndexReset);

pub fn plan(planner: &Planner<'_>, reset: IndexReset) -> Result<(Plan, ResetIndexWork), Refusal> {
    let (title, then) = match reset {
        IndexReset::Forget => ("Delete what the search index holds", "Index only what is written from now on"),
        IndexReset::Rebuild => ("Build the search index anew", "Index all the logs again"),
    };
    let folder = machine::search_folder(planner.environment);
    let steps = [format!("Delete the files in {}; the agents' logs stay", folder.display()), then.into()];
    Ok((planner.titled(title.into(), steps.map(Step::Write).into()), ResetIndexWork(reset)))
}

impl Work for ResetIndexWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let node = execution.node;
        let index = machine::search_index(&node.settings.environment);
        let done = match self.0 {
            IndexReset::Forget => {
                index.forget(&node.store.conversation_logs(None).await?).await?;
                "Deleted what the search index held"
            }
            IndexReset::Rebuild => {
                index.clear().await?;
                "Cleared the search index, so that it reads all the logs again"
            }
        };
        node.publisher.publish(Event::History).await;
        execution.done(done.into());
        Ok(())
    }
}
