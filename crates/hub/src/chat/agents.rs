//! The tools as an agent has them over MCP, and in whose name it uses them.

use std::sync::Arc;

use async_trait::async_trait;
use forge_chat::mcp::{self, Toolbox};
use forge_chat::tools::{self, Spec, asking};
use forge_model::access::Who;
use forge_model::action::{Refusal, Via};
use forge_model::chat::ToolResult;
use forge_model::format::shorten;
use forge_model::live::Topic;
use forge_model::run::RunSpec;
use forge_model::task::FORGE_ITSELF;
use forge_model::worker::Worker;

use super::asking::ask_or_hear;
use super::toolbox::Tools;
use crate::chat_log::Auditor;
use crate::session::Session;

const NAME_LENGTH: usize = 40;
const NAMELESS: &str = "An agent";

/// What is known of the agent at the other end.
#[derive(Debug, Clone)]
pub enum Caller {
    /// It has started this process, perhaps from a worker's pane.
    Parent { name: Option<String> },
    /// It sends requests, each of which stands alone.
    Remote { name: Option<String> },
}

struct AgentsTools {
    session: Session,
    caller: Caller,
}

pub fn mcp_server(session: &Session, caller: Caller) -> mcp::Server {
    mcp::Server(Arc::new(AgentsTools { session: session.clone(), caller }))
}

impl AgentsTools {
    /// The worker that it has named itself after, or else the one whose pane this process is in.
    fn worker(&self) -> Option<Worker> {
        let snapshot = self.session.snapshot();
        let is_our_parent = |worker: &&Worker| {
            worker.pane_among(&snapshot.fleet.panes).is_some_and(|pane| pane.pids.contains(&std::process::id()))
        };
        match &self.caller {
            Caller::Parent { name: Some(name) } | Caller::Remote { name: Some(name) } => {
                snapshot.choose_worker(name).ok()?.cloned()
            }
            Caller::Parent { name: None } => snapshot.workers.iter().find(is_our_parent).cloned(),
            Caller::Remote { name: None } => None,
        }
    }

    fn name(&self, worker: Option<&Worker>, client: Option<String>) -> String {
        let name = match &self.caller {
            Caller::Parent { name: Some(name) } | Caller::Remote { name: Some(name) } => plain(name),
            Caller::Parent { name: None } => worker.map(|worker| worker.name.clone()).or_else(|| plain(&client?)),
            Caller::Remote { name: None } => None,
        };
        let name = name.unwrap_or_else(|| NAMELESS.into());
        // It is the agent's own word. The link is known.
        if let Who::Guest(share) = self.session.who() { format!("{name} of {}", share.name) } else { name }
    }

    async fn use_tool(&self, tool: &str, input: &str, client: Option<String>) -> Result<ToolResult, Refusal> {
        // A tool that only reads looks for itself, and its name is only for the log.
        if tools::all().iter().all(|spec| spec.name != tool || !spec.only_reads) {
            self.session.make_current(&[Topic::Tasks, Topic::Workers]).await?;
        }
        let worker = self.worker();
        let name = self.name(worker.as_ref(), client);
        let auditor = Auditor { who: self.session.actor(), agent: Some(name.clone()), via: Via::Mcp, chat: None };
        let tools = Tools { session: self.session.acting_as(name), auditor };
        let Some(asking) = asking::parse(tool, input) else { return tools.use_tool(tool, input).await };
        let found = async { ask_or_hear(&tools.session, asking?, worker.and_then(|worker| worker.task_key())).await };
        tools.conclude(tool, input, found.await.map(ToolResult::Found))
    }
}

/// A name that an agent gives itself. It goes to trackers, and FORGE's own names have a meaning there.
fn plain(name: &str) -> Option<String> {
    let name: String = name.chars().filter(|&c| c.is_alphanumeric() || " -_.".contains(c)).collect();
    let name = name.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_end();
    let is_taken = name.eq_ignore_ascii_case(FORGE_ITSELF) || RunSpec::is_a_runs_name(name);
    (!name.is_empty() && !is_taken).then(|| shorten(name, NAME_LENGTH))
}

#[async_trait]
impl Toolbox for AgentsTools {
    async fn call(&self, name: &str, input: String, client: Option<String>) -> ToolResult {
        self.use_tool(name, &input, client).await.unwrap_or_else(|refusal| ToolResult::Refused(refusal.to_string()))
    }

    fn tools(&self) -> Vec<Spec> {
        [tools::all(), &asking::all()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_cannot_pass_for_forge_or_a_run_or_an_argument() {
        let names = ["api-3", "--actor=x\n<b>", "forge", "run-bd-1", " "].map(plain);
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("api-3"), Some("actorxb"), None, None, None]);
    }
}
