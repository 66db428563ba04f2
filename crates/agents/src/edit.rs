//! The changes to files in a tool's arguments. All agents' tools take a text and its replacement, a whole file, or a patch.

use serde::Deserialize;

use crate::log::mentions;

const PATCH_START: &str = "*** Begin Patch";

/// One change to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    /// As the agent wrote it.
    pub path: String,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// For a file that is written whole, `old` is empty.
    Replace { old: String, new: String },
    /// Lines that start with `+`, `-`, a space or `@@`.
    Patch(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(alias = "filePath", alias = "notebook_path", alias = "path")]
    file_path: Option<String>,
    #[serde(alias = "oldString", alias = "oldText", alias = "old_str")]
    old_string: String,
    #[serde(
        alias = "newString",
        alias = "content",
        alias = "new_source",
        alias = "newText",
        alias = "new_str",
        alias = "file_text"
    )]
    new_string: Option<String>,
    edits: Vec<Arguments>,
    #[serde(alias = "patchText", alias = "cmd", alias = "command")]
    input: String,
}

/// `arguments` is a JSON object, or else a patch.
pub fn edits(arguments: &str) -> Vec<Edit> {
    if !mentions(arguments.as_bytes(), &["\"new", "\"content\"", "\"file_text\"", PATCH_START]) {
        return Vec::new();
    }
    let Ok(mut all) = serde_json::from_str::<Arguments>(arguments) else { return patched(arguments) };
    let Some(path) = all.file_path.take() else { return patched(&all.input) };
    let edit = |one: Arguments| {
        Some(Edit { path: path.clone(), change: Change::Replace { old: one.old_string, new: one.new_string? } })
    };
    std::mem::take(&mut all.edits).into_iter().chain([all]).filter_map(edit).collect()
}

/// In the form of Codex's `apply_patch`.
fn patched(text: &str) -> Vec<Edit> {
    let mut files: Vec<(&str, String)> = Vec::new();
    let lines = text.lines().skip_while(|line| !line.ends_with(PATCH_START));
    for line in lines.take_while(|line| !line.starts_with("*** End Patch")) {
        let heading = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];
        match (heading.iter().find_map(|start| line.strip_prefix(start)), files.last_mut()) {
            (Some(path), _) => files.push((path.trim(), String::new())),
            (None, Some((_, patch))) if !line.starts_with("***") => patch.extend([line, "\n"]),
            _ => {}
        }
    }
    files.into_iter().map(|(path, patch)| Edit { path: path.into(), change: Change::Patch(patch) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_way_of_editing_is_read() {
        let replace = |old: &str, new: &str| Edit {
            path: "a.rs".into(),
            change: Change::Replace { old: old.into(), new: new.into() },
        };
        assert_eq!(edits(r#"{"file_path": "a.rs", "old_string": "x", "new_string": "y"}"#), [replace("x", "y")]);
        assert_eq!(edits(r#"{"filePath": "a.rs", "content": "y"}"#), [replace("", "y")]);
        assert_eq!(
            edits(r#"{"file_path": "a.rs", "edits": [{"old_string": "x", "new_string": ""}]}"#),
            [replace("x", "")]
        );
        assert_eq!(edits(r#"{"path": "a.rs", "edits": [{"oldText": "x", "newText": "y"}]}"#), [replace("x", "y")]);
        assert_eq!(edits(r#"{"path": "a.rs", "old_str": "x", "new_str": "y"}"#), [replace("x", "y")]);
        assert_eq!(edits(r#"{"path": "a.rs", "file_text": "y"}"#), [replace("", "y")]);
        let patch = "*** Begin Patch\n*** Update File: a.rs\n@@\n-x\n+y\n*** End Patch";
        let expected = [Edit { path: "a.rs".into(), change: Change::Patch("@@\n-x\n+y\n".into()) }];
        assert_eq!(edits(patch), expected);
        assert_eq!(
            edits(&serde_json::json!({"cmd": format!("apply_patch <<'EOF'\n{patch}\nEOF")}).to_string()),
            expected
        );
        assert_eq!(edits(r#"{"file_path": "a.rs", "pattern": "new"}"#), []);
    }
}
