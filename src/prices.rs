//! `forge prices`

use anyhow::anyhow;
use forge_hub::update_prices;
use forge_model::format::counted;
use forge_settings::Environment;

use crate::output::Format;

const LITELLM: &str = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Load LiteLLM's price file; all history is then repriced
    Update {
        #[arg(value_name = "URL|PATH", default_value = LITELLM)]
        source: String,
        #[command(flatten)]
        format: Format,
    },
}

pub async fn run(Command::Update { source, format }: Command) -> anyhow::Result<()> {
    let environment = Environment::of_this_process()?;
    let (count, changed) = update_prices(&environment, &source)
        .await
        .map_err(|cause| anyhow!("The prices are as they were, because {source} cannot be used: {cause}"))?;
    let stored = format!("Stored the prices of {} in {}", counted(count, "model"), environment.prices_file().display());
    let changed = (!changed.is_empty()).then(|| format!("These have a new price: {}", changed.join(", ")));
    format.done([stored].into_iter().chain(changed).collect())
}
