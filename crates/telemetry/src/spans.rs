//! Runs, attempts, API calls and tool calls, in the names of OpenTelemetry's GenAI conventions.
//!
//! An id is a hash of what its span is about, so a span that has to be sent again is the same span.

use forge_model::Timestamp;
use forge_model::activity::{Entry, Level};
use forge_model::ids::{HostName, TaskId, WorkspaceName};
use forge_model::run::{Attempt, Driver, Outcome, Run};
use forge_model::spend::usage::CallGroup;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{self as otlp, Status};
use sha2::{Digest, Sha256};

use crate::attributes::{amount, count, nanoseconds, text};

#[derive(Debug, Clone)]
pub struct Span(pub(crate) otlp::Span);

/// What every span says of itself, as far as it is known.
#[derive(Debug, Clone, Default)]
pub struct Whose {
    pub bead: Option<TaskId>,
    pub worker: Option<String>,
    pub workspace: Option<WorkspaceName>,
    pub host: HostName,
}

/// What a span hangs from.
#[derive(Debug, Clone, Copy)]
pub enum Parent<'a> {
    /// It is a trace of its own.
    None,
    Run(&'a Run),
    Attempt(&'a Run, usize),
}

const TRACE_ID_BYTES: usize = 16;
const SPAN_ID_BYTES: usize = 8;

fn hashed(name: &str, bytes: usize) -> Vec<u8> {
    Sha256::digest(name)[..bytes].to_vec()
}

impl Parent<'_> {
    /// What its own span's id is made from.
    fn name(self) -> Option<String> {
        match self {
            Self::None => None,
            Self::Run(run) => Some(format!("run {} {}", run.spec.id, run.started_at)),
            Self::Attempt(run, number) => Some(format!("attempt {number} {} {}", run.spec.id, run.started_at)),
        }
    }

    fn root(self) -> Option<String> {
        match self {
            Self::None => None,
            Self::Run(run) | Self::Attempt(run, _) => Self::Run(run).name(),
        }
    }
}

/// The makers that the conventions have a name for.
fn provider_of(model: &str) -> Option<&'static str> {
    let families = [
        ("claude", "anthropic"),
        ("gpt", "openai"),
        ("codex", "openai"),
        ("gemini", "gcp.gemini"),
        ("deepseek", "deepseek"),
        ("grok", "x_ai"),
    ];
    families.into_iter().find(|(family, _)| model.contains(family)).map(|(_, provider)| provider)
}

/// A command's own words may hold anything.
fn agent_of(run: &Run) -> String {
    match &run.spec.settings.driver {
        Driver::Agent(agent) => agent.to_string(),
        Driver::Command(_) => "command".into(),
    }
}

/// The conventions count the cache's tokens among the input too.
fn usage(input: u64, output: u64, cache_read: u64, cache_write: u64) -> [KeyValue; 4] {
    [
        count("gen_ai.usage.input_tokens", input + cache_read + cache_write),
        count("gen_ai.usage.output_tokens", output),
        count("gen_ai.usage.cache_read.input_tokens", cache_read),
        count("gen_ai.usage.cache_write.input_tokens", cache_write),
    ]
}

impl Span {
    fn new(operation: &str, subject: &str, id: &str, parent: Parent<'_>, whose: &Whose) -> Self {
        let Whose { bead, worker, workspace, host } = whose;
        let mut attributes = vec![text("gen_ai.operation.name", operation), text("forge.host", host)];
        attributes.extend(bead.iter().map(|bead| text("forge.bead", bead)));
        attributes.extend(worker.iter().map(|worker| text("forge.worker", worker)));
        attributes.extend(workspace.iter().map(|workspace| text("forge.workspace", workspace)));
        Self(otlp::Span {
            trace_id: hashed(&format!("trace of {}", parent.root().as_deref().unwrap_or(id)), TRACE_ID_BYTES),
            span_id: hashed(id, SPAN_ID_BYTES),
            parent_span_id: parent.name().map(|name| hashed(&name, SPAN_ID_BYTES)).unwrap_or_default(),
            name: format!("{operation} {subject}"),
            kind: SpanKind::Internal.into(),
            attributes,
            ..otlp::Span::default()
        })
    }

    fn lasting(mut self, start: Timestamp, end: Timestamp) -> Self {
        self.0.start_time_unix_nano = nanoseconds(start);
        self.0.end_time_unix_nano = nanoseconds(end.max(start));
        self
    }

    fn with(mut self, attributes: impl IntoIterator<Item = KeyValue>) -> Self {
        self.0.attributes.extend(attributes);
        self
    }

    fn failing(mut self, error: Option<&str>) -> Self {
        self.0.status = error.map(|_| Status { code: StatusCode::Error.into(), message: String::new() });
        self.with(error.map(|error| text("error.type", error)))
    }

    /// For a run that has ended.
    pub fn of_run(run: &Run, whose: &Whose) -> Self {
        let workflow = if run.is_a_parent() { "tasks" } else { "task" };
        Self::new("invoke_workflow", workflow, &Parent::Run(run).name().unwrap_or_default(), Parent::None, whose)
            .lasting(run.started_at, run.since)
            .with([text("gen_ai.workflow.name", workflow), text("forge.run.id", &run.spec.id)])
            .with(run.spec.parent.iter().map(|parent| text("forge.run.parent", parent)))
            .failing((!run.has_succeeded()).then_some("stopped"))
    }

    /// `calls` are those that have spans of their own. Without any, as on a host, the attempt has their tokens.
    pub fn of_attempt(run: &Run, attempt: &Attempt, calls: &[(String, CallGroup)], whose: &Whose) -> Self {
        let agent = agent_of(run);
        let totals = attempt.totals;
        let id = Parent::Attempt(run, attempt.number).name().unwrap_or_default();
        let conversation = calls.iter().find_map(|(_, call)| call.owner.conversation.as_ref());
        let tokens =
            usage(totals.input_tokens, totals.output_tokens, totals.cache_read_tokens, totals.cache_write_tokens);
        let error = match attempt.outcome {
            Some(Outcome::Failed { .. }) => Some("failed"),
            Some(Outcome::Limited { .. }) => Some("usage_limit"),
            Some(Outcome::Interrupted) | None => Some("interrupted"),
            Some(Outcome::Succeeded | Outcome::Asked) => None,
        };
        Self::new("invoke_agent", &agent, &id, Parent::Run(run), whose)
            .lasting(attempt.started_at, attempt.ended_at.unwrap_or(run.since))
            .with([text("gen_ai.agent.name", &agent), count("forge.attempt", attempt.number as u64)])
            .with(attempt.model.iter().map(|model| text("gen_ai.request.model", model)))
            .with(conversation.map(|id| text("gen_ai.conversation.id", id)))
            .with((totals.calls > 0 && !totals.is_unpriced()).then(|| amount("forge.cost_usd", totals.cost_usd.into())))
            .with(tokens.into_iter().filter(|_| calls.is_empty() && totals.calls > 0))
            .failing(error)
    }

    /// `key` is the call's own in the ledger. A log says when a call was answered, and not how long that took.
    pub fn of_call(key: &str, call: &CallGroup, parent: Parent<'_>, whose: &Whose) -> Self {
        let tokens = call.tokens;
        let mut span = Self::new("chat", &call.model, &format!("call {key}"), parent, whose)
            .lasting(call.latest, call.latest)
            .with([text("gen_ai.request.model", &call.model)])
            .with(provider_of(&call.model).map(|provider| text("gen_ai.provider.name", provider)))
            .with(call.owner.conversation.iter().map(|id| text("gen_ai.conversation.id", id)))
            .with(usage(tokens.input, tokens.output, tokens.cache_read, tokens.cache_write()));
        span.0.kind = SpanKind::Client.into();
        span
    }

    /// `None` for an entry of the feed that is no tool call.
    pub fn of_tool(entry: &Entry, parent: Parent<'_>, whose: &Whose) -> Option<Self> {
        let tool = entry.tool.as_ref()?;
        let span = Self::new("execute_tool", tool, &entry.id, parent, whose)
            .lasting(entry.at, entry.ended_at.unwrap_or(entry.at))
            .with([text("gen_ai.tool.name", tool)])
            .with(entry.id.rsplit(':').next().map(|id| text("gen_ai.tool.call.id", id)))
            .failing((entry.level > Level::Info).then_some("failed"));
        Some(span)
    }
}
