//! Brings one project of a Ringmaster database into the cards. What is there already stays as it is.

mod converting;
mod database;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_host::blocking;
use forge_model::action::{Refusal, Stamp};
use forge_model::format::{counted, shorten, some_of};
use forge_model::task::{Board, Kind, Scoring, Status, Task, TaskRow, TaskSet};
use forge_model::workspace::{Tracker, Workspace};
use forge_model::{Timestamp, refuse};

use self::converting::{Converter, answer_to, is_an_ask};
use self::database::{Database, Row};
use super::deck::Deck;
use super::history::{self, Entry};
use super::{Contents, asks, format};
use crate::record::Dialect;

/// What an import has done.
#[derive(Debug, Default)]
pub struct FromRingmaster {
    pub project: String,
    pub cards: usize,
    pub asks: usize,
    /// Cards and asks that were there already.
    pub left_alone: usize,
    pub cautions: Vec<String>,
}

/// Starts the store if there is none.
pub async fn import_from_ringmaster(
    root: PathBuf,
    file: PathBuf,
    project: Option<String>,
    by: String,
) -> Result<FromRingmaster, Refusal> {
    let database = blocking(move || Database::read(&file)).await?;
    // Before the store is started, so that a wrong name leaves nothing behind.
    database.choose(project.as_deref(), &root)?;
    let turn = format::enter(&root).await?;
    blocking(move || {
        format::create_missing(&turn, &root, None)?;
        let deck = Deck::open(turn, &root)?;
        add(deck, &root, &database, project.as_deref(), Stamp { by: &by, at: history::now() })
    })
    .await
}

fn add(
    mut deck: Deck,
    root: &Path,
    database: &Database,
    project: Option<&str>,
    stamp: Stamp<'_>,
) -> Result<FromRingmaster, Refusal> {
    let project = database.choose(project, root)?;
    let converter = Converter::new(database, project);
    let mut imported =
        FromRingmaster { project: project.text("name").unwrap_or_default(), ..FromRingmaster::default() };
    let mut cards = Vec::new();
    let mut new_asks = Vec::new();
    for row in converter.own_rows() {
        let id = row.id().into();
        if deck.card(&id).is_some() || deck.asks.iter().any(|ask| ask.id == id) {
            imported.left_alone += 1;
        } else if is_an_ask(row) {
            match converter.ask(row) {
                Some(ask) => new_asks.push(ask),
                None => imported.cautions.push(left_out(row)),
            }
        } else {
            let object = converter.card(row, stamp.at);
            let dialect = if row.is("type", Kind::Epic.as_str()) { Dialect::EpicCards } else { Dialect::Cards };
            let Some(card) = object.task(dialect) else {
                refuse!("{id} cannot be made into a card, so nothing was imported")
            };
            for other in converter.awaited_elsewhere(row).into_iter().filter(|_| !card.is_finished()) {
                imported.cautions.push(format!(
                    "{id} waits for {other} of another project, and is held until you remove that dependency"
                ));
            }
            for question in converter.awaited_questions(row).into_iter().filter(|_| !card.is_finished()) {
                imported.cautions.push(format!("{id} waited for the question {question}, which holds nothing here"));
            }
            deck.put(&card, object);
            cards.push(card);
        }
    }
    // These first, so that a card is never there without the decision that holds it.
    asks::restore(root, &new_asks, &[])?;
    deck.save()?;
    let entry = |card| Entry::new(stamp, "import", "Imported it from Ringmaster".into(), None, card);
    history::append(root, stamp.at, &cards.iter().map(entry).collect::<Vec<_>>());
    imported.cautions.extend(cautions(root, &cards, database.erased_at, stamp.at)?);
    Ok(FromRingmaster { cards: cards.len(), asks: new_asks.len(), ..imported })
}

fn left_out(ask: &Row) -> String {
    let question = shorten(&ask.text("question").unwrap_or_default(), 200);
    let answer = answer_to(ask).map(|answer| format!(" Its answer was: {}", shorten(&answer, 500))).unwrap_or_default();
    format!("{} is left out, since its task was deleted. It asked: {question}{answer}", ask.id())
}

/// Where the new cards will not go on as they did in Ringmaster.
fn cautions(root: &Path, cards: &[Task], erased_at: Option<Timestamp>, now: Timestamp) -> Result<Vec<String>, Refusal> {
    let Contents { parsed, asks, .. } = Contents::read(root).map_err(Refusal::new)?;
    let workspace = Workspace { tracker: Tracker::Cards, ..Workspace::loading("".into(), root) };
    let board = Board::new(
        workspace,
        Arc::new(TaskSet { tasks: parsed.tasks, asks, ..TaskSet::default() }),
        &Scoring::default(),
        now,
    );
    let is_held_by_its_parent = |card: &Task| {
        let holds = board.get(card.id.as_str()).map(|task| TaskRow::from(task).blocked_by).unwrap_or_default();
        card.status == Status::Open && !holds.is_empty() && holds.iter().eq(card.parents())
    };
    let is_taken =
        |card: &Task| card.assignee.is_some() && matches!(card.status, Status::Assigned | Status::InProgress);
    let is_from_before = |card: &Task| erased_at.zip(card.created_at).is_some_and(|(erased, created)| created < erased);
    let caution = |is_so: &dyn Fn(&Task) -> bool, words: &str| {
        let ids: Vec<_> = cards.iter().filter(|card| is_so(card)).map(|card| &card.id).collect();
        (!ids.is_empty()).then(|| format!("{words}. That is so for {}: {}", counted(ids.len(), "card"), some_of(&ids)))
    };
    let all = [
        caution(
            &is_held_by_its_parent,
            "A parent that is held holds its children here, which it did not in Ringmaster",
        ),
        caution(
            &is_taken,
            "Ringmaster's workers are not FORGE's; `forge task update ID --assignee ''` releases a card that one has",
        ),
        caution(
            &is_from_before,
            "An upgrade of Ringmaster erased the parents and dependencies of the tasks from before it",
        ),
    ];
    Ok(all.into_iter().flatten().collect())
}
