//! Reads the views' files, so that a mistake spoils only the widget that has it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forge_host::files::{self, MIB};
use forge_model::ids::ViewName;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::widget::{Fields, Mistake, Widget};
use crate::environment::Environment;
use crate::values::explain;

pub(super) const MOST_VIEWS: usize = 100;
const MOST_WIDGETS: usize = 24;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct View {
    pub name: ViewName,
    pub title: String,
    /// Its name in the folder of views.
    pub file: String,
    /// With links followed.
    pub real_path: PathBuf,
    /// Those that are in no one widget.
    pub mistakes: Vec<Mistake>,
    pub widgets: Vec<Widget>,
}

impl View {
    pub fn explain(&self, Mistake { line, message }: &Mistake) -> String {
        format!("{}:{line}: {message}", self.file)
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ViewFile {
    title: Option<Scalar>,
    widgets: Option<Vec<Spanned<Fields>>>,
}

/// In order of name.
pub fn read_all(environment: &Environment) -> Arc<[View]> {
    let mut paths = files::list(&environment.views_folder());
    paths.sort();
    let mut views: Vec<View> = Vec::new();
    for path in paths {
        let Some(name) = name_of(&path).filter(|name| views.iter().all(|other| other.name != *name)) else { continue };
        if views.len() < MOST_VIEWS {
            views.push(read(name, &path, environment));
        }
    }
    views.into()
}

/// `None` for an editor's backup, and whatever else is in the folder.
fn name_of(path: &Path) -> Option<ViewName> {
    let ending = path.extension()?.to_str()?.to_ascii_lowercase();
    let name = path.file_stem()?.to_str()?;
    (["yaml", "yml"].contains(&ending.as_str()) && !name.starts_with('.') && path.is_file()).then(|| name.into())
}

fn read(name: ViewName, path: &Path, environment: &Environment) -> View {
    let (head, widgets) = match files::read_text(path, MIB / 16) {
        Ok(text) => parts(&text),
        Err(error) => (Err(Mistake::new(1, files::describe(&error))), Vec::new()),
    };
    let widget = |(number, part): (usize, Result<Spanned<Fields>, Mistake>)| match part {
        Ok(fields) => fields.value.into_widget(number, fields.defined.line(), environment),
        Err(mistake) => Widget { title: format!("Widget {number}"), definition: Err(mistake) },
    };
    let mut mistakes = Vec::from_iter(head.clone().err());
    if let Some(first_too_many) = widgets.get(MOST_WIDGETS) {
        let line = first_too_many.as_ref().map_or_else(|mistake| mistake.line, |fields| fields.defined.line());
        mistakes.push(Mistake::new(line, format!("A view shows up to {MOST_WIDGETS} widgets")));
    }
    View {
        title: head.ok().flatten().unwrap_or_else(|| name.to_string()),
        name,
        file: path.file_name().unwrap_or_default().to_string_lossy().into(),
        real_path: files::real_path(path),
        mistakes,
        widgets: (1..).zip(widgets).take(MOST_WIDGETS).map(widget).collect(),
    }
}

type Parts = (Result<Option<String>, Mistake>, Vec<Result<Spanned<Fields>, Mistake>>);

/// The title, and each widget. YAML stops at its first mistake, so a file that has one is read again a widget at a time.
fn parts(text: &str) -> Parts {
    let title = |file: &mut ViewFile| file.title.take().and_then(Scalar::into_text);
    if let Ok(mut file) = parse::<ViewFile>(text, 0..usize::MAX) {
        return (Ok(title(&mut file)), file.widgets.into_iter().flatten().map(Ok).collect());
    }
    let lines: Vec<&str> = text.lines().collect();
    let items = widget_lines(&lines);
    // The other lines are left blank, so that each keeps its number.
    let only = |is_kept: &dyn Fn(usize) -> bool| {
        lines
            .iter()
            .enumerate()
            .map(|(index, &line)| if is_kept(index) { line } else { "" })
            .collect::<Vec<_>>()
            .join("\n")
    };
    let head = only(&|index| !items.iter().any(|item| item.contains(&index)));
    let widget = |item: &Range<usize>| {
        let mut one = parse::<Vec<Spanned<Fields>>>(&only(&|index| item.contains(&index)), item.clone())?;
        one.pop().ok_or_else(|| Mistake::new(item.start as u64 + 1, "This widget is empty"))
    };
    (parse::<ViewFile>(&head, 0..lines.len()).map(|mut file| title(&mut file)), items.iter().map(widget).collect())
}

/// A bracket that is never closed is noticed at the end of the text, and is put down to the first of `lines`.
fn parse<T: Default + for<'de> Deserialize<'de>>(text: &str, lines: Range<usize>) -> Result<T, Mistake> {
    serde_saphyr::from_str::<Option<T>>(text).map(Option::unwrap_or_default).map_err(|error| {
        let problem = explain(&error);
        let line = problem.line.filter(|&line| lines.contains(&(line as usize).saturating_sub(1)));
        Mistake::new(line.unwrap_or(lines.start as u64 + 1), problem.message)
    })
}

/// The lines of each item of the list under `widgets`.
fn widget_lines(lines: &[&str]) -> Vec<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_an_item = |line: &str| line.trim() == "-" || line.trim_start().starts_with("- ");
    let first = lines.iter().position(|line| line.starts_with("widgets:")).map_or(lines.len(), |key| key + 1);
    let mut items: Vec<Range<usize>> = Vec::new();
    for (index, &line) in lines.iter().enumerate().skip(first) {
        let is_blank = line.trim().is_empty() || line.trim_start().starts_with('#');
        let depth = items.first().map_or(usize::MAX, |item| indent(lines[item.start]));
        match items.last_mut() {
            _ if is_blank => {}
            _ if is_an_item(line) && indent(line) <= depth.saturating_add(1) => items.push(index..index + 1),
            Some(item) if indent(line) > 0 => item.end = index + 1,
            // It belongs to the top of the file, and more widgets may follow.
            _ => {}
        }
    }
    items
}
