//! Reads a file of tasks, one JSON object a line. A bad line costs a warning and no more.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use forge_host::files::MIB;
use forge_model::format::shorten;
use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::ids::TaskId;
use forge_model::task::Task;
use serde_json::value::RawValue;

use crate::record::{Dialect, Record};

/// The largest issue file or export that is read. Real ones reach a few megabytes.
pub const SIZE_LIMIT: u64 = 1024 * MIB;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Debug, Default)]
pub struct Parsed {
    pub tasks: Vec<Task>,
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
    positions: HashMap<TaskId, usize>,
    texts_read: usize,
}

#[derive(Debug, Clone)]
pub struct Origin {
    /// Which of the texts that were read, from 0.
    pub text: usize,
    pub span: Range<usize>,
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
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let (mut number, mut counted) = (1, 0);
    let numbered = items.into_iter().map(|item| {
        let start = span_of(item.get(), text).start;
        number += text[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
        (number, item.get())
    });
    Some(numbered.collect())
}

impl Parsed {
    /// Adds the tasks in `text`. Of two with one id, the later update wins.
    pub fn read(&mut self, text: &str, file: &Path, dialect: Dialect) {
        let mut warnings = FileWarnings::new(Source::Tasks, file);
        let mut in_conflict = false;
        let listed = list_items(text);
        self.has_list |= listed.is_some();
        for (number, line) in listed.unwrap_or_else(|| lines(text).collect()) {
            let span = span_of(line, text);
            if CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker)) {
                self.has_conflict = true;
                if !in_conflict {
                    warnings.add(number, "A git conflict starts here; of each task in it, the later update is shown");
                }
                in_conflict = !line.starts_with('>');
                continue;
            }
            match record(line) {
                Ok(record) => {
                    let task = record.into_task(dialect, &mut |problem| warnings.add(number, problem));
                    self.other_records += usize::from(task.is_none());
                    let origin = Origin { text: self.texts_read, span };
                    if let Some(double) = task.and_then(|task| self.add(task, origin)).filter(|_| !in_conflict) {
                        warnings.add(number, double);
                    }
                }
                Err(BadLine::Unfinished) if !text[span.end..].contains(['\n', '\r']) => {
                    (self.cut_off, self.has_bad_lines) = (true, true);
                    warnings.add(number, "The file ends in the middle of this line, as if it were half written");
                }
                Err(cause) => {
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
    pub fn keep_missing_from(&mut self, earlier: &[Task]) {
        let missing = earlier.iter().filter(|task| !self.positions.contains_key(&task.id));
        self.tasks.extend(missing.cloned());
    }

    /// Gives a warning if its id was there already.
    fn add(&mut self, task: Task, origin: Origin) -> Option<String> {
        match self.positions.entry(task.id.clone()) {
            Entry::Vacant(position) => {
                position.insert(self.tasks.len());
                self.tasks.push(task);
                self.origins.push(origin);
                None
            }
            Entry::Occupied(position) => {
                let known = &mut self.tasks[*position.get()];
                let (id, titles) = (&task.id, [&known.title, &task.title].map(|title| shorten(title, 60)));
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

#[derive(Debug, thiserror::Error)]
enum BadLine {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("its JSON stops short")]
    Unfinished,
    #[error("its JSON is broken at column {0}")]
    Syntax(usize),
    #[error("the value before column {0} has the wrong form")]
    Shape(usize),
}

fn record(line: &str) -> Result<Record<'_>, BadLine> {
    if !line.starts_with('{') {
        return Err(BadLine::NotAnObject);
    }
    serde_json::from_str(line).map_err(|error| match error {
        _ if error.is_eof() => BadLine::Unfinished,
        _ if error.is_data() => BadLine::Shape(error.column()),
        _ => BadLine::Syntax(error.column()),
    })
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
        assert_eq!(parse(line).tasks[0].edges[0].gate, Gate::AllChildren);
    }

    #[test]
    fn checkpoint_records_are_unwrapped() {
        let text = r#"{"record_type":"event","event":{"id":"e"}}
            {"issue":{"id":"a","base_status":"deferred","manual_blocked":true,"dependencies":[{"blocker":"b","kind":"blocks"}]},"record_type":"issue"}"#;
        let task = check(text, &["a"], &[]).tasks.remove(0);
        assert_eq!(
            (task.status, task.flags.manually_blocked, &task.edges[0].kind),
            (Status::Deferred, true, &EdgeKind::Blocks)
        );
    }

    #[test]
    fn a_wholly_wrong_file_gives_few_warnings() {
        let warnings = parse(&"nonsense\n".repeat(1000)).warnings;
        assert_eq!((warnings.len(), warnings[20].to_string()), (21, "f: 980 more problems not listed".into()));
    }

    #[test]
    fn deep_nesting_overflows_no_stack() {
        let nested = |key: &str| format!("{}1{}", format!("{{\"{key}\":").repeat(100_000), "}".repeat(100_000));
        for line in [nested("issue"), format!(r#"{{"title":{}}}"#, nested("a"))] {
            assert_eq!(parse(&line).warnings.len(), 1);
        }
    }
}
