//! The figures of `/metrics`, under the same names.

use forge_model::Timestamp;
use forge_render::figures::{Figure, Labels};
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value;
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, Gauge, Metric, NumberDataPoint, Sum};

use crate::attributes::{nanoseconds, text};

/// `None` for a figure that is not known.
pub fn metric(figure: Figure, started_at: Timestamp, now: Timestamp) -> Option<Metric> {
    let point = |(labels, value): (Labels, f64)| NumberDataPoint {
        attributes: labels.into_iter().map(|(name, value)| text(name, value)).collect(),
        start_time_unix_nano: nanoseconds(started_at),
        time_unix_nano: nanoseconds(now),
        value: Some(Value::AsDouble(value)),
        ..NumberDataPoint::default()
    };
    let data_points: Vec<_> = figure.samples.into_iter().map(point).collect();
    if data_points.is_empty() {
        return None;
    }
    let data = if figure.is_a_counter {
        let aggregation_temporality = AggregationTemporality::Cumulative.into();
        Data::Sum(Sum { data_points, aggregation_temporality, is_monotonic: true })
    } else {
        Data::Gauge(Gauge { data_points })
    };
    Some(Metric { name: figure.name, description: figure.help.into(), data: Some(data), ..Metric::default() })
}
