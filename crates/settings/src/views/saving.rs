//! Writes a new view, and puts one away. No file that is there is ever changed.

use std::io::Write;
use std::path::PathBuf;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::own_views::{NewView, Show};
use forge_model::{Timestamp, refuse};
use serde_json::json;

use super::reading::{MOST_VIEWS, View, read_all};
use crate::environment::Environment;

const LONGEST_TITLE: usize = 60;
const LONGEST_QUERY: usize = 4_000;

/// The file that a new view would have.
pub fn file_for(new: &NewView, environment: &Environment) -> Result<PathBuf, Refusal> {
    let title = new.title.trim();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_lowercase();
    if name.is_empty() || title.chars().count() > LONGEST_TITLE || title.contains(char::is_control) {
        refuse!("A view's title is one line of up to {LONGEST_TITLE} characters, with a letter or a digit among them");
    }
    if new.query.len() > LONGEST_QUERY {
        refuse!("Those filters are too long to keep");
    }
    let views = read_all(environment);
    if views.len() >= MOST_VIEWS {
        refuse!("FORGE shows up to {MOST_VIEWS} views; remove one first");
    }
    if views.iter().any(|view| view.name.as_str().to_lowercase() == name) {
        refuse!("There is a view named {name} already; choose another title");
    }
    Ok(environment.views_folder().join(format!("{name}.yaml")))
}

pub fn save(new: &NewView, environment: &Environment) -> Result<(), Refusal> {
    let file = file_for(new, environment)?;
    // A JSON string is a YAML one, whatever is in it.
    let title = json!(new.title.trim());
    let mut text = format!("title: {title}\nwidgets:\n  - title: {title}\n    source: {}\n", new.listing);
    if !new.query.is_empty() {
        text += &format!("    query: {}\n", json!(new.query));
    }
    if new.show != Show::default() {
        text += &format!("    show: {}\n", new.show);
    }
    let written = files::create_private_folder(&environment.views_folder())
        .and_then(|()| files::create_private(&file))
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.or_else(|error| refuse!("{} cannot be written: {}", file.display(), files::describe(&error)))
}

/// The user may have written it, so it is moved to `views/removed`.
pub fn remove(view: &View, environment: &Environment) -> Result<(), Refusal> {
    let folder = environment.views_folder();
    let kept = folder.join("removed").join(format!("{}.{}", view.file, Timestamp::now().as_millisecond()));
    let moved = files::create_private_folder(&folder.join("removed"))
        .and_then(|()| std::fs::rename(folder.join(&view.file), kept));
    moved.or_else(|error| refuse!("{} cannot be moved: {}", view.file, files::describe(&error)))
}
