//! Shows a person's conversations, and takes their messages.

use forge_model::access::Right;
use forge_model::action::{Refusal, Via};
use forge_model::chat::{self, Answerer, ChatView, Line, MESSAGE_LIMIT, Pulse, Record, Sent};
use forge_model::format::{grouped, shorten};
use forge_model::ids::ChatId;
use forge_model::views::SafeHtml;
use forge_model::{Timestamp, refuse};
use forge_render::markdown;
use forge_store::StoreError;
use forge_store::chats::Message;
use tokio::sync::watch;

use super::answering::{Answering, Turn, end_of};
use super::choice::Choice;
use super::names;
use crate::access::random_hex;
use crate::chat_log::{Auditor, Event};
use crate::session::Session;

/// The page fetches a conversation whole, and a model is sent it whole.
const MOST_RECORDS: usize = 600;

/// Neither the demo nor a viewer spends the owner's money.
fn choice(session: &Session) -> Result<Choice, Refusal> {
    if session.hub.is_demo || !session.who.may(Right::Act) {
        return Ok(Choice::BuiltIn);
    }
    Choice::of(&session.snapshot().config.chat, session.environment())
}

pub fn answerer(session: &Session) -> Result<Answerer, Refusal> {
    choice(session).map(|choice| choice.answerer())
}

pub fn follow_chat(session: &Session) -> watch::Receiver<Pulse<String>> {
    session.chat_channel().pulse.subscribe()
}

/// A model's words for the page, with the tasks and workers in them as links.
pub fn render_words(session: &Session, words: &str) -> SafeHtml {
    let snapshot = session.snapshot();
    markdown::render_with_links(words, &|word| names::link(&snapshot, word))
}

pub async fn latest_chat(session: &Session) -> Result<Option<ChatId>, Refusal> {
    Ok(session
        .hub
        .store
        .chats_of(&session.who.person())
        .await
        .map_err(Refusal::new)?
        .into_iter()
        .next()
        .map(|latest| latest.id))
}

pub async fn chat_lines(session: &Session, chat: &ChatId) -> Result<Vec<Line<String>>, Refusal> {
    Ok(chat::transcript(
        &session.hub.store.chat_records(&session.who.person(), chat).await.map_err(Refusal::new)?,
        str::to_owned,
    ))
}

/// With no id, the person's latest. An id that is not theirs is a conversation that has not begun.
pub async fn chat_view(session: &Session, id: Option<ChatId>) -> ChatView {
    // Before the records, so that an answer which ends in between is followed by another pulse.
    let answering = session.chat_channel().pulse.borrow().draft.as_ref().map(|draft| draft.chat.clone());
    let read = async {
        let all = session.hub.store.chats_of(&session.who.person()).await?;
        let id = id.or_else(|| all.first().map(|latest| latest.id.clone()));
        let records = match &id {
            Some(id) => session.hub.store.chat_records(&session.who.person(), id).await?,
            None => Vec::new(),
        };
        Ok((all, id.filter(|_| !records.is_empty()), records))
    };
    let read = read.await.map_err(|cause: StoreError| Refusal::new(cause));
    let answerer = answerer(session);
    let problem = read.as_ref().err().or(answerer.as_ref().err()).map(ToString::to_string);
    let (all, id, records) = read.unwrap_or_default();
    let is_answering = id.is_some() && answering == id;
    ChatView {
        answerer: answerer.ok(),
        problem,
        lines: chat::transcript(&records, |words| render_words(session, words)),
        position: end_of(&records),
        can_retry: !is_answering && chat::can_retry(&records),
        is_answering,
        id,
        all,
    }
}

/// With no `chat` it starts one, and with no `text` it tries the last message again. The answer comes by itself.
pub async fn send_to_chat(session: &Session, via: Via, chat: Option<ChatId>, text: Option<String>) -> Sent {
    let session = session.clone();
    // Closing the tab must not leave a message kept and unanswered.
    let sending = tokio::spawn(async move { begin_answer(session, via, chat, text).await });
    sending.await.map_err(Refusal::new).flatten().unwrap_or_else(Sent::Refused)
}

async fn begin_answer(session: Session, via: Via, chat: Option<ChatId>, text: Option<String>) -> Result<Sent, Refusal> {
    let person = session.who.person();
    let is_new = chat.is_none();
    let text = text.as_deref().map(checked).transpose()?;
    let provider = choice(&session)?.into_provider()?;
    let id = chat.map_or_else(|| random_hex::<8>().map(ChatId::from).map_err(Refusal::new), Ok)?;
    let records = async || session.hub.store.chat_records(&person, &id).await.map_err(Refusal::new);
    if !is_new && records().await?.is_empty() {
        refuse!("There is no such conversation");
    }
    let turn = Turn::take(&session, &id)?;
    let earlier = records().await?;
    match &text {
        None if !chat::can_retry(&earlier) => refuse!("There is nothing to try again"),
        _ if earlier.len() >= MOST_RECORDS => refuse!("This conversation is full; start a new one"),
        _ => {}
    }
    let title = shorten(&text.clone().unwrap_or_default().replace(char::is_control, " "), 60);
    let record = text.clone().map_or(Record::Retried, Record::Said);
    let message = Message { person: &person, chat: &id, title: &title, record: &record };
    let most = session.snapshot().config.chat.messages_per_minute;
    if let Err(until) = session.hub.store.add_message(message, most, Timestamp::now()).await.map_err(Refusal::new)? {
        return Ok(Sent::TooFast { until });
    }
    let auditor = Auditor { who: session.actor(), agent: None, via, chat: Some(id.clone()) };
    let records = records().await?;
    auditor.write(session.environment(), text.as_deref().map_or(Event::Retry, |text| Event::Message { text }))?;
    tokio::spawn(Answering::new(session, auditor, turn, records).answer(provider));
    Ok(Sent::To(id))
}

pub fn stop_answer(session: &Session) {
    session.chat_channel().stop.send_replace(());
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
