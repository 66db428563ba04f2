//! Calls that were not served as their model's name or the agent's settings suggest.

use forge_model::spend::GroupBy;
use forge_testkit::{Scratch, json_lines};
use serde_json::json;

use crate::{rows, totals};

/// One call of 100,000 input tokens.
fn write_rollout(scratch: &Scratch, version: &str, provider: &str, model: &str, tier: &str) {
    let settings = json!({"model_provider_id": provider, "service_tier": tier});
    let call = json!({"response_id": "r", "model": model, "usage": {"input_tokens": 100_000}});
    let records = [
        json!({"type": "session_meta", "payload": {"id": "t", "cli_version": version, "model_provider": provider}}),
        json!({"type": "event_msg", "payload": {"type": "thread_settings_applied", "thread_settings": settings}}),
        json!({"type": "token_usage_record", "payload": call}),
    ];
    scratch.write("codex/sessions/rollout.jsonl", json_lines(&records));
}

#[tokio::test]
async fn a_tier_that_codex_leaves_out_of_the_request_is_not_charged() {
    for (version, model, tier, expected) in [
        ("0.177.3", "gpt-6.1-sol", "ultrafast", 0.2),
        ("0.177.3", "gpt-6.1-sol", "priority", 0.4),
        ("0.177.3", "gpt-5.4", "priority", 0.25),
        ("0.177.3", "gpt-5.4", "flex", 0.125),
        ("0.120.0", "gpt-5.4", "priority", 0.5),
    ] {
        let scratch = Scratch::default();
        write_rollout(&scratch, version, "openai", model, tier);
        assert_eq!(f64::from(totals(&scratch).await.cost_usd), expected, "{version} {model} {tier}");
    }
}

#[tokio::test]
async fn a_tier_that_codexs_own_catalogue_offers_is_charged() {
    let catalogue = json!({"models": [{"slug": "gpt-6.1-sol", "service_tiers": [{"id": "ultrafast"}]}]}).to_string();
    for (file, config) in [("codex/models_cache.json", ""), ("codex/own.json", "model_catalog_json = 'own.json'")] {
        let scratch = Scratch::default();
        scratch.write(file, &catalogue);
        scratch.write("codex/config.toml", config);
        write_rollout(&scratch, "0.177.3", "openai", "gpt-6.1-sol", "ultrafast");
        assert_eq!(f64::from(totals(&scratch).await.cost_usd), 1.2, "{file}");
    }
}

#[tokio::test]
async fn a_local_provider_that_is_logged_apart_becomes_part_of_the_name() {
    let scratch = Scratch::default();
    write_rollout(&scratch, "0.177.3", "lmstudio", "glm-4.7", "");
    for (created, provider) in [(1_798_760_000_000_u64, "ollama"), (1_798_760_001_000, "zai")] {
        let message = json!({"providerID": provider, "modelID": "glm-4.7", "finish": "stop",
            "time": {"created": created}, "tokens": {"input": 100_000}});
        scratch.write(&format!("opencode/storage/message/s/{provider}.json"), message.to_string());
    }
    assert_eq!(rows(&scratch, GroupBy::Model).await, ["glm-4.7 1 0.06", "lmstudio/glm-4.7 1 0", "ollama/glm-4.7 1 0"]);
}
