//! Answers the Conversations page, and the same view on a worker and on a task.

use std::cmp::Reverse;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::conversation::{
    ConversationQuery, ConversationsView, Details, Message, Reading, Role, TranscriptView,
};
use forge_model::ids::ConversationId;
use forge_model::live::Topic;
use forge_render::markdown;

use super::places::shown;
use crate::conversations;
use crate::session::{PAGE_WAIT, Session};

const STILL_AT_WORK: Duration = Duration::from_mins(5);

pub async fn conversations_view(session: &Session, query: ConversationQuery) -> Result<ConversationsView, Refusal> {
    let snapshot = session.settled(Topic::Costs, PAGE_WAIT).await;
    let is_loading = !snapshot.has_read(Topic::Costs);
    let query = ConversationQuery { limit: Some(ConversationsView::PAGE), ..query };
    // During the first import the sums would be too low, and would keep the page waiting.
    let mut found = if is_loading { Default::default() } else { conversations::list(session, query).await? };
    // Those at work would change places with each call.
    let lately = Timestamp::now() - STILL_AT_WORK;
    found.rows.sort_by_key(|row| Reverse((row.last_call_at.min(lately), row.started_at)));
    Ok(ConversationsView {
        found,
        is_loading,
        workspaces: snapshot.boards.iter().map(|board| board.workspace.name.clone()).collect(),
        searched: snapshot.places.log_folders.iter().map(|folder| shown(&snapshot.places, folder)).collect(),
    })
}

pub async fn conversation_details(session: &Session, id: ConversationId) -> Result<Details, Refusal> {
    session.settled(Topic::Costs, PAGE_WAIT).await;
    conversations::details(session, id.as_str()).await
}

pub async fn transcript_view(session: &Session, reading: Reading) -> Result<TranscriptView, Refusal> {
    let limit = reading.limit.unwrap_or(Reading::PAGE).min(Reading::PAGE);
    let mut transcript = conversations::transcript(session, Reading { limit: Some(limit), ..reading }).await?;
    let render = |message: &mut Message| {
        matches!(message.role, Role::User | Role::Assistant)
            .then(|| markdown::render(&std::mem::take(&mut message.text)))
    };
    let html = transcript.messages.iter_mut().map(render).collect();
    Ok(TranscriptView { transcript, html })
}
