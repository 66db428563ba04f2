//! Writes the cards as a beads file.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::refuse;
use forge_model::task::Task;

use super::import::read_beads;
use super::object::Object;
use super::{Contents, FOLDER, history, translate};
use crate::jsonl::{Origin, Parsed};
use crate::writer::unwritable;

/// A `.beads` folder with one of these belongs to a tracker.
const SIGNS_OF_A_TRACKER: [&str; 8] =
    ["metadata.json", "config.yaml", "config.json", "beads.db", "checkpoint", "embeddeddolt", "dolt", "redirect"];

#[derive(Debug)]
pub struct Export {
    /// A bead a line, in order of id.
    pub text: String,
    pub count: usize,
    pub warnings: Vec<Warning>,
    cards: Parsed,
}

pub fn export(root: &Path) -> Result<Export, Refusal> {
    let Contents { texts, parsed: mut cards, asks } = Contents::read(root).map_err(Refusal::new)?;
    if let Some(first) = cards.warnings.first().filter(|_| cards.tasks.is_empty() && cards.has_bad_lines) {
        refuse!("Nothing was exported, because no line is a card. {first}");
    }
    for open in asks.iter().filter(|ask| ask.holds_its_task()) {
        let message = format!("The open decision {} is not exported, so as a bead {} is not held", open.id, open.task);
        cards.warnings.push(Warning::new(Source::Tasks, message));
    }
    let now = history::now();
    let bead = |(card, origin): (&Arc<Task>, &Origin)| {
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
    if (file.exists() && !file.is_file()) || file.ends_with(".beads") {
        refuse!(
            "{} is not a file; name one, such as .beads/issues.jsonl, or use - for standard output",
            file.display()
        );
    }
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
        let replaced = if file.exists() { read_beads(file)?.1 } else { Parsed::default() };
        if replaced.has_bad_lines || replaced.other_records > 0 {
            refuse!("{} has lines that are not beads, which would be lost; move the file away first", file.display());
        }
        let card = |bead: &Task| export.cards.position(bead.id.as_str()).map(|position| &export.cards.tasks[position]);
        let is_lost = |bead: &&Arc<Task>| {
            card(bead).is_none_or(|card| card.updated_at.is_some_and(|at| Some(at) < bead.updated_at))
        };
        if let Some(lost) = replaced.tasks.iter().find(is_lost) {
            refuse!(
                "{} has a bead that the cards lack or that is newer ({}); import the file or remove it first",
                file.display(),
                lost.id
            );
        }
        fs::create_dir_all(store).map_err(|error| unwritable(store, &error))?;
    }
    files::replace_shared(file, export.text.as_bytes()).map_err(|error| unwritable(file, &error))
}
