//! Rules in gitleaks's format. A pattern is compiled only when a text has one of its rule's keywords.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

/// The default rules of gitleaks 8.30.1, unchanged, and FORGE's own.
pub static RULE_SETS: LazyLock<[RuleSet; 2]> = LazyLock::new(|| {
    let files = [include_str!("../rules/gitleaks.toml"), include_str!("../rules/forge.toml")];
    files.map(|text| toml::from_str(text).expect("the tests read both files"))
});

/// It takes any random text that follows a word such as `key`.
const GUESSING_RULE: &str = "generic-api-key";
/// How many rules take in the rest of a name before their keyword. It makes a search many times slower, and no text match that would not without it.
const LEAD_IN: &str = r"[\w.-]{0,50}?";

#[derive(Deserialize)]
pub struct RuleSet {
    #[serde(default)]
    allowlist: Allowlist,
    rules: Vec<Rule>,
    /// Finds all the rules' keywords in one pass. It comes with the place of each keyword's rule.
    #[serde(skip)]
    keywords: OnceLock<(AhoCorasick, Vec<usize>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: String,
    /// With none, the path alone marks the whole file.
    regex: Option<Pattern>,
    path: Option<Pattern>,
    secret_group: Option<usize>,
    /// In bits for each byte. A secret must have more.
    entropy: Option<f64>,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(default)]
    allowlists: Vec<Allowlist>,
}

/// What only looks like a secret.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowlist {
    condition: Condition,
    paths: Vec<Pattern>,
    regex_target: Target,
    regexes: Vec<Pattern>,
    stopwords: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Condition {
    #[default]
    Or,
    And,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Target {
    #[default]
    Secret,
    Match,
    Line,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
    /// For one that has a [`LEAD_IN`], the same without that.
    #[serde(skip)]
    quick: OnceLock<Option<Regex>>,
}

/// One match of a rule's pattern.
#[derive(Clone)]
struct Suspect<'a> {
    path: &'a str,
    text: &'a str,
    matched: Range<usize>,
    secret: Range<usize>,
}

impl RuleSet {
    /// Those that have no keywords, or one that is in the text.
    fn rules_for(&self, text: &str) -> impl Iterator<Item = &Rule> {
        let (keywords, owners) = self.keywords.get_or_init(|| {
            let all = self
                .rules
                .iter()
                .enumerate()
                .flat_map(|(place, rule)| rule.keywords.iter().map(move |word| (word, place)));
            let (words, owners): (Vec<&String>, Vec<usize>) = all.unzip();
            let mut builder = AhoCorasick::builder();
            builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
            (builder.build(words).expect("the tests use every rule"), owners)
        });
        let mut has_keyword = vec![false; self.rules.len()];
        for found in keywords.find_overlapping_iter(text) {
            has_keyword[owners[found.pattern().as_usize()]] = true;
        }
        self.rules
            .iter()
            .zip(has_keyword)
            .filter(|(rule, has_keyword)| *has_keyword || rule.keywords.is_empty())
            .map(|(rule, _)| rule)
    }

    /// Each secret's rule and place.
    pub fn find(&self, path: &str, text: &str) -> Vec<(&str, Range<usize>)> {
        // Gitleaks skips lock files, vendored code and binaries, which are full of random text. A token's prefix still tells.
        let is_noisy =
            LazyCell::new(|| text.contains('\0') || self.allowlist.paths.iter().any(|pattern| pattern.matches(path)));
        let mut found = Vec::new();
        for rule in self.rules_for(text).filter(|rule| rule.path.as_ref().is_none_or(|pattern| pattern.matches(path))) {
            let Some(pattern) = &rule.regex else {
                found.push((rule.id.as_str(), 0..text.len()));
                continue;
            };
            if (rule.id == GUESSING_RULE && *is_noisy) || pattern.rules_out(text) {
                continue;
            }
            for groups in pattern.regex().captures_iter(text.as_bytes()) {
                let suspect = rule.suspect(path, text, &groups);
                let secret = suspect.part(&Target::Secret).to_ascii_lowercase();
                let has_prefix = rule.keywords.iter().any(|word| secret.starts_with(word));
                let is_excused = self.allowlist.excuses(&Suspect { path: "", ..suspect.clone() });
                if rule.confirms(&suspect) && !is_excused && (has_prefix || !*is_noisy) {
                    found.push((rule.id.as_str(), suspect.secret));
                }
            }
        }
        found
    }
}

impl Rule {
    fn suspect<'a>(&self, path: &'a str, text: &'a str, groups: &Captures<'_>) -> Suspect<'a> {
        let whole = groups.get_match();
        let secret = match self.secret_group {
            Some(number) => groups.get(number),
            None => groups.iter().skip(1).flatten().find(|group| !group.is_empty()),
        };
        // The patterns match bytes, so one can end inside a character.
        let widen = |range: Range<usize>| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        Suspect { path, text, matched: widen(whole.range()), secret: widen(secret.unwrap_or(whole).range()) }
    }

    fn confirms(&self, suspect: &Suspect<'_>) -> bool {
        let is_random = self.entropy.is_none_or(|least| entropy(suspect.part(&Target::Secret)) > least);
        is_random && !self.allowlists.iter().any(|list| list.excuses(suspect))
    }
}

impl Allowlist {
    fn excuses(&self, suspect: &Suspect<'_>) -> bool {
        let secret = suspect.part(&Target::Secret).to_ascii_lowercase();
        let target = suspect.part(&self.regex_target);
        let by_path = self.paths.iter().any(|pattern| pattern.matches(suspect.path));
        let by_pattern = self.regexes.iter().any(|pattern| pattern.matches(target));
        let by_word = self.stopwords.iter().any(|word| secret.contains(word));
        match self.condition {
            Condition::Or => by_path || by_pattern || by_word,
            Condition::And => {
                (by_path || self.paths.is_empty())
                    && (by_pattern || self.regexes.is_empty())
                    && (by_word || self.stopwords.is_empty())
            }
        }
    }
}

impl Suspect<'_> {
    fn part(&self, target: &Target) -> &str {
        match target {
            Target::Secret => &self.text[self.secret.clone()],
            Target::Match => &self.text[self.matched.clone()],
            Target::Line => {
                let start = self.text[..self.secret.start].rfind('\n').map_or(0, |end| end + 1);
                self.text[start..].lines().next().unwrap_or_default()
            }
        }
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    fn rules_out(&self, text: &str) -> bool {
        let without_lead_in = || self.source.contains(LEAD_IN).then(|| compile(&self.source.replace(LEAD_IN, "")));
        self.quick.get_or_init(without_lead_in).as_ref().is_some_and(|quick| !quick.is_match(text.as_bytes()))
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&self.source))
    }
}

/// Go's classes are ASCII, and it takes a brace that starts no count as itself.
fn compile(source: &str) -> Regex {
    static BRACE: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"\\.|\{\d|\{").expect("it is a literal"));
    let escaped = |found: &regex::Captures<'_>| if &found[0] == "{" { r"\{".into() } else { found[0].to_owned() };
    RegexBuilder::new(&BRACE.replace_all(source, escaped))
        .unicode(false)
        .build()
        .expect("the tests compile every pattern")
}

/// Shannon's, in bits for each byte.
fn entropy(text: &str) -> f64 {
    let mut counts = [0_u32; 256];
    for byte in text.bytes() {
        counts[usize::from(byte)] += 1;
    }
    let shares = counts.into_iter().filter(|&count| count > 0).map(|count| f64::from(count) / text.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_every_keyword_is_in_lower_case() {
        let rules = || RULE_SETS.iter().flat_map(|set| &set.rules);
        let lists = RULE_SETS.iter().map(|set| &set.allowlist).chain(rules().flat_map(|rule| &rule.allowlists));
        let of_lists = lists.flat_map(|list| list.paths.iter().chain(&list.regexes));
        let of_rules = rules().flat_map(|rule| rule.regex.iter().chain(&rule.path));
        let compiled: Vec<&Regex> = of_rules.chain(of_lists).map(Pattern::regex).collect();
        assert!(compiled.len() > 250);
        for source in rules().filter_map(|rule| Some(&rule.regex.as_ref()?.source)) {
            let rest = ["(?i)", LEAD_IN, "(?i:", LEAD_IN].into_iter().fold(source.as_str(), str::trim_start_matches);
            assert!(!rest.contains(LEAD_IN), "{source}");
        }
        assert!(rules().flat_map(|rule| &rule.keywords).all(|word| *word == word.to_ascii_lowercase()));
    }
}
