//! Runs a tool for a model. One that acts gets as far as a plan, and there is no way from here to confirm it.

use std::sync::Arc;

use async_trait::async_trait;
use forge_chat::mcp::{self, Toolbox};
use forge_chat::tools::{self, Acting, Tool};
use forge_model::action::{Refusal, Report, Via};
use forge_model::activity::{Entry, Kind, Level};
use forge_model::chat::{Cell, Findings, Proposal, ToolResult};
use forge_model::format::shorten;
use forge_model::ids::PlanId;
use forge_model::live::Topic;
use forge_model::{Timestamp, refuse};
use forge_secrets::Scanner;

use super::audit::{Auditor, Event};
use crate::Engine;
use crate::actions::plan_life;
use crate::listings::PATIENCE;

/// An agent in a loop must not bury the inbox.
const MOST_IN_THE_INBOX: usize = 20;

pub struct Hands {
    pub engine: Engine,
    pub auditor: Auditor,
}

impl Hands {
    pub fn audit(&self, event: Event<'_>) -> Result<(), Refusal> {
        self.auditor.write(&self.engine.options.environment, event)
    }

    /// It fails only if the call cannot be audited.
    pub async fn use_tool(&self, tool: &str, input: &str) -> Result<ToolResult, Refusal> {
        let result = match tools::parse(tool, input) {
            Ok(Tool::Read(reading)) => {
                self.engine.find_out(reading).await.map(|found| ToolResult::Found(self.masked(found)))
            }
            Ok(Tool::Act(acting)) => self.propose(acting).await.map(ToolResult::Planned),
            Err(refusal) => Err(refusal),
        };
        let result = result.unwrap_or_else(|refusal| ToolResult::Refused(refusal.to_string()));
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
        let mut scanner = Scanner::default();
        for (name, value) in self.engine.options.environment.variables.iter() {
            scanner.learn(&name.to_string_lossy(), &value.to_string_lossy());
        }
        scanner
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
        let (engine, now) = (self.engine.current(&[Topic::Tasks, Topic::Workers]).await?, Timestamp::now());
        let (chat, store) = (self.auditor.chat.as_ref(), &engine.store);
        let via = if chat.is_some() { Via::Chat } else { Via::Mcp };
        if via == Via::Mcp && store.proposals_in_the_inbox(now).await.map_err(Refusal::new)?.len() >= MOST_IN_THE_INBOX
        {
            refuse!("{MOST_IN_THE_INBOX} plans are waiting for a person already, so this one was not made");
        }
        let mut plan = engine.plan_for(via, acting).await?;
        // The model has not written these, and they go to its provider and into alerts.
        let scanner = self.scanner();
        for task in &mut plan.tasks {
            task.title = scanner.mask(&task.title);
        }
        let proposal = Proposal { plan, expires_at: now + plan_life(via) };
        store.add_proposal(&proposal, chat).await.map_err(Refusal::new)?;
        if via == Via::Mcp {
            engine.announce_proposal("An agent proposes", &proposal).await;
        }
        Ok(proposal)
    }
}

#[async_trait]
impl Toolbox for Hands {
    async fn call(&self, name: &str, input: String) -> ToolResult {
        self.use_tool(name, &input).await.unwrap_or_else(|refusal| ToolResult::Refused(refusal.to_string()))
    }
}

impl Engine {
    pub fn mcp_server(&self) -> mcp::Server {
        let auditor = Auditor { who: self.options.environment.actor(), via: Via::Mcp, chat: None };
        mcp::Server(Arc::new(Hands { engine: self.clone(), auditor }))
    }

    /// A server is always current. A command that lasts looks again.
    pub async fn current(&self, topics: &[Topic]) -> Result<Self, Refusal> {
        if self.sources.are_running {
            self.settled(Topic::Workers, PATIENCE).await;
            return Ok(self.clone());
        }
        let fresh = Self::look((*self.options).clone(), topics).await.map_err(Refusal::new)?;
        fresh.close().await;
        Ok(Self { snapshots: fresh.snapshots, ..self.clone() })
    }

    /// A longer feed is also how a server in another process notices a change to the inbox.
    async fn announce_proposal(&self, what: &str, Proposal { plan, .. }: &Proposal) {
        let (id, text) = (format!("proposal:{}:{what}", plan.id), format!("{what}: {}", plan.title));
        if crate::feed::keep(&self.store, &[Entry::new(id, Timestamp::now(), Kind::Action, Level::Info, &text)])
            .await
            .is_ok()
        {
            self.sources.records.read_again().await;
        }
    }

    /// If a model made the plan, this tells it and the audit log how that ended. With no report, it was cancelled.
    pub(crate) async fn settle_proposal(&self, plan: &PlanId, report: Option<&Report>) -> Result<(), Refusal> {
        let settled = self.store.settle_proposal(plan, report, Timestamp::now()).await.map_err(Refusal::new)?;
        let Some((proposal, chat)) = settled else { return Ok(()) };
        self.channel().pulse.send_modify(|pulse| pulse.revision += 1);
        if chat.is_none() && report.is_none() {
            self.announce_proposal(&format!("{} declined", self.options.environment.actor()), &proposal).await;
        }
        let (title, result) = (&*proposal.plan.title, &report.map(Report::lines).unwrap_or_default().join(". "));
        let confirmation = |report: &Report| Event::Confirmation { plan, title, outcome: report.outcome(), result };
        let via = if self.sources.are_running { Via::Page } else { Via::CommandLine };
        let auditor = Auditor { who: self.options.environment.actor(), via, chat };
        auditor.write(&self.options.environment, report.map_or(Event::Cancellation { plan, title }, confirmation))
    }
}
