//! `forge prices update`: the only time that FORGE fetches prices.

use std::time::Duration;

use forge_costs::prices::{Prices, litellm};
use forge_host::files::{self, MIB};
use forge_settings::{Environment, listed_prices};
use jiff::Timestamp;
use reqwest::Url;

use crate::web::{client_for, explain};

const LIMIT: u64 = 32 * MIB;
const DEADLINE: Duration = Duration::from_mins(1);

/// Stores the prices in LiteLLM's file at `source`, and says how many models it has and which have a new price.
/// A failure changes nothing.
pub async fn update_prices(environment: &Environment, source: &str) -> Result<(usize, Vec<String>), String> {
    let text = match Url::parse(source).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
        Some(url) => download(url).await?,
        None => {
            files::read_text(&environment.resolve(source.as_ref()), LIMIT).map_err(|error| files::describe(&error))?
        }
    };
    let (converted, count) = litellm::convert(&text, &Timestamp::now().strftime("%F").to_string())?;
    let before = listed_prices(environment).unwrap_or_else(|_| Prices::built_in().clone());
    let changed = before.changed_in(&Prices::built_in().clone().with_file(&converted)?);
    let file = environment.prices_file();
    files::create_private_folder(&environment.forge_home)
        .and_then(|()| files::replace(&file, converted.as_bytes()))
        .map_err(|error| format!("{} cannot be written: {}", file.display(), files::describe(&error)))?;
    Ok((count, changed))
}

async fn download(url: Url) -> Result<String, String> {
    let client = client_for(&url).timeout(DEADLINE).build().map_err(explain)?;
    let mut response = client.get(url).send().await.map_err(explain)?;
    if !response.status().is_success() {
        return Err(format!("it answered {}", response.status()));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > LIMIT {
            return Err(format!("it is larger than {} MiB", LIMIT / MIB));
        }
    }
    Ok(files::decode(bytes))
}
