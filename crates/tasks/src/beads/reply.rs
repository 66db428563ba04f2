//! What br and bd print.

use forge_host::files;
use forge_host::process::Output;
use forge_model::format::shorten;
use forge_model::lenient::Scalar;
use forge_model::task::Task;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::record::{Dialect, Record};

const REASON_LENGTH: usize = 500;

/// An issue as `show` or `create` prints it.
#[derive(Debug)]
pub struct Shown {
    pub task: Task,
    /// bd leaves out the comments themselves.
    pub comments: usize,
    /// bd also leaves out each edge whose target is not one of its issues, but counts it.
    pub edges: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras<'a> {
    /// With `BD_JSON_ENVELOPE` set, all else is in here.
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    /// Why each bead of an update failed. `error` then only counts them.
    #[serde(borrow)]
    failed: Vec<&'a RawValue>,
    message: Scalar,
    comment_count: Scalar,
    dependency_count: Scalar,
}

fn extras(raw: &RawValue) -> Extras<'_> {
    raw.get().starts_with('{').then(|| serde_json::from_str(raw.get()).ok()).flatten().unwrap_or_default()
}

/// The first JSON value that starts a line. Notices can come before and after it.
fn payload(text: &str) -> Option<&RawValue> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    let value = |start: usize| serde_json::Deserializer::from_str(&text[start..]).into_iter::<&RawValue>().next()?.ok();
    let raw = starts.filter(|&start| text[start..].starts_with(['{', '['])).take(8).find_map(value)?;
    Some(extras(raw).data.unwrap_or(raw))
}

/// The issue in a reply, which is one alone or the first of a list.
pub fn issue(output: &Output) -> Option<Shown> {
    let text = files::decode(output.stdout.clone());
    let raw = payload(&text)?;
    let raw = serde_json::from_str::<Vec<&RawValue>>(raw.get()).map_or(Some(raw), |listed| listed.first().copied())?;
    let task = serde_json::from_str::<Record<'_>>(raw.get()).ok()?.into_task(Dialect::Beads, &mut |_| {})?;
    let extras = extras(raw);
    let comments = task.comments.len().max(extras.comment_count.whole().unwrap_or(0) as usize);
    Some(Shown { task, comments, edges: extras.dependency_count.whole() })
}

/// A reply that is not an issue.
pub fn other<T: DeserializeOwned>(output: &Output) -> Option<T> {
    serde_json::from_str(payload(&files::decode(output.stdout.clone()))?.get()).ok()
}

/// The tracker's own reason for failing.
pub fn reason(output: &Output) -> String {
    let stated = |text: &str| {
        let reply = extras(payload(text)?);
        let error = reply.failed.first().and_then(|failure| extras(failure).error).or(reply.error)?;
        serde_json::from_str::<String>(error.get()).ok().or_else(|| extras(error).message.into_text())
    };
    let reason = stated(&output.stderr).or_else(|| stated(&files::decode(output.stdout.clone())));
    let reason = reason.unwrap_or_else(|| output.complaint());
    // FORGE never forces, so that advice would only mislead.
    let reason = reason.trim_start_matches("Error: ").replace(" (use --force to override)", "");
    shorten(reason.trim().trim_end_matches('.'), REASON_LENGTH)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use serde_json::Value;

    use super::*;

    fn output(stdout: &str, stderr: &str) -> Output {
        Output { status: ExitStatus::from_raw(256), stdout: stdout.into(), stderr: stderr.into() }
    }

    #[test]
    fn brs_recorded_replies_are_understood() {
        let recording = forge_testkit::sample("beads/br-replies.jsonl");
        let recording = std::fs::read_to_string(recording).unwrap();
        let runs: Vec<Value> = recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let reply = |run: &Value| output(run["stdout"].as_str().unwrap(), run["stderr"].as_str().unwrap());
        assert_eq!(issue(&reply(&runs[1])).unwrap().task.title, "--force");
        assert_eq!(reason(&reply(&runs[3])), "Cycle detected in dependencies: shop-pcs -> shop-2ny");
        assert!(issue(&reply(&runs[4])).is_none());
    }

    #[test]
    fn a_failed_update_gives_its_own_reason_and_not_the_count() {
        let said = r#"{"error":"1 of 1 issues failed to update","failed":[{"id":"a","error":"held by alpha"}]}"#;
        assert_eq!(reason(&output("", said)), "held by alpha");
    }

    #[test]
    fn an_envelope_and_notices_are_looked_through() {
        let text = "[warn] old hooks\n{\"schema_version\":1,\"data\":[{\"id\":\"a\",\"comment_count\":2}]}\nTip: relax";
        let shown = issue(&output(text, "")).unwrap();
        assert_eq!((shown.task.id.as_str(), shown.comments), ("a", 2));
        assert_eq!(reason(&output(r#"{"data":{"error":"no such type"}}"#, "Warning: hooks")), "no such type");
    }
}
