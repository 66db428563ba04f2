//! Figures as text for Prometheus.

use std::fmt;
use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::figures::{Figure, Labels};

pub fn text(figures: Vec<Figure>) -> Result<String, fmt::Error> {
    let mut registry = Registry::default();
    for Figure { name, help, is_a_counter, samples } in figures {
        if is_a_counter {
            let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
            samples.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).inc_by(value));
            registry.register(name, help, family);
        } else {
            let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
            samples.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
            registry.register(name, help, family);
        }
    }
    let mut text = String::new();
    encode(&mut text, &registry).map(|()| text)
}
