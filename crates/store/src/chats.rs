//! People's conversations, and the plans that models have proposed.

use forge_model::Timestamp;
use forge_model::action::Report;
use forge_model::chat::{CardState, Position, Proposal, Record, Summary};
use forge_model::ids::{ChatId, PlanId};
use sqlx::SqliteConnection;
use sqlx::types::Json;

use crate::columns::instant;
use crate::database::{Result, Store};

const MINUTE: i64 = 60_000;
const MOST_LISTED: u32 = 50;

/// A message, with all that a new conversation needs.
#[derive(Debug)]
pub struct Message<'a> {
    pub person: &'a str,
    pub chat: &'a ChatId,
    pub title: &'a str,
    pub record: &'a Record,
}

async fn append(connection: &mut SqliteConnection, chat: &ChatId, record: &Record, now: Timestamp) -> Result<Position> {
    let touch = sqlx::query("UPDATE chats SET updated_at = ? WHERE id = ?");
    touch.bind(now.as_millisecond()).bind(chat.as_str()).execute(&mut *connection).await?;
    let insert = sqlx::query("INSERT INTO chat_records VALUES (NULL, ?, ?, ?, ?)").bind(chat.as_str());
    let insert = insert.bind(now.as_millisecond()).bind(matches!(record, Record::Said(_) | Record::Retried));
    Ok(insert.bind(Json(record)).execute(connection).await?.last_insert_rowid())
}

impl Store {
    /// If its person has sent `most` within a minute, it is not kept, and the inner error is when they may go on.
    pub async fn add_message(
        &self,
        message: Message<'_>,
        most: u32,
        now: Timestamp,
    ) -> Result<std::result::Result<(), Timestamp>> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        let select = sqlx::query_scalar::<_, i64>(
            "SELECT at FROM chats JOIN chat_records ON chat = id
             WHERE person = ?1 AND updated_at > ?2 AND at > ?2 AND at <= ?3 AND is_a_message ORDER BY at DESC LIMIT 1 OFFSET ?4",
        );
        let select =
            select.bind(message.person).bind(now.as_millisecond() - MINUTE).bind(now.as_millisecond() + MINUTE);
        if let Some(oldest) = select.bind(most.saturating_sub(1)).fetch_optional(&mut *transaction).await? {
            return Ok(Err(instant(oldest + MINUTE)));
        }
        let insert = sqlx::query("INSERT OR IGNORE INTO chats VALUES (?, ?, ?, 0)").bind(message.chat.as_str());
        insert.bind(message.person).bind(message.title).execute(&mut *transaction).await?;
        append(&mut transaction, message.chat, message.record, now).await?;
        Ok(Ok(transaction.commit().await?))
    }

    pub async fn add_to_chat(&self, chat: &ChatId, record: &Record, now: Timestamp) -> Result<Position> {
        append(&mut *self.pool().await?.acquire().await?, chat, record, now).await
    }

    /// The latest first.
    pub async fn chats_of(&self, person: &str) -> Result<Vec<Summary>> {
        let select = sqlx::query_as::<_, (String, String, i64)>(
            "SELECT id, title, updated_at FROM chats WHERE person = ? ORDER BY updated_at DESC LIMIT ?",
        );
        let rows = select.bind(person).bind(MOST_LISTED).fetch_all(&self.pool().await?).await?.into_iter();
        Ok(rows.map(|(id, title, at)| Summary { id: id.into(), title, updated_at: instant(at) }).collect())
    }

    /// Another person's conversation has none.
    pub async fn chat_records(&self, person: &str, chat: &ChatId) -> Result<Vec<(Position, Record)>> {
        let select = sqlx::query_as::<_, (Position, Json<Record>)>(
            "SELECT position, record FROM chat_records JOIN chats ON chat = id WHERE id = ? AND person = ? ORDER BY position",
        );
        let rows = select.bind(chat.as_str()).bind(person).fetch_all(&self.pool().await?).await?;
        Ok(rows.into_iter().map(|(position, record)| (position, record.0)).collect())
    }

    pub async fn add_proposal(&self, proposal: &Proposal, chat: Option<&ChatId>) -> Result<()> {
        let insert = sqlx::query("INSERT INTO proposals VALUES (?, ?, ?, ?, ?)").bind(proposal.plan.id.as_str());
        let insert = insert.bind(chat.map(ChatId::as_str)).bind(proposal.expires_at.as_millisecond());
        insert.bind(Json(proposal)).bind(Json(CardState::Waiting)).execute(&self.pool().await?).await?;
        Ok(())
    }

    pub async fn proposal(&self, plan: &PlanId) -> Result<Option<(Proposal, CardState)>> {
        let select = sqlx::query_as::<_, (Json<Proposal>, Json<CardState>)>(
            "SELECT proposal, state FROM proposals WHERE plan = ?",
        );
        Ok(select.bind(plan.as_str()).fetch_optional(&self.pool().await?).await?.map(|(one, state)| (one.0, state.0)))
    }

    pub async fn proposals_in_the_inbox(&self, now: Timestamp) -> Result<Vec<Proposal>> {
        let select = sqlx::query_scalar::<_, Json<Proposal>>(
            "SELECT proposal FROM proposals JOIN actions ON id = plan
             WHERE proposals.expires_at > ? AND chat IS NULL AND confirmed_at IS NULL ORDER BY proposals.expires_at",
        );
        Ok(select
            .bind(now.as_millisecond())
            .fetch_all(&self.pool().await?)
            .await?
            .into_iter()
            .map(|one| one.0)
            .collect())
    }

    /// With no report, it was cancelled. It gives the proposal and its chat, unless the plan was a person's own.
    pub async fn settle_proposal(
        &self,
        plan: &PlanId,
        report: Option<&Report>,
        now: Timestamp,
    ) -> Result<Option<(Proposal, Option<ChatId>)>> {
        let mut transaction = self.pool().await?.begin().await?;
        let update = sqlx::query_as::<_, (Json<Proposal>, Option<String>)>(
            "UPDATE proposals SET state = ? WHERE plan = ? RETURNING proposal, chat",
        );
        let state = report.cloned().map_or(CardState::Cancelled, CardState::Ended);
        let found = update.bind(Json(state)).bind(plan.as_str()).fetch_all(&mut *transaction).await?.pop();
        let found = found.map(|(proposal, chat)| (proposal.0, chat.map(ChatId::from)));
        if let Some((_, Some(chat))) = &found {
            append(&mut transaction, chat, &Record::Settled { plan: plan.clone(), report: report.cloned() }, now)
                .await?;
        }
        transaction.commit().await?;
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_person_has_their_own_history_and_their_own_limit() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        let record = Record::Said("Hello".into());
        let at = |second| Timestamp::from_second(second).unwrap();
        let send = async |person, chat: &str, second| {
            store
                .add_message(Message { person, chat: &chat.into(), title: "", record: &record }, 2, at(second))
                .await
                .unwrap()
        };
        assert_eq!([send("a", "1", 100).await, send("a", "2", 110).await], [Ok(()), Ok(())]);
        assert_eq!(
            [send("a", "1", 159).await, send("b", "3", 159).await, send("a", "1", 160).await],
            [Err(at(160)), Ok(()), Ok(())]
        );
        let length = async |person| store.chat_records(person, &"1".into()).await.unwrap().len();
        assert_eq!([length("a").await, length("b").await, store.chats_of("b").await.unwrap().len()], [2, 0, 1]);
    }
}
