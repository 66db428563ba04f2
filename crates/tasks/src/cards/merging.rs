//! Cards after a git merge.
//!
//! git merges lines, and takes changes to two neighbouring ones for a conflict. The folder's `.gitattributes` has it keep both
//! sides' lines instead. So a card can be on two lines, and here they become one again.

use std::collections::HashSet;
use std::path::Path;

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::task::Task;
use indexmap::IndexMap;

use super::folder_of;
use super::object::Object;
use super::revisions::{Change, Revisions, changes_between};
use crate::jsonl::{lines, span_of};
use crate::record::Dialect;
use crate::writer::unwritable;

const RULE: &str = "*.jsonl merge=union";

/// Puts the rule in the folder's `.gitattributes`, unless that has one of its own.
pub(super) fn ensure_rule(root: &Path) -> Result<(), Refusal> {
    let file = folder_of(root).join(".gitattributes");
    let text = files::read_optional_text(&file, MIB).map_err(|error| unwritable(&file, &error))?.unwrap_or_default();
    if text.lines().any(|line| line.starts_with("*.jsonl") && line.contains("merge")) {
        return Ok(());
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    files::replace_shared(&file, format!("{text}{gap}{RULE}\n").as_bytes()).map_err(|error| unwritable(&file, &error))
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

/// Gives each card of `doubles` one line in `text`, and says which. Lines that contradict each other all stay.
pub(super) fn settle(text: &mut String, doubles: &HashSet<TaskId>, dialect: Dialect, spare: Spare) -> Vec<TaskId> {
    let mut places = IndexMap::<TaskId, Vec<_>>::new();
    for (_, line) in lines(text) {
        if let Some(card) = Object::parse(line).task(dialect).filter(|card| doubles.contains(&card.id)) {
            places.entry(card.id).or_default().push(span_of(line, text));
        }
    }
    let (mut settled, mut edits) = (Vec::new(), Vec::new());
    for (id, spans) in places.into_iter().filter(|(_, spans)| spans.len() > 1) {
        let mut versions = spans.iter().filter_map(|span| Version::of(Object::parse(&text[span.clone()]), dialect));
        let Some(one) = versions.next().and_then(|first| versions.try_fold(first, |a, b| combine(a, b, dialect)))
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

fn combine(a: Version, b: Version, dialect: Dialect) -> Option<Version> {
    let (later, earlier) = if a.card.updated_at > b.card.updated_at { (a, b) } else { (b, a) };
    if later.revisions.follows(&earlier.revisions) {
        return Some(later);
    }
    if earlier.revisions.follows(&later.revisions) {
        return Some(earlier);
    }
    // Both branches changed the card.
    let own = later.revisions.changes_apart_from(&earlier.revisions)?;
    let theirs = earlier.revisions.changes_apart_from(&later.revisions)?;
    let mut object = later.object.clone();
    for Change { field, .. } in changes_between(&later.object, &earlier.object) {
        let is_changed_in = |changes: &[Change]| changes.iter().any(|change| change.field == field);
        let only_adds = own.iter().chain(&theirs).all(|change| change.field != field || change.only_adds);
        match (is_changed_in(&own), is_changed_in(&theirs)) {
            (true, false) => {}
            (false, true) => object.copy(&field, &earlier.object),
            (true, true) if only_adds => object.set_joined(&field, &earlier.object, &later.object),
            _ => return None,
        }
    }
    if theirs.iter().any(|change| change.field == "status") {
        ["started_at", "closed_at"].iter().for_each(|time| object.copy(time, &earlier.object));
    }
    let mut revisions = later.revisions;
    revisions.join(&earlier.revisions);
    revisions.record(Some(&later.object), &object.task(dialect)?, &mut object);
    Version::of(object, dialect)
}
