//! Reads the part of a conversation that is asked for. The last few stay open, so that following one reads only what is new.

use std::io;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use forge_agents::programs;
use forge_agents::words::Told;
use forge_model::conversation::{Log, Reading, Role, Stretch, Subagent, Thread, Transcript};
use forge_model::format::shorten;
use forge_secrets::Scanner;

use crate::entries::entries;
use crate::messages::{Held, Messages};
use crate::records::{Place, Records};

const MOST_OPEN: usize = 4;
/// One that nobody has asked for in this time is closed.
const IDLE_TIME: Duration = Duration::from_mins(1);
/// In characters.
const TITLE_LENGTH: usize = 120;
/// A log with no prompt among so many records has no title.
const RECORDS_TO_A_TITLE: usize = 200;

/// What [`Transcripts::read`] goes by, beside the log.
#[derive(Debug, Clone, Copy)]
pub struct Selection<'a> {
    pub reading: &'a Reading,
    /// Those on the reading's bead. With none, all of the thread is read.
    pub stretches: &'a [Stretch],
    pub subagents: &'a [Log],
}

/// Its methods block.
pub struct Transcripts {
    scanner: Scanner,
    /// The latest last.
    open: Mutex<Vec<Open>>,
    titles: Mutex<HashMap<Thread, String>>,
}

struct Open {
    log: Log,
    place: Place,
    messages: Messages,
    used_at: Instant,
}

impl std::fmt::Debug for Transcripts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Transcripts")
    }
}

impl Transcripts {
    pub fn new(scanner: Scanner) -> Self {
        Self { scanner, open: Mutex::default(), titles: Mutex::default() }
    }

    pub fn scanner(&self) -> &Scanner {
        &self.scanner
    }

    pub fn close_idle(&self) {
        self.open.lock().unwrap_or_else(PoisonError::into_inner).retain(|open| open.used_at.elapsed() < IDLE_TIME);
    }

    pub fn read(&self, log: &Log, selection: Selection<'_>) -> io::Result<Transcript> {
        let mut open = self.take(log);
        let mut records = Records::open(log, open.place)?;
        if records.is_at_its_start() {
            open.messages = Messages::default();
        }
        records.read(|record| {
            entries(log.agent, record, &self.scanner).into_iter().for_each(|entry| open.messages.add(entry));
            ControlFlow::Continue(())
        })?;
        open.place = records.place()?;
        let transcript = self.select(&open.messages.all, selection);
        // A subagent's is opened with its parent's, and would push that out.
        if !(selection.reading.is_in_full && selection.reading.limit.is_none()) {
            let mut all = self.open.lock().unwrap_or_else(PoisonError::into_inner);
            all.push(open);
            let spare = all.len().saturating_sub(MOST_OPEN);
            all.drain(..spare);
        }
        Ok(transcript)
    }

    fn take(&self, log: &Log) -> Open {
        let mut all = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.extract_if(.., |open| open.log.thread == log.thread && open.log.file == log.file).last();
        let (place, messages) = known.map(|open| (open.place, open.messages)).unwrap_or_default();
        Open { log: log.clone(), place, messages, used_at: Instant::now() }
    }

    fn select(&self, all: &[Held], Selection { reading, stretches, subagents }: Selection<'_>) -> Transcript {
        let mut places: Vec<usize> =
            if reading.is_brief { prompts_and_last_answers(all) } else { (0..all.len()).collect() };
        if !stretches.is_empty() {
            // A stretch can begin after the prompt that led to it.
            let is_inside =
                |place: usize| all.get(place).is_some_and(|held| stretches.iter().any(|one| one.holds(held.at)));
            places.retain(|&place| is_inside(place) || (all[place].role == Role::User && is_inside(place + 1)));
        }
        let words: Vec<String> = reading.find.split_whitespace().map(str::to_lowercase).collect();
        if !words.is_empty() {
            places.retain(|&place| self.has_all(&all[place], &words));
        }
        let limit = reading.limit.unwrap_or(usize::MAX);
        let end = reading.before.map_or(places.len(), |before| places.partition_point(|place| place + 1 < before));
        let start = end.saturating_sub(limit);
        let mut transcript = Transcript {
            earlier: start,
            has_later: end < places.len(),
            next_before: places.get(end.saturating_add(limit)).map(|place| place + 1),
            ..Transcript::default()
        };
        let callers: Vec<Option<usize>> = subagents.iter().map(|log| caller_of(log, all)).collect();
        for &place in &places[start..end] {
            let mut message = all[place].shown(place + 1, reading.is_in_full, &self.scanner);
            let own = subagents.iter().zip(&callers).filter(|(_, caller)| **caller == Some(place));
            message.subagents = own.filter_map(|(log, _)| self.subagent(log)).collect();
            if message.role == Role::User {
                let next = all[place + 1..].iter().find(|held| held.role == Role::User);
                transcript.turns.push((message.number, next.map(|held| held.at)));
            }
            transcript.messages.push(message);
        }
        transcript
    }

    /// What is masked is not found, or a search could spell it out. Masking is slow, so that is tried last.
    fn has_all(&self, message: &Held, words: &[String]) -> bool {
        let has_all = |text: String| words.iter().all(|word| text.contains(word.as_str()));
        let joined = |prepare: &dyn Fn(&str) -> String| message.texts().map(|text| prepare(text) + "\n").collect();
        has_all(joined(&str::to_lowercase)) && has_all(joined(&|text| self.scanner.mask_shortened(text).to_lowercase()))
    }

    fn subagent(&self, log: &Log) -> Option<Subagent> {
        Some(Subagent { id: log.thread.subagent.clone()?, title: self.title(log), messages: Vec::new() })
    }

    /// The start of its first prompt.
    pub fn title(&self, log: &Log) -> Option<String> {
        if let Some(known) = self.titles.lock().unwrap_or_else(PoisonError::into_inner).get(&log.thread) {
            return Some(known.clone());
        }
        let title = shorten(
            &self.scanner.mask(&first_prompt(log)?).split_whitespace().collect::<Vec<_>>().join(" "),
            TITLE_LENGTH,
        );
        self.titles.lock().unwrap_or_else(PoisonError::into_inner).insert(log.thread.clone(), title.clone());
        Some(title)
    }
}

/// The first that was answered, which `/clear` and its like are not.
fn first_prompt(log: &Log) -> Option<String> {
    let program = programs::of(log.agent);
    let mut first = None;
    let mut left = 0..RECORDS_TO_A_TITLE;
    let mut records = Records::open(log, Place::default()).ok()?;
    let read = records.read(|record| {
        if first.is_none()
            && !program.is_a_tools_result(record.text)
            && let Some(Told::Prompt(words)) = program.told(record.text, record.undated)
            && words.at >= log.started_at
        {
            first = Some(words.text);
        }
        if first.is_some() || left.next().is_none() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    read.ok().and(first)
}

/// The last use of a tool before the subagent began.
fn caller_of(subagent: &Log, all: &[Held]) -> Option<usize> {
    let is_before = |held: &Held| held.at.as_millisecond() <= subagent.started_at.as_millisecond();
    all.iter().rposition(|held| held.role == Role::Tool && is_before(held)).or(all.iter().rposition(is_before))
}

fn prompts_and_last_answers(all: &[Held]) -> Vec<usize> {
    let mut places: Vec<usize> = Vec::new();
    for (place, held) in all.iter().enumerate().filter(|(_, held)| matches!(held.role, Role::User | Role::Assistant)) {
        places.pop_if(|last| held.role == Role::Assistant && all[*last].role == Role::Assistant);
        places.push(place);
    }
    places
}
