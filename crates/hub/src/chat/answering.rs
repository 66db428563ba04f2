//! One answer, from the message to its end.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use forge_chat::{AnswerContext, Provider};
use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::chat::{Block, Draft, Position, Record, ToolResult, ToolUse};
use forge_model::ids::ChatId;
use forge_model::live::Topic;
use forge_model::peer::Affected;
use forge_model::spend::{Call, Finding};
use forge_model::worker::Worker;
use forge_model::{Timestamp, refuse};
use tokio::sync::watch;

use super::toolbox::Tools;
use crate::chat_channels::ChatChannel;
use crate::chat_log::{Auditor, Event};
use crate::session::Session;

/// The name that chat's own spend has in the ledger.
const WORKER: &str = "chat";

/// The right to add to a conversation. A person has one answer at a time, and the lock keeps other processes out.
pub struct Turn {
    chat: ChatId,
    channel: Arc<ChatChannel>,
    stop: watch::Receiver<()>,
    lock: Option<(PathBuf, Lock)>,
}

impl Turn {
    pub fn take(session: &Session, chat: &ChatId) -> Result<Self, Refusal> {
        let channel = session.chat_channel();
        let folder = session.environment().chat_folder();
        let stop = channel.stop.subscribe();
        let mut was_free = false;
        channel.pulse.send_if_modified(|pulse| {
            was_free = pulse.draft.is_none();
            pulse.draft.get_or_insert(Draft { chat: chat.clone(), after: 0, words: String::new(), status: None });
            false
        });
        let busy = || Refusal::new("Your last message is still being answered; wait, or stop that");
        if !was_free {
            return Err(busy());
        }
        let mut turn = Self { chat: chat.clone(), channel, stop, lock: None };
        let file = folder.join(format!("{chat}.lock"));
        let lock = files::create_private_folder(&folder).and_then(|()| Lock::if_free(&file));
        let lock = lock.or_else(|error| refuse!("{} cannot be used: {}", folder.display(), files::describe(&error)))?;
        turn.lock = Some((file, lock.ok_or_else(busy)?));
        Ok(turn)
    }

    fn change_draft(&self, change: impl FnOnce(&mut Draft<String>)) {
        self.channel.pulse.send_modify(|pulse| pulse.draft.iter_mut().next().map_or((), change));
    }

    fn go_on_from(&self, after: Position) {
        self.channel.pulse.send_modify(|pulse| {
            pulse.revision += 1;
            pulse.draft = Some(Draft { chat: self.chat.clone(), after, words: String::new(), status: None });
        });
    }
}

/// Where the last record that is not a card's outcome is.
pub fn end_of(records: &[(Position, Record)]) -> Position {
    records.iter().rfind(|(_, record)| !matches!(record, Record::Settled { .. })).map_or(0, |(position, _)| *position)
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some((file, _lock)) = self.lock.take() {
            // One that stays behind is empty, and is used again.
            let _ = std::fs::remove_file(file);
        }
        self.channel.pulse.send_modify(|pulse| (pulse.revision, pulse.draft) = (pulse.revision + 1, None));
    }
}

/// What a provider works with while it answers one message.
pub struct Answering {
    tools: Tools,
    turn: Turn,
    history: Mutex<Vec<Record>>,
}

impl Answering {
    pub fn new(session: Session, auditor: Auditor, turn: Turn, records: Vec<(Position, Record)>) -> Self {
        turn.go_on_from(end_of(&records));
        let history = Mutex::new(records.into_iter().map(|(_, record)| record).collect());
        Self { tools: Tools { session, auditor }, turn, history }
    }

    pub async fn answer(self, provider: Box<dyn Provider>) {
        let mut stop = self.turn.stop.clone();
        let outcome = tokio::select! {
            outcome = provider.answer(&self) => outcome,
            _ = stop.changed() => Err(Refusal::new("You stopped this answer")),
        };
        let Err(cause) = outcome else { return };
        let said = self.turn.channel.pulse.borrow().draft.as_ref().map(|draft| draft.words.clone()).unwrap_or_default();
        if let Err(unkept) = self.keep(Record::Failed { said, cause: cause.to_string() }).await {
            tracing::warn!("an answer has failed: {cause}. {unkept}");
        }
    }

    fn records(&self) -> MutexGuard<'_, Vec<Record>> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl AnswerContext for Answering {
    fn history(&self) -> Vec<Record> {
        self.records().clone()
    }

    fn show(&self, more: &str) {
        if !more.is_empty() {
            self.turn.change_draft(|draft| {
                draft.words += more;
                draft.status = None;
            });
        }
    }

    fn show_status(&self, status: String) {
        self.turn.change_draft(|draft| (draft.words, draft.status) = (String::new(), Some(status)));
    }

    async fn keep(&self, record: Record) -> Result<(), Refusal> {
        let position = self
            .tools
            .session
            .hub
            .store
            .add_to_chat(&self.turn.chat, &record, Timestamp::now())
            .await
            .map_err(Refusal::new)?;
        self.records().push(record.clone());
        self.turn.go_on_from(position);
        match &record {
            Record::Reply { by, blocks, .. } => blocks.iter().try_for_each(|block| match block {
                Block::Text(text) => self.tools.audit(Event::Reply { by, text }),
                Block::Tool(_) | Block::Opaque(_) => Ok(()),
            }),
            Record::Failed { cause, .. } => self.tools.audit(Event::Failure { result: cause }),
            _ => Ok(()),
        }
    }

    async fn use_tool(&self, tool: &ToolUse) -> Result<ToolResult, Refusal> {
        let result = self.tools.use_tool(&tool.name, &tool.input).await?;
        self.keep(Record::Used { id: tool.id.clone(), result: result.clone() }).await.map(|()| result)
    }

    async fn spend(&self, call: Call) {
        let session = &self.tools.session;
        let call = Call { worker: Some(WORKER.into()), folder: None, ..call };
        if let Err(cause) = session.hub.store.record(&[Finding::Call(call)], &[]).await {
            tracing::warn!("a call of chat's is not in the ledger: {cause}");
        }
        // The answer need not wait for the pages.
        let session = session.clone();
        tokio::spawn(async move { session.catch_up(Affected { ledger: true, ..Affected::default() }).await });
    }

    async fn workers(&self) -> Vec<Worker> {
        let session = &self.tools.session;
        let is_current = session.make_current(&[Topic::Tasks, Topic::Workers]).await.is_ok();
        if is_current { session.snapshot().workers.to_vec() } else { Vec::new() }
    }
}
