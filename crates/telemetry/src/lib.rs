//! Spans and metrics for an OpenTelemetry collector, sent as OTLP over HTTP.
//!
//! Each attribute is named here one by one. None is a prompt, an argument, a title or any output.

mod attributes;
mod collector;
mod metrics;
mod spans;

pub use collector::Collector;
pub use spans::{Parent, Span, Whose};
