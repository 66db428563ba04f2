//! The tools that search and read the agents' conversations.

use forge_chat::tools::reading::{ConversationDetail, SearchConversations};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::chat::{Cell, Findings, Table};
use forge_model::conversation::{ConversationQuery, Message, Summary};
use forge_model::format::{counted, relative};

use super::tables::{Found, maybe, rows, warnings};
use crate::listings::{conversation_listing, one_conversation};
use crate::session::Session;

/// Each can be thousands of characters long.
const MOST_MESSAGES: usize = 10;

pub async fn search_conversations(session: &Session, asked: SearchConversations) -> Found {
    let SearchConversations { search, task, workspace, agent, file, since, until, limit } = asked;
    let mut query =
        ConversationQuery { limit: Some(rows(limit).min(Table::MOST_ROWS)), ..ConversationQuery::default() };
    let given = [
        ("search", search),
        ("bead", task),
        ("workspace", workspace),
        ("agent", agent),
        ("file", file),
        ("since", since),
        ("until", until),
    ];
    for (name, value) in given {
        query.set(name, &value.unwrap_or_default()).map_err(Refusal::new)?;
    }
    let listing = conversation_listing(session, query).await?;
    let row = |one: Summary| {
        let beads: Vec<&str> = one.beads.iter().map(|bead| bead.as_str()).collect();
        [
            Cell::text(&one.id),
            Cell::text(relative(one.last_call_at, Timestamp::now())),
            maybe((!beads.is_empty()).then(|| beads.join(" "))),
            Cell::number(one.totals.cost_text()),
            maybe(one.title),
            maybe(one.excerpt),
        ]
    };
    let columns = ["Conversation", "Last", "Tasks", "Cost", "First prompt", "Match"];
    let table = Table::new(columns, listing.conversations.into_iter().map(row), Table::MOST_ROWS);
    let findings = Findings::new(format_args!("{}, the latest first.", counted(listing.total, "conversation")));
    Ok(findings.with(Table { total: Some(listing.total), ..table }).noting(warnings(listing.warnings)))
}

pub async fn conversation_detail(
    session: &Session,
    ConversationDetail { conversation, find }: ConversationDetail,
) -> Found {
    let found = one_conversation(session, &conversation, |reading| {
        reading.is_brief = find.is_none();
        reading.find = find.unwrap_or_default();
        reading.limit = Some(MOST_MESSAGES);
    });
    let found = found.await?;
    let summary = &found.details.summary;
    let line = |Message { role, text, tool, .. }: Message| match tool {
        Some(tool) => format!("{}: {text}\n{}", tool.name, tool.output.unwrap_or_default()),
        None => format!("{role}: {text}"),
    };
    let sentence = format!(
        "{} cost {}. These are its last {}.",
        summary.id,
        summary.totals.cost_text(),
        counted(found.messages.len(), "message")
    );
    Ok(Findings::new(sentence).noting(found.messages.into_iter().map(line)).noting(warnings(found.warnings)))
}
