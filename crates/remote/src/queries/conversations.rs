//! Conversations, whose logs stay on the machines that have them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::conversation::{ConversationQuery, Details, Found, Summary};
use forge_model::format::some_of;
use forge_model::ids::{ConversationId, HostName};
use forge_model::peer::{Answer, Query};
use forge_model::refuse;

use super::asking::Asking;
use crate::layout::Layout;
use crate::remote::Remote;

const MOST_REMEMBERED: usize = 10_000;

#[derive(Debug)]
pub struct Conversations {
    asking: Asking,
    /// Where each one that was opened was found.
    keepers: Mutex<HashMap<ConversationId, HostName>>,
}

impl Conversations {
    pub fn new(asking: Asking) -> Self {
        Self { asking, keepers: Mutex::default() }
    }

    fn keepers(&self) -> MutexGuard<'_, HashMap<ConversationId, HostName>> {
        self.keepers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One list of each machine, merged, since each cuts its list into pages.
    pub async fn list(&self, query: ConversationQuery, period: Range<Timestamp>) -> Result<Found, Refusal> {
        let limit = query.limit.map(|limit| limit.saturating_add(query.offset));
        let from_the_start = ConversationQuery { offset: 0, limit, ..query.clone() };
        let question = |layout: &Layout| {
            let workspace = match &query.workspace {
                Some(name) => Some(layout.of(name)?.own_name.clone()),
                None => None,
            };
            let own = ConversationQuery { workspace, within: Vec::new(), ..from_the_start.clone() };
            Some(Query::Conversations { query: own, period: period.clone() })
        };
        let own = self
            .asking
            .network
            .local
            .query(Query::Conversations { query: from_the_start.clone(), period: period.clone() });
        let (own, answers) = tokio::join!(own, self.asking.each(question));
        let Answer::Conversations(mut found) = own? else { refuse!("The conversations cannot be listed") };
        let observed = self.asking.network.observed();
        for (layout, answer) in answers.given {
            let Answer::Conversations(part) = answer else { continue };
            let mut rows: Vec<Summary> = part.rows.into_iter().map(|row| under_its_host(row, &layout)).collect();
            // The folders that were named are this machine's, so a host's count only if they are clones of those.
            let is_of_a_named_folder = |row: &Summary| {
                row.workspace
                    .as_ref()
                    .and_then(|name| observed.board(name))
                    .is_some_and(|board| board.workspace.host().is_local())
            };
            let outside = rows.extract_if(.., |row| !query.within.is_empty() && !is_of_a_named_folder(row)).count();
            found.total = found.total.saturating_add(part.total.saturating_sub(outside));
            found.unindexed = found.unindexed.saturating_add(part.unindexed);
            found.rows.extend(rows);
        }
        let mut seen = HashSet::new();
        let copies = found.rows.extract_if(.., |row| !seen.insert(row.id.clone())).count();
        found.total = found.total.saturating_sub(copies);
        found.rows.sort_by_key(|row| Reverse(row.last_call_at));
        found.rows = found.rows.into_iter().skip(query.offset).take(query.limit.unwrap_or(usize::MAX)).collect();
        Ok(Found { silent_hosts: answers.missing, ..found })
    }

    /// `id` may be only its start. This machine's own come first, so that no host can stand in for one.
    pub async fn details(&self, id: String) -> Result<Details, Refusal> {
        let question = Query::Conversation { id: id.clone() };
        let (details, refusal) = match self.asking.network.local.query(question.clone()).await {
            Ok(Answer::Conversation(details)) => (Some(details), None),
            outcome => (None, outcome.err()),
        };
        let details = match details {
            Some(details) => details,
            None => self.on_a_host(&id, question, refusal).await?,
        };
        let mut keepers = self.keepers();
        if keepers.len() >= MOST_REMEMBERED {
            keepers.clear();
        }
        keepers.insert(details.summary.id.clone(), details.summary.host.clone());
        Ok(details)
    }

    async fn on_a_host(&self, id: &str, question: Query, own_refusal: Option<Refusal>) -> Result<Details, Refusal> {
        let answers = self.asking.each(|_| Some(question.clone())).await;
        let mut found = Vec::new();
        for (layout, answer) in answers.given {
            let Answer::Conversation(mut details) = answer else { continue };
            details.summary = under_its_host(details.summary, &layout);
            for stretch in &mut details.stretches {
                stretch.task = stretch.task.take().and_then(|task| layout.task(task));
            }
            found.extend(details.summary.id.as_str().starts_with(id.trim()).then_some(details));
        }
        if found.iter().any(|other| other.summary.id != found[0].summary.id) {
            refuse!("Several conversations' ids start with {id}; give more of it");
        }
        match found.into_iter().next() {
            Some(details) => Ok(details),
            None if !answers.missing.is_empty() => refuse!(
                "The conversation {id} was not found, but there is no answer from {}",
                some_of(&answers.missing)
            ),
            None => Err(own_refusal.unwrap_or_else(|| Refusal::new(format_args!("There is no conversation {id}")))),
        }
    }

    /// `None` for one of this machine's, and for one that nobody has.
    pub async fn keeper_of(&self, id: &ConversationId) -> Option<Arc<Remote>> {
        let observed = self.asking.network.observed();
        if observed.hosts.is_empty() {
            return None;
        }
        let known = self.keepers().get(id).cloned();
        let host = match known {
            Some(host) => host,
            None => match self.details(id.to_string()).await {
                Ok(details) => details.summary.host,
                // It has made no call yet.
                Err(_) => observed.workers.iter().find(|worker| worker.conversation.as_ref() == Some(id))?.host.clone(),
            },
        };
        self.asking.network.hosts.get(&host)
    }
}

fn under_its_host(row: Summary, layout: &Layout) -> Summary {
    Summary { host: layout.host.clone(), workspace: row.workspace.as_ref().and_then(|name| layout.name(name)), ..row }
}
