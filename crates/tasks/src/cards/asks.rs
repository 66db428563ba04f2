//! `decisions.jsonl` and `questions.jsonl`. A workspace has them whichever store holds its tasks.

use std::path::{Path, PathBuf};

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::ids::TaskId;
use forge_model::lenient::Scalar;
use forge_model::task::{Ask, AskKind, NewAsk, Status};
use forge_model::{Timestamp, refuse};
use indexmap::IndexMap;

use super::object::Object;
use super::{folder_of, ids, merging};
use crate::beads::layout::unreadable;
use crate::jsonl::{SIZE_LIMIT, lines, list_items, span_of};
use crate::writer::{turn, unwritable};

/// The status that FORGE changed to `blocked`, and gives back after the task's last decision.
const STATUS_BEFORE: &str = "status_before";

/// What the two files call things.
struct Words {
    kind: AskKind,
    file: &'static str,
    letter: char,
    task: &'static str,
    answer: [&'static str; 3],
}

const KINDS: [Words; 2] = [
    Words {
        kind: AskKind::Decision,
        file: "decisions.jsonl",
        letter: 'd',
        task: "blocks",
        answer: ["resolution", "resolved_at", "resolved_by"],
    },
    Words {
        kind: AskKind::Question,
        file: "questions.jsonl",
        letter: 'q',
        task: "related",
        answer: ["answer", "answered_at", "answered_by"],
    },
];

pub(crate) fn files_of(root: &Path) -> [PathBuf; 2] {
    KINDS.map(|words| folder_of(root).join(words.file))
}

/// To the millisecond, which tells in which attempt a decision was raised.
fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

fn text_of(object: &Object, name: &str) -> Option<String> {
    object.get::<Scalar>(name)?.into_text()
}

/// A text, or a list of them.
fn texts_of(object: &Object, name: &str) -> Vec<String> {
    let all = object.get::<Vec<Scalar>>(name).unwrap_or_else(|| object.get(name).into_iter().collect());
    all.into_iter().filter_map(Scalar::into_text).collect()
}

impl Words {
    /// One for each task that the record names.
    fn asks(&self, object: &Object) -> Vec<Ask> {
        let (text, [answer, answered_at, answered_by]) = (|name| text_of(object, name), self.answer);
        let time = |name| forge_model::lenient::instant(&text(name)?);
        let asked = NewAsk {
            kind: self.kind,
            question: text("question").unwrap_or_default(),
            context: text("context").unwrap_or_default(),
            options: texts_of(object, "options"),
            recommendation: text("recommendation"),
            urgency: text("urgency").and_then(|word| word.parse().ok()).unwrap_or_default(),
            default: text("default"),
        };
        let ask = |task: String| {
            Some(Ask {
                id: text("id")?.into(),
                task: task.into(),
                asked: asked.clone(),
                asked_by: text("created_by"),
                asked_at: time("created_at"),
                answer: text(answer).or_else(|| text(answered_at).map(|_| String::new())),
                answered_by: text(answered_by),
                answered_at: time(answered_at),
            })
        };
        texts_of(object, self.task).into_iter().filter_map(ask).collect()
    }
}

fn records(text: &str) -> Vec<(u64, &str)> {
    list_items(text).unwrap_or_else(|| lines(text).collect())
}

/// The line that counts for one decision or question.
struct Current<'a> {
    line: &'a str,
    /// One for each task that it names.
    asks: Vec<Ask>,
}

impl Words {
    /// A merge can leave an ask on two lines, and an earlier FORGE gave one id to different asks on two branches.
    fn current<'a>(&self, text: &'a str, mut skipped: impl FnMut(u64)) -> IndexMap<TaskId, Current<'a>> {
        let mut all = IndexMap::<TaskId, Current<'_>>::new();
        for (number, line) in records(text) {
            let mut asks = self.asks(&Object::parse(line));
            let Some(new) = asks.first().cloned() else {
                skipped(number);
                continue;
            };
            let known = |id: &TaskId| all.get(id).and_then(|known| known.asks.first());
            let spare_ids = (2..).map(|number: u32| format!("{}-{number}", new.id).into());
            let mut ids = [new.id.clone()].into_iter().chain(spare_ids);
            let Some(id) = ids.find(|id| known(id).is_none_or(|known| is_the_same(known, &new))) else { continue };
            if known(&id).is_none_or(|known| !is_answered_first(known, &new)) {
                asks.iter_mut().for_each(|ask| ask.id.clone_from(&id));
                all.insert(id, Current { line, asks });
            }
        }
        all
    }
}

fn is_the_same(a: &Ask, b: &Ask) -> bool {
    a.asked_at.zip(b.asked_at).is_none_or(|(a, b)| a == b)
}

fn is_answered_first(ask: &Ask, other: &Ask) -> bool {
    let is_earlier = ask.answered_at.zip(other.answered_at).is_some_and(|(own, others)| own < others);
    !ask.is_open() && (other.is_open() || is_earlier)
}

pub fn read(root: &Path) -> Result<(Vec<Ask>, Vec<Warning>), Warning> {
    let (mut asks, mut all_warnings) = (Vec::new(), Vec::new());
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        let text = files::read_optional_text(&file, SIZE_LIMIT).map_err(|error| unreadable(&file, &error))?;
        let mut warnings = FileWarnings::new(Source::Tasks, &file);
        let why = format!("This line is skipped: it is not a JSON object with `id` and `{}`", words.task);
        let text = text.unwrap_or_default();
        let current = words.current(&text, |number| warnings.add(number, &why));
        asks.extend(current.into_values().flat_map(|current| current.asks));
        all_warnings.extend(warnings.finish());
    }
    Ok((asks, all_warnings))
}

/// One of the files, under the folder's lock.
struct Opened {
    _turn: Lock,
    words: &'static Words,
    file: PathBuf,
    text: String,
}

impl Opened {
    async fn of(root: &Path, kind: AskKind) -> Result<Self, Refusal> {
        let (folder, words) = (folder_of(root), &KINDS[usize::from(kind == AskKind::Question)]);
        std::fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
        let (turn, file) = (turn(&folder).await?, folder.join(words.file));
        merging::ensure_rule(root)?;
        let text = files::read_optional_text(&file, SIZE_LIMIT).map_err(|error| unwritable(&file, &error))?;
        Ok(Self { _turn: turn, words, file, text: text.unwrap_or_default() })
    }

    fn save(&self, text: &str) -> Result<(), Refusal> {
        files::replace_shared(&self.file, text.as_bytes()).map_err(|error| unwritable(&self.file, &error))
    }
}

/// `status_before` is the task's status, if that is about to be changed to `blocked`.
pub async fn add(
    root: &Path,
    task: &TaskId,
    new: &NewAsk,
    by: &str,
    status_before: Option<&Status>,
) -> Result<TaskId, Refusal> {
    let opened = Opened::of(root, new.kind).await?;
    let (words, text) = (opened.words, &opened.text);
    check_is_lines(&opened.file, text)?;
    let current = words.current(text, drop);
    let id = ids::numbered(&format!("{task}-{}", words.letter), current.keys().map(TaskId::as_str));
    let mut object = Object::default();
    object.set("id", &id);
    object.set(words.task, task);
    object.set("question", new.question.trim());
    object.set("context", &new.context);
    object.set("options", &new.options);
    object.set("recommendation", &new.recommendation);
    object.set_optional("urgency", (new.kind == AskKind::Question).then_some(new.urgency));
    object.set_optional("default", (new.kind == AskKind::Question || new.default.is_some()).then_some(&new.default));
    words.answer[..2].iter().for_each(|name| object.set(name, ()));
    object.set("created_at", now());
    object.set("created_by", by);
    object.set_optional(STATUS_BEFORE, status_before);
    opened.save(&with_line(text, &object))?;
    Ok(id.into())
}

fn with_line(text: &str, record: &Object) -> String {
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n");
    let gap = if text.is_empty() || text.ends_with(line_end) { "" } else { line_end };
    format!("{text}{gap}{}{line_end}", record.line())
}

fn check_is_lines(file: &Path, text: &str) -> Result<(), Refusal> {
    if list_items(text).is_some() {
        refuse!("{} is one JSON list; write it as one record a line first", file.display());
    }
    Ok(())
}

fn text_in(file: &Path) -> Result<String, Refusal> {
    let text = files::read_optional_text(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
    Ok(text.unwrap_or_default())
}

/// A decision or a question, as it stands in its file.
pub(super) struct Written {
    pub tasks: Vec<TaskId>,
    pub object: Object,
}

pub(super) fn written(root: &Path) -> Result<Vec<Written>, Refusal> {
    let mut all = Vec::new();
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        for Current { line, asks } in words.current(&text_in(&file)?, drop).into_values() {
            all.push(Written { tasks: asks.into_iter().map(|ask| ask.task).collect(), object: Object::parse(line) });
        }
    }
    Ok(all)
}

impl Words {
    /// Those of `records` that belong in this file, and are an ask or an answer that its `text` lacks.
    fn lacking<'a>(&self, text: &str, records: &'a [Object]) -> Vec<&'a Object> {
        let present = self::records(text).into_iter().map(|(_, line)| Object::parse(line));
        let mut known: Vec<Ask> = present.flat_map(|record| self.asks(&record)).collect();
        let mut lacking = Vec::new();
        for record in records {
            let Some(new) = self.asks(record).into_iter().next() else { continue };
            let covers = |old: &Ask| old.id == new.id && is_the_same(old, &new) && (new.is_open() || !old.is_open());
            if !known.iter().any(covers) {
                known.push(new);
                lacking.push(record);
            }
        }
        lacking
    }
}

pub(super) fn lacks_any(root: &Path, records: &[Object]) -> Result<bool, Refusal> {
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        if !words.lacking(&text_in(&file)?, records).is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds what the files lack of `records`. The caller holds the folder's lock.
pub(super) fn restore(root: &Path, records: &[Object]) -> Result<(), Refusal> {
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        let mut text = text_in(&file)?;
        let lacking = words.lacking(&text, records);
        if lacking.is_empty() {
            continue;
        }
        check_is_lines(&file, &text)?;
        for record in lacking {
            text = with_line(&text, record);
        }
        files::replace_shared(&file, text.as_bytes()).map_err(|error| unwritable(&file, &error))?;
    }
    Ok(())
}

/// The first answer wins. It gives the status that FORGE last took from the task for a decision, if it owes that back.
pub async fn answer(root: &Path, ask: &Ask, answer: &str, by: &str) -> Result<Option<Status>, Refusal> {
    let (opened, id) = (Opened::of(root, ask.asked.kind).await?, &ask.id);
    let all = opened.words.current(&opened.text, drop);
    let Some(Current { line, asks }) = all.get(id) else { refuse!("There is no {id} any more") };
    if let Some(Ask { answer: Some(first), answered_by, .. }) = asks.last().cloned() {
        let by = answered_by.map(|name| format!(" by {name}")).unwrap_or_default();
        return Err(Refusal::conflict(format_args!("{id} has been answered{by}, and that stands: {first}")));
    }
    let (mut changed, [text, at, who]) = (Object::parse(line), opened.words.answer);
    changed.set(text, answer.trim());
    changed.set(at, now());
    changed.set(who, by);
    let mut rewritten = opened.text.clone();
    rewritten.replace_range(span_of(line, &opened.text), &changed.line());
    opened.save(&rewritten)?;
    // The decision that blocked the task is this one, or one that was still open when this was raised.
    let overlaps = |other: &Ask| other.task == ask.task && other.answered_at.is_none_or(|at| Some(at) >= ask.asked_at);
    let mut related = all.values().rev().filter(|other| other.asks.iter().any(overlaps));
    Ok(related.find_map(|other| Object::parse(other.line).get(STATUS_BEFORE)))
}
