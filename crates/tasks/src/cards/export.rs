//! Writes the cards as a beads file.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::health::Warning;
use forge_model::ids::TaskId;
use forge_model::refuse;

use super::object::Object;
use super::revisions::Revisions;
use super::{Contents, FOLDER, asks, exchanged, exported_asks, history, translate};
use crate::beads::layout::unreadable;
use crate::jsonl::{SIZE_LIMIT, lines};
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
    root: PathBuf,
    revisions: HashMap<TaskId, Revisions>,
}

pub fn export(root: &Path) -> Result<Export, Refusal> {
    let Contents { texts, parsed: cards, asks, .. } = Contents::read(root).map_err(Refusal::new)?;
    if let Some(first) = cards.warnings.first().filter(|_| cards.tasks.is_empty() && cards.has_bad_lines) {
        refuse!("Nothing was exported, because no line is a card. {first}");
    }
    let held = exported_asks::held_by_decisions(&cards.tasks, &asks);
    let written_asks = asks::written(root)?;
    let now = history::now();
    let (mut beads, mut revisions) = (Vec::new(), HashMap::new());
    for (card, origin) in cards.tasks.iter().zip(&cards.origins) {
        let object = Object::parse(&texts[origin.text][origin.span.clone()]);
        revisions.insert(card.id.clone(), Revisions::of(card, &object));
        let mut bead = translate::bead_of(card, object, now);
        exported_asks::pack(&mut bead, &card.id, &written_asks);
        if held.contains(&card.id) {
            exported_asks::hold(&mut bead);
        }
        beads.push((card.id.clone(), bead));
    }
    beads.sort_by(|(a, _), (b, _)| a.cmp(b));
    translate::number_comments(&mut beads);
    let text = beads.iter().map(|(_, bead)| bead.line() + "\n").collect();
    Ok(Export { text, count: beads.len(), warnings: cards.warnings, root: root.into(), revisions })
}

/// Writes an export, unless that would touch a tracker's files, or lose anything that the file holds.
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
        fs::create_dir_all(store).map_err(|error| unwritable(store, &error))?;
    }
    if file.exists() {
        check_nothing_is_lost(export, file)?;
    }
    files::replace_shared(file, export.text.as_bytes()).map_err(|error| unwritable(file, &error))?;
    exchanged::keep(&export.root, file, &export.text);
    Ok(())
}

/// Every line of the file must be something that a card says, or once said.
fn check_nothing_is_lost(export: &Export, file: &Path) -> Result<(), Refusal> {
    let text = files::read_text(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
    let name = file.display();
    let last_exchanged = exchanged::read(&export.root, file);
    let mut unknown = Vec::new();
    for (_, line) in lines(&text) {
        let Some((card, object)) = exchanged::card_on(line) else {
            refuse!("{name} has lines that are not beads, which would be lost; move the file away first");
        };
        let last = last_exchanged.get(&card.id);
        let revisions = export.revisions.get(&card.id);
        let is_known = revisions.is_some_and(|revisions| exchanged::is_known(&card, &object, last, revisions));
        if !is_known || exported_asks::has_news(&export.root, &Object::parse(line))? {
            unknown.push(card.id);
        }
    }
    if !unknown.is_empty() {
        refuse!(
            "{name} has beads or edits that the cards lack ({}); import the file, or move it away first",
            some_of(&unknown)
        );
    }
    Ok(())
}
