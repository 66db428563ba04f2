//! A record as it is written, so that fields which FORGE does not know keep their place and their spelling.

use forge_model::ids::TaskId;
use forge_model::task::{Kind, Task};
use forge_model::workspace::Tracker;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::record::{self, Dialect, Record, join_criteria};

const MAX_ATTEMPTS: u32 = 5;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Object(IndexMap<String, Box<RawValue>>);

pub(super) fn raw(value: impl Serialize) -> Box<RawValue> {
    // It fails only for a map whose keys are not text, and none is written here.
    to_raw_value(&value).unwrap_or_default()
}

impl Object {
    /// For a text that a task was read from, and so is an object.
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    /// A line end in JSON is never inside a string, so one that a pretty printer left can simply go.
    pub fn line(&self) -> String {
        raw(self).get().replace(['\n', '\r'], "")
    }

    pub fn task(&self, dialect: Dialect) -> Option<Task> {
        serde_json::from_str::<Record<'_>>(raw(self).get()).ok()?.into_task(dialect, &mut |_| {})
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.into(), raw(value));
    }

    /// Sets a field, or removes it for `None`.
    pub fn set_optional(&mut self, name: &str, value: Option<impl Serialize>) {
        match value {
            Some(value) => self.set(name, value),
            None => drop(self.take(name)),
        }
    }

    pub fn take(&mut self, name: &str) -> Option<Box<RawValue>> {
        self.0.shift_remove(name)
    }

    /// Makes a field what it is in `other`, absent too.
    pub fn copy(&mut self, name: &str, other: &Self) {
        self.set_optional(name, other.0.get(name));
    }

    /// Sets a list to the items that it has in `first`, and then the others that it has in `second`.
    pub fn set_joined(&mut self, name: &str, first: &Self, second: &Self) {
        let items = first.list(name).into_iter().chain(second.list(name));
        let distinct: IndexMap<String, Box<RawValue>> = items.map(|item| (item.get().to_owned(), item)).collect();
        self.set(name, distinct.values().collect::<Vec<_>>());
    }

    /// Adds to a list, and takes from it, what `other` has added and taken since `base`.
    pub fn set_merged(&mut self, name: &str, base: &Self, other: &Self) {
        let items = |object: &Self| object.get::<Vec<Value>>(name).unwrap_or_default();
        let before = items(base);
        let theirs = items(other);
        let mut merged = items(self);
        merged.retain(|item| theirs.contains(item) || !before.contains(item));
        for item in theirs {
            if !before.contains(&item) && !merged.contains(&item) {
                merged.push(item);
            }
        }
        if self.has(name) || !merged.is_empty() {
            self.set(name, merged);
        }
    }

    /// The fields whose values are not the same in both.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let names = self.0.keys().chain(other.0.keys().filter(|name| !self.has(name)));
        names.filter(|name| self.get::<Value>(name) != other.get::<Value>(name)).cloned().collect()
    }

    /// Moves these fields into an object of their own.
    pub fn split_off(&mut self, names: &[&str]) -> Self {
        Self(names.iter().filter_map(|&name| self.0.shift_remove_entry(name)).collect())
    }

    /// Adds the fields of `other` that this lacks.
    pub fn fill_from(&mut self, other: Self) {
        for (name, value) in other.0 {
            self.0.entry(name).or_insert(value);
        }
    }

    /// The fields that every card has, in their usual order.
    pub fn card_outline(card: &Task) -> Self {
        let mut object = Self::default();
        object.set("id", &card.id);
        object.set("type", &card.kind);
        object.set_optional("parent", card.parents().next());
        object.set("title", &card.title);
        object.set("description", &card.description);
        object.set("priority", card.priority.to_string());
        object.set("status", Tracker::Cards.word(&card.status));
        object.set("dependencies", card.dependencies().collect::<Vec<_>>());
        object.set("dependents", [(); 0]);
        object.set_optional("worker", card.assignee.as_ref());
        object
    }

    pub fn new_card(card: &Task) -> Self {
        let mut object = Self::card_outline(card);
        if card.kind == Kind::Epic {
            object.set("acceptance_criteria", [(); 0]);
            object.set("context", "");
            object.set("children", [(); 0]);
        } else {
            object.set("attempts", 0);
            object.set("max_attempts", MAX_ATTEMPTS);
        }
        object.set("created_at", card.created_at);
        object.set("created_by", &card.created_by);
        object.update(&Task { edges: card.edges.clone(), ..Task::new(card.id.clone(), String::new()) }, card);
        object
    }

    /// Writes the fields in which a card has changed, and touches no others.
    pub fn update(&mut self, before: &Task, after: &Task) {
        let text = |text: &String| (!text.is_empty()).then(|| text.clone());
        let fields = |card: &Task| {
            [
                ("type", Some(raw(&card.kind))),
                ("title", Some(raw(&card.title))),
                ("description", Some(raw(&card.description))),
                ("priority", Some(raw(card.priority.to_string()))),
                ("status", Some(raw(Tracker::Cards.word(&card.status)))),
                ("worker", card.assignee.as_ref().map(raw)),
                ("labels", (!card.labels.is_empty()).then(|| raw(&card.labels))),
                ("design", text(&card.design).map(raw)),
                ("acceptance_criteria", text(&card.acceptance_criteria).map(|text| criteria(&text))),
                ("context", text(&card.context).map(raw)),
                ("notes", text(&card.notes).map(raw)),
                ("deferred", card.flags.deferred.then(|| raw(true))),
                ("defer_until", card.defer_until.map(raw)),
                ("updated_at", card.updated_at.map(raw)),
                ("started_at", card.started_at.map(raw)),
                ("closed_at", card.closed_at.map(raw)),
                ("close_reason", card.close_reason.as_ref().map(raw)),
            ]
        };
        for ((name, old), (_, new)) in fields(before).into_iter().zip(fields(after)) {
            if old.as_deref().map(RawValue::get) != new.as_deref().map(RawValue::get) {
                self.set_optional(name, new);
            }
        }
        if before.assignee != after.assignee {
            // The beads name for it, which is read too.
            self.take("assignee");
        }
        if before.edges != after.edges {
            let mut listed = self.list("dependencies");
            listed.retain(|item| record::edge(item).is_none_or(|edge| after.edges.contains(&edge)));
            listed.extend(after.dependencies().filter(|&on| !before.depends_on(on)).map(raw));
            self.set("dependencies", listed);
        }
        if let Some(added) = after.comments.get(before.comments.len()..).filter(|added| !added.is_empty()) {
            let mut listed = self.list("comments");
            listed.extend(added.iter().map(raw));
            self.set("comments", listed);
        }
    }

    /// A field's items. A value that is not a list is kept as the only item of one.
    pub fn list(&self, name: &str) -> Vec<Box<RawValue>> {
        let alone = || self.0.get(name).filter(|value| value.get() != "null").cloned().into_iter().collect();
        self.get(name).unwrap_or_else(alone)
    }

    /// Adds ids to a list of them, or removes them, and says whether that changed it.
    pub fn relist(&mut self, name: &str, changes: &IndexMap<TaskId, bool>) -> bool {
        let mut listed: IndexMap<String, Box<RawValue>> =
            self.list(name).into_iter().map(|item| (item.get().to_owned(), item)).collect();
        let mut has_changed = false;
        for (id, &belongs) in changes {
            let item = raw(id);
            has_changed |= if belongs {
                listed.insert(item.get().into(), item).is_none()
            } else {
                listed.shift_remove(item.get()).is_some()
            };
        }
        self.set(name, listed.values().collect::<Vec<_>>());
        has_changed
    }
}

/// A list, if that reads back as the same text.
fn criteria(text: &str) -> Box<RawValue> {
    let items: Vec<&str> = text.trim().lines().map(|line| line.strip_prefix("- ").unwrap_or(line).trim()).collect();
    if !items.contains(&"") && join_criteria(&items) == text.trim() { raw(items) } else { raw(text) }
}
