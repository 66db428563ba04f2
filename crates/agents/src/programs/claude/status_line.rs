//! Claude Code's status line: what its command is told, and the setting that names that command.

use std::path::Path;

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::worker::Agent;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

pub const AGENT: Agent = Agent::ClaudeCode;
/// In an account's home.
pub const SETTINGS_FILE: &str = "settings.json";
const KEY: &str = "statusLine";

/// Values stay as they were written.
type Object = IndexMap<String, Box<RawValue>>;

/// What a status line's input says of usage.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub context_percent: Option<u8>,
    pub windows: Vec<Window>,
}

/// How much of one of an account's windows is used.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub minutes: u32,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

#[derive(Deserialize)]
struct Input {
    context_window: Use,
    rate_limits: Option<Limits>,
}

#[derive(Deserialize)]
struct Limits {
    five_hour: Option<Use>,
    seven_day: Option<Use>,
}

#[derive(Deserialize)]
struct Use {
    used_percentage: Option<f64>,
    resets_at: Option<f64>,
}

/// `None` for the input of any other hook.
pub fn read(input: &[u8]) -> Option<Status> {
    let Input { context_window, rate_limits } = serde_json::from_slice(input).ok()?;
    let window = |(minutes, used): (u32, Option<Use>)| {
        let Use { used_percentage, resets_at } = used?;
        let resets_at = Timestamp::from_second(resets_at? as i64).ok()?;
        Some(Window { minutes, used_percent: used_percentage?.max(0.0), resets_at })
    };
    let limits = rate_limits.into_iter().flat_map(|all| [(5 * 60, all.five_hour), (7 * 24 * 60, all.seven_day)]);
    Some(Status {
        context_percent: context_window.used_percentage.map(|percent| percent.clamp(0.0, 100.0).round() as u8),
        windows: limits.filter_map(window).collect(),
    })
}

/// The account's home that a transcript is in.
pub fn home_of(transcript: &Path) -> Option<&Path> {
    transcript.ancestors().nth(3)
}

fn parse(settings: &str) -> Result<Object, Refusal> {
    if settings.trim().is_empty() {
        return Ok(Object::new());
    }
    serde_json::from_str(settings).or_else(|cause| refuse!("it is not a JSON object ({cause})"))
}

fn line_in(settings: &Object) -> Result<Object, Refusal> {
    let line = settings.get(KEY).map_or(Ok(None), |line| serde_json::from_str(line.get()));
    line.map(Option::unwrap_or_default).or_else(|_| refuse!("its {KEY} is not an object"))
}

/// The status line's command in a file of settings.
pub fn command_in(settings: &str) -> Result<Option<String>, Refusal> {
    let line = line_in(&parse(settings)?)?;
    Ok(line.get("command").and_then(|command| serde_json::from_str(command.get()).ok()))
}

/// The settings with this command for the status line, or with no status line. All else stays, in its order.
pub fn with_command(settings: &str, command: Option<&str>) -> Result<String, Refusal> {
    let mut all = parse(settings)?;
    let mut line = line_in(&all)?;
    match command {
        Some(command) => {
            for (key, value) in [("type", "command"), ("command", command)] {
                line.insert(key.into(), to_raw_value(value).map_err(Refusal::new)?);
            }
            all.insert(KEY.into(), to_raw_value(&line).map_err(Refusal::new)?);
        }
        None => drop(all.shift_remove(KEY)),
    }
    Ok(serde_json::to_string_pretty(&all).map_err(Refusal::new)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_lines_input_has_a_status() {
        assert_eq!(read(br#"{"session_id": "s", "hook_event_name": "SessionStart"}"#), None);
        assert_eq!(read(br#"{"context_window": {"used_percentage": null}}"#), Some(Status::default()));
        let input = br#"{"context_window": {"used_percentage": 41.6},
            "rate_limits": {"seven_day": {"used_percentage": 12.5, "resets_at": 1800000000}}}"#;
        let week =
            Window { minutes: 10_080, used_percent: 12.5, resets_at: Timestamp::from_second(1_800_000_000).unwrap() };
        assert_eq!(read(input), Some(Status { context_percent: Some(42), windows: vec![week] }));
    }

    #[test]
    fn the_rest_of_the_settings_stays_as_it_was_written() {
        let before = "{\n  \"z\": {\n    \"big\": 1e400\n  },\n  \"a\": [1,  2]\n}\n";
        let after = with_command(before, Some("forge hook")).unwrap();
        assert_eq!(command_in(&after).unwrap().unwrap(), "forge hook");
        assert_eq!(with_command(&after, None).unwrap(), before);
        let padded = with_command(r#"{"statusLine": {"padding": 2, "command": "mine"}}"#, Some("ours")).unwrap();
        assert!(padded.contains(r#"{"padding":2,"command":"ours","type":"command"}"#), "{padded}");
        assert!(with_command("{// mine\n}", Some("ours")).is_err());
    }
}
