//! The spellings of a model's id.

use forge_model::spend::runs_locally;

/// Where Bedrock serves a call, which the start of its id or the route before that says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Global,
    Regional,
    UsGov,
}

/// OpenRouter's ways to route a model, which leave its list price as it is.
const ROUTES: [&str; 6] = [":thinking", ":beta", ":nitro", ":floor", ":exacto", ":online"];
const BEDROCK_VERSIONS: [&str; 4] = ["-v1:0", "-v2:0", "-v1", "-v2"];
const BEDROCK_MAKERS: [&str; 2] = ["anthropic.", "openai."];

/// The one name that all spellings of a model come to: `claude-opus-4-1` for `us.anthropic.claude-opus-4-1-20250805-v1:0`.
pub fn listed_name(model: &str) -> String {
    let model = model.trim().to_ascii_lowercase();
    let (_, name) = split_region(&model);
    let name = name.split(['@', '[']).next().unwrap_or(name);
    let name = without_date(without_any(without_any(name, &ROUTES), &BEDROCK_VERSIONS));
    name.strip_prefix("claude-").map_or_else(|| name.into(), claude_name)
}

/// Whether the name is of one provider's copy of a model, as `ollama/qwen3` or `us.anthropic.claude-opus-4-1` is.
pub fn names_a_provider(model: &str) -> bool {
    model.contains('@') || split_region(model).1 != model
}

/// Whether the name is of a copy whose price does not follow from its maker's.
pub fn is_priced_apart(model: &str) -> bool {
    runs_locally(model) || model.starts_with("azure/us-gov/")
}

/// The name under which a price file's entry is kept.
pub fn entry_name(model: &str) -> String {
    let exact = model.trim().to_ascii_lowercase();
    if is_priced_apart(&exact) { exact } else { listed_name(model) }
}

pub fn reach(model: &str) -> Reach {
    let model = model.to_ascii_lowercase();
    // As in `bedrock/us-gov-west-1/…`, or in an ARN.
    let is_in_govcloud = model.split(['/', ':']).any(|part| part.starts_with("us-gov-"));
    match split_region(&model).0 {
        _ if is_in_govcloud => Reach::UsGov,
        "us-gov." => Reach::UsGov,
        "" if model.contains("bedrock_mantle/") || model.contains("bedrock/mantle/") => Reach::Regional,
        "" | "global." => Reach::Global,
        _ => Reach::Regional,
    }
}

/// It also drops any provider's prefix, which ends in a slash.
fn split_region(model: &str) -> (&str, &str) {
    let name = model.rsplit('/').next().unwrap_or(model);
    BEDROCK_MAKERS.iter().find_map(|maker| name.split_once(maker)).unwrap_or(("", name))
}

fn without_any<'a>(name: &'a str, endings: &[&str]) -> &'a str {
    endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

fn without_date(name: &str) -> &str {
    let without = |date_form: &str| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(date_form.len())?)?;
        end.bytes()
            .zip(date_form.bytes())
            .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
            .then_some(stem)
    };
    without("-00000000").or_else(|| without("-0000-00-00")).unwrap_or(name)
}

/// Others write Claude's version with a dot, or before the family, as in `claude-4.5-sonnet`.
fn claude_name(rest: &str) -> String {
    let mut words: Vec<&str> = rest.split(['-', '.']).collect();
    if let Some(family) = words.iter().position(|word| word.starts_with(char::is_alphabetic)) {
        words[..=family].rotate_right(1);
    }
    format!("claude-{}", words.join("-"))
}
