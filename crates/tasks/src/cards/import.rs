//! Brings a beads file into the cards.

use std::io;
use std::path::Path;
use std::sync::Arc;

use forge_host::{blocking, files};
use forge_model::action::{Refusal, Stamp};
use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::task::{Ask, Board, BoardTask, Comment, Scoring, Status, Task, TaskSet, TaskState};
use forge_model::workspace::{Tracker, Workspace};
use forge_model::{Timestamp, refuse};

use super::deck::Deck;
use super::exchanged::{self, Exchange};
use super::history::{self, Entry};
use super::object::{Object, raw};
use super::parcel::Parcel;
use super::revisions::{Change, Digest, changes_between};
use super::{asks, exported_asks, format, gist};
use crate::beads::layout::unreadable;
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;

/// What a bead can have and then lose. Any other field that only the card has is the card's own, and stays.
const BEAD_FIELDS: &str = "parent worker assignee deferred labels design acceptance_criteria notes comments beads \
    defer_until started_at closed_at close_reason due_at deleted_at lease_expires_at heartbeat_at owner external_ref \
    spec_id estimated_minutes metadata pinned is_template ephemeral wisp manual_blocked original_type";

/// Lists in which each item can be added or removed by itself.
const SETS: [&str; 2] = ["labels", "dependencies"];

/// What an import did to the cards.
#[derive(Debug, Default)]
pub struct Imported {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Cards that have changed since their beads did, and so were left alone.
    pub newer: usize,
    pub warnings: Vec<Warning>,
}

/// Starts the store if there is none.
pub async fn import(root: &Path, file: &Path, by: &str) -> Result<Imported, Refusal> {
    let root = root.to_owned();
    let file = file.to_owned();
    let by = by.to_owned();
    let source = file.clone();
    let (text, beads) = blocking(move || read_beads(&source)).await?;
    let turn = format::enter(&root).await?;
    blocking(move || {
        format::create_missing(&turn, &root, usual_prefix(&beads.tasks))?;
        let mut deck = Deck::open(turn, &root)?;
        let stamp = Stamp { by: &by, at: history::now() };
        let mut imported = Imported::default();
        let mut entries = Vec::new();
        let mut cards = Vec::new();
        let mut unheld_beads = Vec::new();
        let mut opened = Vec::new();
        let mut new_asks = Vec::new();
        let mut base_asks = Vec::new();
        let last_exchanged = exchanged::read(&root, Exchange::With(&file));
        let last_exported = exchanged::read(&root, Exchange::LastExport);
        for (task, origin) in beads.tasks.iter().zip(&beads.origins) {
            let Some(bead) = Parcel::open(&text[origin.span.clone()]) else {
                refuse!("{} cannot be made into a card", task.id)
            };
            let last = last_exchanged.get(&task.id);
            // A tracker gives a bead back in another file, and its seal tells which export it came from.
            let mut earlier = last.into_iter().chain(last_exported.get(&task.id));
            let base = earlier.find(|old| bead.seal.is_some() && old.seal == bead.seal).or(last);
            entries.extend(take_in(&mut deck, &bead, last, base, stamp, &mut imported));
            opened.extend(bead.is_newly_opened(last).then_some(&task.id));
            unheld_beads.push(match bead.held_status {
                Some(Status::Blocked) => Arc::new(Task { status: Status::Open, ..Task::clone(task) }),
                _ => task.clone(),
            });
            base_asks.extend(base.into_iter().flat_map(|base| base.asks.clone()));
            new_asks.extend(bead.asks);
            cards.push(Arc::new(bead.card));
        }
        // These first, so that a card is never there without the decision that holds it.
        for remark in asks::restore(&root, &new_asks, &base_asks)? {
            if let Some(card) = cards.iter().find(|card| card.id == remark.task) {
                let mut entry = Entry::new(stamp, "import", remark.text.clone(), Some(card), card);
                entry.replaced = Some(remark.replaced);
                entries.push(entry);
            }
            imported.warnings.push(Warning::new(Source::Tasks, remark.text));
        }
        deck.save()?;
        history::append(&root, stamp.at, &entries);
        exchanged::keep(&root, Exchange::With(&file), &text);
        exchanged::keep(&root, Exchange::LastImport, &text);
        let (asks, _) = asks::read(&root).map_err(Refusal::new)?;
        let held = exported_asks::held_by_decisions(&cards, &asks);
        for id in opened.into_iter().filter(|id| held.contains(id)) {
            let message =
                format!("{id} was opened in the file, but a decision still holds it; `forge answer` frees it");
            imported.warnings.push(Warning::new(Source::Tasks, message));
        }
        let freed = freed_by_import(&root, unheld_beads, cards, asks, stamp.at);
        let others = (beads.other_records > 0).then(|| {
            Warning::new(
                Source::Tasks,
                format!("Left out {} that held no bead", counted(beads.other_records, "record")),
            )
        });
        imported.warnings.extend(beads.warnings.into_iter().chain(others).chain(freed));
        Ok(imported)
    })
    .await
}

/// Puts a bead in the deck. It gives the entry for the history, if any.
///
/// `last` is the bead when its file was last exchanged, and `base` the latest version that it is known to come from.
fn take_in(
    deck: &mut Deck,
    bead: &Parcel,
    last: Option<&Parcel>,
    base: Option<&Parcel>,
    stamp: Stamp<'_>,
    imported: &mut Imported,
) -> Option<Entry> {
    let new = &bead.card;
    let mut object = bead.object.clone();
    let entry = |before, after: &Task| Entry::new(stamp, "import", "Imported it from beads".into(), before, after);
    let Some((before, existing)) = deck.card(&new.id).cloned().zip(deck.object(&new.id)) else {
        imported.added += 1;
        deck.put(new, object);
        return Some(entry(None, new));
    };
    let revisions = deck.revisions(&new.id);
    let is_card_later = before.updated_at > new.updated_at;
    let left_alone = if is_card_later { &mut imported.newer } else { &mut imported.unchanged };
    if bead.is_known(last, &revisions) {
        *left_alone += 1;
        return None;
    }
    let digest = Digest::of(new, &object);
    // The copy is not in git, so after a stash or on another branch it can be ahead of the card.
    let [last, base] = [last, base].map(|old| {
        let mut old = old.filter(|old| old.is_among(&revisions))?.object.clone();
        gist::respell(&mut old, &existing);
        Some(old)
    });
    let base = base.as_ref();
    base.into_iter().chain([&existing]).for_each(|model| gist::respell(&mut object, model));
    let of_the_card = base.map(|base| changes_between(base, &existing)).or_else(|| revisions.changes_ever());
    let of_the_bead = base.map(|base| changes_between(base, &object));
    let may_include = |changes: &Option<Vec<Change>>, field: &str| {
        changes.as_ref().is_none_or(|changes| changes.iter().any(|change| change.field == field))
    };
    keep_own_parts(&mut object, new, &before, existing.clone());
    let whole_bead = object.clone();
    let mut contested = Vec::new();
    for Change { field, .. } in
        changes_between(&existing, &whole_bead).into_iter().filter(|change| change.field != "comments")
    {
        let by_card = may_include(&of_the_card, &field);
        let by_bead = may_include(&of_the_bead, &field);
        // `bd import` takes nothing off a list, so an item is new only if the file did not have it.
        if let Some(base) = last.as_ref().or(base)
            && SETS.contains(&field.as_str())
        {
            object.set_merged(&field, base, &existing);
            continue;
        }
        if !by_bead || (by_card && is_card_later) {
            let times = if field == "status" { &["started_at", "closed_at"][..] } else { &[] };
            times.iter().chain([&field.as_str()]).for_each(|field| object.copy(field, &existing));
        }
        if by_card && by_bead {
            contested.push(field);
        }
    }
    if is_card_later {
        object.copy("updated_at", &existing);
    }
    if !contested.is_empty() {
        let id = &new.id;
        let fields = contested.join(", ");
        let [later, other] = if is_card_later { ["card", "bead"] } else { ["bead", "card"] };
        let message = format!(
            "{id} has changed on both sides. The later {later}'s {fields} stands, and the {other}'s is in the history"
        );
        imported.warnings.push(Warning::new(Source::Tasks, message));
    }
    let card = object.task(Dialect::Cards)?;
    *(if changes_between(&existing, &object).is_empty() { left_alone } else { &mut imported.updated }) += 1;
    deck.put_imported(digest, &card, object);
    let mut entry = entry(Some(&before), &card);
    entry.replaced = Some(if is_card_later && !contested.is_empty() { whole_bead } else { existing });
    Some(entry)
}

/// A card that is updated keeps the comments and the fields that its bead lacks.
fn keep_own_parts(object: &mut Object, bead: &Task, before: &Task, mut existing: Object) {
    let is_own = |comment: &&Comment| bead.comments.iter().all(|known| known.text != comment.text);
    let mut comments = object.list("comments");
    comments.extend(before.comments.iter().filter(is_own).map(raw));
    if comments.len() > bead.comments.len() {
        object.set("comments", comments);
    }
    existing.split_off(&BEAD_FIELDS.split(' ').collect::<Vec<_>>());
    object.set_optional("dependents", existing.take("dependents"));
    object.fill_from(existing);
}

/// A finished parent holds no card, as in bd. br passes a hold through one.
fn freed_by_import(
    root: &Path,
    beads: Vec<Arc<Task>>,
    cards: Vec<Arc<Task>>,
    asks: Vec<Ask>,
    now: Timestamp,
) -> Vec<Warning> {
    let board = |tracker, tasks, asks| {
        let workspace = Workspace { tracker, ..Workspace::loading("".into(), root) };
        Board::new(workspace, Arc::new(TaskSet { tasks, asks, ..TaskSet::default() }), &Scoring::default(), now)
    };
    let beads = board(Tracker::Br, beads, Vec::new());
    let cards = board(Tracker::Cards, cards, asks);
    let warning = |card: BoardTask<'_>| {
        let state = beads.get(card.id().as_str())?.state();
        if state != TaskState::Blocked {
            return None;
        }
        Some(Warning::new(
            Source::Tasks,
            format!("{} is ready as a card, although under br's rule it was {state}", card.id()),
        ))
    };
    cards.tasks().filter(|card| card.state() == TaskState::Ready).filter_map(warning).collect()
}

fn read_beads(file: &Path) -> Result<(String, Parsed), Refusal> {
    let text = files::read_for_rewriting(file, SIZE_LIMIT).and_then(|text| text.ok_or(io::ErrorKind::NotFound.into()));
    let text = text.map_err(|error| Refusal::new(unreadable(file, &error)))?;
    let mut beads = Parsed::default();
    beads.read(&text, file, Dialect::Beads);
    if beads.tasks.is_empty()
        && let Some(first) = beads.warnings.first()
    {
        refuse!("No line of this file is a bead. {first}");
    }
    // A tracker's other files have ids too.
    if !beads.tasks.is_empty() && beads.tasks.iter().all(|bead| bead.title.is_empty()) {
        refuse!("{} is not a file of beads: none of its records has a title", file.display());
    }
    Ok((text, beads))
}

/// The prefix of the latest bead, so that new cards look like their neighbours.
fn usual_prefix(beads: &[Arc<Task>]) -> Option<&str> {
    let (prefix, _) = beads.iter().max_by_key(|bead| bead.created_at)?.id.as_str().rsplit_once('-')?;
    format::check_prefix(prefix).ok().map(|()| prefix)
}
