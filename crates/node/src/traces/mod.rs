//! Sends spans to the collector of `telemetry.otlp_endpoint`.
//!
//! They are made from the journals, the ledger and the feed when they are sent, so none waits in memory.

mod of_runs;
mod of_workers;
mod tracer;

pub use tracer::Tracer;
