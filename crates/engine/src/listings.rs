//! The public JSON. The command line and the HTTP API both give exactly these.

use std::time::Duration;

use forge_model::access::{Right, Share};
use forge_model::action::{AuditEntry, Refusal};
use forge_model::activity::{Entry, FeedQuery};
use forge_model::attention::{Item, attention};
use forge_model::health::{Source, Warning};
use forge_model::live::Topic;
use forge_model::spend::Receipt;
use forge_model::suggest::{Suggestion, suggest};
use forge_model::task::{self, TaskQuery, TaskRecord, TaskRow};
use forge_model::worker::Worker;
use forge_model::workspace::Workspace;
use forge_model::{BadValue, Timestamp, format};
use forge_store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Engine, Snapshot};

/// A program that asks a newly started server would rather wait than get half an answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskListing {
    pub tasks: Vec<TaskRow>,
    /// How many tasks match, before `offset` and `limit`. `None` if no store could be read.
    pub total: Option<usize>,
    pub workspaces: Vec<Workspace>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkerListing {
    pub workers: Vec<Worker>,
    pub total: usize,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SuggestionListing {
    pub suggestions: Vec<Suggestion>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditListing {
    pub actions: Vec<AuditEntry>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize)]
pub struct ShareListing {
    pub shares: Vec<Share>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OneTask {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub receipt: Option<Receipt>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AttentionListing {
    pub items: Vec<Item>,
    pub snoozed: Vec<Item>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FeedListing {
    pub entries: Vec<Entry>,
    pub warnings: Vec<Warning>,
}

impl Engine {
    pub async fn attention_listing(&self, limit: Option<usize>) -> AttentionListing {
        let (snapshot, warnings) = self.read_tasks_and_workers().await;
        let all = self.attention(&snapshot).into_iter();
        let (mut items, snoozed): (Vec<_>, Vec<_>) = all.partition(|item| item.snoozed_until.is_none());
        items.truncate(limit.unwrap_or(usize::MAX));
        AttentionListing { items, snoozed, warnings }
    }

    pub(crate) fn attention(&self, snapshot: &Snapshot) -> Vec<Item> {
        let mut items = attention(snapshot.situation(Timestamp::now()));
        self.redact_asks(items.iter_mut().filter_map(|item| item.ask.as_mut()));
        items
    }

    pub async fn shares(&self) -> Result<Vec<Share>, Refusal> {
        self.who.check(Right::Share)?;
        let all = self.store.shares(&crate::when::moment()).await.map_err(Refusal::new)?;
        Ok(all.into_iter().map(|(share, _)| share).collect())
    }

    pub async fn feed_listing(&self, query: &FeedQuery, limit: usize) -> Result<FeedListing, StoreError> {
        let (snapshot, warnings) = self.read(Topic::Workers, Source::Workers).await;
        Ok(FeedListing { entries: self.entries(&snapshot, query, limit).await?, warnings })
    }

    pub async fn one_task(&self, id: &str, workspace: Option<&str>) -> Result<OneTask, Refusal> {
        let (snapshot, warnings) = self.read(Topic::Tasks, Source::Tasks).await;
        let task = snapshot.choose_task(id, workspace)?;
        let receipt = self.accounts(&snapshot).receipt(task).await;
        Ok(OneTask { task: self.task_record(&snapshot, task).await, receipt, warnings })
    }

    /// One for each idle worker, and then the next best tasks until there are `limit`.
    pub async fn suggestion_listing(&self, limit: Option<usize>) -> SuggestionListing {
        const USUAL_LIMIT: usize = 10;
        let (snapshot, warnings) = self.read_tasks_and_workers().await;
        let mut suggestions = suggest(&snapshot.boards, &snapshot.workers, limit.unwrap_or(USUAL_LIMIT));
        let matched = suggestions.iter().filter(|suggestion| suggestion.worker.is_some()).count();
        suggestions.truncate(limit.unwrap_or(USUAL_LIMIT.max(matched)));
        SuggestionListing { suggestions, warnings }
    }

    /// Its steps quote prompts and messages.
    pub async fn audit_listing(&self, limit: Option<usize>) -> Result<AuditListing, StoreError> {
        let can_be_read = self.store.exists() && self.who.may(Right::SeeScreens);
        let actions = if can_be_read { self.store.audit_log(limit.unwrap_or(usize::MAX)).await? } else { Vec::new() };
        Ok(AuditListing { actions, warnings: Vec::new() })
    }

    pub async fn task_listing(&self, query: &TaskQuery) -> Result<TaskListing, BadValue> {
        let (snapshot, mut warnings) = self.read(Topic::Tasks, Source::Tasks).await;
        let workspaces: Vec<Workspace> = snapshot.boards.iter().map(|board| board.workspace.clone()).collect();
        if let Some(searched) = snapshot.searched.as_ref().filter(|_| workspaces.is_empty()) {
            let searched: Vec<String> = searched.iter().map(|folder| folder.display().to_string()).collect();
            let message = format!(
                "There are no beads or cards in {} or one level below; name your project's folder, or run `bd init` or `forge init --cards` there",
                format::list(&searched, "or")
            );
            warnings.push(Warning::new(Source::Tasks, message));
        } else if let Some(name) =
            query.workspace.as_ref().filter(|&name| workspaces.iter().all(|known| known.name != *name))
        {
            return Err(BadValue::among(name.as_str(), "a workspace", workspaces.iter().map(|known| &known.name)));
        }
        let list = task::list(&snapshot.boards, query);
        Ok(TaskListing {
            tasks: list.rows,
            total: list.counts.map(|counts| counts.of(query.state)),
            workspaces,
            warnings,
        })
    }

    pub async fn worker_listing(&self, limit: Option<usize>) -> WorkerListing {
        let (snapshot, warnings) = self.read(Topic::Workers, Source::Workers).await;
        let workers = self.workers_today(&snapshot).await.into_iter().take(limit.unwrap_or(usize::MAX)).collect();
        WorkerListing { workers, total: snapshot.workers.len(), warnings }
    }

    async fn read_tasks_and_workers(&self) -> (std::sync::Arc<Snapshot>, Vec<Warning>) {
        let (snapshot, mut warnings) = self.read(Topic::Workers, Source::Tasks).await;
        warnings.extend(snapshot.warnings.iter().filter(|warning| warning.source == Source::Workers).cloned());
        (snapshot, warnings)
    }

    pub(crate) async fn read(&self, topic: Topic, source: Source) -> (std::sync::Arc<Snapshot>, Vec<Warning>) {
        let snapshot = self.settled(topic, PATIENCE).await;
        let mut warnings = snapshot.warnings_of(source);
        if !snapshot.has_read(topic) {
            warnings.push(Warning::new(source, "The first read is still under way, so this is incomplete"));
        }
        (snapshot, warnings)
    }
}
