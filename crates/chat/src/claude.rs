//! The `claude` command, for people on a subscription. It gets FORGE's tools and none of its own.
//!
//! It reaches them through a socket in a private folder, so no token is needed and each call comes back to this answer.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use forge_agents::headless::{self, Printed};
use forge_agents::programs::claude::Connection;
use forge_host::files::{self, MIB, describe};
use forge_host::process::{self, Variables};
use forge_model::action::Refusal;
use forge_model::chat::{Answerer, Block, ProviderKind, Record, ToolResult};
use forge_model::format::shorten;
use forge_model::{Timestamp, refuse};
use futures::StreamExt;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::api::events::{Event, Tally};
use crate::history::{Message, messages};
use crate::mcp::{self, Toolbox};
use crate::provider::{AnswerContext, INSTRUCTIONS, MOST_STEPS, Provider, call, reply};

/// The hidden command that joins its input and output to a socket.
pub const RELAY: &str = "mcp-relay";
const SILENCE: Duration = Duration::from_mins(5);

/// A provider that runs the `claude` command.
pub struct ClaudeCommand {
    pub program: PathBuf,
    pub model: String,
    pub variables: Variables,
    /// All that it gets of the user's settings.
    pub connection: Box<Connection>,
    /// This program, for [`RELAY`].
    pub own_path: String,
}

pub async fn relay(socket: &Path) -> io::Result<()> {
    let mut pipes = tokio::io::join(tokio::io::stdin(), tokio::io::stdout());
    tokio::io::copy_bidirectional(&mut pipes, &mut UnixStream::connect(socket).await?).await.map(drop)
}

struct Forwarder(mpsc::Sender<(String, String, oneshot::Sender<ToolResult>)>);

#[async_trait]
impl Toolbox for Forwarder {
    async fn call(&self, name: &str, input: String, _: Option<String>) -> ToolResult {
        let (sender, result) = oneshot::channel();
        // If the answer has ended, the sender is dropped, which is told below.
        let _ = self.0.send((name.into(), input, sender)).await;
        result.await.unwrap_or_else(|_| ToolResult::Refused("The answer has been stopped".into()))
    }
}

/// The fields of its lines that only chat needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Printout {
    #[serde(rename = "type")]
    kind: String,
    event: Option<Event>,
    mcp_servers: Option<Vec<ToolServer>>,
}

#[derive(Deserialize)]
struct ToolServer {
    status: String,
}

impl ClaudeCommand {
    fn command(&self, folder: &Path, socket: &Path) -> io::Result<Command> {
        let servers = serde_json::json!({"mcpServers": {"forge": {"command": self.own_path, "args": [RELAY, socket]}}});
        let mut command = self.variables.command_at(&self.program);
        command.args(["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
        command.args(["--tools", "", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"]);
        command.args(["--allowedTools", "mcp__forge__*", "--permission-mode", "dontAsk", "--no-session-persistence"]);
        command.args(["--mcp-config", &servers.to_string(), "--system-prompt", INSTRUCTIONS]);
        command.args([format!("--model={}", self.model), format!("--max-turns={MOST_STEPS}")]);
        // Either part can hold a key, which must not be among the arguments.
        let settings = folder.join("connection.json");
        serde_json::to_writer(files::create_private(&settings)?, &self.connection)?;
        command.arg("--settings").arg(settings).envs(self.connection.variables());
        // It is no worker, whichever pane FORGE runs in.
        command.current_dir(folder).env_remove("TMUX").env_remove("TMUX_PANE");
        Ok(command)
    }
}

/// Each answer is a fresh process, so the conversation so far goes in its prompt. Old results are stale, and left out.
fn prompt(history: &[Record]) -> String {
    let turns = messages(history).into_iter().flat_map(|message| match message {
        Message::Person(text) => vec![("person", text)],
        Message::Assistant { blocks, .. } => Vec::from_iter(blocks.iter().filter_map(|block| match block {
            Block::Text(text) => Some(("you", text.clone())),
            Block::Tool(tool) => Some(("your tool call", format!("{} {}", tool.name, tool.input))),
            Block::Opaque(_) => None,
        })),
        Message::Result { text, .. } => vec![("the start of its result", shorten(&text, 1_000))],
    });
    let lines: Vec<String> =
        turns.map(|(from, text)| serde_json::json!({"from": from, "text": text}).to_string()).collect();
    format!(
        "This is the conversation so far, one JSON object a line. Answer the person's last message.\n\n{}",
        lines.join("\n")
    )
}

#[async_trait]
impl Provider for ClaudeCommand {
    fn answerer(&self) -> Answerer {
        Answerer { provider: ProviderKind::Claude, model: Some(self.model.clone()), host: None }
    }

    async fn answer(&self, context: &dyn AnswerContext) -> Result<(), Refusal> {
        let failed = |error: io::Error| Refusal::new(format_args!("claude could not be run: {}", describe(&error)));
        let folder = tempfile::Builder::new().prefix("forge-chat").tempdir().map_err(failed)?;
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(failed)?;
        let socket = folder.path().join("tools");
        let listener = UnixListener::bind(&socket).map_err(failed)?;
        let mut command = self.command(folder.path(), &socket).map_err(failed)?;
        let (mut talk, mut input, output) = process::talk(&mut command).map_err(failed)?;
        let mut helpers = JoinSet::new();
        let prompt = prompt(&context.history());
        let (forward, mut calls) = mpsc::channel(1);
        helpers.spawn(async move { input.write_all(prompt.as_bytes()).await });
        let tools = mcp::Server(Arc::new(Forwarder(forward)));
        let mut lines = FramedRead::new(output, LinesCodec::new_with_max_length(16 * MIB as usize));
        let mut listening = Listening { by: self.answerer(), context, tally: Tally::of(&self.model) };
        loop {
            tokio::select! {
                // Words that come before a call are kept before it.
                biased;
                line = lines.next() => match line {
                    Some(Ok(line)) if listening.hear(&line).await? => return Ok(()),
                    Some(Ok(_)) => {}
                    _ => refuse!("claude gave no answer: {}", talk.complaint().await),
                },
                Ok((connection, _)) = listener.accept() => {
                    let (from, to) = connection.into_split();
                    helpers.spawn(tools.clone().serve_on(from, to));
                }
                Some((name, input, waiter)) = calls.recv() => drop(waiter.send(call(context, self.answerer(), &name, input).await?)),
                () = tokio::time::sleep(SILENCE) => refuse!("claude was silent for 5 min, and was stopped"),
            }
        }
    }
}

struct Listening<'a> {
    by: Answerer,
    context: &'a dyn AnswerContext,
    tally: Tally,
}

impl Listening<'_> {
    /// Says whether the answer is whole.
    async fn hear(&mut self, line: &str) -> Result<bool, Refusal> {
        let printout = serde_json::from_str::<Printout>(line).unwrap_or_default();
        let now = Timestamp::now();
        if let Some(event) = &printout.event {
            self.tally.follow(event, self.context).await;
            return Ok(false);
        }
        // Without them, it would answer from imagination.
        if printout.mcp_servers.is_some_and(|servers| servers.iter().all(|server| server.status == "failed")) {
            refuse!("claude could not reach FORGE's tools");
        }
        for printed in headless::read(line.as_bytes(), now) {
            match printed {
                Printed::Said(words) if printout.kind == "assistant" => {
                    reply(self.context, self.by.clone(), vec![Block::Text(words.trim_end().into())]).await?;
                }
                Printed::Verdict(None) => return reply(self.context, self.by.clone(), Vec::new()).await.map(|()| true),
                Printed::Verdict(Some(cause)) if cause.is_empty() => refuse!("claude ended with no answer"),
                Printed::Verdict(Some(cause)) => {
                    refuse!("claude failed: {}", shorten(cause.trim_end_matches('.'), 400))
                }
                _ => {}
            }
        }
        Ok(false)
    }
}
