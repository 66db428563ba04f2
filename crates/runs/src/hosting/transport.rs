//! One request to a server's API, and what its status means.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits, RunError, Variables};
use forge_model::Timestamp;
use forge_model::format::shorten;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::address::host_of;
use super::fault::Fault;
use super::tokens::Credential;

const LIMITS: Limits = Limits { deadline: Duration::from_secs(60), output_bytes: 64 * MIB };
/// How `gh` ends when it has no token.
const NOT_SIGNED_IN: i32 = 4;
/// A later `gh` needs it to print a log that has colours, and an earlier one refuses it.
const ALLOW_COLOURS: &str = "--allow-escape-sequences";

pub(super) struct Transport {
    server: String,
    way: Way,
}

enum Way {
    Gh(Variables),
    Http(Client, Option<Credential>),
}

pub(super) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// The server's own words for a refusal, on one line.
    pub fn message(&self) -> String {
        #[derive(Default, Deserialize)]
        struct Words {
            message: Option<String>,
            errors: Option<Vec<Words>>,
        }
        let words: Words = serde_json::from_slice(&self.body).unwrap_or_default();
        let more = words.errors.into_iter().flatten().filter_map(|error| error.message);
        let all: Vec<String> = words.message.into_iter().chain(more).filter(|text| !text.is_empty()).collect();
        let text = if all.is_empty() { self.status.to_string() } else { all.join(": ") };
        shorten(text.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches('.'), 300)
    }

    fn number_in(&self, header: &str) -> Option<u64> {
        self.headers.get(header)?.to_str().ok()?.parse().ok()
    }

    fn is_a_rate_limit(&self) -> bool {
        let says_so = || self.asked_wait().is_some() || self.message().to_lowercase().contains("rate limit");
        self.status == StatusCode::TOO_MANY_REQUESTS || (self.status == StatusCode::FORBIDDEN && says_so())
    }

    fn asked_wait(&self) -> Option<Duration> {
        let reset = self.number_in("x-ratelimit-reset").filter(|_| self.number_in("x-ratelimit-remaining") == Some(0));
        let until_reset = reset.map(|at| at.saturating_sub(Timestamp::now().as_second().unsigned_abs()));
        self.number_in("retry-after").or(until_reset).map(Duration::from_secs)
    }

    /// From what `gh api --include` prints.
    fn parse(output: &[u8]) -> Option<Self> {
        let mut lines = output.split_inclusive(|&byte| byte == b'\n');
        let first = str::from_utf8(lines.next()?).ok()?;
        let status = first.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        let header = |line: &[u8]| {
            let (name, value) = str::from_utf8(line).ok()?.split_once(':')?;
            Some((name.parse::<HeaderName>().ok()?, value.trim().parse::<HeaderValue>().ok()?))
        };
        let headers = lines.by_ref().take_while(|line| !line.trim_ascii().is_empty()).filter_map(header).collect();
        Some(Self { status, headers, body: lines.flatten().copied().collect() })
    }
}

impl Transport {
    pub fn through_gh(server: &str, variables: &Variables) -> Self {
        let quiet = [("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")];
        let plain = variables.without(&["GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE"]);
        let variables = quiet.into_iter().fold(plain, |all, (name, value)| all.with(name, value));
        Self { server: server.into(), way: Way::Gh(variables) }
    }

    pub fn over_http(server: &str, credential: Option<Credential>) -> Result<Self, Fault> {
        // A redirect would take the token along.
        let client = Client::builder().redirect(Policy::none()).timeout(LIMITS.deadline).user_agent("FORGE");
        // A machine with no root certificates can still reach these.
        let client = if server.starts_with("http:") { client.tls_certs_only([]) } else { client };
        let client = client.build().map_err(|error| Fault::Final(root_cause(error)))?;
        Ok(Self { server: server.into(), way: Way::Http(client, credential) })
    }

    /// `path` is from the API's root for `gh`, and from the server's for the others.
    /// A reply is given for any status that is about this one request.
    pub async fn send(&self, method: Method, path: &str, body: Option<Vec<u8>>) -> Result<Reply, Fault> {
        let server = &self.server;
        let reply = match &self.way {
            Way::Gh(variables) => self.send_through_gh(variables, &method, path, body.as_deref()).await?,
            Way::Http(client, credential) => {
                let sent = self.send_over_http(client, credential.as_ref(), method.clone(), path, body).await;
                sent.map_err(|error| Fault::passing(format_args!("{server} does not answer: {}", root_cause(error))))?
            }
        };
        match reply.status {
            StatusCode::UNAUTHORIZED => Err(Fault::Final(format!("{server} refuses the token: {}", reply.message()))),
            _ if reply.is_a_rate_limit() => {
                Err(Fault::Passing { cause: format!("{server} has had too many requests"), wait: reply.asked_wait() })
            }
            status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                let cause = format!("{server} answers {method} /{path} with {status}");
                Err(Fault::Passing { cause, wait: reply.asked_wait() })
            }
            _ => Ok(reply),
        }
    }

    /// `doing` says what for, as in "read the pull request".
    pub fn read<T: DeserializeOwned>(&self, reply: &Reply, doing: &str) -> Result<T, Fault> {
        let server = &self.server;
        if reply.status.is_redirection() {
            return Err(Fault::Final(format!("The repository on {server} has moved, or wants a sign-in of its own")));
        }
        if !reply.status.is_success() {
            return Err(Fault::Final(format!("{server} will not let FORGE {doing}: {}", reply.message())));
        }
        // A proxy's page of apology can come with 200. The parser's words could quote it.
        serde_json::from_slice(&reply.body).map_err(|_| {
            Fault::passing(format_args!("{server} gave an answer that is not its API's, when asked to {doing}"))
        })
    }

    async fn send_over_http(
        &self,
        client: &Client,
        credential: Option<&Credential>,
        method: Method,
        path: &str,
        body: Option<Vec<u8>>,
    ) -> reqwest::Result<Reply> {
        let mut request = client.request(method, format!("{}/{path}", self.server));
        request = match credential {
            Some(Credential { user: Some(user), secret }) => request.basic_auth(user, Some(secret)),
            Some(Credential { user: None, secret }) => request.bearer_auth(secret),
            None => request,
        };
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body);
        }
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            // Only a log is so long, and it is its end that matters.
            if body.len() as u64 > LIMITS.output_bytes {
                body.drain(..body.len() / 2);
            }
            body.extend(chunk);
        }
        Ok(Reply { status: response.status(), headers: response.headers().clone(), body })
    }

    async fn send_through_gh(
        &self,
        variables: &Variables,
        method: &Method,
        path: &str,
        body: Option<&[u8]>,
    ) -> Result<Reply, Fault> {
        let host = host_of(&self.server);
        let run_with = async |flag: Option<&str>| {
            let mut gh = variables.command("gh").map_err(|cause| Fault::Final(cause.to_string()))?;
            gh.current_dir("/").args(["api", "--include", "--hostname", &host, "--method", method.as_str(), path]);
            gh.args(flag)
                .args(body.iter().flat_map(|_| ["--input", "-", "--header", "Content-Type: application/json"]));
            let input = as_input(body.unwrap_or_default()).map_err(|error| Fault::Final(files::describe(&error)))?;
            process::run_with_input(&mut gh, input, LIMITS).await.map_err(|cause| match cause {
                RunError::TimedOut { .. } => Fault::passing(cause),
                _ => Fault::Final(cause.to_string()),
            })
        };
        let mut output = run_with(None).await?;
        if *method == Method::GET && output.stderr.contains(ALLOW_COLOURS) {
            output = run_with(Some(ALLOW_COLOURS)).await?;
        }
        match Reply::parse(&output.stdout) {
            Some(reply) => Ok(reply),
            None if output.status.code() == Some(NOT_SIGNED_IN) => {
                Err(Fault::Final(format!("gh is not signed in to {host}; run `gh auth login`, or set GH_TOKEN")))
            }
            None => Err(Fault::passing(format_args!("{} does not answer: {}", self.server, output.complaint()))),
        }
    }
}

fn as_input(bytes: &[u8]) -> std::io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_servers_error_names_the_request() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let broken_stand_in = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
            stream.write_all(b"HTTP/1.1 500 Oops\r\ncontent-length: 0\r\n\r\n").await.unwrap();
        };
        let transport = Transport::over_http(&server, None).unwrap();
        let (sent, ()) = tokio::join!(transport.send(Method::GET, "api/v1/repos/me/shop", None), broken_stand_in);
        let cause = format!("{server} answers GET /api/v1/repos/me/shop with 500 Internal Server Error");
        assert_eq!(sent.err(), Some(Fault::passing(cause)));
    }
}
