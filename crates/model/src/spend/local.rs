//! Providers that run a model on the user's own machines, where its maker's price does not apply.

/// As LiteLLM, Codex and OpenCode name them, without punctuation.
const PROVIDERS: [&str; 14] = [
    "dockermodelrunner",
    "hostedvllm",
    "lemonade",
    "llamacpp",
    "llamafile",
    "lmstudio",
    "local",
    "ollama",
    "ollamachat",
    "oobabooga",
    "oss",
    "triton",
    "vllm",
    "xinference",
];

fn is_local(provider: &str) -> bool {
    let letters = provider.replace(['-', '_', '.', ' '], "");
    PROVIDERS.iter().any(|known| letters.eq_ignore_ascii_case(known))
}

/// Whether a model's name has such a provider before it, as `ollama/glm-4.7` has.
pub fn runs_locally(model: &str) -> bool {
    model.rsplit('/').skip(1).any(is_local)
}

/// For a log that names the provider apart. A local one goes into the name, since that decides the price.
pub fn served_by(provider: Option<&str>, model: String) -> String {
    match provider {
        Some(provider) if is_local(provider) && !runs_locally(&model) => format!("{provider}/{model}"),
        _ => model,
    }
}
