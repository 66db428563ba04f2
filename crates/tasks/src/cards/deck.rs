//! The two card files while they are being changed. Only the lines of changed cards are rewritten.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::refuse;
use forge_model::task::{Ask, Kind, Task};
use indexmap::IndexMap;

use super::format::Format;
use super::merging::{self, Spare};
use super::object::Object;
use super::revisions::{Digest, Revisions};
use super::{Contents, current, files_of, folder_of, staged};
use crate::jsonl::Parsed;
use crate::record::Dialect;
use crate::writing::unwritable;

/// A list that repeats what other cards say, for the sake of other readers. FORGE itself goes by the edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BackList {
    Dependents,
    Children,
}

struct Draft {
    object: Object,
    /// Which file a new card goes in.
    is_epic: bool,
}

pub(super) struct Deck {
    _turn: Lock,
    root: PathBuf,
    texts: [String; 2],
    /// For each file, the cards that a merge left on several lines, and that are now on one.
    settled: [Vec<TaskId>; 2],
    pub parsed: Parsed,
    pub asks: Vec<Ask>,
    pub format: Format,
    drafts: BTreeMap<TaskId, Draft>,
    back_lists: BTreeMap<(TaskId, BackList), IndexMap<TaskId, bool>>,
}

impl Deck {
    pub fn open(turn: Lock, root: &Path) -> Result<Self, Refusal> {
        let format = Format::read(root).or_else(|reason| refuse!("{} is read-only: {reason}", root.display()))?;
        let Contents { texts, parsed, asks, settled, lacks_an_epic } =
            Contents::read_with(root, Spare::Removed).map_err(Refusal::new)?;
        if parsed.has_conflict {
            refuse!("The cards in {} have a git conflict; resolve it first", folder_of(root).display());
        }
        if parsed.has_list {
            refuse!(
                "A file in {} is one JSON list; to change it, give each card a line, as `jq -c '.[]'` does",
                folder_of(root).display()
            );
        }
        files::remove_drafts(&folder_of(root));
        if lacks_an_epic {
            let [_, file] = files_of(root);
            files::replace_shared(&file, texts[1].as_bytes()).map_err(|error| unwritable(&file, &error))?;
        }
        staged::clear(root);
        let drafts = BTreeMap::new();
        let back_lists = BTreeMap::new();
        let mut deck =
            Self { _turn: turn, root: root.into(), texts, settled, parsed, asks, format, drafts, back_lists };
        deck.settled.concat().iter().for_each(|id| deck.recount_back_lists(id));
        Ok(deck)
    }

    /// After a merge, a card's lists are those of only one branch.
    fn recount_back_lists(&mut self, id: &TaskId) {
        for other in &self.parsed.tasks {
            let is_a_child = other.parents().any(|parent| parent == id);
            for (list, belongs) in [(BackList::Dependents, other.depends_on(id)), (BackList::Children, is_a_child)] {
                self.back_lists.entry((id.clone(), list)).or_default().insert(other.id.clone(), belongs);
            }
        }
    }

    /// A card as it was read.
    pub fn card(&self, id: &TaskId) -> Option<&Task> {
        Some(&self.parsed.tasks[self.parsed.position(id.as_str())?])
    }

    /// A card as it is written now.
    pub fn object(&self, id: &TaskId) -> Option<Object> {
        self.drafts.get(id).map(|draft| draft.object.clone()).or_else(|| {
            let origin = &self.parsed.origins[self.parsed.position(id.as_str())?];
            Some(Object::parse(&self.texts[origin.text][origin.span.clone()]))
        })
    }

    /// Every id in the files is among these, even one on a line that cannot be read.
    pub fn quoted_texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().flat_map(|text| text.split('"'))
    }

    /// What a card that was read has said so far.
    pub fn revisions(&self, id: &TaskId) -> Revisions {
        self.card(id).zip(self.object(id)).map(|(card, object)| Revisions::of(card, &object)).unwrap_or_default()
    }

    /// Adds or replaces a card, where `object` is how `card` is written.
    pub fn put(&mut self, card: &Task, object: Object) {
        self.put_after(self.revisions(&card.id), card, object);
    }

    /// Like [`Self::put`], for a card that has taken in a bead.
    pub fn put_imported(&mut self, bead: Digest, card: &Task, object: Object) {
        let mut revisions = self.revisions(&card.id);
        if bead != Digest::of(card, &object) {
            revisions.note(bead);
        }
        self.put_after(revisions, card, object);
    }

    fn put_after(&mut self, revisions: Revisions, card: &Task, mut object: Object) {
        // As it will be read, or the next reader would take it for an edit by hand.
        let written = object.task(if card.kind == Kind::Epic { Dialect::EpicCards } else { Dialect::Cards });
        revisions.record(self.object(&card.id).as_ref(), written.as_ref().unwrap_or(card), &mut object);
        let before = self.card(&card.id).cloned();
        for (task, belongs) in before.iter().map(|task| (task, false)).chain([(card, true)]) {
            let dependencies = task.dependencies().map(|on| (on, BackList::Dependents));
            for (other, list) in dependencies.chain(task.parents().map(|parent| (parent, BackList::Children))) {
                self.back_lists.entry((other.clone(), list)).or_default().insert(card.id.clone(), belongs);
            }
        }
        self.drafts.insert(card.id.clone(), Draft { object, is_epic: card.kind == Kind::Epic });
    }

    /// The lock is held until the deck is dropped, so that history is written in the same turn.
    pub fn save(&mut self) -> Result<(), Refusal> {
        merging::ensure_rule(&self.root)?;
        // These first: one that names no line only makes FORGE ask, and one that is behind would choose the wrong line.
        for id in self.drafts.keys().chain(self.settled.iter().flatten()) {
            if let Some(version) = self.object(id).as_ref().and_then(Revisions::last_recorded) {
                current::write(&self.root, id, &version)?;
            }
        }
        self.update_back_lists();
        let files = files_of(&self.root);
        for (index, file) in files.iter().enumerate() {
            if let Some(text) = self.rewritten(index) {
                files::replace_shared(file, text.as_bytes()).map_err(|error| unwritable(file, &error))?;
            }
        }
        Ok(())
    }

    /// Like [`Self::save`], for a new epic and its tasks, of which a kill leaves all or none.
    pub fn save_with_new_epic(&mut self, id: &TaskId) -> Result<(), Refusal> {
        self.update_back_lists();
        if let Some(epic) = self.object(id) {
            staged::put_aside(&self.root, &epic.line())?;
        }
        self.save()?;
        staged::clear(&self.root);
        Ok(())
    }

    fn update_back_lists(&mut self) {
        for ((id, list), changes) in std::mem::take(&mut self.back_lists) {
            let Some(mut object) = self.object(&id) else { continue };
            let is_epic = self
                .drafts
                .get(&id)
                .map_or_else(|| self.card(&id).is_some_and(|card| card.kind == Kind::Epic), |draft| draft.is_epic);
            let name = match list {
                BackList::Dependents => "dependents",
                BackList::Children if object.has("children") || (is_epic && !object.has("subtasks")) => "children",
                BackList::Children => "subtasks",
            };
            if object.relist(name, &changes) {
                self.drafts.insert(id, Draft { object, is_epic });
            }
        }
    }

    /// A file's new text, if it has one. A new card goes in order of id.
    fn rewritten(&self, file: usize) -> Option<String> {
        let text = &self.texts[file];
        let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n");
        let mut present: Vec<(Range<usize>, &TaskId)> = (self.parsed.origins.iter().zip(&self.parsed.tasks))
            .filter(|(origin, _)| origin.text == file)
            .map(|(origin, card)| (origin.span.clone(), &card.id))
            .collect();
        present.sort_by_key(|(span, _)| span.start);
        let is_new_here =
            |(id, draft): &(&TaskId, &Draft)| self.card(id).is_none() && usize::from(draft.is_epic) == file;
        let mut added = self.drafts.iter().filter(is_new_here).peekable();
        if added.peek().is_none() && present.iter().all(|(_, id)| !self.drafts.contains_key(*id)) {
            return (!self.settled[file].is_empty()).then(|| text.clone());
        }

        let mut new = String::with_capacity(text.len());
        let mut copied = 0;
        for (span, id) in present {
            new += &text[copied..span.start];
            while let Some((_, draft)) = added.next_if(|(new_id, _)| *new_id < id) {
                new += &(draft.object.line() + line_end);
            }
            match self.drafts.get(id) {
                Some(draft) => new += &draft.object.line(),
                None => new += &text[span.clone()],
            }
            copied = span.end;
        }
        new += &text[copied..];
        if !new.is_empty() && !new.ends_with(line_end) && !new.ends_with('\n') {
            new += line_end;
        }
        new.extend(added.map(|(_, draft)| draft.object.line() + line_end));
        Some(new)
    }
}
