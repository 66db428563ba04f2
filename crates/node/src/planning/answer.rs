//! Finds the proposal in what a planner said. Agents put prose and code fences around it, and drafts before it.

use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::planning::{Enrichment, Proposal, Subject};
use forge_model::refuse;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

const CAUSE_LENGTH: usize = 300;

/// A planner that fills a task in may answer as it does for a goal.
#[derive(Deserialize)]
struct Wrapped {
    #[serde(alias = "task")]
    epic: Enrichment,
}

/// The last one in `text`, if it keeps the rules.
pub fn proposal_in(text: &str, subject: &Subject) -> Result<Proposal, Refusal> {
    let proposal = match subject {
        Subject::Goal(_) => Proposal::Breakdown(parse(last_object(text, ["epic", "tasks"])?)?),
        Subject::Task(_) => {
            let object = last_object(text, ["description", "acceptance_criteria"])?;
            let unwrapped = |cause| parse(object).map(|Wrapped { epic }| epic).map_err(|_| cause);
            Proposal::Enrichment(parse(object).or_else(unwrapped)?)
        }
    };
    proposal.check()?;
    Ok(proposal)
}

/// As a planner would answer with it.
pub fn written(proposal: &Proposal) -> String {
    let text = match proposal {
        Proposal::Breakdown(breakdown) => serde_json::to_string_pretty(breakdown),
        Proposal::Enrichment(enrichment) => serde_json::to_string_pretty(enrichment),
    };
    // Strings and lists always can be.
    text.unwrap_or_default()
}

fn parse<T: DeserializeOwned>(start: &str) -> Result<T, Refusal> {
    T::deserialize(&mut Deserializer::from_str(start))
        .or_else(|cause| refuse!("The JSON is not as it should be: {}", shorten(&cause.to_string(), CAUSE_LENGTH)))
}

/// The text from the start of the last object that names one of these fields. A broken one counts too, so that an
/// answer which was cut short is not replaced by a draft before it.
fn last_object<'a>(text: &'a str, fields: [&str; 2]) -> Result<&'a str, Refusal> {
    let names = fields.map(|field| format!("\"{field}\""));
    let mut last = None;
    let mut rest = text;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let (object, after) = rest.split_at(object_length(rest));
        if names.iter().any(|name| object.contains(name)) {
            last = Some(rest);
        }
        rest = after;
    }
    last.ok_or_else(|| Refusal::new(format_args!("There is no JSON object with {} and {}", names[0], names[1])))
}

/// How much of `text`, which starts with a brace, reads as JSON.
fn object_length(text: &str) -> usize {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let Some(Err(error)) = values.next() else { return values.byte_offset().max(1) };
    let earlier_lines: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    // The character at fault may start the next object.
    text.floor_char_boundary(earlier_lines + error.column().saturating_sub(1)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(title: &str) -> String {
        format!(
            r#"{{"tasks": [{{"key": "a", "title": "{{A}}", "description": "```\n}}\n```"}}],
                "epic": {{"title": "{title}", "description": "é", "acceptance_criteria": ["C"]}}}}"#
        )
    }

    fn title_in(text: &str) -> String {
        match proposal_in(text, &Subject::Goal(String::new())) {
            Ok(Proposal::Breakdown(breakdown)) => breakdown.epic.title,
            other => other.unwrap_err().to_string(),
        }
    }

    #[test]
    fn the_last_plan_counts_whatever_is_around_it() {
        let last = plan("Last");
        let answers = [
            last.clone(),
            format!(
                "I read `fn main() {{` and {{\"a\": 1}}.\r\n```json\r\n{last}\r\n```\r\nTell me {{more}}, or {{\"b\": 2}}."
            ),
            format!("A draft: {}\nBetter:{{{last}", plan("Draft")),
            format!("{{\"epic\": {{…}}, \"tasks\": [é\n{last}"),
        ];
        for answer in answers {
            assert_eq!(title_in(&answer), "Last", "{answer}");
        }
    }

    #[test]
    fn a_bad_answer_says_what_is_wrong() {
        let whole = plan("E");
        let cases = [
            ("I cannot.".into(), r#"There is no JSON object with "epic" and "tasks""#),
            (format!("{whole}\n{}", &whole[..40]), "EOF while parsing"),
            (whole.replace(r#""key""#, r#""after": ["b"], "key""#), "unknown field `after`"),
            (whole.replace(r#"["C"]"#, "[]"), "The epic has no acceptance criteria"),
        ];
        for (answer, expected) in cases {
            assert!(title_in(&answer).contains(expected), "{}", title_in(&answer));
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        let task = Subject::Task("a".into());
        let proposal = proposal_in(&plan("E"), &task).unwrap();
        assert_eq!(proposal_in(&written(&proposal), &task), Ok(proposal));
    }

    #[test]
    fn a_flood_of_braces_is_read_in_one_pass() {
        assert!(title_in(&"{".repeat(200_000)).starts_with("There is no JSON"));
        assert!(title_in(&"{\"a\":".repeat(200_000)).starts_with("There is no JSON"));
    }
}
