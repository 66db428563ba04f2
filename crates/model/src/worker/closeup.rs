//! A worker as someone who has its page open sees it: its terminal, and its share of the machine.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::WorkerId;

/// A worker's screen and its use of the machine, for someone who is watching it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closeup {
    /// Scrollback, then the screen.
    pub lines: Vec<Line>,
    pub usage: Option<Usage>,
}

/// Of a worker's process and all under it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Of one core. It takes two looks to know.
    pub cpu_percent: Option<u32>,
    pub memory_bytes: u64,
}

/// A line of a screen, as runs of text in one style.
pub type Line = Vec<(String, Style)>;

/// The foreground, the background and the effects of some text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style(pub Option<Colour>, pub Option<Colour>, pub Effects);

/// Red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Colour(pub u8, pub u8, pub u8);

/// A set of effects, such as bold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Effects(u8);

impl Effects {
    pub const BOLD: Self = Self(1);
    pub const DIM: Self = Self(2);
    pub const ITALIC: Self = Self(4);
    pub const UNDERLINE: Self = Self(8);
    pub const INVERSE: Self = Self(16);
    pub const STRUCK: Self = Self(32);

    pub fn set(&mut self, effect: Self, is_on: bool) {
        self.0 = if is_on { self.0 | effect.0 } else { self.0 & !effect.0 };
    }

    pub fn has(self, effect: Self) -> bool {
        self.0 & effect.0 != 0
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

/// What turns one closeup into the next: drop `scrolled` lines from the top, cut or pad to `length`, and replace some.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CloseupChange {
    pub worker: WorkerId,
    pub scrolled: usize,
    pub length: usize,
    pub lines: Vec<(usize, Line)>,
    pub usage: Option<Usage>,
}

impl CloseupChange {
    /// With no `before`, it replaces every line.
    pub fn between(worker: WorkerId, before: Option<&Closeup>, after: &Closeup) -> Self {
        /// This many lines alike at the top show how far a full scrollback has moved.
        const ANCHOR: usize = 8;
        let old = before.map_or(&[][..], |before| &before.lines);
        let anchor = &after.lines[..after.lines.len().min(ANCHOR)];
        let scrolled = (0..old.len()).find(|&start| old[start..].starts_with(anchor)).unwrap_or(0);
        let changed = after.lines.iter().enumerate().filter(|&(index, line)| old.get(scrolled + index) != Some(line));
        let lines = changed.map(|(index, line)| (index, line.clone())).collect();
        Self { worker, scrolled, length: after.lines.len(), lines, usage: after.usage }
    }

    pub fn apply(self, closeup: &mut Closeup) {
        closeup.lines.drain(..self.scrolled.min(closeup.lines.len()));
        closeup.lines.resize(self.length, Line::new());
        for (index, line) in self.lines {
            if let Some(place) = closeup.lines.get_mut(index) {
                *place = line;
            }
        }
        closeup.usage = self.usage;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(numbers: impl IntoIterator<Item = u32>) -> Closeup {
        Closeup { lines: numbers.into_iter().map(|n| vec![(n.to_string(), Style::default())]).collect(), usage: None }
    }

    #[test]
    fn only_new_lines_travel_and_they_rebuild_the_whole() {
        for (before, after, sent) in [
            (of(0..100), of(3..103), 3),
            (of(0..100), of(0..104), 4),
            (of(0..100), of(500..503), 3),
            (of(0..9), of([]), 0),
        ] {
            let change = CloseupChange::between("w".into(), Some(&before), &after);
            let mut shown = before;
            assert_eq!(change.lines.len(), sent);
            change.apply(&mut shown);
            assert_eq!(shown, after);
        }
    }
}
