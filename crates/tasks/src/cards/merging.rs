//! Cards after a git merge.
//!
//! git merges lines, and takes changes to two neighbouring ones for a conflict. The folder's `.gitattributes` has it keep both
//! sides' lines instead. So a card can be on two lines, and here they become one again.

use std::collections::HashSet;
use std::path::Path;

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::task::{Comment, FORGE_ITSELF, Task};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::object::{Object, raw};
use super::revisions::{Change, Revisions, changes_between};
use super::{current, folder_of};
use crate::jsonl::{lines, span_of};
use crate::record::Dialect;
use crate::writing::unwritable;

const RULES: &str = "*.jsonl merge=union\ncurrent/* merge=union\n";

/// Puts the rule in the folder's `.gitattributes`, unless that has one of its own.
pub(super) fn ensure_rule(root: &Path) -> Result<(), Refusal> {
    let file = folder_of(root).join(".gitattributes");
    let text = files::read_for_rewriting(&file, MIB).map_err(|error| unwritable(&file, &error))?.unwrap_or_default();
    if text.lines().any(|line| line.starts_with("*.jsonl") && line.contains("merge")) {
        return Ok(());
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    files::replace_shared(&file, format!("{text}{gap}{RULES}").as_bytes()).map_err(|error| unwritable(&file, &error))
}

/// What becomes of a line that is no longer needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spare {
    /// So that warnings name the lines of the file as it is.
    Blanked,
    Removed,
}

#[derive(Clone)]
struct Version {
    card: Task,
    object: Object,
    revisions: Revisions,
}

impl Version {
    fn of(object: Object, dialect: Dialect) -> Option<Self> {
        let card = object.task(dialect)?;
        Some(Self { revisions: Revisions::of(&card, &object), card, object })
    }
}

/// Gives each card of `doubles` one line in `text`, and says which. Where nothing tells which line is right, all stay.
pub(super) fn settle(
    root: &Path,
    text: &mut String,
    doubles: &HashSet<TaskId>,
    dialect: Dialect,
    spare: Spare,
) -> Vec<TaskId> {
    let mut places = IndexMap::<TaskId, Vec<_>>::new();
    for (_, line) in lines(text) {
        if let Some(card) = Object::parse(line).task(dialect).filter(|card| doubles.contains(&card.id)) {
            places.entry(card.id).or_default().push(span_of(line, text));
        }
    }
    let mut settled = Vec::new();
    let mut edits = Vec::new();
    for (id, spans) in places.into_iter().filter(|(_, spans)| spans.len() > 1) {
        let mut versions = spans.iter().filter_map(|span| Version::of(Object::parse(&text[span.clone()]), dialect));
        let Some(one) = versions.next().and_then(|first| versions.try_fold(first, |a, b| combine(root, a, b, dialect)))
        else {
            continue;
        };
        let mut line = one.object.line();
        edits.extend(spans.into_iter().map(|span| (span, std::mem::take(&mut line))));
        settled.push(id);
    }
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    for (mut span, line) in edits {
        if line.is_empty() && spare == Spare::Removed {
            span.end +=
                ["\r\n", "\n", "\r"].iter().find(|&end| text[span.end..].starts_with(end)).map_or(0, |end| end.len());
        }
        text.replace_range(span, &line);
    }
    settled
}

fn combine(root: &Path, a: Version, b: Version, dialect: Dialect) -> Option<Version> {
    match (a.revisions.follows(&b.revisions), b.revisions.follows(&a.revisions)) {
        (true, true) => Some(b),
        (true, false) => choose(root, a, b),
        (false, true) => choose(root, b, a),
        (false, false) if a.card.updated_at > b.card.updated_at => join(a, &b, dialect),
        (false, false) => join(b, &a, dialect),
    }
}

/// Between a version and one that it came from.
fn choose(root: &Path, descendant: Version, ancestor: Version) -> Option<Version> {
    let recorded = [&descendant, &ancestor].map(|version| Revisions::last_recorded(&version.object));
    if recorded[0] == recorded[1] {
        // The descendant is an edit by hand.
        return Some(descendant);
    }
    match recorded.map(|version| version.is_some_and(|version| current::names(root, &ancestor.card.id, &version))) {
        [true, false] => Some(descendant),
        [false, true] => Some(ancestor),
        _ => None,
    }
}

/// Both branches changed the card. Where they changed the same field the later stands, and a comment keeps the other's value.
fn join(later: Version, earlier: &Version, dialect: Dialect) -> Option<Version> {
    let own = later.revisions.changes_apart_from(&earlier.revisions)?;
    let theirs = earlier.revisions.changes_apart_from(&later.revisions)?;
    let mut object = later.object.clone();
    let mut overruled = Vec::new();
    for Change { field, .. } in changes_between(&later.object, &earlier.object) {
        let is_changed_in = |changes: &[Change]| changes.iter().any(|change| change.field == field);
        let only_adds = own.iter().chain(&theirs).all(|change| change.field != field || change.only_adds);
        match (is_changed_in(&own), is_changed_in(&theirs)) {
            (true, false) => {}
            (false, true) if field == "status" => {
                ["status", "started_at", "closed_at"].iter().for_each(|field| object.copy(field, &earlier.object));
            }
            (false, true) => object.copy(&field, &earlier.object),
            _ if only_adds => object.set_joined(&field, &earlier.object, &later.object),
            _ => {
                let value = earlier.object.get::<Box<RawValue>>(&field).unwrap_or_default();
                overruled.push(format!("\n- {field}: {}", value.get()));
            }
        }
    }
    if !overruled.is_empty() {
        let text = format!(
            "Two branches changed this card, and the later change stands. The other had:\n{}",
            overruled.concat()
        );
        let mut comments = object.list("comments");
        comments.push(raw(Comment { author: Some(FORGE_ITSELF.into()), text, created_at: later.card.updated_at }));
        object.set("comments", comments);
    }
    let mut revisions = later.revisions;
    revisions.join(&earlier.revisions);
    revisions.record(Some(&later.object), &object.task(dialect)?, &mut object);
    Version::of(object, dialect)
}
