//! The random letters after the number of a subtask, decision or question, as in `bd-k3f8xq.2mtrz`.
//!
//! Two branches would give the same next number to different things, so the number alone cannot be the id.

use crate::ids::TaskId;

/// With no vowels, a mark spells nothing.
pub const LETTERS: &str = "bcdfghjkmnpqrstvwxz";
pub const LENGTH: usize = 4;

/// A part of an id, such as `2mtrz` or `d1mtrz`, without its mark.
pub fn unmarked(part: &str) -> &str {
    let Some((number, mark)) = part.len().checked_sub(LENGTH).and_then(|end| part.split_at_checked(end)) else {
        return part;
    };
    let is_marked = number.ends_with(|c: char| c.is_ascii_digit()) && mark.chars().all(|c| LETTERS.contains(c));
    if is_marked { number } else { part }
}

impl TaskId {
    /// Whether `typed` is this id, with any of its marks left out.
    pub fn is_typed_as(&self, typed: &str) -> bool {
        let mut own = self.as_str().split(['.', '-']);
        let mut given = typed.split(['.', '-']);
        own.all(|part| given.next().is_some_and(|given| given == part || given == unmarked(part)))
            && given.next().is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_may_be_left_out_and_nothing_else() {
        let id = TaskId::from("bd-a3f8.2mtrz-d1kxqv");
        for typed in ["bd-a3f8.2mtrz-d1kxqv", "bd-a3f8.2-d1", "bd-a3f8.2mtrz-d1"] {
            assert!(id.is_typed_as(typed), "{typed}");
        }
        for typed in ["bd-a3f8.2", "bd-a3f8.2mt-d1", "bd-a3.2-d1", "bd-a3f8.2-d1-d1", ""] {
            assert!(!id.is_typed_as(typed), "{typed}");
        }
    }
}
