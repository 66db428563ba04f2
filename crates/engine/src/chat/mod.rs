//! Each person's conversations, and the tools behind chat and MCP.

mod acting;
mod audit;
mod choice;
mod names;
mod reading;
mod sitting;
mod spending;
mod toolbox;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use forge_model::access::Right;
use forge_model::action::{Refusal, Via};
use forge_model::chat::{self, Answerer, ChatView, Line, MESSAGE_LIMIT, Position, Pulse, Record, Sent};
use forge_model::format::{grouped, shorten};
use forge_model::ids::ChatId;
use forge_model::views::SafeHtml;
use forge_model::{Timestamp, refuse};
use forge_store::chats::Message;
use tokio::sync::watch;

use crate::{Engine, markdown};
use audit::{Auditor, Event};
use choice::Choice;
use sitting::{Sitting, Turn};

/// The page fetches a conversation whole, and a model is sent it whole.
const MOST_RECORDS: usize = 600;

/// What is going on for one person. Several tabs can follow it.
#[derive(Debug)]
struct Channel {
    pulse: watch::Sender<Pulse<String>>,
    stop: watch::Sender<()>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Channels(Arc<Mutex<HashMap<String, Arc<Channel>>>>);

impl Engine {
    fn channel(&self) -> Arc<Channel> {
        // From the clock, so that a restarted server does not repeat one.
        let first = Pulse { revision: Timestamp::now().as_millisecond().unsigned_abs(), draft: None };
        let new = || Arc::new(Channel { pulse: watch::Sender::new(first), stop: watch::Sender::default() });
        self.channels
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(self.who.person())
            .or_insert_with(new)
            .clone()
    }
}

/// Where the last record that is not a card's outcome is.
fn end_of(records: &[(Position, Record)]) -> Position {
    records.iter().rfind(|(_, record)| !matches!(record, Record::Settled { .. })).map_or(0, |(position, _)| *position)
}

impl Engine {
    /// Neither the demo nor a viewer spends the owner's money.
    fn choice(&self) -> Result<Choice, Refusal> {
        if self.options.is_demo || !self.who.may(Right::Act) {
            return Ok(Choice::BuiltIn);
        }
        Choice::of(&self.snapshot().config.chat, &self.options.environment)
    }

    pub fn answerer(&self) -> Result<Answerer, Refusal> {
        self.choice().map(|choice| choice.answerer())
    }

    pub fn follow_chat(&self) -> watch::Receiver<Pulse<String>> {
        self.channel().pulse.subscribe()
    }

    /// A model's words for the page, with the tasks and workers in them as links.
    pub fn render_words(&self, words: &str) -> SafeHtml {
        let snapshot = self.snapshot();
        markdown::render_with_links(words, &|word| names::link(&snapshot, word))
    }

    pub async fn latest_chat(&self) -> Result<Option<ChatId>, Refusal> {
        Ok(self
            .store
            .chats_of(&self.who.person())
            .await
            .map_err(Refusal::new)?
            .into_iter()
            .next()
            .map(|latest| latest.id))
    }

    pub async fn chat_lines(&self, chat: &ChatId) -> Result<Vec<Line<String>>, Refusal> {
        Ok(chat::transcript(
            &self.store.chat_records(&self.who.person(), chat).await.map_err(Refusal::new)?,
            str::to_owned,
        ))
    }

    /// With no id, the person's latest. An id that is not theirs is a conversation that has not begun.
    pub async fn chat_view(&self, id: Option<ChatId>) -> ChatView {
        // Before the records, so that an answer which ends in between is followed by another pulse.
        let answering = self.channel().pulse.borrow().draft.as_ref().map(|draft| draft.chat.clone());
        let read = async {
            let all = self.store.chats_of(&self.who.person()).await?;
            let id = id.or_else(|| all.first().map(|latest| latest.id.clone()));
            let records = match &id {
                Some(id) => self.store.chat_records(&self.who.person(), id).await?,
                None => Vec::new(),
            };
            Ok((all, id.filter(|_| !records.is_empty()), records))
        };
        let (read, answerer) = (read.await.map_err(|cause: crate::StoreError| Refusal::new(cause)), self.answerer());
        let problem = read.as_ref().err().or(answerer.as_ref().err()).map(ToString::to_string);
        let (all, id, records) = read.unwrap_or_default();
        let is_answering = id.is_some() && answering == id;
        ChatView {
            answerer: answerer.ok(),
            problem,
            lines: chat::transcript(&records, |words| self.render_words(words)),
            position: end_of(&records),
            can_retry: !is_answering && chat::can_retry(&records),
            is_answering,
            id,
            all,
        }
    }

    /// With no `chat` it starts one, and with no `text` it tries the last message again. The answer comes by itself.
    pub async fn send_to_chat(&self, via: Via, chat: Option<ChatId>, text: Option<String>) -> Sent {
        let engine = self.clone();
        // Closing the tab must not leave a message kept and unanswered.
        let sending = tokio::spawn(async move { engine.begin_answer(via, chat, text).await });
        sending.await.map_err(Refusal::new).flatten().unwrap_or_else(Sent::Refused)
    }

    async fn begin_answer(self, via: Via, chat: Option<ChatId>, text: Option<String>) -> Result<Sent, Refusal> {
        let (person, is_new, text) = (self.who.person(), chat.is_none(), text.as_deref().map(checked).transpose()?);
        let provider = self.choice()?.into_provider()?;
        let id = chat.map_or_else(|| crate::actions::random_hex::<8>().map(ChatId::from), Ok)?;
        let records = async || self.store.chat_records(&person, &id).await.map_err(Refusal::new);
        if !is_new && records().await?.is_empty() {
            refuse!("There is no such conversation");
        }
        let (turn, earlier) = (Turn::take(&self, &id)?, records().await?);
        match &text {
            None if !chat::can_retry(&earlier) => refuse!("There is nothing to try again"),
            _ if earlier.len() >= MOST_RECORDS => refuse!("This conversation is full; start a new one"),
            _ => {}
        }
        let title = shorten(&text.clone().unwrap_or_default().replace(char::is_control, " "), 60);
        let record = text.clone().map_or(Record::Retried, Record::Said);
        let (message, most) = (
            Message { person: &person, chat: &id, title: &title, record: &record },
            self.snapshot().config.chat.messages_per_minute,
        );
        if let Err(until) = self.store.add_message(message, most, Timestamp::now()).await.map_err(Refusal::new)? {
            return Ok(Sent::TooFast { until });
        }
        let (auditor, records) =
            (Auditor { who: self.options.environment.actor(), via, chat: Some(id.clone()) }, records().await?);
        auditor
            .write(&self.options.environment, text.as_deref().map_or(Event::Retry, |text| Event::Message { text }))?;
        tokio::spawn(Sitting::new(self, auditor, turn, records).answer(provider));
        Ok(Sent::To(id))
    }

    pub fn stop_answer(&self) {
        self.channel().stop.send_replace(());
    }
}

fn checked(text: &str) -> Result<String, Refusal> {
    match text.trim() {
        "" => refuse!("The message is empty"),
        text if text.chars().count() > MESSAGE_LIMIT => {
            refuse!("The message is longer than the limit of {} characters", grouped(MESSAGE_LIMIT as u64))
        }
        text => Ok(text.replace("\r\n", "\n")),
    }
}
