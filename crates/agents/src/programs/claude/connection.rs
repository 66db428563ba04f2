//! The part of Claude Code's `settings.json` that says how it reaches its model: through a gateway, a cloud or a proxy.

use std::collections::BTreeMap;

use forge_model::lenient::Scalar;
use serde::{Deserialize, Serialize};

use crate::invocation::parse_json;

/// Each of these sends Claude Code's requests to a cloud's API in place of Anthropic's.
pub const CLOUD_SWITCHES: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

/// It holds keys, so it does not print itself. As JSON it is a settings file without the variables.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Connection {
    #[serde(skip_serializing)]
    env: BTreeMap<String, Scalar>,
    #[serde(skip_serializing)]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    api_key_helper: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aws_auth_refresh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aws_credential_export: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gcp_auth_refresh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proxy_auth_helper: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    model_overrides: BTreeMap<String, String>,
}

impl Connection {
    /// The user's own settings, in Claude Code's home.
    pub const FILE: &str = "settings.json";

    /// Claude Code too ignores a file that it cannot read.
    pub fn from_settings(json: &str) -> Self {
        parse_json(json).unwrap_or_default()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let text = |value: &Scalar| match value {
            Scalar::Text(text) => Some(text.clone()),
            Scalar::Number(number) => Some(number.to_string()),
            Scalar::Bool(is_on) => Some(is_on.to_string()),
            _ => None,
        };
        self.env.iter().filter_map(move |(name, value)| Some((name.as_str(), text(value)?)))
    }

    pub fn is_rerouted(&self) -> bool {
        let reroutes = |name: &str| name == "ANTHROPIC_BASE_URL" || CLOUD_SWITCHES.contains(&name);
        self.variables().any(|(name, value)| reroutes(name) && !["", "0", "false"].contains(&value.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_way_to_the_model_is_taken_and_no_variable_is_written_out() {
        let connection = Connection::from_settings(
            r#"{"env": {"ANTHROPIC_BASE_URL": "http://gateway", "API_TIMEOUT_MS": 3000000, "ANTHROPIC_API_KEY": ""},
                "apiKeyHelper": "key", "hooks": {"Stop": []}, "permissions": {"allow": ["Bash"]}}"#,
        );
        let variables: Vec<String> = connection.variables().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(variables, ["ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=http://gateway", "API_TIMEOUT_MS=3000000"]);
        assert_eq!(serde_json::to_string(&connection).unwrap(), r#"{"apiKeyHelper":"key"}"#);
        assert!(connection.is_rerouted() && !Connection::from_settings("{").is_rerouted());
    }
}
