//! What hosted servers insist on, chosen by the model's name. Each refusal has the form and the key words of the real one.

use serde_json::{Value, json};

use crate::server::list;

pub const REASONING: &str = "Let me look.";
pub const SIGNATURE: &str = "c2lnbmVk";

pub fn check(head: &str, request: &Value) -> Result<(), Value> {
    let model = request["model"].as_str().unwrap_or_default();
    let invalid = |message| json!({"error": {"message": message, "type": "invalid_request_error"}});
    if head.starts_with("POST /v1/responses ") {
        return responses(request).map_err(invalid);
    }
    match model.split('-').next() {
        Some("gpt") if request.get("max_tokens").is_some() => {
            Err(invalid("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."))
        }
        Some("gpt") => Err(invalid("Function tools are not supported in /v1/chat/completions. Use /v1/responses.")),
        Some("deepseek") => deepseek(request).map_err(invalid),
        Some("gemini") => gemini(request).map_err(|message| {
            json!([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT", "details": [{}]}}])
        }),
        _ => {
            let is_unknown = |field: &&str| request.to_string().contains(field);
            let unknown = ["reasoning_content", "reasoning_details", "extra_content"].iter().any(is_unknown);
            must(!unknown || model.contains('/'), "A property is unsupported").map_err(invalid)
        }
    }
}

fn must(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

fn deepseek(request: &Value) -> Result<(), &'static str> {
    let mut replies = list(&request["messages"]).iter().filter(|message| message["role"] == "assistant");
    let has_reasoning = |reply: &Value| reply["reasoning_content"].as_str().is_some_and(|text| !text.is_empty());
    must(replies.all(has_reasoning), "The `reasoning_content` in the thinking mode must be passed back")
}

/// Only the steps since the person's last message are checked, and of each only the first call.
fn gemini(request: &Value) -> Result<(), &'static str> {
    let this_turn = list(&request["messages"]).iter().rev().take_while(|message| message["role"] != "user");
    for call in this_turn.filter_map(|message| list(&message["tool_calls"]).first()) {
        let signature = &call["extra_content"]["google"]["thought_signature"];
        must(!signature.is_null(), "Function call is missing a thought_signature")?;
        must(signature == SIGNATURE || signature == "skip_thought_signature_validator", "Corrupted thought signature")?;
    }
    Ok(())
}

fn responses(request: &Value) -> Result<(), &'static str> {
    must(
        ["messages", "max_tokens", "stream_options"].iter().all(|name| request.get(name).is_none()),
        "Unknown parameter",
    )?;
    must(request["stream"] == true && request["store"] == false, "stream, store")?;
    let is_a_function =
        |tool: &Value| tool["type"] == "function" && tool["name"].is_string() && tool["strict"] == false;
    must(list(&request["tools"]).iter().all(is_a_function), "Invalid tools")?;
    let input = list(&request["input"]);
    for (index, item) in input.iter().enumerate() {
        let before = &input[..index];
        let after = &input[index + 1..];
        if item["type"] == "reasoning" {
            must(item["encrypted_content"] == request["model"], "The encrypted content could not be verified")?;
            let is_followed = after.first().is_some_and(|next| next["id"].is_string());
            must(item["summary"].is_array() && is_followed, "Reasoning was provided without its following item")?;
        }
        if item["type"] == "function_call" {
            let has_reasoning = item["id"].is_null() || before.iter().any(|earlier| earlier["type"] == "reasoning");
            must(has_reasoning, "A function call was provided without its reasoning")?;
            let outputs = after.iter().filter(|later| later["call_id"] == item["call_id"]);
            must(outputs.count() == 1, "No tool output found for a function call")?;
        }
    }
    Ok(())
}
