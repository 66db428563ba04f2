//! One collector, and the requests to it. It queues nothing: what fails is the caller's to send again.

use std::time::Duration;

use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::health::{Source, Warning};
use forge_render::figures::Figure;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::metrics::v1::{ResourceMetrics, ScopeMetrics};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans};
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::Url;
use reqwest::redirect::Policy;

use crate::attributes::{scope, text};
use crate::metrics::metric;
use crate::spans::Span;

const TIMEOUT: Duration = Duration::from_secs(5);
/// Well under the 4 MB that collectors take at once.
const SPANS_AT_ONCE: usize = 2_000;

pub struct Collector {
    endpoint: Url,
    headers: Vec<(String, String)>,
    resource: Resource,
}

/// `NAME=VALUE,…`, as OpenTelemetry's variables have it.
fn pairs(list: &str) -> impl Iterator<Item = (String, String)> {
    let decoded = |value: &str| percent_decode_str(value.trim()).decode_utf8_lossy().into_owned();
    list.split(',')
        .filter_map(|pair| pair.split_once('='))
        .map(move |(name, value)| (name.trim().into(), decoded(value)))
}

impl Collector {
    /// `None` if OpenTelemetry is switched off.
    pub fn at(endpoint: &Url, variables: &Variables) -> Option<Self> {
        let variable = |name| variables.get(name)?.to_str().map(str::trim).filter(|value| !value.is_empty());
        if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return None;
        }
        // Agents read these variables too, and a key for their collector must not go to another.
        let is_for_another = [
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
        ]
        .into_iter()
        .filter_map(variable)
        .any(|theirs| !Url::parse(theirs).is_ok_and(|theirs| theirs.origin() == endpoint.origin()));
        let headers = variable("OTEL_EXPORTER_OTLP_HEADERS").filter(|_| !is_for_another).unwrap_or_default();
        let mut attributes = vec![
            text("service.name", variable("OTEL_SERVICE_NAME").unwrap_or("forge")),
            text("service.version", env!("CARGO_PKG_VERSION")),
            text("host.name", forge_host::host_name()),
        ];
        for (name, value) in pairs(variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default()) {
            if name != "service.name" || variable("OTEL_SERVICE_NAME").is_none() {
                attributes.retain(|known| known.key != name);
                attributes.push(text(&name, value));
            }
        }
        let resource = Resource { attributes, ..Resource::default() };
        Some(Self { endpoint: endpoint.clone(), headers: pairs(headers).collect(), resource })
    }

    pub async fn send_spans(&self, spans: &[Span]) -> Result<(), Warning> {
        for batch in spans.chunks(SPANS_AT_ONCE) {
            let spans = batch.iter().map(|span| span.0.clone()).collect();
            let scope_spans = vec![ScopeSpans { scope: scope(), spans, ..ScopeSpans::default() }];
            let all = ResourceSpans { resource: Some(self.resource.clone()), scope_spans, ..ResourceSpans::default() };
            self.post("traces", ExportTraceServiceRequest { resource_spans: vec![all] }.encode_to_vec()).await?;
        }
        Ok(())
    }

    pub async fn send_metrics(&self, figures: Vec<Figure>, started_at: Timestamp) -> Result<(), Warning> {
        let now = Timestamp::now();
        let metrics = figures.into_iter().filter_map(|figure| metric(figure, started_at, now)).collect();
        let scope_metrics = vec![ScopeMetrics { scope: scope(), metrics, ..ScopeMetrics::default() }];
        let all =
            ResourceMetrics { resource: Some(self.resource.clone()), scope_metrics, ..ResourceMetrics::default() };
        self.post("metrics", ExportMetricsServiceRequest { resource_metrics: vec![all] }.encode_to_vec()).await
    }

    async fn post(&self, signal: &str, body: Vec<u8>) -> Result<(), Warning> {
        let mut url = self.endpoint.clone();
        url.set_path(&format!(
            "{}/v1/{signal}",
            self.endpoint.path().trim_end_matches('/').trim_end_matches("/v1/traces")
        ));
        // A redirect would take the headers elsewhere.
        let mut client = reqwest::Client::builder().timeout(TIMEOUT).redirect(Policy::none());
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let mut request = client.build().map_err(|_| self.warning("cannot be called from this machine"))?.post(url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let sent = request.header("content-type", "application/x-protobuf").body(body).send().await;
        // With no more of the cause, so that spans and metrics that both fail give one warning.
        match sent.map_err(|_| self.warning("does not answer OTLP over HTTP"))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(self.warning(&format!("answers {status}"))),
        }
    }

    fn warning(&self, fault: &str) -> Warning {
        let place = self.endpoint.origin().ascii_serialization();
        Warning::new(Source::Config, format!("The OpenTelemetry collector at {place} {fault}. FORGE keeps trying"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_that_are_meant_for_another_collector_are_not_sent() {
        let ours = Url::parse("http://127.0.0.1:4318").unwrap();
        let variables = Variables::default().with("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20a=, x = 1");
        let headers =
            |endpoint| Collector::at(&ours, &variables.with("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)).unwrap().headers;
        let given = [("authorization".into(), "Basic a=".into()), ("x".into(), "1".into())];
        assert_eq!([headers(""), headers("http://127.0.0.1:4318/")], [given.clone(), given]);
        assert_eq!(headers("https://agents.example"), []);
        assert!(Collector::at(&ours, &variables.with("OTEL_SDK_DISABLED", "TRUE")).is_none());
    }
}
