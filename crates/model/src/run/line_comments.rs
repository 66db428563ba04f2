//! A diff's lines with their numbers, and the comments on them that become a note for the next attempt.

use serde::{Deserialize, Serialize};

use crate::format::shorten;

/// In characters, of the line that a comment quotes.
const QUOTE_LENGTH: usize = 200;

/// One line of a file's diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiffLine<'a> {
    /// With its sign.
    pub text: &'a str,
    /// In the new file, or for a removed line in the old one. A heading has none.
    pub number: Option<u32>,
}

/// Numbers the lines of one file's hunks.
pub fn numbered(hunks: &str) -> Vec<DiffLine<'_>> {
    let mut next: Option<(u32, u32)> = None;
    let mut lines = Vec::new();
    for text in hunks.lines() {
        let mut number = None;
        if let Some(heading) = text.strip_prefix("@@ ") {
            next = first_numbers(heading);
        } else if let Some((old, new)) = next.as_mut().filter(|_| !text.starts_with('\\')) {
            number = Some(if text.starts_with('-') { *old } else { *new });
            *old += u32::from(!text.starts_with('+'));
            *new += u32::from(!text.starts_with('-'));
        }
        lines.push(DiffLine { text, number });
    }
    lines
}

/// From `-3,4 +3,6 @@`.
fn first_numbers(heading: &str) -> Option<(u32, u32)> {
    let mut numbers = heading.split(' ').map(|range| range.get(1..)?.split(',').next()?.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// The line that a comment is on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommentedLine {
    pub path: String,
    pub number: u32,
    /// With its sign. The next attempt's numbers may differ, so the note quotes it.
    pub text: String,
}

impl CommentedLine {
    /// `src/cart.js, line 3`
    pub fn name(&self) -> String {
        let removed = if self.text.starts_with('-') { "removed " } else { "" };
        format!("{}, {removed}line {}", self.path, self.number)
    }
}

/// What a person has written on one line, and has yet to send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    pub line: CommentedLine,
    pub words: String,
}

impl LineComment {
    pub fn is_blank(&self) -> bool {
        self.words.trim().is_empty()
    }

    /// Its part of a note.
    pub fn paragraph(&self) -> String {
        let quote = shorten(self.line.text.get(1..).unwrap_or_default().trim(), QUOTE_LENGTH);
        format!("{}:\n> {quote}\n{}", self.line.name(), self.words.trim())
    }
}

/// What was written about all of the work, and then each comment, by file and line.
pub fn note_with(general: &str, mut comments: Vec<LineComment>) -> String {
    comments.retain(|comment| !comment.is_blank());
    comments.sort_by_key(|comment| (comment.line.path.clone(), comment.line.number));
    let general = crate::format::non_empty(general.trim()).map(String::from);
    general.into_iter().chain(comments.iter().map(LineComment::paragraph)).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_has_its_old_number_and_any_other_its_new_one() {
        let hunks = "@@ -3,3 +7,3 @@ fn a()\n same\n--- old\n+++ new\n\n\\ No newline\n@@ -0,0 +1 @@\n+@@ -9 +9 @@";
        let numbers: Vec<_> = numbered(hunks).iter().map(|line| line.number).collect();
        assert_eq!(numbers, [None, Some(7), Some(4), Some(8), Some(9), None, None, Some(1)]);
        assert_eq!(numbered("Binary files differ")[0].number, None);
    }

    #[test]
    fn a_note_quotes_each_line_in_order_and_leaves_out_blank_comments() {
        let comment = |number, text: &str, words: &str| LineComment {
            line: CommentedLine { path: "a.js".into(), number, text: text.into() },
            words: words.into(),
        };
        let comments = vec![comment(9, "-  old()", "Keep it"), comment(5, "+x", " "), comment(2, "+new()", "Why?\n")];
        assert_eq!(note_with(" ", comments), "a.js, line 2:\n> new()\nWhy?\n\na.js, removed line 9:\n> old()\nKeep it");
    }
}
