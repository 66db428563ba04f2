//! Imports a beads file into the cards, and exports them as one.

use std::fs;
use std::path::Path;

use forge_host::{blocking, files};
use forge_model::action::{Refusal, Stamp};
use forge_model::health::Warning;
use forge_model::refuse;
use forge_model::task::Task;

use super::deck::Deck;
use super::history::{self, Entry};
use super::object::Object;
use super::{Contents, FOLDER, format, translate};
use crate::beads::layout::unreadable;
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;
use crate::writer::unwritable;

/// A `.beads` folder with one of these belongs to a tracker.
const SIGNS_OF_A_TRACKER: [&str; 8] =
    ["metadata.json", "config.yaml", "config.json", "beads.db", "checkpoint", "embeddeddolt", "dolt", "redirect"];

/// What an import replaces in a card. Any other field that the bead lacks stays.
const IMPORTED_FIELDS: [&str; 15] = [
    "parent",
    "worker",
    "assignee",
    "deferred",
    "labels",
    "design",
    "acceptance_criteria",
    "notes",
    "comments",
    "defer_until",
    "started_at",
    "closed_at",
    "close_reason",
    "dependencies",
    "beads",
];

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
        let (mut imported, mut entries) = (Imported::default(), Vec::new());
        for (bead, origin) in beads.tasks.iter().zip(&beads.origins) {
            let mut object = translate::card_of(bead, Object::parse(&text[origin.span.clone()]));
            if let Some(mut existing) = deck.object(&bead.id) {
                existing.split_off(&IMPORTED_FIELDS);
                object.set_optional("dependents", existing.take("dependents"));
                object.fill_from(existing);
            }
            let Some(card) = object.task(Dialect::Cards) else { refuse!("{} cannot be made into a card", bead.id) };
            let before = deck.card(&card.id);
            let (count, is_taken) = match before {
                None => (&mut imported.added, true),
                Some(before) if *before == card => (&mut imported.unchanged, false),
                Some(before) if before.updated_at > card.updated_at => (&mut imported.newer, false),
                Some(_) => (&mut imported.updated, true),
            };
            *count += 1;
            if is_taken {
                entries.push(Entry::new(stamp, "import", "Imported it from beads".into(), before, &card));
                deck.put(&card, object);
            }
        }
        deck.save()?;
        history::append(&root, stamp.at, &entries);
        Ok(Imported { warnings: beads.warnings, ..imported })
    })
    .await
}

fn read_beads(file: &Path) -> Result<(String, Parsed), Refusal> {
    let text = files::read_text(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
    let mut beads = Parsed::default();
    beads.read(&text, file, Dialect::Beads);
    if let Some(first) = beads.warnings.first().filter(|_| beads.tasks.is_empty()) {
        refuse!("Nothing was imported, because no line is a bead. {first}");
    }
    Ok((text, beads))
}

/// The prefix of the latest bead, so that new cards look like their neighbours.
fn usual_prefix(beads: &[Task]) -> Option<&str> {
    let (prefix, _) = beads.iter().max_by_key(|bead| bead.created_at)?.id.as_str().rsplit_once('-')?;
    format::check_prefix(prefix).ok().map(|()| prefix)
}

#[derive(Debug)]
pub struct Export {
    /// A bead a line, in order of id.
    pub text: String,
    pub count: usize,
    pub warnings: Vec<Warning>,
    cards: Parsed,
}

pub fn export(root: &Path) -> Result<Export, Refusal> {
    let Contents { texts, parsed: mut cards, .. } = Contents::read(root).map_err(Refusal::new)?;
    if let Some(first) = cards.warnings.first().filter(|_| cards.tasks.is_empty() && cards.has_bad_lines) {
        refuse!("Nothing was exported, because no line is a card. {first}");
    }
    let now = history::now();
    let bead = |(card, origin): (&Task, &crate::jsonl::Origin)| {
        (card.id.clone(), translate::bead_of(card, Object::parse(&texts[origin.text][origin.span.clone()]), now))
    };
    let mut beads: Vec<_> = cards.tasks.iter().zip(&cards.origins).map(bead).collect();
    beads.sort_by(|(a, _), (b, _)| a.cmp(b));
    translate::number_comments(&mut beads);
    let text = beads.iter().map(|(_, bead)| bead.line() + "\n").collect();
    Ok(Export { text, count: beads.len(), warnings: std::mem::take(&mut cards.warnings), cards })
}

/// Writes an export, unless that would touch a tracker's files, or lose a bead or a card.
pub fn write_export(export: &Export, file: &Path) -> Result<(), Refusal> {
    let resolved =
        file.ancestors().find_map(|known| Some(known.canonicalize().ok()?.join(file.strip_prefix(known).ok()?)));
    let folders = || file.ancestors().chain(resolved.iter().flat_map(|file| file.ancestors()));
    if folders().any(|folder| folder.ends_with(FOLDER)) {
        refuse!("{} is among the cards' own files; export to another folder", file.display());
    }
    if let Some(store) = folders().find(|folder| folder.ends_with(".beads")) {
        if let Some(sign) = SIGNS_OF_A_TRACKER.iter().find(|sign| store.join(sign).exists()) {
            refuse!(
                "A tracker lives in {} (it has {sign}); export to another folder, and import that with the tracker",
                store.display()
            );
        }
        let replaced = if file.exists() { read_beads(file)?.1.tasks } else { Vec::new() };
        let card = |bead: &Task| export.cards.position(bead.id.as_str()).map(|position| &export.cards.tasks[position]);
        let is_lost =
            |bead: &&Task| card(bead).is_none_or(|card| card.updated_at.is_some_and(|at| Some(at) < bead.updated_at));
        if let Some(lost) = replaced.iter().find(is_lost) {
            refuse!(
                "{} has a bead that the cards lack or that is newer ({}); import the file or remove it first",
                file.display(),
                lost.id
            );
        }
        fs::create_dir_all(store).map_err(|error| unwritable(store, &error))?;
    }
    if file.exists() && !file.is_file() {
        refuse!("{} is not a regular file; name one, or use - for standard output", file.display());
    }
    files::replace_shared(file, export.text.as_bytes()).map_err(|error| unwritable(file, &error))
}
