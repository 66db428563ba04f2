//! Brings a beads file into the cards.

use std::path::Path;
use std::sync::Arc;

use forge_host::{blocking, files};
use forge_model::action::{Refusal, Stamp};
use forge_model::format::counted;
use forge_model::health::{Source, Warning};
use forge_model::task::{Board, BoardTask, Comment, Scoring, Task, TaskSet, TaskState};
use forge_model::workspace::{Tracker, Workspace};
use forge_model::{Timestamp, refuse};

use super::deck::Deck;
use super::history::{self, Entry};
use super::object::{Object, raw};
use super::{format, translate};
use crate::beads::layout::unreadable;
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;

/// What a bead can have and then lose. Any other field that only the card has is the card's own, and stays.
const BEAD_FIELDS: &str = "parent worker assignee deferred labels design acceptance_criteria notes comments beads \
    defer_until started_at closed_at close_reason due_at deleted_at lease_expires_at heartbeat_at owner external_ref \
    spec_id estimated_minutes metadata pinned is_template ephemeral wisp manual_blocked original_type";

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
    let (root, file, by) = (root.to_owned(), file.to_owned(), by.to_owned());
    let (text, beads) = blocking(move || read_beads(&file)).await?;
    let turn = format::enter(&root).await?;
    blocking(move || {
        format::create_missing(&turn, &root, usual_prefix(&beads.tasks))?;
        let mut deck = Deck::open(turn, &root)?;
        let stamp = Stamp { by: &by, at: history::now() };
        let (mut imported, mut entries, mut cards) = (Imported::default(), Vec::new(), Vec::new());
        for (bead, origin) in beads.tasks.iter().zip(&beads.origins) {
            let mut object = translate::card_of(bead, Object::parse(&text[origin.span.clone()]));
            let replaced = deck.object(&bead.id);
            if let Some((before, existing)) = deck.card(&bead.id).zip(replaced.clone()) {
                keep_own_parts(&mut object, bead, before, existing);
            }
            let Some(card) = object.task(Dialect::Cards) else { refuse!("{} cannot be made into a card", bead.id) };
            let before = deck.card(&card.id);
            // As beads, since that leaves out what only cards keep up.
            let as_bead = |object: &Object| {
                let mut bead = translate::bead_of(&card, object.clone(), stamp.at);
                bead.take("comments");
                serde_json::to_value(bead).ok()
            };
            let says_the_same = || replaced.as_ref().and_then(as_bead) == as_bead(&object);
            let (count, is_taken) = match before {
                None => (&mut imported.added, true),
                Some(before) if *before == card && says_the_same() => (&mut imported.unchanged, false),
                Some(before) if before.updated_at > card.updated_at => (&mut imported.newer, false),
                Some(_) => (&mut imported.updated, true),
            };
            *count += 1;
            if is_taken {
                let mut entry = Entry::new(stamp, "import", "Imported it from beads".into(), before, &card);
                entry.replaced = replaced;
                entries.push(entry);
                deck.put(&card, object);
            }
            cards.push(Arc::new(card));
        }
        deck.save()?;
        history::append(&root, stamp.at, &entries);
        let freed = freed_by_import(&root, beads.tasks, cards, stamp.at);
        let others = (beads.other_records > 0).then(|| {
            Warning::new(
                Source::Tasks,
                format!("Left out {} that held no bead", counted(beads.other_records, "record")),
            )
        });
        Ok(Imported { warnings: beads.warnings.into_iter().chain(others).chain(freed).collect(), ..imported })
    })
    .await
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

/// A card has one parent, and a finished one holds nothing, so a few beads that br holds are free as cards.
fn freed_by_import(root: &Path, beads: Vec<Arc<Task>>, cards: Vec<Arc<Task>>, now: Timestamp) -> Vec<Warning> {
    let board = |tracker, tasks| {
        let workspace = Workspace { tracker, ..Workspace::loading("".into(), root) };
        Board::new(workspace, Arc::new(TaskSet { tasks, ..TaskSet::default() }), &Scoring::default(), now)
    };
    let (beads, cards) = (board(Tracker::Br, beads), board(Tracker::Cards, cards));
    let warning = |card: BoardTask<'_>| {
        let state = Some(beads.get(card.id().as_str())?.state()).filter(|&state| state == TaskState::Blocked)?;
        Some(Warning::new(
            Source::Tasks,
            format!("{} is ready as a card, although under br's rule it was {state}", card.id()),
        ))
    };
    cards.tasks().filter(|card| card.state() == TaskState::Ready).filter_map(warning).collect()
}

pub(super) fn read_beads(file: &Path) -> Result<(String, Parsed), Refusal> {
    let text = files::read_text(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
    let mut beads = Parsed::default();
    beads.read(&text, file, Dialect::Beads);
    if let Some(first) = beads.warnings.first().filter(|_| beads.tasks.is_empty()) {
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
