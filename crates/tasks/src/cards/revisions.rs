//! What a card has said before: a digest of each version, and the fields that it changed.
//!
//! That tells which of two lines for one card is the outdated one, and whether a bead holds anything that its card lacks.
//! Times cannot: clocks differ, and an edit by hand sets none.

use forge_model::Timestamp;
use forge_model::task::Task;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::object::Object;
use super::translate;

pub(super) const FIELD: &str = "forge_revisions";
/// These follow from the rest, so a difference in them alone is no change.
pub(super) const DERIVED: [&str; 8] =
    [FIELD, "dependents", "children", "subtasks", "created_at", "updated_at", "started_at", "closed_at"];

/// Of what a card says, and since when. A card and its bead have the same one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Digest(String);

impl Digest {
    pub fn of(card: &Task, object: &Object) -> Self {
        let mut bead = translate::bead_of(card, object.clone(), Timestamp::UNIX_EPOCH);
        bead.split_off(&DERIVED);
        // Going back to an earlier value is a new version.
        bead.set("updated_at", card.updated_at);
        let mut bead = serde_json::to_value(bead).unwrap_or_default();
        // A tracker numbers the comments.
        let comments = bead.get_mut("comments").and_then(Value::as_array_mut).into_iter().flatten();
        for comment in comments.filter_map(Value::as_object_mut) {
            comment.retain(|name, _| name != "id" && name != "issue_id");
        }
        bead.sort_all_objects();
        Self(hex::encode(&Sha256::digest(bead.to_string())[..4]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// It is written `DIGEST:title,labels+`, or `DIGEST` alone if its changes are not known.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
struct Revision {
    digest: Digest,
    changes: Option<Vec<Change>>,
}

#[derive(Debug, Clone)]
pub(super) struct Change {
    pub field: String,
    /// The field is a list, and nothing was taken from it.
    pub only_adds: bool,
}

impl From<String> for Revision {
    fn from(text: String) -> Self {
        let Some((digest, fields)) = text.split_once(':') else { return Self { digest: Digest(text), changes: None } };
        let change = |word: &str| Change { field: word.trim_end_matches('+').into(), only_adds: word.ends_with('+') };
        Self { digest: Digest(digest.into()), changes: Some(fields.split_terminator(',').map(change).collect()) }
    }
}

impl From<Revision> for String {
    fn from(Revision { digest: Digest(digest), changes }: Revision) -> Self {
        let Some(changes) = changes else { return digest };
        let word = |change: &Change| format!("{}{}", change.field, if change.only_adds { "+" } else { "" });
        format!("{digest}:{}", changes.iter().map(word).collect::<Vec<_>>().join(","))
    }
}

/// Oldest first. The last is the card as it is.
#[derive(Debug, Clone, Default)]
pub(super) struct Revisions(Vec<Revision>);

impl Revisions {
    pub fn of(card: &Task, object: &Object) -> Self {
        let mut revisions = Self(object.get(FIELD).unwrap_or_default());
        // It is there already, unless something other than FORGE wrote the line.
        revisions.push(Digest::of(card, object), None);
        revisions
    }

    /// The version that FORGE last wrote on this line, whatever has been done to it by hand since.
    pub fn last_recorded(object: &Object) -> Option<Digest> {
        Some(object.get::<Vec<Revision>>(FIELD)?.pop()?.digest)
    }

    /// Whether this has been a version of the card. An export gives a time to a card that has none.
    pub fn has_been(&self, card: &Task, object: &Object) -> bool {
        self.has(&Digest::of(card, object)) || self.has(&Digest::of(&Task { updated_at: None, ..card.clone() }, object))
    }

    /// Adds the step from `before` to `after`, which is how `card` is written, and notes them all in `after`.
    pub fn record(mut self, before: Option<&Object>, card: &Task, after: &mut Object) {
        self.push(Digest::of(card, after), before.map(|before| changes_between(before, after)));
        after.set(FIELD, self.0);
    }

    /// Notes a version that was met elsewhere, such as a bead, and has been dealt with.
    pub fn note(&mut self, digest: Digest) {
        if !self.has(&digest) {
            self.push(digest, Some(Vec::new()));
        }
    }

    /// Adds those of `other` that this lacks.
    pub fn join(&mut self, other: &Self) {
        let lacking: Vec<Revision> = other.beyond(self).cloned().collect();
        self.0.extend(lacking);
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.0.iter().any(|revision| revision.digest == *digest)
    }

    /// Whether this went through every version of `other`, in order.
    pub fn follows(&self, other: &Self) -> bool {
        other.beyond(self).next().is_none()
    }

    /// What has changed since this and `other` parted, if that is known.
    pub fn changes_apart_from(&self, other: &Self) -> Option<Vec<Change>> {
        all_changes(self.beyond(other))
    }

    /// What has changed since its first version, if that is known.
    pub fn changes_ever(&self) -> Option<Vec<Change>> {
        all_changes(self.0.iter().skip(1))
    }

    /// Order counts, because a card can come back to what it said before.
    fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Revision> {
        let mut unmatched = &other.0[..];
        self.0.iter().filter(move |own| match unmatched.iter().position(|theirs| theirs.digest == own.digest) {
            Some(position) => {
                unmatched = &unmatched[position + 1..];
                false
            }
            None => true,
        })
    }

    fn push(&mut self, digest: Digest, changes: Option<Vec<Change>>) {
        if self.0.last().is_none_or(|last| last.digest != digest) {
            self.0.push(Revision { digest, changes });
        }
    }
}

fn all_changes<'a>(revisions: impl Iterator<Item = &'a Revision>) -> Option<Vec<Change>> {
    revisions.map(|revision| revision.changes.clone()).collect::<Option<Vec<_>>>().map(|all| all.concat())
}

pub(super) fn changes_between(before: &Object, after: &Object) -> Vec<Change> {
    let change = |field: String| {
        let list = |object: &Object| object.get::<Vec<Value>>(&field);
        let old = if before.has(&field) { list(before) } else { Some(Vec::new()) };
        let only_adds = old.zip(list(after)).is_some_and(|(old, new)| old.iter().all(|item| new.contains(item)));
        Change { field, only_adds }
    };
    before.differences(after).into_iter().filter(|field| !DERIVED.contains(&field.as_str())).map(change).collect()
}
