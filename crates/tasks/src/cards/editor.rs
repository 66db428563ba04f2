//! Makes one person's changes to the cards, judged against the files as they are under the lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_host::files::Lock;
use forge_model::action::{self, Forecast, NewTask, Refusal, Stamp, TaskChange, Verdict};
use forge_model::ids::{TaskId, WorkspaceName};
use forge_model::task::{Board, Scoring, Status, Task, TaskSet};
use forge_model::workspace::{Tracker, Workspace, Writer};
use forge_model::{TimeZone, Timestamp, refuse};

use super::deck::Deck;
use super::history::{self, Entry};
use super::ids;
use super::object::Object;
use crate::{Changed, Created, NewEpic, Target};

pub(crate) struct Editor {
    deck: Deck,
    board: Board,
    root: PathBuf,
    by: String,
    now: Timestamp,
}

impl Editor {
    pub fn open(
        turn: Lock,
        root: &Path,
        name: WorkspaceName,
        provided: BTreeSet<TaskId>,
        by: String,
    ) -> Result<Self, Refusal> {
        let deck = Deck::open(turn, root)?;
        let now = history::now();
        let workspace = Workspace { tracker: Tracker::Cards, writer: Writer::Cards, ..Workspace::loading(name, root) };
        let set = TaskSet { tasks: deck.parsed.tasks.clone(), asks: deck.asks.clone(), provided, ..TaskSet::default() };
        let board = Board::new(workspace, Arc::new(set), &Scoring::default(), now);
        Ok(Self { deck, board, root: root.into(), by, now })
    }

    pub fn change(mut self, targets: &[Target], change: &TaskChange, zone: &TimeZone) -> Result<Vec<Changed>, Refusal> {
        let stamp = Stamp { by: &self.by, at: self.now };
        let mut forecast = Forecast::new(&self.board, change);
        let mut entries = Vec::new();
        let mut change_one = |target: &Target| {
            let (before, mut object) = find(&self.board, &self.deck, &target.id)?;
            target.seen.check(before, change, Tracker::Cards)?;
            if forecast.check(&target.id, self.now, zone)? == Verdict::AlreadySo {
                return Ok(Verdict::AlreadySo);
            }
            let after = action::apply_to_card(before, change, stamp);
            object.update(before, &after);
            self.deck.put(&after, object);
            forecast.note_changed(&target.id);
            entries.push(Entry::new(stamp, change.into(), change.summary(), Some(before), &after));
            Ok(Verdict::Go)
        };
        let changed = targets.iter().map(|target| Changed::now(&target.id, change_one(target))).collect();
        self.deck.save()?;
        history::append(&self.root, self.now, &entries);
        Ok(changed)
    }

    pub fn create(mut self, new: &NewTask) -> Result<Created, Refusal> {
        let new = action::check_new_task(&self.board, new)?;
        let stamp = Stamp { by: &self.by, at: self.now };
        let card = action::new_card(&self.board, self.new_id(new.parent.as_ref()), &new, stamp);
        self.deck.put(&card, Object::new_card(&card));
        self.deck.save()?;
        history::append(&self.root, self.now, &[Entry::new(stamp, "create", "Created it".into(), None, &card)]);
        let is_a_draft_unasked = card.status == Status::Draft && !new.draft;
        let lack = if is_a_draft_unasked { action::draft_reason(&self.board, &card) } else { None };
        let cautions = lack.map(|lack| format!("{} is a draft, because {lack}", card.id)).into_iter().collect();
        Ok(Created { id: card.id, cautions })
    }

    pub fn create_epic(mut self, new: &NewEpic) -> Result<(Created, Vec<TaskId>), Refusal> {
        let stamp = Stamp { by: &self.by, at: self.now };
        let epic = action::check_new_task(&self.board, &new.epic)?;
        let id = self.new_id(None);
        let mut cards = vec![action::new_card(&self.board, id.clone(), &epic, stamp)];
        let mut children: Vec<TaskId> = Vec::new();
        for child in &new.children {
            action::check_new_task(&self.board, &child.task)?;
            let own: TaskId = ids::numbered(&format!("{id}."), children.iter().map(TaskId::as_str)).into();
            // Whether it is a draft is judged without its dependencies, which are not on the board yet.
            let status = action::new_card(&self.board, own.clone(), &child.task, stamp).status;
            cards.push(Task {
                status,
                ..action::new_card(&self.board, own.clone(), &child.below(&id, &children), stamp)
            });
            children.push(own);
        }
        cards.iter().for_each(|card| self.deck.put(card, Object::new_card(card)));
        self.deck.save_with_new_epic(&id)?;
        let entry = |card| Entry::new(stamp, "create", "Created it".into(), None, card);
        history::append(&self.root, self.now, &cards.iter().map(entry).collect::<Vec<_>>());
        Ok((Created { id, cautions: Vec::new() }, children))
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

/// The one card that has this id, and how it is written.
fn find<'a>(board: &'a Board, deck: &Deck, id: &TaskId) -> Result<(&'a Task, Object), Refusal> {
    let Some((card, object)) = board.get(id.as_str()).zip(deck.object(id)) else {
        refuse!("There is no task {id} any more");
    };
    if deck.parsed.clashes.contains(id) {
        refuse!("Two different cards have the id {id}; give one of them another id in its file first");
    }
    if deck.parsed.doubles.contains(id) {
        refuse!("{id} is on two lines that differ, and nothing tells which is right; make them one in its file first");
    }
    Ok((card.record(), object))
}
