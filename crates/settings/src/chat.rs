//! Who answers in chat. No key is among these settings, only the name of the variable that holds one.

use forge_model::chat::ProviderKind;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::alerts::Address;
use crate::values::{Parsed, Problem, Within, or};

/// `chat` in the settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChatSettings {
    pub provider: Option<ProviderKind>,
    pub model: Option<String>,
    pub base_url: Option<Address>,
    pub api_key_env: Option<String>,
    pub max_tokens: u32,
    pub messages_per_minute: u32,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChatSection {
    pub provider: Option<Parsed<ProviderKind>>,
    pub model: Option<String>,
    pub base_url: Option<Parsed<Address>>,
    pub api_key_env: Option<String>,
    pub max_tokens: Option<Parsed<Within<1, 1_000_000>>>,
    pub messages_per_minute: Option<Parsed<Within<1, 10_000>>>,
}

impl TryFrom<ChatSection> for ChatSettings {
    type Error = Problem;

    fn try_from(section: ChatSection) -> Result<Self, Problem> {
        let wrong = |message: &str| Err(Problem { message: message.into(), line: None });
        let is_a_name = |name: &String| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        match (section.provider.as_ref().map(|provider| provider.0), &section.base_url, &section.model) {
            _ if !section.api_key_env.iter().all(is_a_name) => {
                wrong("`chat.api_key_env` is the name of a variable, in capitals, and not the key")
            }
            (None, Some(_), _) => wrong("`chat.base_url` needs a `provider`: anthropic or openai"),
            (Some(ProviderKind::Openai), None, _) | (Some(ProviderKind::Openai), _, None) => {
                wrong("The chat provider openai needs a `model` and a `base_url`, such as http://127.0.0.1:11434/v1")
            }
            (provider, ..) => Ok(Self {
                provider,
                model: section.model,
                base_url: section.base_url.map(|address| address.0),
                api_key_env: section.api_key_env,
                max_tokens: or(section.max_tokens, 8_192),
                messages_per_minute: or(section.messages_per_minute, 10),
            }),
        }
    }
}
