//! A limited link has the conversations that were in its workspaces, and in no other.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use forge_model::action::Refusal;
use forge_model::conversation::{ConversationQuery, Details, Found};
use forge_model::ids::ConversationId;
use forge_model::peer::{Answer, Client, Query};
use forge_model::spend::usage::{Detail, Grain, Slice};
use forge_model::{Timestamp, refuse};

use super::sight::Sight;

const NO_SUCH: &str = "Your link has no such conversation";

impl Sight<'_> {
    /// One list of each workspace, merged, since the node cuts a list into pages.
    pub(super) async fn conversations(
        self,
        node: &Client,
        query: ConversationQuery,
        period: Range<Timestamp>,
    ) -> Result<Found, Refusal> {
        let mut found = Found::default();
        let limit = query.limit.map(|limit| limit.saturating_add(query.offset));
        for name in self.names().filter(|&name| query.workspace.as_ref().is_none_or(|wanted| wanted == name)) {
            let query = ConversationQuery { workspace: Some(name.clone()), offset: 0, limit, ..query.clone() };
            let Answer::Conversations(part) =
                node.query(Query::Conversations { query, period: period.clone() }).await?
            else {
                continue;
            };
            found.total += part.total;
            found.rows.extend(part.rows);
            found.unindexed = part.unindexed;
            found.was_forgotten = part.was_forgotten;
            found.silent_hosts.extend(part.silent_hosts);
        }
        let own = self.own_among(node, found.rows.iter().map(|row| row.id.clone()).collect()).await?;
        found.total -= found.rows.extract_if(.., |row| !own.contains(&row.id)).count();
        found.rows.sort_by_key(|row| Reverse(row.last_call_at));
        found.rows = found.rows.into_iter().skip(query.offset).take(query.limit.unwrap_or(usize::MAX)).collect();
        Ok(found)
    }

    /// `id` may be only its start.
    pub(super) async fn conversation(self, node: &Client, id: String) -> Result<Details, Refusal> {
        let Ok(Answer::Conversation(details)) = node.query(Query::Conversation { id }).await else {
            refuse!("{NO_SUCH}")
        };
        self.check_conversation(node, &details.summary.id).await?;
        Ok(details)
    }

    pub(super) async fn check_conversation(self, node: &Client, id: &ConversationId) -> Result<(), Refusal> {
        if self.own_among(node, vec![id.clone()]).await?.is_empty() {
            refuse!("{NO_SUCH}");
        }
        Ok(())
    }

    async fn own_among(self, node: &Client, ids: Vec<ConversationId>) -> Result<HashSet<ConversationId>, Refusal> {
        let slice =
            Slice { period: Timestamp::MIN..Timestamp::MAX, grain: Grain::Whole, detail: Detail::Conversations(ids) };
        let groups = node.usage(slice, self.whole.config.spending.prices.steps()).await?;
        let owners = || groups.iter().map(|group| &group.owner);
        let own = owners().filter(|owner| self.has_call(owner));
        let mut own: HashSet<ConversationId> = own.filter_map(|owner| owner.conversation.clone()).collect();
        for id in owners().filter(|owner| self.is_anothers_call(owner)).filter_map(|owner| owner.conversation.as_ref())
        {
            own.remove(id);
        }
        Ok(own)
    }
}
