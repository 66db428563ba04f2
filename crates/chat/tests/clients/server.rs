//! A strict stand-in for both APIs, on loopback. It answers 400 to what the real one would, and splits its answers anywhere.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::rules;

pub const KEY: &str = "dummy-key";

#[derive(Clone)]
pub enum Answer {
    Stream(String),
    /// The connection ends after this, with no last chunk.
    Broken(String),
    Error(u16, &'static str, Value),
    /// A 400 with this whole body.
    Refusal(Value),
}

/// Gives its address, and the requests that it has accepted.
pub async fn start(script: Vec<Answer>, seed: u64) -> (String, Arc<Mutex<Vec<Value>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let requests = Arc::<Mutex<Vec<Value>>>::default();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let seen = requests.clone();
    tokio::spawn(async move {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut script = script.into_iter().peekable();
        while script.peek().is_some() {
            let mut connection = BufReader::new(listener.accept().await.unwrap().0);
            let (head, body) = read(&mut connection).await;
            let verdict = rules::check(&head, &body).and_then(|()| {
                check(&head, &body, seen.lock().unwrap().last()).map_err(|cause| json!({"error": {"message": cause}}))
            });
            let answer = match verdict {
                Ok(()) => {
                    seen.lock().unwrap().push(body);
                    script.next().unwrap()
                }
                Err(body) => Answer::Refusal(body),
            };
            // A client that has seen an error hangs up.
            let _ = write(connection.into_inner(), answer, &mut chance).await;
        }
    });
    (address, requests)
}

async fn read(connection: &mut BufReader<TcpStream>) -> (String, Value) {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        connection.read_line(&mut head).await.unwrap();
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    connection.read_exact(&mut body).await.unwrap();
    (head, serde_json::from_slice(&body).unwrap())
}

async fn write(mut connection: TcpStream, answer: Answer, chance: &mut fastrand::Rng) -> std::io::Result<()> {
    let (status, headers, body) = match &answer {
        Answer::Stream(text) | Answer::Broken(text) => (200, "content-type: text/event-stream\r\n", text.clone()),
        Answer::Refusal(body) => (400, "", body.to_string()),
        Answer::Error(status, headers, error) => {
            (*status, *headers, json!({"type": "error", "error": error}).to_string())
        }
    };
    let head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n");
    connection.write_all(head.as_bytes()).await?;
    let mut rest = body.as_bytes();
    let most = [1, 7, 300][chance.usize(..3)];
    while !rest.is_empty() {
        let chunk = rest.split_off(..chance.usize(1..=most.min(rest.len()))).unwrap();
        connection.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat()).await?;
    }
    if matches!(answer, Answer::Broken(_)) { Ok(()) } else { connection.write_all(b"0\r\n\r\n").await }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each block with its role, and without the marks that move from one request to the next.
fn blocks(request: &Value) -> Vec<(Value, Value)> {
    let of = |message: &Value| -> Vec<_> {
        let plain = |mut block: Value| {
            block.as_object_mut().unwrap().remove("cache_control");
            (message["role"].clone(), block)
        };
        list(&message["content"]).iter().cloned().map(plain).collect()
    };
    list(&request["messages"]).iter().flat_map(of).collect()
}

fn check(head: &str, request: &Value, earlier: Option<&Value>) -> Result<(), &'static str> {
    let must = |holds: bool, rule| if holds { Ok(()) } else { Err(rule) };
    if head.starts_with("POST /v1/responses ") {
        return must(head.contains(&format!("authorization: Bearer {KEY}\r")), "no key");
    }
    let messages = list(&request["messages"]);
    must(
        request["stream"] == true && request["model"].is_string() && request["max_tokens"].is_u64(),
        "stream, model, max_tokens",
    )?;
    must(
        earlier
            .is_none_or(|earlier| (&earlier["system"], &earlier["tools"]) == (&request["system"], &request["tools"])),
        "the tools changed",
    )?;
    if head.starts_with("POST /v1/chat/completions ") {
        must(head.contains(&format!("authorization: Bearer {KEY}\r")), "no key")?;
        must(
            list(&request["tools"])
                .iter()
                .all(|tool| tool["type"] == "function" && tool["function"]["parameters"]["type"] == "object"),
            "tools",
        )?;
        for (index, message) in messages.iter().enumerate() {
            for (call, offset) in list(&message["tool_calls"]).iter().zip(1..) {
                let arguments =
                    serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or_default());
                must(arguments.is_ok_and(|arguments| arguments.is_object()), "arguments are no object")?;
                must(
                    messages.get(index + offset).is_some_and(|next| next["tool_call_id"] == call["id"]),
                    "a call has no result",
                )?;
            }
        }
        return Ok(());
    }
    must(
        head.starts_with("POST /v1/messages ") && head.contains("anthropic-version: 2023-06-01\r"),
        "path or version",
    )?;
    must(head.contains(&format!("x-api-key: {KEY}\r")), "no key")?;
    must((1..=4).contains(&request.to_string().matches("cache_control").count()), "cache marks")?;
    must(earlier.is_none_or(|earlier| blocks(request).starts_with(&blocks(earlier))), "the history changed")?;
    let mut unanswered = Vec::new();
    for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
        let content = list(&message["content"]);
        must(message["role"] == role && !content.is_empty(), "roles must take turns")?;
        let answered: Vec<_> = content.iter().map_while(|block| block.get("tool_use_id")).collect();
        must(answered == unanswered, "results must come first, one for each use")?;
        unanswered = content.iter().filter_map(|block| block.get("id")).collect();
        for block in content {
            must(
                block["text"] != "" && block.get("input").is_none_or(Value::is_object),
                "empty text, or input that is no object",
            )?;
            must(block["type"] != "thinking" || block["signature"] == "signed", "bad signature")?;
        }
    }
    must(unanswered.is_empty(), "a use has no result")
}
