//! The protocol's own forms of a pair and a time.

use forge_model::Timestamp;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};

fn pair(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

pub fn text(key: &str, value: impl ToString) -> KeyValue {
    pair(key, Value::StringValue(value.to_string()))
}

pub fn count(key: &str, value: u64) -> KeyValue {
    pair(key, Value::IntValue(value.try_into().unwrap_or(i64::MAX)))
}

pub fn amount(key: &str, value: f64) -> KeyValue {
    pair(key, Value::DoubleValue(value))
}

pub fn nanoseconds(at: Timestamp) -> u64 {
    at.as_nanosecond().try_into().unwrap_or_default()
}

pub fn scope() -> Option<InstrumentationScope> {
    let version = env!("CARGO_PKG_VERSION").into();
    Some(InstrumentationScope { name: "forge".into(), version, ..InstrumentationScope::default() })
}
