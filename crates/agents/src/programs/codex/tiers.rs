//! The tier that Codex sends. It logs the one in its settings, but leaves that out of a request unless its catalogue
//! offers it for the model.

use std::path::{Path, PathBuf};

use forge_model::spend::Speed;
use serde::Deserialize;

/// The release whose built-in catalogue is known. That has the fast tier for these models, and ultrafast for none.
const KNOWN_RELEASE: &str = "0.177.";
const BUILT_IN_FAST: [&str; 13] = [
    "codex-auto-review",
    "gpt-5.5",
    "gpt-5.6-luna",
    "gpt-5.6-sol",
    "gpt-5.6-terra",
    "gpt-6-astra",
    "gpt-6-luna",
    "gpt-6-sol",
    "gpt-6.1-sol",
    "gpt-6.1-terra",
    "gpt-6.2-astra",
    "gpt-6.2-sol",
    "gpt-6.3-astra",
];

/// The models that Codex has fetched or been given, which take the place of its built-in ones.
#[derive(Debug, Default, Deserialize)]
pub struct Catalogue {
    models: Vec<Model>,
}

#[derive(Debug, Deserialize)]
struct Model {
    slug: String,
    #[serde(default)]
    service_tiers: Vec<Tier>,
}

#[derive(Debug, Deserialize)]
struct Tier {
    id: String,
}

#[derive(Deserialize)]
struct Config {
    model_catalog_json: PathBuf,
}

impl Catalogue {
    /// The one in Codex's folder. It is empty if there is none that can be read.
    pub fn in_folder(folder: &Path, read: impl Fn(&Path) -> Option<String>) -> Self {
        let config = read(&folder.join("config.toml")).and_then(|text| toml::from_str::<Config>(&text).ok());
        let file = config.map_or("models_cache.json".into(), |config| config.model_catalog_json);
        read(&folder.join(file)).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub(super) fn speed_sent(&self, asked: Speed, model: &str, version: Option<&str>) -> Speed {
        // Codex takes the entry with the longest name that the model's starts with.
        let model = model.rsplit('/').next().unwrap_or(model);
        let entries = self.models.iter().filter(|entry| model.starts_with(&entry.slug));
        let entry = entries.max_by_key(|entry| entry.slug.len());
        let is_known_release = version.is_some_and(|version| version.starts_with(KNOWN_RELEASE));
        let is_sent = match (asked, entry) {
            (Speed::Standard | Speed::Flex, _) => true,
            (_, Some(entry)) => entry.service_tiers.iter().any(|tier| Speed::named(&tier.id) == asked),
            (Speed::Fast, None) => !is_known_release || BUILT_IN_FAST.iter().any(|slug| model.starts_with(slug)),
            (Speed::Ultrafast, None) => false,
        };
        if is_sent { asked } else { Speed::Standard }
    }
}
