//! New ids. Each has a random part, so that two branches do not make the same one.

use forge_model::task::marks;

const DIGITS: &str = "0123456789";
/// 29 to this power is 600 million.
const HASH_LENGTH: usize = 6;

fn random(alphabet: &str, length: usize) -> String {
    (0..length).filter_map(|_| fastrand::choice(alphabet.as_bytes())).map(|&byte| char::from(byte)).collect()
}

/// For a card with no parent, as `bd-k3f8xq`.
pub(super) fn hashed(prefix: &str) -> String {
    format!("{prefix}-{}", random(&[DIGITS, marks::LETTERS].concat(), HASH_LENGTH))
}

/// `stem`, then the number after the highest that `taken` has there, then a mark.
pub(super) fn numbered<'a>(stem: &str, taken: impl Iterator<Item = &'a str>) -> String {
    let numbers = taken.filter_map(|id| marks::unmarked(id.strip_prefix(stem)?).parse::<u32>().ok());
    let next = u64::from(numbers.max().unwrap_or(0)) + 1;
    format!("{stem}{next}{}", random(marks::LETTERS, marks::LENGTH))
}
