//! Conversations, as JSON.

use forge_model::action::Refusal;
use forge_model::conversation::{ConversationQuery, Details, Message, Reading, Summary, Thread};
use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::host::Host;
use forge_model::live::Topic;
use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{read, settle_history};
use crate::conversations;
use crate::session::Session;

/// `forge conversations`
#[derive(Debug, Serialize, JsonSchema)]
pub struct ConversationListing {
    pub conversations: Vec<Summary>,
    /// Before `offset` and `limit`.
    pub total: usize,
    pub warnings: Vec<Warning>,
}

/// `forge conversations show`
#[derive(Debug, Serialize, JsonSchema)]
pub struct OneConversation {
    #[serde(flatten)]
    pub details: Details,
    pub messages: Vec<Message>,
    pub warnings: Vec<Warning>,
}

pub async fn conversation_listing(session: &Session, query: ConversationQuery) -> Result<ConversationListing, Refusal> {
    let (snapshot, mut warnings) = read(session, Topic::Costs, Source::Costs).await;
    settle_history(session).await?;
    let found = conversations::list(session, query).await?;
    if found.unindexed > 0 {
        let left = counted(found.unindexed, "log");
        warnings.push(Warning::new(
            Source::Costs,
            format!("The search index has {left} still to read, so this is incomplete"),
        ));
    }
    for host in found.silent_hosts.iter().filter(|name| snapshot.host(name).is_some_and(Host::is_live)) {
        warnings.push(Warning::new(Source::Costs, format!("{host} is slow, so its conversations are missing")));
    }
    if found.was_forgotten {
        let message =
            "What the search index was told to forget is left out; `forge conversations reindex` reads it again";
        warnings.push(Warning::new(Source::Costs, message));
    }
    Ok(ConversationListing { conversations: found.rows, total: found.total, warnings })
}

/// `id` may be only its start. `narrow` says which of its messages to give.
pub async fn one_conversation(
    session: &Session,
    id: &str,
    narrow: impl FnOnce(&mut Reading),
) -> Result<OneConversation, Refusal> {
    let (_, mut warnings) = read(session, Topic::Costs, Source::Costs).await;
    settle_history(session).await?;
    let details = conversations::details(session, id).await?;
    let mut reading = Reading { is_in_full: true, ..Reading::of(details.summary.id.clone().into()) };
    narrow(&mut reading);
    let mut transcript = conversations::transcript(session, reading).await?;
    let mut problems = Vec::from_iter(transcript.problem);
    for subagent in transcript.messages.iter_mut().flat_map(|message| &mut message.subagents) {
        let thread = Thread { conversation: details.summary.id.clone(), subagent: Some(subagent.id.clone()) };
        let own = conversations::transcript(session, Reading { is_in_full: true, ..Reading::of(thread) }).await?;
        subagent.messages = own.messages;
        problems.extend(own.problem);
    }
    warnings.extend(problems.into_iter().map(|problem| Warning::new(Source::Costs, problem)));
    Ok(OneConversation { details, messages: transcript.messages, warnings })
}
