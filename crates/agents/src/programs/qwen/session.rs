//! The file that each running Qwen Code keeps. It names the conversation, and says nothing of the state.

use forge_model::lenient::Scalar;
use forge_model::worker::SelfReport;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Session {
    session_id: Scalar,
}

/// `None` if the text is not a whole file, as while it is being rewritten.
pub fn report(text: &str) -> Option<SelfReport> {
    let session: Session = serde_json::from_str(text).ok()?;
    let conversation = session.session_id.into_text().map(Into::into);
    Some(SelfReport {
        conversation,
        state: None,
        waiting_for: None,
        is_in_a_turn: false,
        has_a_background_job: false,
        since: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_the_conversation_and_leaves_the_state_to_the_screen() {
        let report = report(r#"{"schemaVersion": 1, "pid": 69, "sessionId": "s1", "kind": "tui"}"#).unwrap();
        assert_eq!((report.conversation, report.state), (Some("s1".into()), None));
    }
}
