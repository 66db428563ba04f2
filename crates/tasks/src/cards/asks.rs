//! `decisions.jsonl` and `questions.jsonl`. A workspace has them whichever store holds its tasks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::ids::TaskId;
use forge_model::lenient::Scalar;
use forge_model::task::{Ask, AskKind, NewAsk, Status};
use forge_model::{Timestamp, refuse};
use indexmap::IndexMap;
use serde_json::Value;

use super::object::Object;
use super::{folder_of, ids, merging};
use crate::beads::layout::unreadable;
use crate::jsonl::{SIZE_LIMIT, lines, list_items, span_of};
use crate::writing::{turn, unwritable};

/// The status that FORGE changed to `blocked`, and gives back after the task's last decision.
pub(super) const STATUS_BEFORE: &str = "status_before";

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
        let text = |name| text_of(object, name);
        let [answer, answered_at, answered_by] = self.answer;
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
    let mut asks = Vec::new();
    let mut all_warnings = Vec::new();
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
        let folder = folder_of(root);
        let words = &KINDS[usize::from(kind == AskKind::Question)];
        std::fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
        let turn = turn(&folder).await?;
        let file = folder.join(words.file);
        merging::ensure_rule(root)?;
        let text = files::read_for_rewriting(&file, SIZE_LIMIT).map_err(|error| unwritable(&file, &error))?;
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
    let words = opened.words;
    let text = &opened.text;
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
    let text = files::read_for_rewriting(file, SIZE_LIMIT).map_err(|error| Refusal::new(unreadable(file, &error)))?;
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

/// Something that an import did to an ask, or could not do, and that its user should know.
pub(super) struct Remark {
    pub task: TaskId,
    pub text: String,
    /// The version that gave way.
    pub replaced: Object,
}

impl Words {
    fn first(&self, record: &Object) -> Option<Ask> {
        self.asks(record).into_iter().next()
    }

    /// One ask as it is here and in a beads file, made one. `base` is what the file said of it before.
    ///
    /// It also says how the two clash, if they do.
    fn merged(&self, own: &Object, theirs: &Object, base: Option<&Object>) -> (Object, Option<&'static str>) {
        let answered = |record: &Object| {
            let ask = self.first(record).filter(|ask| !ask.is_open())?;
            Some(ask.answered_at.unwrap_or(Timestamp::MAX))
        };
        let has_changed = |record: &Object, field: &str| {
            base.is_none_or(|base| base.get::<Value>(field) != record.get::<Value>(field))
        };
        let own_time = answered(own);
        let their_time = answered(theirs);
        let mut merged = own.clone();
        let mut clash = None;
        let mut fields = own.differences(theirs);
        // Two answers with one time are one answer, which someone may have edited like any other field.
        if own_time != their_time {
            fields.retain(|field| !self.answer.contains(&field.as_str()));
            let is_theirs_first = their_time.is_some_and(|theirs| own_time.is_none_or(|own| theirs < own));
            if is_theirs_first {
                self.answer.iter().for_each(|field| merged.copy(field, theirs));
            }
            if own_time.is_some() && (is_theirs_first || base.and_then(answered) != their_time) {
                clash = Some("is answered differently in the file. The first answer stands");
            }
        }
        for field in fields.iter().filter(|field| has_changed(theirs, field)) {
            merged.copy(field, theirs);
            if has_changed(own, field) {
                clash = Some("is worded differently in the file. That stands");
            }
        }
        (merged, clash)
    }

    /// This file's `text` with what it lacks of `records`. `bases` are those that their beads had before.
    fn with_records(&self, text: &str, records: &[Object], bases: &[Object], remarks: &mut Vec<Remark>) -> String {
        let identified = |record: &Object| Some((self.first(record)?, record.clone()));
        let same_as = |new: &Ask, old: &Ask| old.id == new.id && is_the_same(old, new);
        let lines: Vec<&str> = self.current(text, drop).into_values().map(|current| current.line).collect();
        let own: Vec<_> = lines.iter().filter_map(|&line| Some((identified(&Object::parse(line))?, line))).collect();
        let bases: Vec<_> = bases.iter().filter_map(identified).collect();
        let mut edits = BTreeMap::new();
        let mut added = Vec::<(Ask, Object)>::new();
        for (new, record) in records.iter().filter_map(identified) {
            let Some(((_, before), line)) = own.iter().find(|((old, _), _)| same_as(&new, old)) else {
                if !added.iter().any(|(old, _)| same_as(&new, old)) {
                    added.push((new, record));
                }
                continue;
            };
            let base = bases.iter().find(|(old, _)| same_as(&new, old)).map(|(_, base)| base);
            let (merged, clash) = self.merged(before, &record, base);
            let has_changed = !merged.differences(before).is_empty();
            if has_changed {
                let span = span_of(line, text);
                edits.insert(span.start, (span, merged.line()));
            }
            if let Some(clash) = clash {
                let replaced = if has_changed { before.clone() } else { record };
                let text = format!("{} {clash}, and the other is in the history", new.id);
                remarks.push(Remark { task: new.task, text, replaced });
            }
        }
        let mut text = text.to_owned();
        edits.into_values().rev().for_each(|(span, line)| text.replace_range(span, &line));
        added.iter().fold(text, |text, (_, record)| with_line(&text, record))
    }
}

/// Whether `records` have an ask, an answer or an edit that the files lack.
pub(super) fn lacks_any(root: &Path, records: &[Object], bases: &[Object]) -> Result<bool, Refusal> {
    if records.is_empty() {
        return Ok(false);
    }
    let mut remarks = Vec::new();
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        let text = text_in(&file)?;
        if words.with_records(&text, records, bases, &mut remarks) != text {
            return Ok(true);
        }
    }
    Ok(!remarks.is_empty())
}

/// Takes in what the files lack of `records`. The caller holds the folder's lock.
pub(super) fn restore(root: &Path, records: &[Object], bases: &[Object]) -> Result<Vec<Remark>, Refusal> {
    let mut remarks = Vec::new();
    for (words, file) in KINDS.iter().zip(files_of(root)) {
        let before = text_in(&file)?;
        let text = words.with_records(&before, records, bases, &mut remarks);
        if text != before {
            check_is_lines(&file, &before)?;
            files::replace_shared(&file, text.as_bytes()).map_err(|error| unwritable(&file, &error))?;
        }
    }
    Ok(remarks)
}

/// The first answer wins. It gives the status that FORGE last took from the task for a decision, if it owes that back.
pub async fn answer(root: &Path, ask: &Ask, answer: &str, by: &str) -> Result<Option<Status>, Refusal> {
    let opened = Opened::of(root, ask.asked.kind).await?;
    let id = &ask.id;
    let all = opened.words.current(&opened.text, drop);
    let Some(Current { line, asks }) = all.get(id) else { refuse!("There is no {id} any more") };
    if let Some(Ask { answer: Some(first), answered_by, .. }) = asks.last().cloned() {
        let by = answered_by.map(|name| format!(" by {name}")).unwrap_or_default();
        return Err(Refusal::conflict(format_args!("{id} has been answered{by}, and that stands: {first}")));
    }
    let mut changed = Object::parse(line);
    let [text, at, who] = opened.words.answer;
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
