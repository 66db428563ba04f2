//! Makes one person's changes to the cards, judged against the files as they are under the lock.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_host::files::Lock;
use forge_model::Timestamp;
use forge_model::action::{self, NewTask, Refusal, Stamp, TaskChange, Verdict};
use forge_model::ids::{TaskId, WorkspaceName};
use forge_model::refuse;
use forge_model::task::{Board, Scoring, Status, TaskSet};
use forge_model::workspace::{Tracker, Workspace, Writer};

use super::deck::Deck;
use super::history::{self, Entry};
use super::ids;
use super::object::Object;
use crate::{Changed, Created, Target};

pub(crate) struct Editor {
    deck: Deck,
    board: Board,
    root: PathBuf,
    by: String,
    now: Timestamp,
}

impl Editor {
    pub fn open(turn: Lock, root: &Path, name: WorkspaceName, by: String) -> Result<Self, Refusal> {
        let deck = Deck::open(turn, root)?;
        let now = history::now();
        let workspace = Workspace { tracker: Tracker::Cards, writer: Writer::Cards, ..Workspace::loading(name, root) };
        let set = TaskSet { tasks: deck.parsed.tasks.clone(), asks: deck.asks.clone(), ..TaskSet::default() };
        let board = Board::new(workspace, Arc::new(set), &Scoring::default(), now);
        Ok(Self { deck, board, root: root.into(), by, now })
    }

    pub fn change(mut self, targets: &[Target], change: &TaskChange) -> Result<Vec<Changed>, Refusal> {
        let mut entries = Vec::new();
        let changed =
            targets.iter().map(|target| Changed::now(&target.id, self.change_one(target, change, &mut entries)));
        let changed = changed.collect();
        self.deck.save()?;
        history::append(&self.root, self.now, &entries);
        Ok(changed)
    }

    fn change_one(
        &mut self,
        target: &Target,
        change: &TaskChange,
        entries: &mut Vec<Entry>,
    ) -> Result<Verdict, Refusal> {
        let id = &target.id;
        let gone = || Refusal::new(format_args!("There is no task {id} any more"));
        let (card, mut object) = self.board.get(id.as_str()).zip(self.deck.object(id)).ok_or_else(gone)?;
        if self.deck.parsed.clashes.contains(id) {
            refuse!("Two different cards have the id {id}; give one of them another id in its file first");
        }
        if self.deck.parsed.doubles.contains(id) {
            refuse!(
                "{id} is on two lines that differ, and nothing tells which is right; make them one in its file first"
            );
        }
        let before = card.record();
        target.seen.check(before, change, Tracker::Cards)?;
        if action::check_change(card, change, self.now)? == Verdict::AlreadySo {
            return Ok(Verdict::AlreadySo);
        }
        let stamp = Stamp { by: &self.by, at: self.now };
        let after = action::apply_to_card(before, change, stamp);
        object.update(before, &after);
        self.deck.put(&after, object);
        entries.push(Entry::new(stamp, change.into(), change.summary(), Some(before), &after));
        Ok(Verdict::Go)
    }

    pub fn create(mut self, new: &NewTask) -> Result<Created, Refusal> {
        let new = action::check_new_task(&self.board, new)?;
        let stamp = Stamp { by: &self.by, at: self.now };
        let card = action::new_card(&self.board, self.new_id(new.parent.as_ref()), &new, stamp);
        self.deck.put(&card, Object::new_card(&card));
        self.deck.save()?;
        history::append(&self.root, self.now, &[Entry::new(stamp, "create", "Created it".into(), None, &card)]);
        let lack = action::draft_reason(&self.board, &card).filter(|_| card.status == Status::Draft && !new.draft);
        let cautions = lack.map(|lack| format!("{} is a draft, because {lack}", card.id)).into_iter().collect();
        Ok(Created { id: card.id, cautions })
    }

    /// An id on a line that cannot be read counts as used, so that mending the line does not make it a double.
    fn new_id(&self, parent: Option<&TaskId>) -> TaskId {
        let mut candidates = std::iter::repeat_with(|| match parent {
            Some(parent) => ids::numbered(&format!("{parent}."), self.deck.quoted_texts()),
            None => ids::hashed(&self.deck.format.prefix),
        });
        candidates.find(|id| self.deck.quoted_texts().all(|text| text != id)).unwrap_or_default().into()
    }
}
