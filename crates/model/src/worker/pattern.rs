//! Session names that mark a worker, and what each says about it.

use wildmatch::WildMatch;

use super::{Agent, Tier};

/// What a session's name says of its agent, model and tier.
#[derive(Debug, Clone, PartialEq)]
pub struct NamePattern {
    pattern: WildMatch,
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub tier: Option<Tier>,
}

impl NamePattern {
    /// In `pattern`, `*` stands for any text and `?` for one character.
    pub fn new(pattern: &str, agent: Option<Agent>, model: Option<String>, tier: Option<Tier>) -> Self {
        Self { pattern: WildMatch::new(pattern), agent, model, tier }
    }

    pub fn matches(&self, session: &str) -> bool {
        self.pattern.matches(session)
    }

    /// The names that the FORGE terminal app and its launchers give to sessions. The first match wins.
    pub fn built_in() -> impl Iterator<Item = Self> {
        let known = |pattern: String, agent, model: &str| Self::new(&pattern, agent, Some(model.into()), None);
        let families = [("glm-47", "glm-4.7"), ("sonnet", "sonnet"), ("opus", "opus"), ("haiku", "haiku")];
        let claude =
            families.map(|(name, model)| known(format!("claude-code-{name}-*"), Some(Agent::ClaudeCode), model));
        let opencode = known("opencode-glm-47-*".into(), Some(Agent::Opencode), "glm-4.7");
        let spawned = families.into_iter().chain([("glm", "glm-4.7")]).flat_map(move |(name, model)| {
            [format!("forge-{name}-*"), format!("forge-forge-{name}-*"), format!("forge-*-{name}")]
                .map(|pattern| known(pattern, None, model))
        });
        claude.into_iter().chain([opencode]).chain(spawned).chain([Self::new("forge-*", None, None, None)])
    }
}
