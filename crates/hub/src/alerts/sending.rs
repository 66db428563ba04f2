//! Makes one request of a service, and says whether to try it again.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Method, RequestBuilder, StatusCode, Url};

use crate::web::{client_for, explain};

const DEADLINE: Duration = Duration::from_secs(10);

/// None of these holds the address, which is a secret.
#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error("{0}")]
    Failed(String),
    /// With the wait that it has asked for.
    #[error("it is getting too many messages")]
    Busy(Duration),
    /// The same request would fare no better.
    #[error("it answered {0}")]
    Refused(StatusCode),
}

impl Undelivered {
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub fn request(method: Method, url: Url, token: Option<&String>) -> Result<RequestBuilder, Undelivered> {
    let client = client_for(&url).timeout(DEADLINE).redirect(reqwest::redirect::Policy::none());
    let request = client.build().map_err(|error| Undelivered::Failed(explain(error)))?.request(method, url);
    Ok(token.into_iter().fold(request, RequestBuilder::bearer_auth))
}

pub async fn send(request: RequestBuilder) -> Result<(), Undelivered> {
    let response = request.send().await.map_err(|error| Undelivered::Failed(explain(error)))?;
    let asked_wait =
        || Duration::try_from_secs_f64(response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?).ok();
    match response.status() {
        status if status.is_success() => Ok(()),
        StatusCode::TOO_MANY_REQUESTS => Err(Undelivered::Busy(asked_wait().unwrap_or_default())),
        status if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT => {
            Err(Undelivered::Refused(status))
        }
        status => Err(Undelivered::Failed(format!("it answered {status}"))),
    }
}
