//! One streamed request, and what its errors mean.

use std::fmt;
use std::time::Duration;

use forge_host::files::MIB;
use forge_model::format::shorten;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sse_stream::SseStream;

use super::reply::Fault;

const MOST_BYTES: u64 = 16 * MIB;

/// It does not print itself, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Key {
    pub text: String,
    /// It goes in `Authorization`, as gateways want it.
    pub is_bearer: bool,
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key")
    }
}

/// Where requests go, and for which model.
pub struct Endpoint {
    /// It must follow no redirect, which would take the key along.
    pub client: Client,
    pub base: Url,
    pub key: Option<Key>,
    pub model: String,
    pub max_tokens: u32,
    /// The first wait after a passing fault. Each later one is twice the last.
    pub back_off: Duration,
}

/// The `error` of either API, which some servers give as plain words.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Complaint {
    Words(String),
    Full {
        #[serde(rename = "type")]
        kind: Option<String>,
        message: Option<String>,
        #[serde(default)]
        details: Details,
    },
}

/// Anthropic's has a code. Gemini's is a list.
#[derive(Debug, Default, Deserialize)]
#[serde(untagged)]
pub enum Details {
    Coded {
        error_code: String,
    },
    #[default]
    Absent,
    Other(serde::de::IgnoredAny),
}

impl Complaint {
    fn words(&self) -> String {
        let words = match self {
            Self::Words(words) => words,
            Self::Full { kind, message, .. } => message.as_deref().or(kind.as_deref()).unwrap_or("no reason given"),
        };
        shorten(words.trim().trim_end_matches('.'), 400)
    }

    /// Trying again will not help.
    fn is_final(&self) -> bool {
        let Self::Full { kind, details, .. } = self else { return false };
        matches!(details, Details::Coded { error_code } if error_code == "enforced_spend_limit_reached")
            || matches!(kind.as_deref(), Some("invalid_request_error" | "insufficient_quota"))
    }

    pub fn in_a_stream(&self) -> Fault {
        let cause = format!("The answer broke off: {}", self.words());
        if self.is_final() { Fault::Final(cause) } else { Fault::passing(cause) }
    }
}

/// The data of each event.
pub struct Events(BoxStream<'static, Result<String, Fault>>);

impl Events {
    /// `None` at the end, or at OpenAI's word for it.
    pub async fn next<E: DeserializeOwned>(&mut self) -> Result<Option<E>, Fault> {
        let data = self.0.try_next().await?.filter(|data| data.trim() != "[DONE]");
        let unreadable = |cause| Fault::passing(format_args!("A part of the answer cannot be read ({cause})"));
        data.map(|data| serde_json::from_str(&data).map_err(unreadable)).transpose()
    }
}

/// The rest of an address may hold a secret.
pub fn host_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}

impl Endpoint {
    pub fn host(&self) -> String {
        host_of(&self.base)
    }

    /// Some servers quote a wrong key back.
    pub fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.into(), |key| text.replace(&key.text, "[the key]"))
    }

    /// People give a base with `/v1` and without. Only a bare host, or Anthropic's `path`, is given one here.
    pub fn post(&self, path: &str) -> Result<RequestBuilder, Fault> {
        let mut url = self.base.clone();
        let base = self.base.path().trim_end_matches('/');
        url.set_path(&match path.strip_prefix("/v1") {
            Some(_) => format!("{}{path}", base.trim_end_matches("/v1")),
            None if base.is_empty() => format!("/v1{path}"),
            None => format!("{base}{path}"),
        });
        let request = self.client.post(url);
        let Some(Key { text, is_bearer }) = &self.key else { return Ok(request) };
        let (name, value) =
            if *is_bearer { ("authorization", format!("Bearer {text}")) } else { ("x-api-key", text.clone()) };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| Fault::Final("The key has a character that no header can hold".into()))?;
        value.set_sensitive(true);
        Ok(request.header(name, value))
    }

    pub async fn stream(&self, request: RequestBuilder) -> Result<Events, Fault> {
        let host = self.host();
        let unreachable =
            |error: reqwest::Error| Fault::passing(format_args!("{host} cannot be reached: {}", root(&error)));
        let response = request.send().await.map_err(unreachable)?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        tracing::debug!(request_id = header("request-id"), status = %response.status(), "a model has answered");
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        if header(CONTENT_TYPE.as_str()).is_some_and(|kind| !kind.starts_with("text/event-stream")) {
            return Err(Fault::Final(format!("{host} did not answer with a stream; check `chat.base_url`")));
        }
        let mut size = 0;
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(std::io::Error::other)?;
            size += chunk.len() as u64;
            if size > MOST_BYTES { Err(std::io::Error::other("it is too long")) } else { Ok(chunk) }
        });
        let events = SseStream::from_bytes_stream(chunks)
            .map_err(|error| Fault::passing(format_args!("The answer broke off: {}", root(&error))))
            .try_filter_map(async |event| Ok(event.data.filter(|data| !data.trim().is_empty())));
        Ok(Events(events.boxed()))
    }

    async fn refusal(&self, mut response: Response) -> Fault {
        /// Gemini puts it in a list.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Body {
            Listed([Whole; 1]),
            Plain(Whole),
        }
        #[derive(Deserialize)]
        struct Whole {
            error: Complaint,
        }
        let wait = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let status = response.status().as_u16();
        let mut body = Vec::new();
        while let (true, Ok(Some(chunk))) = (body.len() < 65_536, response.chunk().await) {
            body.extend(chunk);
        }
        let complaint = serde_json::from_str::<Body>(&self.without_key(&String::from_utf8_lossy(&body)));
        let complaint = complaint.ok().map(|(Body::Listed([whole]) | Body::Plain(whole))| whole.error);
        let words = complaint.as_ref().map(|complaint| format!(": {}", complaint.words())).unwrap_or_default();
        let cause = format!("{} answered {status}{words}", self.host());
        match status {
            _ if complaint.is_some_and(|complaint| complaint.is_final()) => Fault::Final(cause),
            408 | 429 | 500.. => {
                Fault::Passing { cause, wait: wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) }
            }
            _ => Fault::Final(cause),
        }
    }
}

/// Unlike the error itself, its first cause does not name the address, which may hold a secret.
fn root(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
