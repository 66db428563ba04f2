//! Turns text into the words that the index holds.
//!
//! The index keeps which words a piece of a log has, and not their order, which makes it small and quick to build.
//! So that `cart.rs` still differs from `cart` and `rs` apart, two parts with no space between are also one word.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::RandomState;

/// In bytes. Of a longer part only the start is kept, since most are hashes or encodings.
const LONGEST_PART: usize = 40;
/// A shorter word is looked for whole, and not as a start.
const SHORTEST_START: usize = 3;
/// It starts each pair and is in no part. Without it, a search for a common word would also go through all the pairs that start so.
const PAIR: char = '¦';

/// These scripts have no spaces, so each sign is a part.
fn stands_alone(c: char) -> bool {
    // Thai and Lao, Burmese, Khmer, and Chinese and Japanese.
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}')
}

/// Gives each part in lower case, and whether it is joined to the one before.
fn each_part(text: &str, mut take: impl FnMut(&str, bool)) {
    let mut part = String::new();
    let mut is_joined = false;
    for c in text.chars().chain([' ']) {
        if c.is_ascii_alphanumeric() {
            part.push(c.to_ascii_lowercase());
            continue;
        }
        if !c.is_ascii() && c.is_alphanumeric() && !stands_alone(c) {
            part.extend(c.to_lowercase());
            continue;
        }
        if !part.is_empty() {
            take(&part[..part.floor_char_boundary(LONGEST_PART)], is_joined);
            is_joined = true;
            part.clear();
        }
        if c.is_whitespace() {
            is_joined = false;
        } else if stands_alone(c) && c.is_alphanumeric() {
            take(c.encode_utf8(&mut [0; 4]), is_joined);
            is_joined = true;
        }
    }
}

/// The distinct words of some texts.
#[derive(Debug, Default)]
pub struct Tokens {
    /// Each ends in a space.
    text: String,
    /// Their hashes, which spare an allocation for each word.
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Tokens {
    pub fn add(&mut self, text: &str) {
        let mut pair = String::new();
        each_part(text, |part, is_joined| {
            if is_joined {
                pair.push_str(part);
                self.insert(&pair);
            }
            self.insert(part);
            pair.clear();
            pair.push(PAIR);
            pair.push_str(part);
        });
    }

    fn insert(&mut self, word: &str) {
        if self.seen.insert(self.hasher.hash_one(word)) {
            self.text.extend([word, " "]);
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

/// FTS5's expression for one word of a search. It has only letters, digits and its own quotes, so nobody's text is syntax.
pub fn expression(word: &str) -> Option<String> {
    let mut parts = Vec::new();
    each_part(word, |part, _| parts.push(part.to_owned()));
    match &parts[..] {
        [] => None,
        [only] if only.chars().count() >= SHORTEST_START => Some(format!("\"{only}\"*")),
        [only] => Some(format!("\"{only}\"")),
        _ => Some(
            parts.windows(2).map(|pair| format!("\"{PAIR}{}\"", pair.concat())).collect::<Vec<_>>().join(" AND ") + "*",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_parts_are_words_apart_and_together() {
        let mut tokens = Tokens::default();
        tokens.add("See src/Cart.rs, see 合計");
        let text = tokens.into_text();
        let mut words: Vec<&str> = text.split_whitespace().collect();
        words.sort_unstable();
        assert_eq!(words, ["cart", "rs", "see", "src", "¦cartrs", "¦srccart", "¦合計", "合", "計"]);
    }

    #[test]
    fn a_search_is_never_syntax() {
        let expressions = ["Total", "NEAR(\"a\",b*", "or", "*^\""].map(expression);
        assert_eq!(
            expressions.each_ref().map(Option::as_deref),
            [Some(r#""total"*"#), Some(r#""¦neara" AND "¦ab"*"#), Some(r#""or""#), None]
        );
    }
}
