//! Turns a project's rows into the records of cards, decisions and questions.

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::task::{Comment, Status};

use super::database::{Database, Row};
use crate::cards::asks::STATUS_BEFORE;
use crate::cards::object::Object;

/// Ringmaster's status for a task that a worker found too large. It becomes a draft with this label.
const TOO_LARGE: &str = "needs_decomposition";

pub struct Converter<'a> {
    database: &'a Database,
    project: String,
    by_id: HashMap<String, &'a Row>,
    /// What each task waits for, by its id.
    waits_for: HashMap<String, Vec<&'a Row>>,
    comments: HashMap<String, Vec<Comment>>,
}

pub fn is_an_ask(row: &Row) -> bool {
    row.is("type", "decision") || row.is("type", "question")
}

pub fn answer_to(ask: &Row) -> Option<String> {
    ask.text("resolution").or_else(|| ask.text("answer"))
}

fn is_settled(row: &Row) -> bool {
    if is_an_ask(row) { answer_to(row).is_some() } else { row.is("status", "done") }
}

fn is_an_open_decision(row: &Row) -> bool {
    row.is("type", "decision") && row.text("resolution").is_none()
}

impl<'a> Converter<'a> {
    pub fn new(database: &'a Database, project: &Row) -> Self {
        let by_id: HashMap<String, &Row> = database.tasks.iter().map(|row| (row.id(), row)).collect();
        let mut waits_for: HashMap<String, Vec<&Row>> = HashMap::new();
        for edge in &database.dependencies {
            // Whatever the columns' names suggest, this is no hierarchy.
            let Some((waiting, awaited)) = edge.text("child_id").zip(edge.text("parent_id")) else { continue };
            waits_for.entry(waiting).or_default().extend(by_id.get(&awaited));
        }
        let mut comments: HashMap<String, Vec<Comment>> = HashMap::new();
        for message in &database.messages {
            let Some((task, text)) = message.text("task_id").zip(message.text("content")) else { continue };
            comments.entry(task).or_default().push(Comment {
                author: message.text("role"),
                text,
                created_at: message.time("created_at"),
            });
        }
        Self { database, project: project.id(), by_id, waits_for, comments }
    }

    fn is_own(&self, row: &Row) -> bool {
        row.is("project_id", &self.project)
    }

    pub fn own_rows(&self) -> impl Iterator<Item = &'a Row> {
        self.database.tasks.iter().filter(|row| self.is_own(row))
    }

    fn awaited_by(&self, task: &Row) -> impl Iterator<Item = &'a Row> {
        self.waits_for.get(&task.id()).into_iter().flatten().copied()
    }

    /// The open questions of its own project that it waits for. A question holds no card.
    pub fn awaited_questions(&self, task: &Row) -> Vec<String> {
        let is_meant = |other: &&Row| self.is_own(other) && other.is("type", "question") && !is_settled(other);
        self.awaited_by(task).filter(is_meant).map(Row::id).collect()
    }

    /// The unfinished tasks and the open asks of other projects that it waits for.
    pub fn awaited_elsewhere(&self, task: &Row) -> Vec<String> {
        let is_elsewhere = |other: &&Row| !self.is_own(other) && !is_settled(other);
        self.awaited_by(task).filter(is_elsewhere).map(Row::id).collect()
    }

    pub fn card(&self, row: &Row, now: Timestamp) -> Object {
        let is_too_large = row.is("status", TOO_LARGE);
        let mut labels = row.list("required_capabilities");
        labels.extend(is_too_large.then(|| TOO_LARGE.into()));
        let own_tasks = self.awaited_by(row).filter(|other| !is_an_ask(other) && self.is_own(other)).map(Row::id);
        let worker = self.database.workers.iter().find(|worker| row.text("worker_id") == worker.text("id"));
        let closed_at = row.time("completed_at").or(row.time("updated_at")).filter(|_| row.is("status", "done"));
        let criteria = row.list("acceptance_criteria");

        let mut card = Object::default();
        card.set("id", row.id());
        card.set("type", row.text("type"));
        card.set_optional("parent", row.text("parent_id"));
        card.set("title", row.text("title").unwrap_or_default());
        card.set("description", row.text("description").unwrap_or_default());
        card.set("priority", row.text("priority").unwrap_or("P2".into()));
        card.set("status", row.text("status").filter(|_| !is_too_large).unwrap_or("draft".into()));
        card.set("dependencies", own_tasks.chain(self.awaited_elsewhere(row)).collect::<Vec<_>>());
        card.set("dependents", [(); 0]);
        card.set_optional("worker", worker.and_then(|worker| worker.text("name")).or_else(|| row.text("worker_id")));
        card.set_optional("labels", (!labels.is_empty()).then_some(labels));
        card.set_optional("acceptance_criteria", (!criteria.is_empty()).then_some(criteria));
        card.set_optional(
            "notes",
            row.text("last_failure_reason").map(|reason| format!("Its last attempt failed: {reason}")),
        );
        card.set_optional("comments", self.comments.get(&row.id()));
        card.set_optional("defer_until", row.time("retry_after").filter(|&until| until > now && closed_at.is_none()));
        card.set_optional("closed_at", closed_at);
        for column in ["attempts", "max_attempts", "iteration", "max_iterations"] {
            card.set_optional(column, row.number(column));
        }
        for column in ["context", "context_hash", "prompt_path", "output_path", "blocked_reason"] {
            card.set_optional(column, row.text(column));
        }
        for column in ["created_at", "updated_at", "started_at"] {
            card.set_optional(column, row.time(column));
        }
        card
    }

    /// `None` if its task has been deleted.
    pub fn ask(&self, row: &Row) -> Option<Object> {
        let is_a_decision = row.is("type", "decision");
        let [link, column, answer, answered_at] = match is_a_decision {
            true => ["blocks", "blocks_id", "resolution", "resolved_at"],
            false => ["related", "related_id", "answer", "answered_at"],
        };
        // A dependency on a decision holds a task as its own decision does.
        let waiting = self
            .own_rows()
            .filter(|task| is_an_open_decision(row) && self.awaited_by(task).any(|other| other.id() == row.id()));
        let mut tasks: Vec<&Row> =
            row.text(column).and_then(|id| self.by_id.get(&id).copied()).into_iter().chain(waiting).collect();
        tasks.dedup_by_key(|task| task.id());
        let first = *tasks.first()?;

        let mut ask = Object::default();
        ask.set("id", row.id());
        match &tasks[..] {
            [only] => ask.set(link, only.id()),
            _ => ask.set(link, tasks.iter().map(|task| task.id()).collect::<Vec<_>>()),
        }
        ask.set("question", row.text("question").or_else(|| row.text("title")));
        ask.set("context", row.text("description").unwrap_or_default());
        ask.set("options", row.list("options"));
        ask.set("recommendation", row.text("recommendation"));
        ask.set_optional("urgency", row.text("urgency").filter(|_| !is_a_decision));
        ask.set_optional("default", row.text("default_answer"));
        ask.set(answer, row.text(answer));
        ask.set(answered_at, row.time(answered_at).filter(|_| row.text(answer).is_some()));
        ask.set("created_at", row.time("created_at"));
        // Its answer then makes the task ready again, as it would have in Ringmaster.
        ask.set_optional(
            STATUS_BEFORE,
            (is_an_open_decision(row) && first.is("status", "blocked")).then_some(Status::Open),
        );
        Some(ask)
    }
}
