//! Feeds a parser damaged copies of good input. The damage is seeded, so a failure repeats.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// `FORGE_FUZZ_ROUNDS` asks for a longer run.
const USUAL_ROUNDS: u64 = 2_000;
/// Each replaces a number, or goes anywhere.
const NUMBERS: [&str; 12] = [
    "0",
    "-1",
    "99",
    "255",
    "9999",
    "4294967295",
    "999999999999",
    "9223372036854775807",
    "18446744073709551615",
    "1e308",
    "253402207200",
    "99999999999999999999999",
];
/// Each replaces a JSON string, or goes anywhere.
const VALUES: [&str; 12] = [
    "null",
    "true",
    "[]",
    "{}",
    "[[{}]]",
    "\"\"",
    "\" \"",
    "\"é\"",
    "\"\\ud800\"",
    "\"9999-12-30T22:00:00Z\"",
    "\"-009999-01-02T01:59:59Z\"",
    "1e308",
];
const SPLINTERS: [&str; 22] = [
    "\n",
    "\r",
    "\t",
    "\0",
    " ",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    ",",
    ";",
    "é",
    "İ",
    "\u{a0}",
    "❯",
    "🦀",
    "\u{feff}",
    "\x1b[",
    "\x1b[38;5;",
    "\x1b]8;;",
];

/// Fails if `parse` panics on any of the copies, and prints that copy.
#[track_caller]
pub fn fuzz(good: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8])) {
    let rounds = std::env::var("FORGE_FUZZ_ROUNDS").map_or(USUAL_ROUNDS, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut random = Rng::with_seed(round);
        let mut input = random.choice(good).unwrap().as_ref().to_vec();
        for _ in 0..random.usize(1..5) {
            let donor = random.choice(good).unwrap().as_ref();
            damage(&mut input, donor, &mut random);
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        assert!(outcome.is_ok(), "round {round} failed on {:?}", String::from_utf8_lossy(&input));
    }
}

#[track_caller]
pub fn fuzz_text(good: &[impl AsRef<[u8]>], mut parse: impl FnMut(&str)) {
    fuzz(good, |bytes| parse(&String::from_utf8_lossy(bytes)));
}

/// The lines of every `.jsonl` file under a folder of the samples.
pub fn sample_lines(folder: &str) -> Vec<String> {
    let mut unseen = vec![crate::sample(folder)];
    let mut lines = Vec::new();
    while let Some(path) = unseen.pop() {
        unseen.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            lines.extend(std::fs::read_to_string(path).unwrap().lines().map(String::from));
        }
    }
    lines.sort();
    lines
}

fn damage(input: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let at = random.usize(..=input.len());
    let next =
        |from: usize, is_it: fn(u8) -> bool| (from..input.len()).find(|&at| is_it(input[at])).unwrap_or(input.len());
    let (replaced, with): (_, &[u8]) = match random.u8(..10) {
        0..=2 => {
            let start = next(at, |byte| byte.is_ascii_digit());
            (start..next(start, |byte| !byte.is_ascii_digit()), random.choice(NUMBERS).unwrap().as_bytes())
        }
        3..=4 => {
            let start = input[at..].windows(2).position(|pair| pair == b":\"").map_or(at, |found| at + found + 1);
            (
                start..input.len().min(next(start + 1, |byte| byte == b'"') + 1),
                random.choice(VALUES).unwrap().as_bytes(),
            )
        }
        5..=6 => (at..at, random.choice(SPLINTERS).unwrap().as_bytes()),
        7 => (at..input.len().min(at + random.usize(1..200)), &[]),
        8 => (at..input.len(), &donor[random.usize(..=donor.len())..]),
        _ => (at..input.len().min(at + 1), &[random.u8(..)]),
    };
    input.splice(replaced, with.iter().copied());
}
