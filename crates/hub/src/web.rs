//! What FORGE's few outgoing requests share.

use reqwest::{ClientBuilder, Url};

pub fn client_for(url: &Url) -> ClientBuilder {
    let client = reqwest::Client::builder();
    // A machine with no root certificates can still reach these.
    if url.scheme() == "http" { client.tls_certs_only([]) } else { client }
}

/// The root cause, without the address, which may hold a secret.
pub fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
