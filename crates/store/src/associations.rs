//! The spans of time for which each worker was in a conversation and on a bead. Their table is `links`.

use forge_model::Timestamp;
use forge_model::ids::{ConversationId, WorkerId};
use forge_model::worker::{Association, BeadSource};
use sqlx::SqliteConnection;

use crate::columns::instant;
use crate::database::{Result, Store};

/// Associations are recorded at least once a minute for as long as FORGE runs.
const LONGEST_GAP_MILLISECONDS: i64 = 150_000;

/// What an open row is of: its id, worker, conversation, bead and start.
type OpenRow = (i64, String, String, Option<String>, i64);

fn conversation(association: &Association) -> &str {
    association.conversation.as_ref().map_or("", ConversationId::as_str)
}

impl Store {
    /// Makes `associations` the ones that hold in `place`, as of `now`. Those with an end are history to fill in.
    pub async fn record_associations(&self, place: &str, associations: &[Association], now: Timestamp) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with("BEGIN IMMEDIATE").await?;
        let select = sqlx::query_as::<_, OpenRow>(
            "SELECT id, worker_id, conversation, bead, started_at FROM links WHERE ended_at IS NULL AND place = ?",
        );
        let open = select.bind(place).fetch_all(&mut *transaction).await?;
        let mut own = Vec::new();
        for association in associations {
            own.extend(after_earlier_workers(&mut transaction, association, now).await?);
        }
        let associations = &own;
        let holding = || associations.iter().filter(|association| association.until.is_none());
        let continues = |association: &Association, (_, worker, its_conversation, bead, started_at): &OpenRow| {
            (association.worker_id.as_str(), conversation(association)) == (worker, its_conversation)
                && association.bead.as_ref().map(|bead| bead.id.as_str()) == bead.as_deref()
                && association.since.is_none_or(|since| since.as_millisecond() == *started_at)
        };
        for (id, worker, _, _, started_at) in
            open.iter().filter(|row| !holding().any(|association| continues(association, row)))
        {
            let next = holding().find(|association| association.worker_id.as_str() == worker);
            let end = next.and_then(|next| next.since).filter(|since| since.as_millisecond() >= *started_at);
            // After a time with no FORGE running, an association is known to have held only until it was last seen.
            // A claim is in the conversation's own log, which would have shown its end.
            sqlx::query(
                "UPDATE links SET ended_at = max(started_at, iif(source != ?2 AND ?1 > seen_at + ?3, seen_at, ?1)) WHERE id = ?4",
            )
            .bind(end.unwrap_or(now).as_millisecond())
            .bind(BeadSource::Claim.to_string())
            .bind(LONGEST_GAP_MILLISECONDS)
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        }
        for association in associations {
            let carried_on = open.iter().find(|row| association.until.is_none() && continues(association, row));
            let started_at = carried_on.map_or(association.since.unwrap_or(now).as_millisecond(), |row| row.4);
            put(&mut transaction, place, association, started_at, now).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// A worker that has gone may have no entry in the feed, or no association.
    pub async fn last_name_of(&self, worker: &WorkerId) -> Result<Option<String>> {
        let select = sqlx::query_scalar::<_, Option<String>>(
            "SELECT coalesce(
                (SELECT worker FROM activity WHERE worker_id = ?1 ORDER BY at DESC LIMIT 1),
                (SELECT worker FROM links WHERE worker_id = ?1 ORDER BY started_at DESC LIMIT 1))",
        );
        Ok(select.bind(worker.as_str()).fetch_one(&self.pool().await?).await?)
    }

    /// When the association that a worker has now began.
    pub async fn association_start(&self, worker: &WorkerId) -> Result<Option<Timestamp>> {
        let select = sqlx::query_scalar::<_, Option<i64>>(
            "SELECT max(started_at) FROM links WHERE worker_id = ? AND ended_at IS NULL",
        );
        Ok(select.bind(worker.as_str()).fetch_one(&self.pool().await?).await?.map(instant))
    }
}

/// A conversation that is resumed in another pane brings its old claims along, and those were the earlier worker's.
async fn after_earlier_workers(
    connection: &mut SqliteConnection,
    association: &Association,
    now: Timestamp,
) -> sqlx::Result<Option<Association>> {
    let select = sqlx::query_scalar::<_, Option<i64>>(
        "SELECT max(coalesce(ended_at, ?)) FROM links WHERE conversation = ? AND conversation != '' AND worker_id != ?",
    );
    let select = select.bind(now.as_millisecond()).bind(conversation(association)).bind(association.worker_id.as_str());
    let handed_over = select.fetch_one(connection).await?.map(instant);
    let since = association.since.and(association.since.max(handed_over));
    Ok((association.until.is_none() || association.until > handed_over)
        .then(|| Association { since, ..association.clone() }))
}

/// An association that holds replaces the row with its start, which is how a correction works. History only ends its own row.
async fn put(
    connection: &mut SqliteConnection,
    place: &str,
    association: &Association,
    started_at: i64,
    now: Timestamp,
) -> sqlx::Result<()> {
    let bead = association.bead.as_ref();
    let source = bead.map(|bead| bead.source).or(association.is_cleared.then_some(BeadSource::Correction));
    sqlx::query(
        "INSERT INTO links (place, worker_id, worker, conversation, bead, workspace_folder, source, certainty,
            started_at, ended_at, seen_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET worker = excluded.worker, bead = excluded.bead, source = excluded.source,
            certainty = excluded.certainty, ended_at = excluded.ended_at, seen_at = excluded.seen_at,
            workspace_folder = coalesce(excluded.workspace_folder, iif(bead = excluded.bead, workspace_folder, NULL))
         WHERE excluded.ended_at IS NULL OR source = excluded.source",
    )
    .bind(place)
    .bind(association.worker_id.as_str())
    .bind(&association.worker)
    .bind(conversation(association))
    .bind(bead.map(|bead| bead.id.as_str()))
    .bind(bead.and_then(|bead| bead.workspace_folder.as_ref()))
    .bind(source.map(|source| source.to_string()))
    .bind(bead.map(|bead| bead.certainty.to_string()))
    .bind(started_at)
    .bind(association.until.map(Timestamp::as_millisecond))
    .bind(now.as_millisecond())
    .execute(connection)
    .await
    .map(drop)
}

#[cfg(test)]
mod tests {
    use forge_model::worker::{AssociatedBead, Certainty};

    use super::*;

    fn association(bead: &str, source: BeadSource, since: Option<i64>, until: Option<i64>) -> Association {
        let workspace_folder = Some("/w".into());
        let bead = AssociatedBead { id: bead.into(), workspace_folder, source, certainty: Certainty::Exact };
        let worker_id = "w".into();
        let worker = "w".into();
        let conversation = Some("talk".into());
        Association {
            is_cleared: false,
            worker_id,
            worker,
            conversation,
            bead: Some(bead),
            since: since.map(instant),
            until: until.map(instant),
        }
    }

    #[tokio::test]
    async fn spans_follow_the_associations_and_a_correction_rewrites_its_own() {
        use BeadSource::{Claim, Correction, Tag};
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("forge.db"));
        let steps = [
            (10, vec![association("a", Tag, None, None)]),
            (20, vec![association("a", Tag, None, None)]),
            (30, vec![association("past", Claim, Some(2), Some(4)), association("wrong", Claim, Some(25), None)]),
            (40, vec![association("right", Correction, Some(25), None)]),
            (50, vec![association("wrong", Claim, Some(25), Some(45)), association("last", Claim, Some(45), None)]),
        ];
        for (now, associations) in steps {
            store.record_associations("", &associations, instant(now)).await.unwrap();
        }
        store.record_associations("another socket", &[], instant(55)).await.unwrap();
        store.record_associations("", &[], instant(60)).await.unwrap();
        let resumed = |association| Association { worker_id: "again".into(), ..association };
        let history =
            [association("past", Claim, Some(2), Some(4)), association("last", Claim, Some(45), None)].map(resumed);
        store.record_associations("", &history, instant(65)).await.unwrap();
        store.record_associations("", &[association("before a gap", Tag, None, None)], instant(70)).await.unwrap();
        store.record_associations("", &[], instant(9_000_000)).await.unwrap();

        let select = sqlx::query_as::<_, (String, i64, i64)>("SELECT bead, started_at, ended_at FROM links ORDER BY 2");
        let spans = select.fetch_all(&store.pool().await.unwrap()).await.unwrap();
        let expected = [
            ("past", 2, 4),
            ("a", 10, 25),
            ("right", 25, 45),
            ("last", 45, 60),
            ("last", 60, 70),
            ("before a gap", 70, 70),
        ];
        assert_eq!(spans, expected.map(|(bead, start, end)| (bead.to_owned(), start, end)));
    }
}
