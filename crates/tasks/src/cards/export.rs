//! Writes the cards as a beads file.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::health::{Source, Warning};
use forge_model::ids::TaskId;
use forge_model::task::Task;
use forge_model::{Timestamp, refuse};

use super::exchanged::{self, Exchange};
use super::gist::{self, second_of};
use super::object::Object;
use super::parcel::{self, Parcel};
use super::revisions::{Digest, Revisions};
use super::translate::{self, CARD_STASH};
use super::{Contents, FOLDER, asks, exported_asks, history};
use crate::beads::layout::unreadable;
use crate::jsonl::{SIZE_LIMIT, lines};
use crate::writing::unwritable;

/// A `.beads` folder with one of these belongs to a tracker.
const SIGNS_OF_A_TRACKER: [&str; 8] =
    ["metadata.json", "config.yaml", "config.json", "beads.db", "checkpoint", "embeddeddolt", "dolt", "redirect"];

/// A workspace's cards, written as beads.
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
    if cards.tasks.is_empty()
        && cards.has_bad_lines
        && let Some(first) = cards.warnings.first()
    {
        refuse!("Nothing was exported, because no line is a card. {first}");
    }
    let held = exported_asks::held_by_decisions(&cards.tasks, &asks);
    let written_asks = asks::written(root)?;
    let now = history::now();
    let by_id: HashMap<&TaskId, &Task> = cards.tasks.iter().map(|card| (&card.id, &**card)).collect();
    let exchanges = [Exchange::LastExport, Exchange::LastImport].map(|exchange| exchanged::read(root, exchange));
    let mut beads = Vec::new();
    let mut all_revisions = HashMap::new();
    for (card, origin) in cards.tasks.iter().zip(&cards.origins) {
        let object = Object::parse(&texts[origin.text][origin.span.clone()]);
        let revisions = Revisions::of(card, &object);
        let version = Digest::of(card, &object);
        let is_first_version = revisions.changes_ever().is_some_and(|changes| changes.is_empty())
            && Revisions::last_recorded(&object).as_ref() == Some(&version);
        let mut bead = translate::bead_of(card, object, now);
        exported_asks::pack(&mut bead, &card.id, &written_asks);
        if held.contains(&card.id) {
            exported_asks::hold(&mut bead);
        }
        // The copies are not in git, so one can be ahead of the card. That must not make the card look the later.
        let earlier = exchanges.iter().filter_map(|beads| beads.get(&card.id)).filter(|old| old.is_among(&revisions));
        let own_time = bead.get("updated_at").unwrap_or(now);
        let changed_at = exported_asks::last_change(card, &by_id, &asks).map_or(own_time, |at| at.max(own_time));
        let time = time_for(&bead, own_time, changed_at, earlier.max_by_key(|old| old.second));
        // A bead that was imported, and has not changed, goes out as it came.
        if !is_first_version || time != own_time || has_parts_of_a_card(&bead) {
            parcel::pack(&mut bead, &card.id, version, time);
        }
        beads.push((&card.id, bead));
        all_revisions.insert(card.id.clone(), revisions);
    }
    beads.sort_by_key(|&(id, _)| id);
    let text: String = beads.iter().map(|(_, bead)| bead.line() + "\n").collect();
    exchanged::keep(root, Exchange::LastExport, &text);
    let waits_elsewhere = |card: &&&Task| {
        !card.is_finished() && card.dependencies().any(|on| on.as_str().contains(':') && !by_id.contains_key(on))
    };
    let mut waiting: Vec<&TaskId> = by_id.values().filter(waits_elsewhere).map(|card| &card.id).collect();
    waiting.sort();
    let mut warnings = cards.warnings.clone();
    if !waiting.is_empty() {
        let message =
            format!("bd holds no bead for another workspace's task, so it may call these ready: {}", some_of(&waiting));
        warnings.push(Warning::new(Source::Tasks, message));
    }
    Ok(Export { text, count: beads.len(), warnings, root: root.into(), revisions: all_revisions })
}

fn has_parts_of_a_card(bead: &Object) -> bool {
    [CARD_STASH, "attempts", "context"].iter().any(|name| bead.has(name))
        || gist::comments_of(bead).iter().any(|comment| !comment.has("id"))
}

/// A bead's `updated_at`. bd takes a bead only if that is in a later second than the `last` one that it has.
fn time_for(bead: &Object, own_time: Timestamp, changed_at: Timestamp, last: Option<&Parcel>) -> Timestamp {
    let Some((last, second)) = last.and_then(|last| Some((last, last.second?))) else { return changed_at };
    let at = |second| Timestamp::from_second(second).unwrap_or(changed_at);
    if last.sum != gist::sum(bead) {
        changed_at.max(at(second + 1))
    } else if second_of(own_time) < second {
        at(second)
    } else {
        own_time
    }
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
    exchanged::keep(&export.root, Exchange::With(file), &export.text);
    Ok(())
}

/// Every line of the file must be something that a card says, or once said.
fn check_nothing_is_lost(export: &Export, file: &Path) -> Result<(), Refusal> {
    let text = files::read_text(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
    let name = file.display();
    let last_exchanged = exchanged::read(&export.root, Exchange::With(file));
    let mut unknown = Vec::new();
    for (_, line) in lines(&text) {
        let Some(bead) = Parcel::open(line) else {
            refuse!("{name} has lines that are not beads, which would be lost; move the file away first");
        };
        let last = last_exchanged.get(&bead.card.id);
        let is_known = export.revisions.get(&bead.card.id).is_some_and(|revisions| bead.is_known(last, revisions));
        let last_asks = last.map_or(&[][..], |last| &last.asks);
        if !is_known || asks::lacks_any(&export.root, &bead.asks, last_asks)? {
            unknown.push(bead.card.id);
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
