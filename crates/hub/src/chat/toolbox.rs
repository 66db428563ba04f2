//! Runs a tool for a model. One that acts gets as far as a plan, and there is no way from here to confirm it.

use forge_chat::tools::{self, Acting, Tool};
use forge_model::action::{Refusal, Via};
use forge_model::chat::{Cell, Findings, Proposal, ToolResult};
use forge_model::format::shorten;
use forge_model::live::Topic;
use forge_model::{Timestamp, refuse};
use forge_secrets::Scanner;

use super::acting::plan_for;
use super::reading::find_out;
use crate::actions::plan_life;
use crate::chat_log::{Auditor, Event};
use crate::proposals::announce_proposal;
use crate::session::Session;

/// An agent in a loop must not bury the inbox.
const MOST_IN_THE_INBOX: usize = 20;

/// The tools, as one person or agent uses them.
pub struct Tools {
    pub session: Session,
    pub auditor: Auditor,
}

impl Tools {
    pub fn audit(&self, event: Event<'_>) -> Result<(), Refusal> {
        self.auditor.write(self.session.environment(), event)
    }

    /// It fails only if the call cannot be audited.
    pub async fn use_tool(&self, tool: &str, input: &str) -> Result<ToolResult, Refusal> {
        let result = match tools::parse(tool, input) {
            Ok(Tool::Read(reading)) => find_out(&self.session, reading).await.map(ToolResult::Found),
            Ok(Tool::Act(acting)) => self.propose(acting).await.map(ToolResult::Planned),
            Err(refusal) => Err(refusal),
        };
        self.conclude(tool, input, result)
    }

    /// Masks and audits what came of a call.
    pub fn conclude(
        &self,
        tool: &str,
        input: &str,
        result: Result<ToolResult, Refusal>,
    ) -> Result<ToolResult, Refusal> {
        let result = match result {
            Ok(ToolResult::Found(found)) => ToolResult::Found(self.masked(found)),
            Ok(other) => other,
            Err(refusal) => ToolResult::Refused(refusal.to_string()),
        };
        let plan = if let ToolResult::Planned(proposal) = &result { Some(&proposal.plan.id) } else { None };
        self.audit(Event::Tool {
            tool,
            input,
            plan,
            is_error: result.is_error(),
            result: &shorten(&result.text(), 2_000),
        })?;
        Ok(result)
    }

    fn scanner(&self) -> Scanner {
        Scanner::knowing(self.session.environment().variables.iter())
    }

    /// A command or a comment can hold a key, and what a tool finds goes to the model's provider.
    fn masked(&self, mut found: Findings) -> Findings {
        let scanner = self.scanner();
        let cells = found.tables.iter_mut().flat_map(|table| table.rows.iter_mut().flatten());
        let in_cells = cells.filter_map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None });
        for text in in_cells.chain(&mut found.notes).chain([&mut found.summary]) {
            *text = scanner.mask(text);
        }
        found
    }

    async fn propose(&self, acting: Acting) -> Result<Proposal, Refusal> {
        let session = &self.session;
        // Over MCP that has been done, to tell who is asking.
        if self.auditor.agent.is_none() {
            session.make_current(&[Topic::Tasks, Topic::Workers]).await?;
        }
        let now = Timestamp::now();
        let chat = self.auditor.chat.as_ref();
        let store = &session.hub.store;
        let via = if chat.is_some() { Via::Chat } else { Via::Mcp };
        if via == Via::Mcp && store.proposals_in_the_inbox(now).await.map_err(Refusal::new)?.len() >= MOST_IN_THE_INBOX
        {
            refuse!("{MOST_IN_THE_INBOX} plans are waiting for a person already, so this one was not made");
        }
        let mut plan = plan_for(session, via, acting).await?;
        // The model has not written these, and they go to its provider and into alerts.
        let scanner = self.scanner();
        for task in &mut plan.tasks {
            task.title = scanner.mask(&task.title);
        }
        let proposal = Proposal { plan, expires_at: now + plan_life(via), by: self.auditor.agent.clone() };
        store.add_proposal(&proposal, chat).await.map_err(Refusal::new)?;
        if via == Via::Mcp {
            announce_proposal(session, &format!("{} proposes", session.actor()), &proposal).await;
        }
        Ok(proposal)
    }
}
