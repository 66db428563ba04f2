//! What a field says, however a tracker spells it.
//!
//! bd rounds times to the second, sorts lists, leaves out what is empty, and adds counts and details of its own.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::task::{Edge, Gate};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::object::{Object, raw};
use super::translate::{self, BEADS_STASH};
use crate::record::{self, Dialect};

pub(super) const ADDED_BY_BD: [&str; 4] = ["_type", "dependency_count", "dependent_count", "comment_count"];

/// The second that bd keeps of a time.
pub(super) fn second_of(time: Timestamp) -> i64 {
    (time.as_millisecond() + 500).div_euclid(1000)
}

fn gist(record: &Object, name: &str) -> Value {
    let value: Value = record.get(name).unwrap_or_default();
    let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    if is_empty || ADDED_BY_BD.contains(&name) {
        return Value::Null;
    }
    let items = || record.list(name).into_iter();
    let mut texts: Vec<String> = match name {
        "labels" => items().map(|item| serde_json::from_str(item.get()).unwrap_or_else(|_| item.to_string())).collect(),
        "dependencies" => items().filter_map(|item| record::edge(&item)).map(edge_text).collect(),
        "comments" => comments_of(record).iter().map(|comment| author_and_text(comment).join("\0")).collect(),
        _ if name.ends_with("_at") || name == "defer_until" => {
            return record.get(name).map_or(value, |time| second_of(time).into());
        }
        _ => return value,
    };
    texts.sort();
    texts.into()
}

fn edge_text(edge: Edge) -> String {
    raw((edge.target, edge.kind, edge.gate == Some(Gate::AnyChild), edge.also_blocks)).to_string()
}

/// A person writes a comment as a bare text, and a tracker wants an object.
pub(super) fn comments_of(record: &Object) -> Vec<Object> {
    let mut comments = Vec::new();
    for item in record.list("comments") {
        let mut comment = Object::parse(item.get());
        if comment.is_empty() {
            comment.set("text", item);
        }
        comments.push(comment);
    }
    comments
}

pub(super) fn author_and_text(comment: &Object) -> [String; 2] {
    let text = if comment.has("text") { "text" } else { "body" };
    ["author", text].map(|name| comment.get::<Scalar>(name).unwrap_or_default().into_prose())
}

/// A digest of all that a bead says, apart from when it was updated.
pub(super) fn sum(bead: &Object) -> String {
    let fields = bead.names().filter(|&name| name != "updated_at").map(|name| (name, gist(bead, name)));
    let mut all: Value = fields.filter(|(_, gist)| !gist.is_null()).collect();
    all.sort_all_objects();
    hex::encode(&Sha256::digest(all.to_string())[..8])
}

/// Makes a card spell as `model` does whatever both say.
pub(super) fn respell(card: &mut Object, model: &Object) {
    for name in card.differences(model) {
        if gist(card, &name) == gist(model, &name) {
            card.copy(&name, model);
        }
    }
    // Edges are spread over three fields.
    let edges_and_stash = |card: &Object| {
        let bead = translate::bead_of(&card.task(Dialect::Cards)?, card.clone(), Timestamp::UNIX_EPOCH);
        let mut stash: Object = card.get(BEADS_STASH).unwrap_or_default();
        stash.take("dependencies");
        Some((gist(&bead, "dependencies"), sum(&stash)))
    };
    if edges_and_stash(card) == edges_and_stash(model) {
        ["parent", "dependencies", BEADS_STASH].iter().for_each(|name| card.copy(name, model));
    }
}
