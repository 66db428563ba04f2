//! The pinned agents themselves, with a dummy key: the models that they offer, and the tiers that Codex logs.

use std::fs;

use forge_costs::Prices;
use forge_model::spend::GroupBy;
use forge_model::spend::usage::CallGroup;
use forge_testkit::{Scratch, peer};
use serde_json::Value;

use crate::rows;

const STAND_IN_API: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../end2end/support/stand-in-api.mjs");

/// Runs a script in which the agent is `$AGENT`. Where the system allows, it has no network but loopback.
fn run(scratch: &Scratch, variable: &str, script: &str) -> Option<String> {
    let program = peer(variable)?;
    scratch.install_from_path("node");
    let isolates = ["unshare", "ip"].into_iter().all(|tool| scratch.try_install_from_path(tool))
        && scratch.command("unshare").args(["-rn", "ip", "link", "set", "lo", "up"]).status().unwrap().success();
    let script = format!("AGENT='{}'\n{script}", program.display());
    Some(if isolates {
        scratch.run("code", "unshare", &["-rn", "sh", "-c", &format!("ip link set lo up\n{script}")])
    } else {
        scratch.run("code", "sh", &["-c", &script])
    })
}

fn values(text: &str) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap)
}

#[track_caller]
fn check_priced<'a>(models: impl IntoIterator<Item = &'a str>) {
    let has_a_price =
        |model: &&str| Prices::built_in().cost(&CallGroup { model: (*model).into(), ..CallGroup::default() }).is_some();
    let (priced, unpriced): (Vec<&str>, Vec<&str>) = models.into_iter().partition(has_a_price);
    assert!(priced.len() > 3 && unpriced.is_empty(), "run scripts/prices, or add these to more.json: {unpriced:?}");
}

#[test]
fn each_model_that_claude_code_offers_has_a_price() {
    let script = r#"export ANTHROPIC_API_KEY=dummy-key ANTHROPIC_BASE_URL=http://127.0.0.1:9
        export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1
        echo '{"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}' |
            "$AGENT" --print --input-format stream-json --output-format stream-json --verbose"#;
    let Some(said) = run(&Scratch::default(), "FORGE_TEST_CLAUDE", script) else { return };
    let answer = values(&said).find(|line| line["type"] == "control_response").unwrap();
    let models = answer["response"]["response"]["models"].as_array().unwrap();
    check_priced(models.iter().map(|model| model["resolvedModel"].as_str().unwrap()));
}

#[test]
fn each_model_that_codex_offers_has_a_price() {
    let script = r#""$AGENT" debug models --bundled"#;
    let Some(said) = run(&Scratch::default(), "FORGE_TEST_CODEX", script) else { return };
    let catalogue = values(&said).next().unwrap();
    let listed = catalogue["models"].as_array().unwrap().iter().filter(|model| model["visibility"] == "list");
    check_priced(listed.map(|model| model["slug"].as_str().unwrap()));
}

/// Its free ones, and those of the four makers whose keys it is given. Only one that calls tools can work.
#[test]
fn each_model_that_opencode_offers_has_a_price() {
    let script = r#"export ANTHROPIC_API_KEY=dummy OPENAI_API_KEY=dummy GOOGLE_GENERATIVE_AI_API_KEY=dummy ZHIPU_API_KEY=dummy
        OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 "$AGENT" models --verbose > models; cat models"#;
    let Some(said) = run(&Scratch::default(), "FORGE_TEST_OPENCODE", script) else { return };
    let json: String = said.lines().filter(|line| line.starts_with(['{', ' ', '}'])).collect();
    let can_work = |model: &Value| {
        let capabilities = &model["capabilities"];
        let only_writes = capabilities["output"]["audio"] == false && capabilities["output"]["image"] == false;
        let is_sold_by_the_token = !model["providerID"].as_str().unwrap().ends_with("coding-plan");
        capabilities["toolcall"] == true && only_writes && is_sold_by_the_token
    };
    let models: Vec<Value> = values(&json).filter(can_work).collect();
    check_priced(models.iter().map(|model| model["id"].as_str().unwrap()));
}

/// It has no command that lists them, so they are taken from its source.
#[test]
fn each_model_that_gemini_cli_offers_has_a_price() {
    let Some(program) = peer("FORGE_TEST_GEMINI") else { return };
    let files = fs::read_dir(program.canonicalize().unwrap().parent().unwrap()).unwrap();
    let mut sources = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
    let source = sources.find(|source| source.contains("var VALID_GEMINI_MODELS")).unwrap();
    let constants = source.lines().filter_map(|line| line.strip_prefix("var ")?.split_once("_MODEL = \""));
    let models = constants.filter_map(|(_, value)| value.strip_suffix("\";"));
    check_priced(models.filter(|model| model.starts_with("gem") && !model.contains("embedding")));
}

#[tokio::test]
async fn codexs_calls_are_priced_at_the_tier_that_it_asked_for() {
    // Each is 25,000 tokens in and 20,000 out.
    for (tier, expected) in [("fast", "codex 1 0.5"), ("flex", "codex 1 0.125")] {
        let scratch = Scratch::default();
        scratch.write("code/script.json", "[]");
        scratch.write(
            "codex/config.toml",
            "model = 'gpt-6.1-sol'\nmodel_provider = 'stand-in'\nanalytics.enabled = false",
        );
        let script = format!(
            r#"node '{STAND_IN_API}' . > /dev/null 2>&1 &
            until [ -s port ]; do sleep 0.1; done
            CODEX_HOME='{}' "$AGENT" exec --skip-git-repo-check -c service_tier={tier} \
                -c "model_providers.stand-in={{name = 'stand-in', base_url = 'http://127.0.0.1:$(cat port)/v1'}}" Go
            kill $!"#,
            scratch.path("codex").display()
        );
        let Some(_) = run(&scratch, "FORGE_TEST_CODEX", &script) else { return };
        assert_eq!(rows(&scratch, GroupBy::Agent).await, [expected]);
    }
}
