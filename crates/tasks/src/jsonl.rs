//! Reads a file of tasks, one JSON object a line. A bad line costs a warning and no more.

use std::collections::HashSet;
use std::collections::hash_map::Entry;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use forge_host::files::{self, MIB};
use forge_model::format::{grouped, shorten};
use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::ids::TaskId;
use forge_model::task::Task;
use rayon::prelude::*;
use serde_json::value::RawValue;

use crate::line::{BadLine, Known, Line};
use crate::record::Dialect;

/// The largest issue file or export that is read. Real ones reach a few megabytes.
pub const SIZE_LIMIT: u64 = 1024 * MIB;
/// A task takes half a kilobyte of memory, however short its line is.
const MOST_RECORDS: usize = 1_000_000;

/// The tasks in a store's files, and what was wrong with those.
#[derive(Debug, Default)]
pub struct Parsed {
    pub tasks: Vec<Arc<Task>>,
    /// Where each of `tasks` is written.
    pub origins: Vec<Origin>,
    pub warnings: Vec<Warning>,
    /// The text ends in the middle of a line, so tasks are probably missing.
    pub cut_off: bool,
    /// Some line that should have held a task did not.
    pub has_bad_lines: bool,
    pub has_conflict: bool,
    /// How many records hold something other than a task, such as a note of bd's.
    pub other_records: usize,
    /// Some text is one JSON list, and not lines.
    pub has_list: bool,
    /// Ids that two different tasks have, as after a merge.
    pub clashes: HashSet<TaskId>,
    /// Ids that are on more than one line.
    pub doubles: HashSet<TaskId>,
    /// For the next read of the same files.
    pub known: Known,
    earlier: Arc<Known>,
    positions: HashMap<TaskId, usize>,
    texts_read: usize,
}

/// Where a task's line is.
#[derive(Debug, Clone)]
pub struct Origin {
    /// Which of the texts that were read, from 0.
    pub text: usize,
    pub span: Range<usize>,
}

/// A line that has been read, and where it was.
struct Placed {
    line: Line,
    number: u64,
    span: Range<usize>,
    has_no_end: bool,
}

/// The lines that are not blank, trimmed, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0' | '\u{1a}');
    let lines =
        text.split(if text.contains('\n') { '\n' } else { '\r' }).map(move |line| line.trim_matches(is_padding));
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

pub fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The items of a text that is one JSON list, as `bd list --json` prints, each with its line's number.
pub fn list_items(text: &str) -> Option<Vec<(u64, &str)>> {
    let is_a_list = text.trim_start().starts_with('[');
    // Commas bound the number of items, without keeping any.
    let is_within_the_limit = || text.bytes().filter(|&byte| byte == b',').count() < MOST_RECORDS * 50;
    let items: Vec<&RawValue> = (is_a_list && is_within_the_limit()).then(|| serde_json::from_str(text))?.ok()?;
    let mut number = 1;
    let mut counted = 0;
    let numbered = items.into_iter().map(|item| {
        let start = span_of(item.get(), text).start;
        number += text[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
        (number, item.get())
    });
    Some(numbered.collect())
}

fn too_many_records() -> String {
    format!("it has over {} records", grouped(MOST_RECORDS as u64))
}

impl Parsed {
    /// For a file that was read before, and gave `earlier`.
    pub fn after(earlier: Arc<Known>) -> Self {
        Self { earlier, ..Self::default() }
    }

    /// Adds the tasks in `text`. Of two with one id, the later update wins.
    pub fn read(&mut self, text: &str, file: &Path, dialect: Dialect) {
        let mut warnings = FileWarnings::new(Source::Tasks, file);
        let listed = list_items(text);
        self.has_list |= listed.is_some();
        let mut records = listed.unwrap_or_else(|| lines(text).take(MOST_RECORDS + 1).collect());
        if let Some(&(number, _)) = records.get(MOST_RECORDS) {
            warnings.add(number, format_args!("This file is not read: {}", too_many_records()));
            (self.has_bad_lines, records) = (true, Vec::new());
        }
        let read = |&record: &(u64, &str)| self.place(record, text, dialect);
        // Starting threads takes longer than a small file does.
        let read = if records.len() < 1_000 {
            records.iter().map(read).collect()
        } else {
            records.par_iter().map(read).collect()
        };
        self.take(read, warnings);
    }

    /// Like [`Self::read`]. A large file in the usual form goes to all cores in pieces, and is never in memory whole.
    pub fn read_file(&mut self, file: &Path, dialect: Dialect) -> io::Result<()> {
        let mut pieces = files::read_pieces(file, SIZE_LIMIT)?.peekable();
        let Some(first) = pieces.next().transpose()?.filter(|first| first.starts_with(b"{") && pieces.peek().is_some())
        else {
            return files::read_text(file, SIZE_LIMIT).map(|text| self.read(&text, file, dialect));
        };
        let count = AtomicUsize::new(0);
        let read = |(index, piece): (usize, io::Result<Vec<u8>>)| {
            let text = files::decode(piece?);
            let records: Vec<_> = lines(&text).collect();
            if count.fetch_add(records.len(), Ordering::Relaxed) + records.len() > MOST_RECORDS {
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, too_many_records()));
            }
            let placed: Vec<Placed> = records.into_iter().map(|record| self.place(record, &text, dialect)).collect();
            Ok((index, placed, memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64, text.len()))
        };
        let pieces = [Ok(first)].into_iter().chain(pieces).enumerate();
        let mut pieces: Vec<_> = pieces.par_bridge().map(read).collect::<io::Result<_>>()?;
        pieces.sort_unstable_by_key(|&(index, ..)| index);
        let mut all = Vec::with_capacity(count.into_inner());
        let mut lines_before = 0;
        let mut start = 0;
        for (_, placed, line_ends, length) in pieces {
            all.extend(placed.into_iter().map(|one| Placed {
                number: lines_before + one.number,
                span: start + one.span.start..start + one.span.end,
                ..one
            }));
            (lines_before, start) = (lines_before + line_ends, start + length);
        }
        self.take(all, FileWarnings::new(Source::Tasks, file));
        Ok(())
    }

    fn place(&self, (number, line): (u64, &str), text: &str, dialect: Dialect) -> Placed {
        let span = span_of(line, text);
        let line = self.earlier.read(line, dialect);
        let has_no_end = matches!(line, Line::Bad(_)) && !text[span.end..].contains(['\n', '\r']);
        Placed { line, number, span, has_no_end }
    }

    fn take(&mut self, lines: Vec<Placed>, mut warnings: FileWarnings) {
        self.positions.reserve(lines.len());
        self.known.reserve(lines.len());
        let mut in_conflict = false;
        for Placed { line, number, span, has_no_end } in lines {
            match line {
                Line::ConflictMarker { is_last } => {
                    self.has_conflict = true;
                    if !in_conflict {
                        warnings
                            .add(number, "A git conflict starts here; of each task in it, the later update is shown");
                    }
                    in_conflict = !is_last;
                }
                Line::Record { task, problems, fingerprint } => {
                    if let Some(task) = &task
                        && problems.is_empty()
                    {
                        self.known.learn(fingerprint, task.clone());
                    }
                    problems.into_iter().for_each(|problem| warnings.add(number, problem));
                    self.other_records += usize::from(task.is_none());
                    let origin = Origin { text: self.texts_read, span };
                    if let Some(double) = task.and_then(|task| self.add(task, origin))
                        && !in_conflict
                    {
                        warnings.add(number, double);
                    }
                }
                Line::Bad(BadLine::Unfinished) if has_no_end => {
                    (self.cut_off, self.has_bad_lines) = (true, true);
                    warnings.add(number, "The file ends in the middle of this line, as if it were half written");
                }
                Line::Bad(cause) => {
                    self.has_bad_lines = true;
                    warnings.add(number, format_args!("This line is skipped: {cause}"));
                }
            }
        }
        self.warnings.extend(warnings.finish());
        self.texts_read += 1;
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Fills in the tasks that a cut-off file has not reached yet from an earlier read.
    pub fn keep_missing_from(&mut self, earlier: &[Arc<Task>]) {
        let missing = earlier.iter().filter(|task| !self.positions.contains_key(&task.id));
        self.tasks.extend(missing.cloned());
    }

    /// Gives a warning if its id was there already.
    fn add(&mut self, task: Arc<Task>, origin: Origin) -> Option<String> {
        match self.positions.entry(task.id.clone()) {
            Entry::Vacant(position) => {
                position.insert(self.tasks.len());
                self.tasks.push(task);
                self.origins.push(origin);
                None
            }
            Entry::Occupied(position) => {
                self.doubles.insert(task.id.clone());
                let known = &mut self.tasks[*position.get()];
                let id = &task.id;
                let titles = [&known.title, &task.title].map(|title| shorten(title, 60));
                let warning = if known.created_at != task.created_at && known.title != task.title {
                    self.clashes.insert(id.clone());
                    format!(
                        "{:?} and {:?} both have the id {id}, so one is hidden; give one of them another id",
                        titles[0], titles[1]
                    )
                } else {
                    format!("{id} is in this file twice; the later update is shown")
                };
                if task.updated_at >= known.updated_at {
                    (*known, self.origins[*position.get()]) = (task, origin);
                }
                Some(warning)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use forge_model::task::{EdgeKind, Gate, Status};

    use super::*;

    fn parse(text: &str) -> Parsed {
        let mut parsed = Parsed::default();
        parsed.read(text, Path::new("f"), Dialect::Beads);
        parsed
    }

    #[track_caller]
    fn check(text: &str, ids: &[&str], warnings: &[&str]) -> Parsed {
        let parsed = parse(text);
        assert_eq!(parsed.tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>(), ids);
        assert_eq!(parsed.warnings.iter().map(ToString::to_string).collect::<Vec<_>>(), warnings);
        parsed
    }

    #[test]
    fn headers_memories_and_blank_lines_are_not_tasks() {
        let text = "{\"_schema\":1}\r\n\r\n{\"_type\":\"memory\",\"id\":\"secret\"}\r\n {\"_type\":\"issue\",\"id\":\"a\"} \r\n";
        check(text, &["a"], &[]);
        check("{\"id\":\"a\"}\r{\"id\":\"b\"}\r", &["a", "b"], &[]);
    }

    #[test]
    fn a_json_list_reads_like_lines() {
        let text = "[\n  {\n    \"id\": \"a\"\n  },\n  7,\n  {\"id\": \"b\"}\n]\n";
        check(text, &["a", "b"], &["f:5: This line is skipped: it is not a JSON object"]);
    }

    #[test]
    fn a_bad_line_costs_only_itself() {
        let warnings = [
            "f:2: This line is skipped: it is not a JSON object",
            "f:3: This line is skipped: its JSON stops short",
            "f:4: This line has no id, so it is skipped",
            "f:6: The file ends in the middle of this line, as if it were half written",
        ];
        let text = "{\"id\":\"a\"}\nnonsense\n{\"id\":\"x\n{\"title\":\"t\"}\n{\"id\":\"b\"}\n{\"id\":\"c\",\"ti";
        assert!(check(text, &["a", "b"], &warnings).cut_off);
    }

    #[test]
    fn a_conflict_shows_the_later_side_and_warns_once() {
        let text = r#"<<<<<<< HEAD
            {"id":"a","status":"closed","updated_at":"2026-03-02T09:00:00-05:00"}
            =======
            {"id":"a","status":"open","updated_at":"2026-03-02T10:00:00Z"}
            >>>>>>> fix"#;
        let parsed =
            check(text, &["a"], &["f:1: A git conflict starts here; of each task in it, the later update is shown"]);
        assert_eq!(parsed.tasks[0].status, Status::Closed);
    }

    #[test]
    fn priority_has_several_spellings() {
        let priority = |field: &str| parse(&format!(r#"{{"id":"a"{field}}}"#)).tasks[0].priority.number();
        assert_eq!(
            [r#","priority":1"#, r#","priority":"P3""#, r#","priority":"4""#, r#","priority":1.0"#, ""].map(priority),
            [1, 3, 4, 1, 0]
        );
    }

    #[test]
    fn a_bad_field_costs_only_itself() {
        let warnings = [
            r#"f:1: a: priority is ignored: "9" is not a priority; use 0 to 4, or P0 to P4"#,
            "f:1: a: labels is ignored: it is not a list",
            r#"f:1: a: created_at is ignored: "01/02/2026" is not a time; use a form such as 2026-03-02T09:00:00Z"#,
        ];
        check(r#"{"id":"a","priority":9,"labels":7,"created_at":"01/02/2026","notes":null}"#, &["a"], &warnings);
    }

    #[test]
    fn known_words_have_any_case_and_others_keep_their_name() {
        let tasks = parse("{\"id\":\"a\",\"status\":\"In_Progress\"}\n{\"id\":\"b\",\"status\":\"QA\"}").tasks;
        assert_eq!([&tasks[0].status, &tasks[1].status].map(Status::as_str), ["in_progress", "QA"]);
    }

    #[test]
    fn a_gate_is_read_from_metadata_inside_a_string() {
        let line = r#"{"id":"a","dependencies":[{"depends_on_id":"g","type":"waits-for","metadata":"{\"gate\":\"all-children\"}"}]}"#;
        assert_eq!(parse(line).tasks[0].edges[0].gate, Some(Gate::AllChildren));
    }

    #[test]
    fn checkpoint_records_are_unwrapped() {
        let text = r#"{"record_type":"event","event":{"id":"e"}}
            {"issue":{"id":"a","base_status":"deferred","manual_blocked":true,"dependencies":[{"blocker":"b","kind":"blocks"}]},"record_type":"issue"}"#;
        let task = check(text, &["a"], &[]).tasks.remove(0);
        assert_eq!(
            (task.status.clone(), task.flags.manually_blocked, &task.edges[0].kind),
            (Status::Deferred, true, &EdgeKind::Blocks)
        );
    }

    #[test]
    fn a_wholly_wrong_file_gives_few_warnings() {
        let warnings = parse(&"nonsense\n".repeat(1000)).warnings;
        assert_eq!((warnings.len(), warnings[20].to_string()), (21, "f: 980 more problems not listed".into()));
    }

    #[test]
    fn a_second_read_parses_only_the_lines_that_changed_and_repeats_its_warnings() {
        let text = |title| {
            format!("{{\"id\":\"a\"}}\n{{\"id\":\"b\",\"title\":\"{title}\"}}\n{{\"id\":\"c\",\"priority\":9}}\n")
        };
        let first = parse(&text("old"));
        let mut second = Parsed::after(first.known.into());
        second.read(&text("new"), Path::new("f"), Dialect::Beads);
        assert!(Arc::ptr_eq(&first.tasks[0], &second.tasks[0]));
        assert_eq!((&second.tasks, second.warnings), (&parse(&text("new")).tasks, first.warnings));
    }

    #[test]
    fn a_large_file_reads_in_pieces_as_it_does_whole() {
        let line = |number: usize| match number % 997 {
            1 => "\r".into(),
            2 => "{\"id\":\"broken".into(),
            _ => format!("{{\"id\":\"t{number}\",\"title\":\"Größe\"}}\r"),
        };
        let text = (0..15_000).map(line).collect::<Vec<String>>().join("\n") + "\n{\"id\":\"t0\"}\n{\"id\":\"cu";
        let scratch = forge_testkit::Scratch::default();
        let file = scratch.write("issues.jsonl", &text);
        let mut whole = Parsed::default();
        let mut pieces = Parsed::default();
        whole.read(&text, &file, Dialect::Beads);
        pieces.read_file(&file, Dialect::Beads).unwrap();
        let spans = |parsed: &Parsed| parsed.origins.iter().map(|origin| origin.span.clone()).collect::<Vec<_>>();
        assert_eq!(spans(&pieces), spans(&whole));
        assert_eq!((pieces.tasks, pieces.warnings, pieces.cut_off), (whole.tasks, whole.warnings, true));

        std::fs::write(&file, "{}\n".repeat(MOST_RECORDS + 1)).unwrap();
        let refusal = Parsed::default().read_file(&file, Dialect::Beads).unwrap_err();
        assert_eq!(refusal.to_string(), "it has over 1,000,000 records");
    }

    #[test]
    fn a_line_or_a_file_past_its_limit_is_refused() {
        let long = format!("{{\"id\":\"a\",\"title\":\"{}\"}}\n{{\"id\":\"b\"}}", "x".repeat(16 << 20));
        check(&long, &["b"], &["f:1: This line is skipped: it is longer than 16 MiB"]);
        check(
            &"{}\n".repeat(MOST_RECORDS + 1),
            &[],
            &["f:1000001: This file is not read: it has over 1,000,000 records"],
        );
    }

    #[test]
    fn deep_nesting_overflows_no_stack() {
        let nested = |key: &str| format!("{}1{}", format!("{{\"{key}\":").repeat(100_000), "}".repeat(100_000));
        for line in [nested("issue"), format!(r#"{{"title":{}}}"#, nested("a"))] {
            assert_eq!(parse(&line).warnings.len(), 1);
        }
    }
}
